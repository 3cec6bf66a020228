"""MAMS's settings."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from vidcap.errors import UsageError
from vidcap.methods.baseline.settings import CaptionerSettings
from vidcap.methods.mams.model import CONTROLS, MaskKind, Rule
from vidcap.methods.mopvc.settings import SyntaxSettings


def _listed(value: Any) -> Any:
    """Let `--set` give a list as 4,8 and one of one item as 8."""
    if isinstance(value, str) and value != "median":
        return value.strip("[]").split(",")
    return [value] if isinstance(value, int | float) else value


SmallFrames = Annotated[
    tuple[PositiveInt, ...] | None,
    BeforeValidator(_listed),
    Field(description="Frames of the small module. If unset, half. `4,8` gives three modules."),
]


class MamsSettings(SyntaxSettings):
    """The syntactic branch's settings count only with `base=mopvc`."""

    _paper_form: ClassVar[dict[str, Any]] = {
        "scorer": "attention",
        "route_on": "draws",
        "weigh_frames": False,
        "cover": False,
    }
    legacy = SyntaxSettings.legacy | _paper_form
    paper = SyntaxSettings.paper | _paper_form
    paper |= {"pooled": False, "thresholds": None, "route_warmup": 0.1, "share_decoder": False}

    scorer: Literal["taught", "attention", "random"] = Field(
        "taught",
        description="`taught` imitates a model that knows which frames tell of the captions. "
        "`attention` is a CLS query that learns from the caption loss. `random` is a control.",
    )
    small_frames: SmallFrames = None
    thresholds: Annotated[
        tuple[float, ...] | Literal["median"] | None, BeforeValidator(_listed)
    ] = Field(
        "median",
        description="The largest count of distinct frames that each small module takes. "
        "`median` shares the training clips equally, and `null` uses `small_frames`.",
    )
    temperature: float = Field(1.0, gt=0, description="The temperature of the Gumbel-softmax.")
    route: Rule = Field(
        "count",
        description="Or `reversed`, `small` or `large`. The controls `random` and `even` pick the "
        "module and the mask at random, and the frames at random or evenly.",
    )
    route_on: Literal["expected", "draws"] = Field(
        "expected",
        description="Route in training on the `expected` count, as inference does, or on `draws`.",
    )
    weigh_frames: bool = Field(
        True, description="Weight the words' attention to each frame by its significance."
    )
    cover: bool = Field(
        True, description="Give the small module frames that differ, and not only high scores."
    )
    mask: MaskKind = Field("adaptive", description="Or `fixed`, as in SwinBERT, or `none`.")
    invert_scores: bool = Field(
        False, description="Prefer the least significant frames and tokens."
    )
    route_warmup: float = Field(
        1.0, ge=0, le=1, description="The share of steps in which all modules train on every clip."
    )
    share_decoder: bool = Field(True, description="Give the modules one decoder.")
    sparsity_weight: float = Field(0.5, ge=0, description="The cost of the fixed mask's density.")
    binarise_mask: bool = Field(False, description="Round the fixed mask at inference.")

    @classmethod
    def from_preset(cls, preset: str, changes: Mapping[str, Any]) -> Self:
        implied = {"scorer": "random"} if changes.get("route") in CONTROLS else {}
        settings = super().from_preset(preset, {**implied, **changes})
        of_branch = SyntaxSettings.model_fields.keys() - CaptionerSettings.model_fields.keys()
        if settings.base != "mopvc" and (idle := of_branch & changes.keys()):
            raise UsageError(f"The setting '{min(idle)}' is MoP-VC's. Add --set base=mopvc.")
        return settings

    @model_validator(mode="after")
    def _modules_ascend(self) -> Self:
        thresholds = self.thresholds if isinstance(self.thresholds, tuple) else None
        if thresholds is not None and len(thresholds) != len(self.small_frames or (0,)):
            raise ValueError("thresholds needs one value for each of small_frames")
        for values in (self.small_frames, thresholds):
            if any(low >= high for low, high in pairwise(values or ())):
                raise ValueError("small_frames and thresholds must each ascend")
        return self
