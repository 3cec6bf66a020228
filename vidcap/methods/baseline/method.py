"""A captioner trained from scratch on cached features. MAMS and MoP-VC build on this."""

import json
from collections.abc import Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.corpus.vocabulary import BOS, EOS, PAD, SPECIALS, Vocabulary
from vidcap.errors import UsageError, suggest
from vidcap.methods.baseline.bases import BASES, Base
from vidcap.methods.baseline.projection import VideoModel
from vidcap.methods.baseline.settings import CaptionerSettings
from vidcap.methods.common.beam import beam_search
from vidcap.methods.common.captioner import Captioner, Clips, Dimensions
from vidcap.methods.common.captions import CaptionSampler, tokenised
from vidcap.methods.common.consensus import minimum_bayes_risk, sample_captions
from vidcap.methods.common.features import FeatureMethod, InputSpec, at_most
from vidcap.methods.common.guide import TEMPERATURE, Guide
from vidcap.methods.common.method import Decoded, Inputs
from vidcap.methods.common.retrieval import Retrieval, is_stored
from vidcap.methods.common.settings import Settings
from vidcap.metrics.tokenizer import detokenize
from vidcap.runtime.storage import write_json
from vidcap.runtime.terminal import counted, log

Features = NDArray[np.float16]

_VOCABULARY_FILE = "vocabulary.json"
# The papers keep words seen three times. Among few captions, that would drop most of them.
_USUAL_MIN_COUNT, _FEW_CAPTIONS = 3, 2000
_CLIPS_FOR_STATISTICS = 512


class Baseline(FeatureMethod[CaptionerSettings]):
    settings_type: ClassVar[type[Settings]] = CaptionerSettings
    model: VideoModel
    retrieval: Retrieval | None = None
    guide: Guide | None = None
    _sampler: CaptionSampler

    def __init__(
        self, settings: CaptionerSettings, input_spec: InputSpec, vocabulary: Vocabulary
    ) -> None:
        self.settings = settings
        self.vocabulary = vocabulary
        self.base = self.base_class(settings)(settings, vocabulary)
        self.size = Dimensions(
            vocabulary=len(vocabulary),
            frames=len(input_spec.used_frames),
            slots=1 if settings.pooled else input_spec.slots,
            max_words=settings.max_words,
            width=settings.width,
            heads=settings.heads,
            hidden=settings.hidden,
            encoder_layers=settings.encoder_layers,
            decoder_layers=settings.decoder_layers,
            dropout=settings.dropout,
            label_smoothing=settings.label_smoothing,
        )
        self.model = VideoModel(
            input_spec.width,
            self.size,
            settings.feature_dropout,
            self._body(),
            settings.standardise,
        )

    @classmethod
    def bases(cls) -> dict[str, type[Base]]:
        return BASES

    @classmethod
    def base_class(cls, settings: CaptionerSettings) -> type[Base]:
        name, bases = settings.base, cls.bases()
        if name in bases:
            return bases[name]
        if name == "mopvc":
            raise UsageError(
                "base=mopvc goes with --method mams. To train it alone: --method mopvc."
            )
        raise UsageError(f"Unknown base '{name}'. {suggest(name, bases)}")

    @classmethod
    def frames_wanted(cls, settings: CaptionerSettings) -> int:
        return settings.frames

    @classmethod
    def check(cls, settings: CaptionerSettings) -> None:
        cls.base_class(settings).check(settings)

    @classmethod
    def download(cls, settings: CaptionerSettings, dataset: Dataset) -> list[str]:
        return super().download(settings, dataset) + cls.base_class(settings).download(settings)

    @classmethod
    def create(cls, settings: CaptionerSettings, inputs: Inputs) -> Self:
        captions = tokenised(inputs.split("train"))
        every = [caption for own in captions.values() for caption in own]
        min_count = settings.min_count or (_USUAL_MIN_COUNT if len(every) >= _FEW_CAPTIONS else 1)
        vocabulary = Vocabulary.build(every, min_count)
        if len(vocabulary) == len(SPECIALS):
            raise UsageError(f"No training word occurs {min_count} times. Use --set min_count=1.")
        if long := sum(len(caption) > settings.max_words for caption in every):
            log.info(
                "%s will be cut at max_words=%d.", counted(long, "caption"), settings.max_words
            )
        method = cls(settings, InputSpec.from_json(inputs.input_spec), vocabulary)
        method._sampler = CaptionSampler(captions, settings.agreement)
        if settings.is_guided:
            method.guide = Guide.fit(inputs, captions, vocabulary)
        method._learn(inputs)
        return method

    def save(self, folder: Path) -> None:
        write_json(folder / _VOCABULARY_FILE, self.vocabulary.words)
        self.base.save(folder)
        if self.guide:
            self.guide.save(folder)
        if self.retrieval:
            self.retrieval.save(folder)

    @classmethod
    def restore(cls, settings: CaptionerSettings, input_spec: dict[str, Any], folder: Path) -> Self:
        vocabulary = Vocabulary(json.loads((folder / _VOCABULARY_FILE).read_bytes()))
        method = cls(settings, InputSpec.from_json(input_spec), vocabulary)
        method._restore(folder)
        return method

    def batch(
        self, clips: Sequence[Clip], inputs: Inputs, random: Sequence[np.random.Generator]
    ) -> dict[str, Tensor]:
        count, most = self.settings.captions_per_clip, self.settings.max_words
        drawn = [
            [self._sampler.captions[clip.id][i] for i in self._sampler.draw(clip.id, count, own)]
            for clip, own in zip(clips, random, strict=True)
        ]
        longest = min(most, max(len(caption) for own in drawn for caption in own))
        shape = len(clips), max(map(len, drawn)), longest + 1
        texts = {"words": np.full(shape, PAD), "targets": np.full(shape, PAD)}
        for row, own in enumerate(drawn):
            for column, caption in enumerate(own):
                ids = self.vocabulary.encode(caption[:most])
                place = row, column, slice(len(ids) + 1)
                texts["words"][place], texts["targets"][place] = [BOS, *ids], [*ids, EOS]
                if tags := self.base.tags(caption, len(ids)):
                    texts.setdefault("tags", np.zeros(shape, np.int64))[place] = tags
        visual = [
            self._visual(inputs.read(clip), clip.id, own)
            for clip, own in zip(clips, random, strict=True)
        ]
        return _stacked(visual) | {name: torch.from_numpy(text) for name, text in texts.items()}

    def decode(self, inputs: Sequence[Features]) -> list[Decoded]:
        found = self._search(self.model.body, self._project(inputs), inputs)
        return [Decoded(self._text(words)) for words in found]

    def decoding(self) -> str:
        settings = self.settings
        if settings.consensus and self.guide:
            return f"the consensus of {settings.samples} samples and the clip's expected words"
        if not (self.retrieval and settings.consensus and settings.neighbours):
            return settings.decoding("log-probability per token")
        voters = self.retrieval.describe("the nearest clips")
        return f"the consensus of {settings.samples} samples and {voters}"

    def validating(self) -> Self:
        """With the text tower's vote, the first epoch scores as well as the last, so it is off.

        The guide's extra samples would take longer than the epoch.
        """
        if self.retrieval and self.retrieval.matcher:
            changes = {"neighbours": 0, "extra_samples": 0}
        else:
            changes = {"extra_samples": 0} if self.guide else {}
        quick = copy(self)
        quick.settings = self.settings.model_copy(update=changes)
        return quick

    def explain(self, features: Features) -> Sequence[object]:
        captioner, clip = self.model.body, self._project([features])
        return self.base.explain(captioner, clip, self._search(captioner, clip, [features])[0])

    def _body(self) -> nn.Module:
        return self.base.build(self.size)

    def _learn(self, inputs: Inputs) -> None:
        """Gather from the training split all that is not learned by gradient."""
        if self.model.standardise:
            clips = at_most(_CLIPS_FOR_STATISTICS, inputs.split("train"))
            frames = np.concatenate([inputs.read(clip)[:, : self.size.slots] for clip in clips])
            self.model.standardise.fit(torch.from_numpy(frames).float())
        if self.settings.neighbours:
            log.info("The run will store its training captions, since they vote (`neighbours`).")
            self.retrieval = Retrieval.of(inputs, match=self.settings.text_match > 0)
        self.base.learn(inputs)

    def _restore(self, folder: Path) -> None:
        # At a weight of 0, release 0.2.0 stored the captions too, to weigh its samples' words.
        if self.settings.neighbours or (self.settings.neighbours == 0 and is_stored(folder)):
            self.retrieval = Retrieval.load(folder)
        if self.settings.is_guided:
            self.guide = Guide.load(folder)
        self.base.restore(folder)

    def _visual(
        self, features: Features, clip_id: str | None, random: np.random.Generator | None
    ) -> dict[str, np.ndarray]:
        """One clip's tensors. Only a training clip has an id and a generator."""
        return {"features": features[:, : self.size.slots], **self.base.extras(features, clip_id)}

    def _project(self, inputs: Sequence[Features]) -> Clips:
        batch = _stacked([self._visual(features, None, None) for features in inputs])
        return self.model.project(**{name: value.to(self.device) for name, value in batch.items()})

    def _search(
        self, captioner: Captioner, clips: Clips, inputs: Sequence[Features]
    ) -> list[list[int]]:
        settings = self.settings
        if not settings.consensus:
            return beam_search(captioner, clips, settings.beam, settings.max_words)
        draw = partial(sample_captions, captioner, clips, settings.samples, settings.max_words)
        if self.guide:
            pairs = zip(draw(TEMPERATURE), _vectors_read(clips, inputs), strict=True)
            return [self.guide.choose(own, vector, settings.guide) for own, vector in pairs]
        samples = [[sample.words for sample in own] for own in draw()]
        if not self.retrieval:
            return [minimum_bayes_risk(own) for own in samples]
        vocabulary, shares = self.vocabulary, (settings.neighbours or 0, settings.text_match)
        best = (
            self.retrieval.rerank(features, [*map(vocabulary.decode, own)], *shares, self._can_say)
            for features, own in zip(inputs, samples, strict=True)
        )
        return [vocabulary.encode(caption) for caption in best]

    def _can_say(self, caption: Sequence[str]) -> bool:
        known = all(word in self.vocabulary.index for word in caption)
        return known and len(caption) <= self.settings.max_words

    def _text(self, words: list[int]) -> str:
        return detokenize(self.vocabulary.decode(words))


def _vectors_read(clips: Clips, inputs: Sequence[Features]) -> list[np.ndarray]:
    """Each clip's mean over the frames that the captioner reads, weighted as it weights them."""
    frames, slots = clips.frames.tolist(), clips.tokens.shape[2]
    weights = [None] * len(frames) if clips.gates is None else clips.gates[:, ::slots].tolist()
    return [
        np.average(features[read, 0].astype(np.float64), 0, weight)
        for features, read, weight in zip(inputs, frames, weights, strict=True)
    ]


def _stacked(clips: Sequence[dict[str, np.ndarray]]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(np.stack([clip[name] for clip in clips])) for name in clips[0]}
