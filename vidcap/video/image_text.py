"""Captions from any image-text-to-text model of transformers, by its own processor and search."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from vidcap.errors import ModelError
from vidcap.results import Span
from vidcap.runtime.devices import has_fast_bfloat16
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES
from vidcap.video.describer import Description, Shown, Unanswered
from vidcap.video.options import Options
from vidcap.video.read.keyframes import representative_frames
from vidcap.video.sentences import whole_sentences

_SENTENCE_FRAMES, _DETAIL_FRAMES = 4, 8
_SENTENCE_TOKENS, _DETAIL_TOKENS = 64, 256
_LONG_SIDE = 512  # models of any resolution spend tokens by the pixel


class ImageTextCaptioner:
    batch_size = 1  # padding would make a caption depend on its batch
    workers = 1

    def __init__(self, options: Options, device: torch.device) -> None:
        self._options = options
        self._processor, self._model = _load(ALIASES.get(options.model, options.model), device)
        # A model with no chat template, such as BLIP, captions a single picture.
        self._chats = bool(getattr(self._processor, "chat_template", None))
        if not self._chats and (options.detail or (options.frames or 1) > 1):
            raise ModelError(
                f"{options.model} has no chat template, so it takes one frame and no --detail."
            )

    def read(self, path: Path, span: Span | None = None) -> Shown:
        options = self._options
        count = options.frames or (_DETAIL_FRAMES if options.detail else _SENTENCE_FRAMES)
        count = count if self._chats else 1
        return Shown(representative_frames(path, count=count, span=span, square_pixels=True))

    def describe(self, clips: Sequence[Shown]) -> list[Description]:
        return [self._describe(clip) for clip in clips]

    @torch.no_grad()
    def _describe(self, clip: Shown) -> Description:
        options, model = self._options, self._model
        limit = options.max_tokens or (_DETAIL_TOKENS if options.detail else _SENTENCE_TOKENS)
        inputs = self._inputs(clip).to(model.device, model.dtype)
        (tokens,) = model.generate(**inputs, max_new_tokens=limit, do_sample=False)
        prompt = inputs["input_ids"][0] if "input_ids" in inputs else tokens[:0]
        if torch.equal(tokens[: len(prompt)], prompt):  # a decoder-only model repeats its prompt
            tokens = tokens[len(prompt) :]
        text = " ".join(self._processor.decode(tokens, skip_special_tokens=True).split())
        if not text:
            raise Unanswered("the model's answer was empty.")
        if len(tokens) < limit or int(tokens[-1]) in self._processor.tokenizer.all_special_ids:
            return Description(text)
        if whole := whole_sentences(text):
            return Description(" ".join(whole))
        return Description(text, warning="the answer was cut off. Give a larger --max-tokens.")

    def _inputs(self, clip: Shown) -> Any:
        images = [Image.fromarray(picture) for picture in clip.frames.images]
        for image in images:
            image.thumbnail((_LONG_SIDE, _LONG_SIDE))
        if not self._chats:
            return self._processor(images=images, text=self._options.prompt, return_tensors="pt")
        content: list[Any] = [{"type": "image", "image": image} for image in images]
        content.append({"type": "text", "text": clip.ask(self._options.question)})
        return self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )


def _load(name: str, device: torch.device) -> tuple[Any, Any]:
    from transformers import (
        MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
        AutoConfig,
        AutoModelForImageTextToText,
        AutoProcessor,
    )

    snapshot = fetch(name)
    config = snapshot.part(AutoConfig)
    if type(config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        raise ModelError(
            f"{name} is a '{config.model_type}' model, which does not turn pictures into "
            "text. Give an image-text-to-text model, or a run."
        )
    processor = snapshot.part(AutoProcessor)
    dtype = "auto" if device.type != "cpu" or has_fast_bfloat16(device) else torch.float32
    model = snapshot.model(AutoModelForImageTextToText, dtype=dtype).to(device)
    if getattr(processor.image_processor, "do_image_splitting", False):
        processor.image_processor.do_image_splitting = False  # or a frame costs up to 17 tiles
    return processor, model.eval()
