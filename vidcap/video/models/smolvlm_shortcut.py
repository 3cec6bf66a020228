"""SmolVLM on the same prompt as `TransformersVlm` gives it, at a fraction of the cost.

The frames are read once for all questions and samples. On a CPU, similar patches are merged, and
the weights are held in 8 or 16 bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from vidcap.video.models.language import Continuation, LanguageModel
from vidcap.video.models.sampling import draw
from vidcap.video.models.smolvlm import SmolVlmEncoder
from vidcap.video.models.smolvlm_chat import Chat
from vidcap.video.models.token_merging import MergingEncoder
from vidcap.video.models.vlm import IS_IT_TRUE, Answer, Asking, Viewing
from vidcap.video.read.frames import Frames

_GPU_BATCH = 8
_MOST_WORKERS = 4  # more would only wait for Python's lock, and fill memory
_PREAMBLES = (" The", " This", " In", " I", " It", " There", " Video")  # as in "The video shows"


class SmolVlm:
    chats = True

    def __init__(self, name: str, device: torch.device) -> None:
        on_cpu = device.type == "cpu"
        self.batch_size = 1 if on_cpu else _GPU_BATCH
        self.workers = min(torch.get_num_threads(), _MOST_WORKERS) if on_cpu else 1
        self._encoder = (MergingEncoder if on_cpu else SmolVlmEncoder)(name, device)
        checkpoint = self._encoder.checkpoint
        self._model = LanguageModel(checkpoint.model).to(device)
        self._model.round_weights()
        self._chat = Chat(checkpoint.tokenizer, self._model.image_token, checkpoint.grid**2)

    @torch.no_grad()
    def watch(self, clips: Sequence[Frames]) -> Viewing:
        encoder = self._encoder
        pixels = [encoder.prepare(image) for clip in clips for image in clip.images]
        features = torch.from_numpy(encoder.encode(pixels, encoder.checkpoint.grid))[:, 1:]
        visuals = features.to(encoder.device).split([len(clip.images) for clip in clips])
        tokens = [self._chat.video(clip.times, clip.duration) for clip in clips]
        prompts = [
            self._model.embed(torch.tensor(own, device=visual.device), visual)
            for own, visual in zip(tokens, visuals, strict=True)
        ]
        return _Watched(Continuation(self._model, prompts), self._chat)


class _Watched(NamedTuple):
    frames: Continuation
    chat: Chat

    @torch.no_grad()
    def answer(self, asking: Asking) -> list[list[Answer]]:
        chat, openings = self.chat, asking.openings or [""] * len(asking.questions)
        asked = self.frames.asking([*map(self._tokens, asking.questions, openings)])
        ends = {chat.end, *(chat.encode(".") if asking.is_brief else ())}
        preambles = () if asking.is_custom or asking.openings else chat.single_tokens(_PREAMBLES)
        drawn = draw(asked, 1 + asking.samples, asking.longest, ends, [*chat.special, *preambles])
        return [
            [Answer(opening + chat.decode([*one.tokens]), one.is_whole) for one in own]
            for opening, own in zip(openings, drawn, strict=True)
        ]

    @torch.no_grad()
    def believe(self, statements: Sequence[Sequence[str]]) -> list[list[float]]:
        if not any(statements):
            return [[] for _ in statements]
        texts = [[self._tokens(IS_IT_TRUE.format(one)) for one in own] for own in statements]
        yes, no = (self.chat.encode(word)[0] for word in (" Yes", " No"))
        return [(own[:, yes] - own[:, no]).tolist() for own in self.frames.after_each(texts)]

    def _tokens(self, question: str, opening: str = "") -> list[int]:
        return self.chat.question(f"\n\n{question}") + self.chat.encode(opening and f" {opening}")
