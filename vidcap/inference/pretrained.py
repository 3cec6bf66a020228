"""Captions with no training, from SmolVLM."""

from collections.abc import Sequence
from pathlib import Path

import torch

from vidcap.features.encoders import ALIASES
from vidcap.features.smolvlm import SmolVlmEncoder
from vidcap.media.keyframes import representative_frames
from vidcap.media.video import Frames
from vidcap.models.vlm import Continuation, LanguageModel
from vidcap.models.vlm_prompt import Chat
from vidcap.models.vlm_search import Rules, search

DEFAULT_MODEL = ALIASES["smolvlm"]


class PretrainedCaptioner:
    batch_size = 16

    def __init__(
        self,
        name: str = DEFAULT_MODEL,
        *,
        device: torch.device,
        prompt: str | None = None,
        detail: bool = False,
        frames: int | None = None,
    ) -> None:
        self.name = name
        self._frames = frames
        self._encoder = SmolVlmEncoder(name, device)
        checkpoint = self._encoder.checkpoint
        self._model = LanguageModel(checkpoint.model).to(device)
        self._chat = Chat(checkpoint.tokenizer, self._model.image_token, checkpoint.grid**2)
        self._question = prompt or "Describe this video in one short sentence."
        end = [self._chat.end]
        self._rules = (
            Rules(end, 100, banned=self._chat.special, reward=2)
            if detail
            else Rules(end + self._chat.encode("."), 30, 5, self._chat.special, beams=3)
        )

    def read(self, path: Path, span: tuple[float, float] | None = None) -> Frames:
        return representative_frames(path, count=self._frames, span=span)

    @torch.no_grad()
    def describe(self, clips: Sequence[Frames]) -> list[str]:
        if not clips:
            return []
        encoder = self._encoder
        pixels = [encoder.prepare(image) for clip in clips for image in clip.images]
        features = torch.from_numpy(encoder.encode(pixels, encoder.checkpoint.grid))[:, 1:]
        prompts = []
        for visual in features.to(encoder.device).split([len(clip.images) for clip in clips]):
            tokens = self._chat.prompt(len(visual), self._question)
            prompts.append(self._model.embed(torch.tensor(tokens, device=encoder.device), visual))
        found = search(Continuation(self._model, prompts), self._rules)
        return [self._chat.decode(met[0].tokens).strip().rstrip(".") + "." for met in found]
