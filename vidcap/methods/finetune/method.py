"""Low-rank adapters on SmolVLM's language model, over its vision tower's cached tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.errors import UsageError
from vidcap.features.settings import FeatureSettings
from vidcap.methods.common.captions import CaptionSampler, tokenised
from vidcap.methods.common.consensus import minimum_bayes_risk, sample
from vidcap.methods.common.features import FeatureMethod, InputSpec
from vidcap.methods.common.method import Decoded, Inputs, Request
from vidcap.methods.common.settings import Settings
from vidcap.methods.finetune.beam import SearchConfig, search
from vidcap.methods.finetune.model import PackedCaptions, pack
from vidcap.methods.finetune.settings import FinetuneSettings
from vidcap.runtime.model_names import full_name
from vidcap.runtime.terminal import counted, log
from vidcap.video.models.language import Continuation, LanguageModel
from vidcap.video.models.smolvlm import load_checkpoint
from vidcap.video.models.smolvlm_chat import Chat

_ADAPTED = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


class Finetune(FeatureMethod[FinetuneSettings]):
    settings_type: ClassVar[type[Settings]] = FinetuneSettings
    decode_batch_size = 16
    model: PackedCaptions
    _sampler: CaptionSampler

    def __init__(self, settings: FinetuneSettings, input_spec: dict[str, Any]) -> None:
        features = InputSpec.from_json(input_spec).settings
        assert features is not None  # open_inputs refuses another tool's
        checkpoint = load_checkpoint(features.encoder, features.revision)
        language = LanguageModel(checkpoint.model)
        adapters = LoraConfig(
            r=settings.rank, lora_alpha=2 * settings.rank, target_modules=_ADAPTED
        )
        inject_adapter_in_model(adapters, language.body)
        self.settings = settings
        self.model = PackedCaptions(language)
        self._chat = Chat(checkpoint.tokenizer, language.image_token, checkpoint.grid**2)

    @classmethod
    def feature_settings(cls, settings: FinetuneSettings, dataset: Dataset) -> FeatureSettings:
        name = full_name(settings.model)
        return FeatureSettings(name, settings.frames, load_checkpoint(name).grid)

    @classmethod
    def open_inputs(cls, settings: FinetuneSettings, request: Request) -> Inputs:
        if request.dataset.kind != "videos":
            raise UsageError(
                f"Fine-tuning needs videos, and '{request.dataset.name}' has "
                f"{request.dataset.kind}. Give it `videos`, or use --method baseline."
            )
        return super().open_inputs(settings, request)

    @classmethod
    def create(cls, settings: FinetuneSettings, inputs: Inputs) -> Self:
        clips = inputs.split("train")
        method = cls(settings, inputs.input_spec)
        method._sampler = CaptionSampler(tokenised(clips), settings.agreement)
        lengths = (len(method._answer(caption)) for clip in clips for caption in clip.captions)
        if long := sum(length > settings.max_tokens for length in lengths):
            log.info(
                "%s will be cut at max_tokens=%d.", counted(long, "caption"), settings.max_tokens
            )
        return method

    def save(self, folder: Path) -> None:
        """The run's record names the base model and its revision, and that is all it needs."""

    @classmethod
    def restore(cls, settings: FinetuneSettings, input_spec: dict[str, Any], folder: Path) -> Self:
        return cls(settings, input_spec)

    def batch(
        self, clips: Sequence[Clip], inputs: Inputs, random: Sequence[np.random.Generator]
    ) -> dict[str, Tensor]:
        count, most = self.settings.captions_per_clip, self.settings.max_tokens
        captions = [
            [self._answer(clip.captions[i])[:most] for i in self._sampler.draw(clip.id, count, own)]
            for clip, own in zip(clips, random, strict=True)
        ]
        frames = [self._frames(clip, inputs, own) for clip, own in zip(clips, random, strict=True)]
        return {"visual": _visual(frames), **pack([*map(self._prompt, frames)], captions)}

    def decode(self, inputs: Sequence[NDArray[np.float16]]) -> list[Decoded]:
        language, chat, settings = self.model.language, self._chat, self.settings
        prompts = [
            language.embed(torch.tensor(self._prompt(own), device=self.device), _visual([own]))
            for own in inputs
        ]
        answers = Continuation(language, prompts)
        rules = SearchConfig(
            chat.end, settings.max_tokens, banned=chat.special, beams=settings.beam
        )

        def text(tokens: list[int]) -> str:
            return chat.decode(tokens).strip()

        if settings.consensus:
            # Byte-pair tokens are numbered as they were merged, the commonest first.
            commonest = chat.encode(" a")[0]
            samples = sample(answers, rules.mask, chat.end, settings.consensus, rules.longest)
            captions = ([sample.words for sample in own] for own in samples)
            return [Decoded(text(minimum_bayes_risk(own, commonest))) for own in captions]
        return [Decoded(text(best.tokens)) for best in search(answers, rules)]

    def decoding(self) -> str:
        return self.settings.decoding("log-probability")

    def _frames(
        self, clip: Clip, inputs: Inputs, random: np.random.Generator
    ) -> NDArray[np.float16]:
        """The frames that the model reads of a training clip."""
        return inputs.read(clip)

    def _prompt(self, frames: NDArray[np.float16]) -> list[int]:
        return self._chat.prompt(len(frames), self.settings.prompt)

    def _answer(self, caption: str) -> list[int]:
        return [*self._chat.encode(" " + " ".join(caption.split())), self._chat.end]


def _visual(clips: Sequence[NDArray[np.float16]]) -> Tensor:
    return torch.from_numpy(np.concatenate(clips)[:, 1:])  # token 0 is the others' mean
