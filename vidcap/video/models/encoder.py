"""What every frame encoder offers, and how frames are run through one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from vidcap.errors import ModelError, UsageError
from vidcap.runtime.devices import has_fast_bfloat16, to_device
from vidcap.runtime.memory import is_out_of_memory

HALF_TYPES = {"float16": torch.float16, "bfloat16": torch.bfloat16}


class FrameEncoder(ABC):
    """Pictures into tokens: the pooled one, then the patches pooled to a grid."""

    revision: str  # names the exact weights
    preprocessing: dict[str, Any]  # plain values, recorded with the features
    gpu_batch_size = 64
    frames_per_thread = 10  # in a CPU's batch, at whose end threads wait for the last frame
    square_pixels = True  # False where `prepare` squashes every frame to one shape anyway

    def __init__(
        self,
        name: str,
        device: torch.device,
        revision: str | None = None,
        precision: str | None = None,
        trained_pooling: bool = True,
    ) -> None:
        """`precision` is that of the features to be matched. It is repeated if the device can."""
        self.name = name
        self.device = device
        self.trained_pooling = trained_pooling  # False to match features of release 0.1.0
        offered = self.precisions()
        # Where it cannot, a CPU keeps nearest to those features by rounding nothing itself.
        usual = "float32" if precision and device.type == "cpu" else offered[0]
        self.precision = precision if precision and precision in offered else usual
        self.load(revision)

    @abstractmethod
    def load(self, revision: str | None) -> None:
        """Load the model called `name`, and set `revision` and `preprocessing`."""

    def precisions(self) -> tuple[str, ...]:
        """Those that run well on this device, the fastest first."""
        if self.device.type == "cuda":
            return ("float16", "float32")
        return ("bfloat16", "float32") if has_fast_bfloat16(self.device) else ("float32",)

    def freeze(self, model: nn.Module) -> Any:
        """The model on the device, its matrices rounded once and not by autocast at every call."""
        model.eval().requires_grad_(False).to(self.device)
        if half := HALF_TYPES.get(self.precision):
            for layer in model.modules():
                if isinstance(layer, nn.Linear | nn.Conv2d):
                    layer.to(half)
        return model

    @abstractmethod
    def prepare(self, image: NDArray[np.uint8]) -> Tensor:
        """(height, width, 3) RGB into the model's (3, H, W) input. Called from several threads."""

    @abstractmethod
    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        """(B, 3, H, W) into the pooled token (B, D) and any patches (B, D, rows, columns)."""

    @property
    def batch_size(self) -> int:
        """How many frames keep the device busy."""
        if self.device.type == "cpu":
            return self.frames_per_thread * torch.get_num_threads()
        return self.gpu_batch_size

    def encode(self, pixels: Sequence[Tensor], grid: int) -> NDArray[np.float16]:
        """Prepared frames into (T, 1 + grid², D), rounded as the cache stores them."""
        run = self._on_cpu if self.device.type == "cpu" else self._on_gpu
        features = torch.cat(run(pixels, grid)).to("cpu", torch.float16)
        if not features.isfinite().all():
            raise ModelError(f"{self.name} gave values that float16 cannot hold. Try --device cpu.")
        return features.numpy()

    def _on_cpu(self, pixels: Sequence[Tensor], grid: int) -> list[Tensor]:
        # A frame to each thread is faster than a batch on all: nothing waits, and it fits in cache.
        threads = torch.get_num_threads()
        if threads == 1 or len(pixels) == 1:
            return [self._tokens(frame[None], grid) for frame in pixels]
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        try:
            return list(pool.map(lambda frame: self._tokens(frame[None], grid), pixels))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)

    def _on_gpu(self, pixels: Sequence[Tensor], grid: int) -> list[Tensor]:
        tokens: list[Tensor] = []
        done = 0
        while done < len(pixels):
            frames = pixels[done : done + self.gpu_batch_size]
            # Batches of one shape meet the same kernels, so no frame depends on its neighbours.
            batch = torch.zeros(
                self.gpu_batch_size, *frames[0].shape, pin_memory=self.device.type == "cuda"
            )
            torch.stack(list(frames), out=batch[: len(frames)])
            try:
                encoded = self._tokens(to_device(batch, self.device), grid)
            except RuntimeError as error:
                if self.gpu_batch_size == 1 or not is_out_of_memory(error):
                    raise
                self.gpu_batch_size //= 2
                continue
            tokens.append(encoded[: len(frames)])
            done += len(frames)
        return tokens

    @torch.no_grad()
    def _tokens(self, pixels: Tensor, grid: int) -> Tensor:
        half = HALF_TYPES.get(self.precision)
        with torch.autocast(self.device.type, half) if half else nullcontext():
            pooled, patches = self.forward(pixels)
        if grid == 0:
            return pooled[:, None]
        if patches is None:
            raise UsageError(f"{self.name} has no patch tokens of its pooled width. Use grid 0.")
        if patches.device.type == "mps":  # it pools only sizes that divide evenly
            pooled, patches = pooled.cpu(), patches.cpu()
        cells = F.adaptive_avg_pool2d(patches.float(), grid).flatten(2).transpose(1, 2)
        return torch.cat([pooled.float()[:, None], cells], dim=1)


def as_grid(tokens: Tensor) -> Tensor:
    """(B, prefix + side², D) into (B, D, side, side), without class and register tokens."""
    side = int(tokens.shape[1] ** 0.5)
    return tokens[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
