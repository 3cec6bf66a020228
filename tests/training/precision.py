"""Making every device compute alike, so that their captions can be compared word for word."""

from contextlib import contextmanager
from unittest.mock import patch

import torch

from vidcap.video.models.encoder import FrameEncoder


@contextmanager
def in_float32():
    with (
        patch.object(FrameEncoder, "precisions", lambda encoder: ("float32",)),
        patch("vidcap.video.models.int8.platform"),  # an unknown processor gets no 8 bits
        patch("torch.cuda.is_bf16_supported", return_value=False),
        patch("torch.cpu._is_avx512_bf16_supported", return_value=False),
        torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
    ):
        yield
