"""What one would write with transformers: a clip at a time, in half precision on a GPU.

The host has no decord, so these read frames as vidcap does, and the models make the difference.
"""

from collections.abc import Sequence
from pathlib import Path

import torch
import transformers

from vidcap.video.models.smolvlm import load_checkpoint
from vidcap.video.models.smolvlm_chat import Chat
from vidcap.video.read.frames import sample_frames


def _on(model: torch.nn.Module, device: str) -> torch.nn.Module:
    return model.to(device, torch.float32 if device == "cpu" else torch.float16)


@torch.no_grad()
def extract(folder: Path, videos: Sequence[Path], frames: int, device: str) -> None:
    processor = transformers.SiglipImageProcessor.from_pretrained(folder)
    model = _on(transformers.AutoModel.from_pretrained(folder).vision_model, device)
    for video in videos:
        pixels = processor(sample_frames(video, frames).images, return_tensors="pt").pixel_values
        model(pixels.to(device, model.dtype)).pooler_output.cpu()


class StockCaptioner:
    """One greedy answer from `generate`."""

    def __init__(self, folder: Path, frames: int, tokens: int, device: str) -> None:
        checkpoint = load_checkpoint(str(folder))
        self._model, self._frames, self._tokens = _on(checkpoint.model, device), frames, tokens
        config = self._model.config
        self._chat = Chat(checkpoint.tokenizer, config.image_token_id, checkpoint.grid**2)
        size = dict.fromkeys(("height", "width"), config.vision_config.image_size)
        self._processor = transformers.SiglipImageProcessor(size=size)

    @torch.no_grad()
    def caption(self, video: Path) -> str:
        model, chat, frames = self._model, self._chat, sample_frames(video, self._frames)
        pixels = self._processor(frames.images, return_tensors="pt").pixel_values
        prompt = chat.video(frames.times, frames.duration) + chat.question("Describe this video.")
        tokens = model.generate(
            input_ids=torch.tensor([prompt], device=model.device),
            pixel_values=pixels[None].to(model.device, model.dtype),
            max_new_tokens=self._tokens,
            do_sample=False,
        )
        return chat.decode(tokens[0, len(prompt) :].tolist())
