"""Captions with no training, from SmolVLM."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from vidcap.results import Span
from vidcap.runtime.model_names import ALIASES
from vidcap.video.describer import Description, Shown
from vidcap.video.models.smolvlm import SmolVlmEncoder
from vidcap.video.models.vlm import Continuation, LanguageModel
from vidcap.video.models.vlm_prompt import Chat
from vidcap.video.models.vlm_search import Answer, SearchConfig, search
from vidcap.video.options import Options
from vidcap.video.read.keyframes import representative_frames
from vidcap.video.read.picture import Picture
from vidcap.video.sentences import DANGLING, FULL_STOPS

SENTENCE_FRAMES, DETAIL_FRAMES = 2, 4  # at most; a clip of one scene gets one

_GPU_BATCH_FRAMES = 32  # memory goes by frames, and not by clips
_MOST_WORKERS = 4  # more would only wait for Python's lock, and fill memory
_PREAMBLES = (" The", " This", " In", " I", " It", " There", " Video")  # as in "The video shows"


class SmolVlmCaptioner:
    def __init__(
        self, options: Options, device: torch.device, tower: type[SmolVlmEncoder] = SmolVlmEncoder
    ) -> None:
        self.options = options
        self._most = DETAIL_FRAMES if options.detail else SENTENCE_FRAMES
        if device.type == "cpu":
            self.batch_size, self.workers = 1, min(torch.get_num_threads(), _MOST_WORKERS)
        else:
            self.batch_size = max(1, _GPU_BATCH_FRAMES // (options.frames or self._most))
            self.workers = 1
        self._encoder = tower(ALIASES.get(options.model, options.model), device)
        checkpoint = self._encoder.checkpoint
        self._model = LanguageModel(checkpoint.model).to(device)
        self._model.halve_weights()
        self.chat = Chat(checkpoint.tokenizer, self._model.image_token, checkpoint.grid**2)

    def read(self, path: Path, span: Span | None = None) -> Shown:
        count = self.options.frames
        return Shown(representative_frames(path, count=count, most=self._most, span=span))

    def describe(self, clips: Sequence[Shown]) -> list[Description]:
        options = self.options
        rules = self.rules(detail=options.detail, is_steered=bool(options.prompt))
        visuals = self.see([clip.frames.images for clip in clips])
        found = search(self.ask(visuals, [clip.ask(options.question) for clip in clips]), rules)
        return [Description(self._text(answers)) for answers in found]

    def see(self, clips: Sequence[Sequence[Picture]]) -> Sequence[Tensor]:
        """Each clip's visual tokens, (frames, tokens, D)."""
        encoder = self._encoder
        pixels = [encoder.prepare(image) for images in clips for image in images]
        features = torch.from_numpy(encoder.encode(pixels, encoder.checkpoint.grid))[:, 1:]
        return features.to(encoder.device).split([len(images) for images in clips])

    @torch.no_grad()
    def ask(
        self, visuals: Sequence[Tensor], questions: Sequence[str], openings: Sequence[str] = ()
    ) -> Continuation:
        """Read each clip's frames, its question, and the opening of its answer."""
        prompts = []
        for clip, (visual, question) in enumerate(zip(visuals, questions, strict=True)):
            tokens = self.chat.prompt(len(visual), question, openings[clip] if openings else "")
            prompts.append(self._model.embed(torch.tensor(tokens, device=visual.device), visual))
        return Continuation(self._model, prompts)

    @torch.no_grad()
    def log_probabilities(
        self, asked: Continuation, clip: int, frames: int, question: str, answers: Sequence[str]
    ) -> list[Tensor]:
        """Of the tokens of each answer to another question on a clip that has been asked one."""
        chat, shared = self.chat, len(self.chat.pictures(frames))
        tokens = [chat.encode(f" {answer}") for answer in answers]
        return asked.score(clip, shared, chat.prompt(frames, question)[shared:], tokens)

    def rules(self, *, detail: bool = False, is_steered: bool = False) -> SearchConfig:
        """Left alone, the model trails off into invented background, so the search is bounded."""
        chat, limit = self.chat, self.options.max_tokens
        if detail:
            return SearchConfig(
                [chat.end], limit or 100, banned=chat.special, reward=1.2, unrepeated=5
            )
        steered = SearchConfig(
            endings=[chat.end, *chat.encode(".")],
            longest=limit or 40,
            banned=[*chat.special, *chat.encode("\n")],
            dangling=chat.single_tokens(f" {word}" for word in DANGLING),
            beams=3,
            reward=0.6,
        )
        if is_steered:
            return steered
        return replace(
            steered,
            longest=limit or 14,
            shortest=min(6, limit or 6),
            banned=[*steered.banned, *chat.encode(",")],
            banned_openings=chat.single_tokens(_PREAMBLES),
            verbs=chat.single_tokens([" is", " are"]),
            beams=4,
            reward=0.25,
        )

    def _text(self, answers: Sequence[Answer]) -> str:
        """The best answer; of several sentences, the best that ends where a sentence does."""
        texts = [" ".join(self.chat.decode(answer.tokens).split()) for answer in answers]
        whole = [text for text in texts if text.endswith(FULL_STOPS)] if self.options.detail else []
        text = (whole or texts)[0]
        return text if text.endswith(FULL_STOPS) else f"{text}."
