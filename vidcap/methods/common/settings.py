"""The settings that the training loop reads, and how presets and `--set` fill any settings."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vidcap.errors import UsageError, suggest

PRESETS = ("cpu", "paper")


class Settings(BaseModel):
    """The defaults are the `cpu` preset; `paper` lists what that preset changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    paper: ClassVar[dict[str, Any]] = {}
    variants: ClassVar[dict[str, dict[str, Any]]] = {}  # further presets, as changes to `paper`
    # For each setting that release 0.1.0 did not have, the value that gives its behaviour.
    legacy: ClassVar[dict[str, Any]] = {}

    # Without `epochs`, this many; or more on a small data set, to reach `least_steps`.
    usual_epochs: ClassVar[int] = 24
    least_steps: ClassVar[int] = 400

    epochs: int | None = Field(
        None, ge=1, description="Passes over the clips. If unset, a small data set gets more."
    )
    patience: int | None = Field(
        None, ge=1, description="Stop after this many epochs with no better score. If unset, half."
    )
    validate_every: int = Field(
        1, ge=1, description="Epochs between validations. The last epoch is always validated."
    )
    batch_size: int = Field(16, ge=1, description="Clips in a step, over all processes together.")
    learning_rate: float = Field(1e-3, gt=0, description="AdamW's highest learning rate.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's weight decay.")
    warmup: float = Field(
        0.1, ge=0, le=1, description="The share of steps over which the rate rises."
    )
    decay: bool = Field(True, description="After the warm-up, let the rate fall towards zero.")
    average: float = Field(
        0.0, ge=0, le=1, description="Keep an average of the weights over this share of the steps."
    )
    clip_norm: float = Field(1.0, gt=0, description="The largest norm of the gradient.")
    beam: int = Field(5, ge=1, le=256, description="The width of beam search, where it is used.")
    compile: bool = Field(False, description="Use `torch.compile`, which takes minutes to start.")

    def planned_epochs(self, steps_per_epoch: int) -> int:
        enough = min(math.ceil(self.least_steps / steps_per_epoch), 10 * self.usual_epochs)
        return self.epochs or max(self.usual_epochs, enough)

    def planned_patience(self, epochs: int) -> int:
        return self.patience or math.ceil(epochs / 2)

    def with_beam(self, width: int) -> Self:
        """The settings under `--beam`."""
        return self.from_values({**dict(self), "beam": width})

    @classmethod
    def from_preset(cls, preset: str, changes: Mapping[str, Any]) -> Self:
        presets = {"cpu": {}, "paper": cls.paper}
        presets |= {name: cls.paper | own for name, own in cls.variants.items()}
        if preset not in presets:
            raise UsageError(f"Unknown preset '{preset}'. {suggest(preset, presets)}")
        newer = {key: cls.model_fields[key].default for key in cls.legacy}
        return cls.from_values({**newer, **presets[preset], **changes})

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """The settings of a stored run."""
        for key in values.keys() - cls.model_fields.keys():
            raise UsageError(f"Unknown setting '{key}'. {suggest(key, cls.model_fields)}")
        try:
            return cls.model_validate({**cls.legacy, **values})
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ")
            which = f" {problem['loc'][0]}={problem['input']}" if problem["loc"] else ""
            raise UsageError(f"Bad setting{which}: {message}.") from None


class ConsensusSettings(Settings):
    """Of a method that can decode by consensus."""

    consensus: int = Field(
        32,
        ge=0,
        le=1024,
        description="Sample this many captions, and keep the one that agrees best with the rest. "
        "Zero, or setting `beam`, gives beam search.",
    )

    def decoding(self, ranking: str) -> str:
        if self.consensus:
            return f"the consensus of {self.consensus} samples"
        return "greedy" if self.beam == 1 else f"beam {self.beam}, ranked by {ranking}"

    def with_beam(self, width: int) -> Self:
        return super().with_beam(width).model_copy(update={"consensus": 0})

    @classmethod
    def from_preset(cls, preset: str, changes: Mapping[str, Any]) -> Self:
        implied = {"consensus": 0} if "beam" in changes else {}
        return super().from_preset(preset, {**implied, **changes})
