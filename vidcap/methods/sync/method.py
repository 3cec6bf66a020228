"""Synchronous motion captioning: the paper's controlled attention, and our frame tagger."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vidcap.corpus.dataset import Clip
from vidcap.corpus.vocabulary import BOS, EOS, SPECIALS, Vocabulary
from vidcap.errors import UsageError
from vidcap.methods.common.method import Inputs, Request
from vidcap.methods.common.motion import MotionMethod, open_motions
from vidcap.methods.sync import features as sync_features
from vidcap.methods.sync.decoding import PhraseDecoder
from vidcap.methods.sync.examples import JOINER, LONGEST_PIECE, ExampleMaker
from vidcap.methods.sync.model import SyncTransformer
from vidcap.methods.sync.monotonic import FrameTagger
from vidcap.methods.sync.objective import Ordering, SyncModel
from vidcap.methods.sync.phrasebook import Phrasebook
from vidcap.methods.sync.settings import SyncSettings
from vidcap.metrics.timing import WINDOW_FRAMES
from vidcap.metrics.tokenizer import detokenize, tokenize
from vidcap.motion.known import KnownPoses
from vidcap.motion.phrases import lead_length, split_phrases
from vidcap.motion.story import Phrase, Story
from vidcap.runtime.storage import require_version, write_json

_FILE, _VERSION = "sync.json", 1
_SAMPLED_CLIPS = 600  # for statistics and known poses


class Sync(MotionMethod[SyncSettings]):
    settings_type = SyncSettings
    model: SyncModel

    def __init__(
        self, settings: SyncSettings, vocabulary: Vocabulary, book: Phrasebook, max_frames: int
    ) -> None:
        self.settings, self.vocabulary, self.phrasebook = settings, vocabulary, book
        self.max_frames = max_frames
        features, width = sync_features.WIDTHS[settings.features], settings.width
        depth = settings.tagger_layers
        tagger = FrameTagger(features, width, depth, len(book.stems)) if depth else None
        transformer = SyncTransformer(
            features=width if tagger else features,
            vocabulary=len(vocabulary),
            max_frames=max_frames,
            max_words=settings.max_words + 1,
            width=width,
            heads=settings.heads,
            layers=settings.layers,
            self_window=settings.self_window,
            cross_window=settings.cross_window,
            dropout=settings.dropout,
            clock=settings.clock,
        )
        ordering = Ordering(
            settings.margin, settings.start_weight, settings.order_weight, settings.guide_weight
        )
        known = KnownPoses()
        self.model = SyncModel(features, transformer, tagger, known, ordering)

    @classmethod
    def open_inputs(cls, settings: SyncSettings, request: Request) -> Inputs:
        return open_motions(request, settings.max_seconds)

    @classmethod
    def create(cls, settings: SyncSettings, inputs: Inputs) -> Self:
        clips = inputs.split("train")
        captions = [[*map(tokenize, clip.captions)] for clip in clips]
        every = [caption for own in captions for caption in own]
        # Joined captions need their joining word, whether or not people used it.
        joiner = [[JOINER] * settings.min_count] * bool(settings.join)
        vocabulary = Vocabulary.build(every + joiner, settings.min_count)
        if len(vocabulary) == len(SPECIALS):
            raise UsageError(
                f"No word is in the training captions {settings.min_count} times. Lower min_count."
            )
        longest = max(len(inputs.read(clip)) for clip in clips)
        if settings.join:
            longest = max(longest, 2 * min(longest, LONGEST_PIECE))
        method = cls(settings, vocabulary, Phrasebook.build(captions, vocabulary), longest)
        if not method._tagger_writes:  # nothing needs the captions' phrases, so the run keeps none
            method.phrasebook = replace(method.phrasebook, subject=[], actions=[])
        elif not method.phrasebook.actions:
            raise UsageError("writer=tagger needs an action that three clips' captions share.")

        drawn = torch.randperm(max(len(clips), 2))[:_SAMPLED_CLIPS] % len(clips)
        sample = [inputs.read(clips[index]) for index in drawn.tolist()]
        frames = np.concatenate([sync_features.features(m, settings.features) for m in sample])
        method.model.moments = torch.from_numpy(sync_features.statistics(frames, settings.features))
        method.model.known.fit_to(sample)
        return method

    def save(self, folder: Path) -> None:
        content = {
            "version": _VERSION,
            "max_frames": self.max_frames,
            "words": self.vocabulary.words,
            "phrasebook": asdict(self.phrasebook),
        }
        write_json(folder / _FILE, content)

    @classmethod
    def restore(cls, settings: SyncSettings, input_spec: dict[str, Any], folder: Path) -> Self:
        saved = json.loads((folder / _FILE).read_bytes())
        require_version(folder / _FILE, saved.get("version"), _VERSION)
        book = Phrasebook(**saved["phrasebook"])
        return cls(settings, Vocabulary(saved["words"]), book, saved["max_frames"])

    def batch(
        self, clips: Sequence[Clip], inputs: Inputs, random: Sequence[np.random.Generator]
    ) -> dict[str, Tensor]:
        maker = ExampleMaker(self.settings, inputs, self.max_frames)
        examples = [maker.draw(*pair) for pair in zip(clips, random, strict=True)]
        frames, words, places, phrases = [], [], [], []
        for joints, tokens, _ in examples:
            frames.append(self._features(joints))
            ids = self.vocabulary.encode(tokens[: self.settings.max_words])
            words.append(torch.tensor([BOS, *ids, EOS]))
            parts = split_phrases(tokens)
            phrases.append(self.phrasebook.encode(parts))
            within = [k + (i + 0.5) / len(p) for k, p in enumerate(parts) for i in range(len(p))]
            places.append(torch.tensor([*within[: len(ids)], float(len(parts))]))
        batch = {
            "features": pad_sequence(frames, batch_first=True),
            "lengths": torch.tensor([len(clip_frames) for clip_frames in frames]),
            "words": pad_sequence(words, batch_first=True),
            "places": pad_sequence(places, batch_first=True),
            "phrases": pad_sequence(phrases, batch_first=True),
            "counts": torch.tensor([len(clip_phrases) for clip_phrases in phrases]),
        }
        if self.settings.join:
            batch["aims"] = torch.full((*batch["places"].shape, 3), torch.nan)
            for row, (*_, aims) in zip(batch["aims"], examples, strict=True):
                if aims is not None:
                    row[: len(aims)] = torch.from_numpy(aims)
        return batch

    def decoding(self) -> str:
        if self._tagger_writes:
            return "the tagger's best path through known actions"
        samples = self.settings.consensus
        return f"the consensus of {samples} samples" if samples else "greedy"

    @torch.no_grad()
    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]:
        features = [self._features(joints).to(self.device) for joints in motions]
        told = map(self._finished, self._decoder().decode_phrases(features))
        return [Story(phrases, phrases) for phrases in told]

    @torch.no_grad()
    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        features = self._features(joints).to(self.device)
        return self._finished(self._decoder().time_phrases(features, phrases))

    def _decoder(self) -> PhraseDecoder:
        cost = self.settings.change_cost if self._tagger_writes else None
        samples, is_joined = self.settings.consensus, bool(self.settings.join)
        return PhraseDecoder(self.model, self.vocabulary, self.phrasebook, cost, samples, is_joined)

    def _finished(self, phrases: list[Phrase]) -> list[Phrase]:
        """Give each phrase its label, and each word its span."""
        reach = self.settings.cross_window or WINDOW_FRAMES
        for phrase in phrases:
            lead = lead_length(phrase.words)
            phrase.label = detokenize(phrase.words[lead:])
            peak = phrase.start
            for index, token in enumerate(phrase.tokens):
                peak = min(max(peak, token.centre), phrase.end)
                is_whole = self.settings.whole_spans and index >= lead
                span = (phrase.start, phrase.end) if is_whole else (peak - reach, peak + reach)
                phrase.tokens[index] = replace(token, span=span)
        return phrases

    def is_familiar(self, joints: np.ndarray) -> bool:
        return self.model.known.is_familiar(joints)

    @property
    def _tagger_writes(self) -> bool:
        if self.settings.writer == "auto":
            return self.model.tagger is not None and self.phrasebook.is_closed
        return self.settings.writer == "tagger"

    def _features(self, joints: np.ndarray) -> Tensor:
        return torch.from_numpy(sync_features.features(joints, self.settings.features))
