"""The action tagger as a method: its training data, what it saves, and how it tells of a motion."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from vidcap.corpus.dataset import Clip
from vidcap.methods.actions import segments, telling, wording
from vidcap.methods.actions.cues import Cues
from vidcap.methods.actions.examples import FRAMES, Examples, LabelledTake
from vidcap.methods.actions.lexicon import Action, fitting, frame_labels, known_actions
from vidcap.methods.actions.model import ActionModel, Reading
from vidcap.methods.actions.settings import ActionsSettings
from vidcap.methods.actions.usage import Usage, Words
from vidcap.methods.common.method import Inputs, Request
from vidcap.methods.sync import features as sync_features
from vidcap.methods.sync.inputs import open_motions
from vidcap.methods.sync.limbs import WIDTH, limb_features
from vidcap.methods.sync.mirror import mirrored_text
from vidcap.methods.sync.story import MotionMethod, Phrase, Story
from vidcap.metrics.tokenizer import tokenize
from vidcap.motion.body import FPS, mirrored
from vidcap.motion.phrases import action_of, has_subject
from vidcap.runtime.storage import require_version, write_text

_FILE, _VERSION = "actions.json", 1
_LEAST_SHARE = 0.002  # so that an action with hardly any examples is not favoured for it
_MEASURED_TURN = 0.9  # the share of a walk's probability that goes to a turn measured in it
_SAMPLED_CLIPS = 900  # for statistics and known poses


class Actions(MotionMethod[ActionsSettings]):
    settings_type = ActionsSettings
    model: ActionModel

    def __init__(
        self, settings: ActionsSettings, actions: list[Action], stems: list[str], usage: Usage
    ) -> None:
        self.settings, self.actions, self.stems, self.usage = settings, actions, stems, usage
        self.model = ActionModel(
            len(actions), len(stems), len(usage.lengths), settings.width, settings.dropout
        )
        self._takes: dict[str, LabelledTake] = {}
        self._examples: Examples | None = None
        self._epoch: int | None = None
        self._epochs = 0

    @classmethod
    def open_inputs(cls, settings: ActionsSettings, request: Request) -> Inputs:
        return open_motions(request)

    @classmethod
    def create(cls, settings: ActionsSettings, inputs: Inputs) -> Self:
        clips, actions = inputs.split("train"), known_actions()
        bags = [_stems(clip.captions) for clip in clips]
        counts = Counter(stem for bag in bags for stem in bag)
        stems = sorted(stem for stem, count in counts.items() if count >= settings.min_count)
        sentences = [own for clip in clips if (own := _sentences(clip))]
        usage = Usage.build(sentences, wording.sayable(actions))
        method = cls(settings, actions, stems or [""], usage)
        method._takes = {clip.id: method._take(clip, inputs) for clip in clips}
        method._examples = Examples([*method._takes.values()])
        method._epochs = settings.planned_epochs(-(-len(clips) // settings.batch_size))

        drawn = torch.randperm(max(len(clips), 2))[:_SAMPLED_CLIPS] % len(clips)
        sample = [inputs.read(clips[index]) for index in drawn.tolist()]
        frames = np.concatenate([limb_features(joints) for joints in sample])
        model = method.model
        model.tagger.moments = torch.from_numpy(sync_features.statistics(frames, "limbs"))
        model.rarities = torch.tensor([len(clips) / counts.get(s, 1) for s in method.stems]).log()
        shown = sum(take.labels.sum(axis=0) for take in method._takes.values())
        model.shares = torch.tensor(shown / np.sum(shown) + _LEAST_SHARE).float()
        model.known.fit_to(sample)
        return method

    def save(self, folder: Path) -> None:
        content = {
            "version": _VERSION,
            "actions": [asdict(action) for action in self.actions],
            "stems": self.stems,
            "usage": asdict(self.usage),
        }
        write_text(folder / _FILE, json.dumps(content, separators=(",", ":")))

    @classmethod
    def restore(cls, settings: ActionsSettings, input_spec: dict[str, Any], folder: Path) -> Self:
        saved = json.loads((folder / _FILE).read_bytes())
        require_version(folder / _FILE, saved.get("version"), _VERSION)
        actions = [Action(**row) for row in saved["actions"]]
        return cls(settings, actions, saved["stems"], Usage(**saved["usage"]))

    def batch(
        self, clips: Sequence[Clip], inputs: Inputs, random: Sequence[np.random.Generator]
    ) -> dict[str, Tensor]:
        assert self._examples, "a restored method has no training data"
        features = np.zeros((len(clips), FRAMES, WIDTH), np.float32)
        labels = np.ones((len(clips), FRAMES, len(self.actions)), bool)
        captioned = np.zeros((len(clips), FRAMES), bool)
        lengths, words = [], []
        for row, (clip, generator) in enumerate(zip(clips, random, strict=True)):
            (joints, own_labels), is_own = self._examples.draw(self._takes[clip.id], generator)
            captions, length = clip.captions, len(joints)
            if generator.random() < 0.5:
                joints, captions = mirrored(joints), tuple(map(mirrored_text, captions))
            features[row, :length], labels[row, :length] = limb_features(joints), own_labels
            captioned[row, :length] = is_own
            bag = _stems(captions)
            lengths.append(length)
            words.append(np.fromiter((stem in bag for stem in self.stems), np.float32))
        arrays = {"features": features, "labels": labels, "captioned": captioned}
        arrays |= {"lengths": np.array(lengths), "words": np.array(words)}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def begin_step(self, progress: float) -> None:
        self._epoch = int(progress * self._epochs + 1e-9) + 1

    def end_epoch(self, inputs: Inputs) -> None:
        """Remember how the tagger now reads the training clips, and calibrate its confidence."""
        epoch = self._epoch or self._epochs  # a run may resume at the very end of an epoch
        if epoch != self._epochs and epoch % self.settings.validate_every:
            return  # these weights will be neither scored nor kept
        remembered = (clip for clip in inputs.split("train") if _sentences(clip))
        self.model.remember([self.model.read(inputs.read(clip)) for clip in remembered])
        judged = [pair for clip in inputs.split("validate") for pair in self._judge(clip, inputs)]
        if judged:
            weights = segments.calibrated(*map(np.array, zip(*judged, strict=True)))
            self.model.calibration.copy_(torch.from_numpy(weights))

    def decoding(self) -> str:
        return "the tagged actions, worded as people word similar clips"

    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]:
        stories = []
        for joints in motions:
            reading, body = self._read_gaits(joints)
            stretches = segments.without_guesses(self._stretches(reading))
            every = caption = wording.narrate(self.actions, stretches, body)
            if len(joints) <= self.settings.summary_seconds * FPS:
                expected = self.usage.expect(self.model.likeness(reading))
                caption = wording.summarise(self.actions, stretches, body, expected)
            phrases = (
                [telling.phrase(self.actions, clause, reading.chances) for clause in clauses]
                for clauses in (caption, every)
            )
            stories.append(Story(*phrases))
        return stories

    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        reading, body = self._read_gaits(joints)
        return telling.timed(self.actions, phrases, reading.chances, body, self._calibration)

    def is_familiar(self, joints: np.ndarray) -> bool:
        return self.model.known.is_familiar(joints)

    @property
    def _calibration(self) -> segments.Calibration:
        model = self.model
        return segments.Calibration(model.shares.cpu().numpy(), model.calibration.cpu().numpy())

    def _read(self, joints: np.ndarray) -> tuple[Reading, Cues]:
        """The tagger misses turns that are spread over several steps, but those can be measured."""
        reading, cues = self.model.read(joints), Cues(joints)
        walk, turn = map([action.label for action in self.actions].index, ("walk", "turn"))
        moved = _MEASURED_TURN * reading.chances[:, walk] * cues.sharp_turn
        reading.chances[:, walk] -= moved
        reading.chances[:, turn] += moved
        return reading, cues

    def _read_gaits(self, joints: np.ndarray) -> tuple[Reading, Cues]:
        """A tight circle looks like one long turn to the tagger, but it is a walk or a run."""
        reading, cues = self._read(joints)
        labels = [action.label for action in self.actions]
        turn, gaits = labels.index("turn"), [labels.index("walk"), labels.index("run")]
        moved = reading.chances[:, turn] * cues.circling
        odds = reading.chances[:, gaits] + 1e-9
        reading.chances[:, turn] -= moved
        reading.chances[:, gaits] += moved[:, None] * odds / odds.sum(axis=1, keepdims=True)
        return reading, cues

    def _stretches(self, reading: Reading) -> list[segments.Stretch]:
        return segments.find_stretches(
            reading.chances, self.settings.change_cost, self._calibration
        )

    def _take(self, clip: Clip, inputs: Inputs) -> LabelledTake:
        joints = inputs.read(clip)
        return LabelledTake(joints, frame_labels(self.actions, joints, clip.captions))

    def _judge(self, clip: Clip, inputs: Inputs) -> Iterator[tuple[np.ndarray, bool]]:
        """Each segment's evidence, and whether its action is true of most of its frames."""
        joints, labels = self._take(clip, inputs)
        is_true = labels | fitting(self.actions, joints, clip.captions)
        reading, _ = self._read(joints)
        for stretch in self._stretches(reading):
            part = slice(stretch.start, stretch.end), stretch.action
            evidence = self._calibration.evidence(stretch.action, reading.chances[part])
            yield evidence, is_true[part].mean() >= 0.5


def _stems(captions: Sequence[str]) -> set[str]:
    return {stem for caption in captions for stem in action_of(tokenize(caption))}


def _sentences(clip: Clip) -> list[Words]:
    """The captions that teach wording. A title, such as "walk, veer left", teaches only actions."""
    return [words for caption in clip.captions if has_subject(words := tuple(tokenize(caption)))]
