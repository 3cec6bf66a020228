"""Training the tagger that vidcap/motion runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from vidcap.corpus.dataset import Clip
from vidcap.errors import UsageError
from vidcap.methods.actions.calibration import calibrate
from vidcap.methods.actions.examples import FRAMES, Examples, LabelledTake
from vidcap.methods.actions.labels import ACTIONS, fitting, frame_labels
from vidcap.methods.actions.settings import ActionsSettings
from vidcap.methods.common.loss import Loss
from vidcap.methods.common.method import Inputs, Request
from vidcap.methods.common.motion import MotionMethod, open_motions
from vidcap.motion.actions import TAGGER_FILE, read_tagger_file
from vidcap.motion.body import mirrored
from vidcap.motion.limbs import TAGGER_WIDTH, tagger_features
from vidcap.motion.story import Phrase, Story
from vidcap.motion.tagger import ActionTagger, TaggerShape, upgraded

_DILATIONS = 1, 2, 4, 8, 1  # a frame sees about three seconds to either side
_LEAST_SHARE = 0.002  # so that an action with hardly any examples is not favoured for it
_LEAST_DEVIATION = 0.1  # so that what hardly varies in training cannot shout on another rig
_SAMPLED_CLIPS = 900  # for statistics and known poses


class TaggerLoss(ActionTagger):
    def forward(self, features: Tensor, lengths: Tensor, labels: Tensor) -> Loss:
        """`labels` (B, T, actions) marks those that each frame may show, of which one is right."""
        scores = self.network(features, lengths)[0].log_softmax(dim=-1)
        real = torch.arange(features.shape[1], device=lengths.device) < lengths[:, None]
        surprise = -scores.masked_fill(~labels, -1e4).logsumexp(dim=-1) * real
        total, clips = (surprise.sum(dim=1) / lengths).sum(), torch.ones_like(lengths).sum()
        return Loss(total, clips, {"actions": (total.detach(), clips)})


class Actions(MotionMethod[ActionsSettings]):
    settings_type = ActionsSettings
    model: TaggerLoss

    def __init__(self, settings: ActionsSettings, model: TaggerLoss) -> None:
        self.settings, self.model = settings, model
        self._takes: dict[str, LabelledTake] = {}
        self._examples: Examples | None = None
        self._epoch: int | None = None
        self._epochs = 0

    @classmethod
    def open_inputs(cls, settings: ActionsSettings, request: Request) -> Inputs:
        return open_motions(request)

    @classmethod
    def create(cls, settings: ActionsSettings, inputs: Inputs) -> Self:
        clips = inputs.split("train")
        shape = TaggerShape(TAGGER_WIDTH, _DILATIONS, settings.width, settings.change_cost)
        method = cls(settings, model := TaggerLoss(ACTIONS, shape, settings.dropout))
        method._takes = {clip.id: _labelled(clip, inputs) for clip in clips}
        method._examples = Examples([*method._takes.values()])
        method._epochs = settings.planned_epochs(-(-len(clips) // settings.batch_size))

        drawn = torch.randperm(max(len(clips), 2))[:_SAMPLED_CLIPS] % len(clips)
        sample = [inputs.read(clips[index]) for index in drawn.tolist()]
        frames = torch.from_numpy(np.concatenate([tagger_features(joints) for joints in sample]))
        deviations = frames.std(dim=0, correction=0).clamp(min=_LEAST_DEVIATION)
        model.network.moments = torch.stack([frames.mean(dim=0), deviations])
        shown = sum(take.labels.sum(axis=0) for take in method._takes.values())
        model.shares = torch.tensor(shown / np.sum(shown) + _LEAST_SHARE).float()
        model.known.fit_to(sample)
        return method

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    @classmethod
    def restore(cls, settings: ActionsSettings, input_spec: dict[str, Any], folder: Path) -> Self:
        actions, saved = read_tagger_file(folder)
        saved |= {"width": settings.width, "change_cost": settings.change_cost}
        return cls(settings, TaggerLoss(actions, TaggerShape(**saved)))

    @classmethod
    def check_resumable(cls, folder: Path) -> None:
        if (folder / TAGGER_FILE).exists() and read_tagger_file(folder)[1][
            "features"
        ] != TAGGER_WIDTH:
            raise UsageError(
                f"{folder}: was begun by a release whose tagger read other features, so it cannot "
                "go on. `align --model` still runs its best epoch. Train into a new --out."
            )

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        super().load_weights(upgraded(weights))

    def batch(
        self, clips: Sequence[Clip], inputs: Inputs, random: Sequence[np.random.Generator]
    ) -> dict[str, Tensor]:
        assert self._examples, "a restored method has no training data"
        features = np.zeros((len(clips), FRAMES, TAGGER_WIDTH), np.float32)
        labels = np.ones((len(clips), FRAMES, len(ACTIONS)), bool)
        lengths = np.zeros(len(clips), int)
        for row, (clip, generator) in enumerate(zip(clips, random, strict=True)):
            joints, own_labels = self._examples.draw(self._takes[clip.id], generator)
            joints = mirrored(joints) if generator.random() < 0.5 else joints
            lengths[row] = length = len(joints)
            features[row, :length], labels[row, :length] = tagger_features(joints), own_labels
        arrays = {"features": features, "lengths": lengths, "labels": labels}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def begin_step(self, progress: float) -> None:
        self._epoch = int(progress * self._epochs + 1e-9) + 1

    def end_epoch(self, inputs: Inputs) -> None:
        epoch = self._epoch or self._epochs  # a run may resume at the very end of an epoch
        if epoch != self._epochs and epoch % self.settings.validate_every:
            return  # these weights will be neither scored nor kept
        takes = []
        for clip in inputs.split("validate"):
            joints, labels = _labelled(clip, inputs)
            takes.append(LabelledTake(joints, labels | fitting(joints, clip.captions)))
        calibrate(self.model, takes)

    def decoding(self) -> str:
        return "the sure segments, with what is measured of them"

    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]:
        return self.model.tell(motions)

    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        return self.model.time_phrases(joints, phrases)

    def is_familiar(self, joints: np.ndarray) -> bool:
        return self.model.is_familiar(joints)


def _labelled(clip: Clip, inputs: Inputs) -> LabelledTake:
    joints = inputs.read(clip)
    return LabelledTake(joints, frame_labels(joints, clip.captions, clip.timings or ()))
