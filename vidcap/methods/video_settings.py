"""The settings of the baseline, MoP-VC and MAMS. docs/training.md explains each."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from vidcap.errors import UsageError
from vidcap.methods.settings import ConsensusSettings

Share = Annotated[float, Field(ge=0, lt=1)]


def _listed(value: Any) -> Any:
    """Let `--set` give a list as 4,8 and one of one item as 8."""
    if isinstance(value, str) and value != "median":
        return value.strip("[]").split(",")
    return [value] if isinstance(value, int | float) else value


class CaptionerSettings(ConsensusSettings):
    paper: ClassVar[dict[str, Any]] = {
        "frames": 20,
        "width": 512,
        "heads": 8,
        "hidden": 2048,
        "encoder_layers": 2,
        "decoder_layers": 2,
        "dropout": 0.1,
        "feature_dropout": 0.0,
        "label_smoothing": 0.0,
        "agreement": 0.0,
        "consensus": 0,
        "average": 0.0,
        "max_words": 48,
        "batch_size": 64,
        "captions_per_clip": 8,
        "learning_rate": 5e-4,
        "weight_decay": 0.0,
        "epochs": 50,
    }

    base: str = "encoder-decoder"
    frames: PositiveInt = 16
    pooled: bool = False
    width: PositiveInt = 128
    heads: PositiveInt = 4
    hidden: PositiveInt = 256
    encoder_layers: int = Field(1, ge=0)
    decoder_layers: PositiveInt = 1
    dropout: Share = 0.1
    feature_dropout: Share = 0.3
    label_smoothing: Share = 0.1
    max_words: PositiveInt = 20
    min_count: PositiveInt | None = None
    captions_per_clip: PositiveInt = 5
    agreement: float = Field(2.0, ge=0, le=8)
    average: float = Field(0.2, ge=0, le=1)
    learning_rate: float = Field(2e-3, gt=0)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        return self


class SyntaxSettings(CaptionerSettings):
    paper = CaptionerSettings.paper | {"branch_width": 256, "branch_heads": 8}

    branch_width: PositiveInt = 64
    branch_heads: PositiveInt = 4
    pools: int = Field(3, ge=1, le=5)
    pool_size: PositiveInt = 32
    pool_masked: Share = 0.0
    random_pools: bool = False
    syntax_weight: float = Field(1.0, ge=0)
    syntax_attention: bool = True
    experts: Literal["reference", "feed-forward"] = "reference"
    constant_expert: bool = True
    zero_expert: bool = True
    fusion: Literal["attention", "add", "max"] = "attention"
    spacy_model: str | None = None

    @model_validator(mode="after")
    def _heads_divide_branch(self) -> Self:
        if self.branch_width % self.branch_heads:
            raise ValueError("branch_width must be a multiple of branch_heads")
        return self


class MopVcSettings(SyntaxSettings):
    base: Literal["mopvc"] = "mopvc"


class MamsSettings(SyntaxSettings):
    """The syntactic branch's settings count only with `base=mopvc`."""

    paper = SyntaxSettings.paper | {
        "frames": 32,
        "route_warmup": 0.1,
        "share_decoder": False,
    }

    small_frames: Annotated[tuple[PositiveInt, ...] | None, BeforeValidator(_listed)] = None
    thresholds: Annotated[
        tuple[float, ...] | Literal["median"] | None, BeforeValidator(_listed)
    ] = "median"
    temperature: float = Field(1.0, gt=0)
    route: Literal["count", "reversed", "random", "small", "large"] = "count"
    mask: Literal["adaptive", "fixed", "none"] = "adaptive"
    invert_scores: bool = False
    route_warmup: float = Field(0.2, ge=0, le=1)
    share_decoder: bool = True
    sparsity_weight: float = Field(0.5, ge=0)
    binarise_mask: bool = False

    @classmethod
    def from_preset(cls, preset: str, changes: Mapping[str, Any]) -> Self:
        settings = super().from_preset(preset, changes)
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
