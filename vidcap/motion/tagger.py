"""The action tagger: what each frame shows, and from that the segments and the caption.

B clips, T frames, D width.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from vidcap.motion import segments, timing, words
from vidcap.motion.actions import TAGGER_FILE, TAGGER_VERSION, Action, read_tagger_file
from vidcap.motion.body import mirrored
from vidcap.motion.joining import join, loop_copies
from vidcap.motion.known import KnownPoses
from vidcap.motion.limbs import tagger_features
from vidcap.motion.measures import Measures
from vidcap.motion.story import Phrase, Story
from vidcap.runtime.storage import write_json

_RARE_BOOST = 0.25  # the power of its share of frames by which an action's probability is divided


@dataclass(frozen=True)
class TaggerShape:
    features: int  # how many of the columns it reads
    dilations: Sequence[int]  # in pairs of frames
    width: int
    change_cost: float  # the evidence, in nats, that one more segment needs


class TemporalConvNet(nn.Module):
    """Dilated convolutions at half the frame rate, which halves their cost."""

    moments: Tensor

    def __init__(self, shape: TaggerShape, actions: int, dropout: float) -> None:
        super().__init__()
        self.dilations, width = shape.dilations, shape.width
        self.register_buffer("moments", torch.tensor([[0.0], [1.0]]).repeat(1, shape.features))
        self.embed = nn.Sequential(nn.Linear(2 * shape.features, width), nn.GELU())
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(self.dilations) + 1))
        self.taps = nn.ModuleList(nn.Linear(3 * width, width) for _ in self.dilations)
        self.dropout = nn.Dropout(dropout)
        self.actions = nn.Linear(width, actions)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """(B, T, features) -> logits (B, T, actions) and states (B, T / 2, D). T is even."""
        standard = (features - self.moments[0]) / self.moments[1]
        states = self.embed(self._dropped(standard).unflatten(1, (-1, 2)).flatten(2))
        count = states.shape[1]
        real = (2 * torch.arange(count, device=lengths.device) < lengths[:, None])[..., None]
        for reach, norm, tap in zip(self.dilations, self.norms, self.taps, strict=False):
            now = norm(states) * real
            padded = functional.pad(now, (0, 0, reach, reach))
            neighbours = torch.cat([padded[:, :count], now, padded[:, -count:]], dim=-1)
            states = states + self._dropped(functional.gelu(tap(neighbours)))
        states = self.norms[-1](states)
        logits = functional.interpolate(self.actions(states).float().mT, 2 * count, mode="linear")
        return logits.mT, states

    def _dropped(self, values: Tensor) -> Tensor:
        return values * self.dropout(torch.ones_like(values[:, :1]))  # whole channels: it is cheap


class TaggedFrames(NamedTuple):
    chances: np.ndarray  # (T, actions)
    states: np.ndarray  # (T, D), by which motions are compared


class ActionTagger(nn.Module):
    """The network, and what is fitted around it without gradients."""

    shares: Tensor  # of the training frames that show each action
    calibration: Tensor  # of a segment's confidence
    caption_calibration: Tensor

    def __init__(self, actions: list[Action], shape: TaggerShape, dropout: float = 0.0) -> None:
        super().__init__()
        self.actions, self.shape = actions, shape
        self.network = TemporalConvNet(shape, len(actions), dropout)
        self.known = KnownPoses()
        self.register_buffer("shares", torch.ones(len(actions)))
        self.register_buffer("calibration", torch.eye(4)[0])
        self.register_buffer("caption_calibration", torch.eye(2)[0])

    @classmethod
    def load(cls, folder: Path) -> Self:
        actions, shape = read_tagger_file(folder)
        tagger = cls(actions, TaggerShape(**shape))
        tagger.load_state_dict(load_file(folder / "weights.safetensors"))
        return tagger.eval()

    def save(self, folder: Path) -> None:
        """Write all but the weights."""
        parts = {"shape": asdict(self.shape), "actions": [*map(asdict, self.actions)]}
        write_json(folder / TAGGER_FILE, {"version": TAGGER_VERSION, **parts})

    @torch.no_grad()
    def tag(self, joints: np.ndarray) -> TaggedFrames:
        """No action has a side in its name, so a motion and its mirror image can vote together."""
        own, copies = len(joints), loop_copies(joints)
        joints = join([joints] * copies) if copies > 1 else joints
        length, middle = len(joints), slice(copies // 2 * own, (copies // 2 + 1) * own)
        both = np.stack([tagger_features(image) for image in (joints, mirrored(joints))])
        even = np.pad(both[..., : self.shape.features], ((0, 0), (0, length % 2), (0, 0)), "edge")
        features = torch.from_numpy(even).to(self.shares.device)
        logits, states = self.network(features, features.new_full((2,), length))
        chances = (logits.mean(dim=0)[middle] - _RARE_BOOST * self.shares.log()).softmax(dim=-1)
        states = states.mean(dim=0).repeat_interleave(2, dim=0)[middle]
        gaits = self._with_circles(chances.cpu().numpy(), Measures(joints).circling()[middle])
        return TaggedFrames(gaits, states.cpu().numpy())

    def stretches(self, chances: np.ndarray) -> list[segments.ActionSpan]:
        return segments.find_stretches(chances, self.shape.change_cost, self.calibrator)

    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]:
        return [self._story(joints) for joints in motions]

    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        chances = self.tag(joints).chances
        return timing.timed(self.actions, phrases, chances, Measures(joints), self.calibrator)

    def is_familiar(self, joints: np.ndarray) -> bool:
        return self.known.is_familiar(joints)

    @property
    def calibrator(self) -> segments.Calibration:
        fitted = self.shares, self.calibration, self.caption_calibration
        return segments.Calibration(*(tensor.cpu().numpy() for tensor in fitted))

    def _with_circles(self, chances: np.ndarray, is_circling: np.ndarray) -> np.ndarray:
        """A tight circle looks like one long turn to the network, but it is a walk or a run."""
        turn, *gaits = map([action.label for action in self.actions].index, ("turn", "walk", "run"))
        moved, odds = chances[:, turn] * is_circling, chances[:, gaits] + 1e-9
        chances[:, turn] -= moved
        chances[:, gaits] += moved[:, None] * odds / odds.sum(axis=1, keepdims=True)
        return chances

    def _story(self, joints: np.ndarray) -> Story:
        chances, body = self.tag(joints).chances, Measures(joints)
        stretches = segments.without_guesses(self.stretches(chances))
        every = words.narrate(self.actions, stretches, body)
        told = words.chosen(self.actions, stretches)
        caption = words.caption(self.actions, told, body)
        return Story(
            [timing.phrase(self.actions, clause, chances) for clause in caption],
            [timing.phrase(self.actions, clause, chances) for clause in every],
            words.sentence(caption),
            self.calibrator.caption_confidence(told),
        )


def upgraded(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The weights of any version. The first also chose words, and had no caption's confidence."""
    dropped = "summaries", "rarities", "tagger.words."
    kept = {
        key.replace("tagger.", "network."): weight
        for key, weight in weights.items()
        if not key.startswith(dropped)
    }
    return {"caption_calibration": torch.eye(2)[0], **kept}
