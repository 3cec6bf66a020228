"""The settings of synchronous motion captioning."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from vidcap.methods.common.settings import Settings
from vidcap.methods.sync import features as sync_features

Window = Annotated[
    NonNegativeInt | None, BeforeValidator(lambda value: None if value == "none" else value)
]


class SyncSettings(Settings):
    """Windows and the margin count frames at 10 a second.

    `paper` has the settings for HumanML3D. `--preset paper-kit` has those for KIT-ML: a `width` of
    64, a `self_window` of 5 and a `start_weight` of 0.001.
    """

    paper: ClassVar[dict[str, Any]] = {
        "features": "global",
        "augment": False,
        "tagger_layers": 0,
        "width": 128,
        "min_count": 3,
        "max_words": 18,
        "epochs": 500,
        "patience": 500,
        "warmup": 0.0,
        "decay": False,
        "batch_size": 128,
        "learning_rate": 1e-4,
        "weight_decay": 0.0,
        "whole_spans": False,
    }
    variants: ClassVar[dict[str, dict[str, Any]]] = {
        "paper-kit": {"width": 64, "self_window": 5, "start_weight": 0.001}
    }
    legacy: ClassVar[dict[str, Any]] = {"whole_spans": False}
    usual_epochs: ClassVar[int] = 8
    least_steps: ClassVar[int] = 400

    learning_rate: float = Field(3e-3, gt=0, description="The peak learning rate.")
    beam: int = Field(1, ge=1, le=1, description="Fixed, since the paper decodes greedily.")
    consensus: int = Field(
        0, ge=0, le=1024, description="Captions to sample and choose among; 0 decodes greedily."
    )

    width: int = Field(64, ge=1, description="The width of the transformer and of the tagger.")
    heads: int = Field(4, ge=1, description="Heads of self-attention.")
    layers: int = Field(1, ge=1, description="Layers in the encoder, and in the decoder.")
    dropout: float = Field(0.1, ge=0, lt=1, description="The rate of dropout.")
    self_window: Window = Field(
        10, description="The paper's r: how far a frame sees to either side, or `none`."
    )
    cross_window: Window = Field(
        10, description="The paper's D: how far a word sees from its centre, or `none`."
    )
    margin: float = Field(1.0, ge=0, description="Frames by which a word should follow the last.")
    start_weight: float = Field(
        0.1, ge=0, description="The paper's lambda_0, which draws the first word to frame 0."
    )
    order_weight: float = Field(
        1000.0, ge=0, description="The paper's lambda_m, which keeps the words in order."
    )
    min_count: int = Field(1, ge=1, description="Uses that a word needs to enter the vocabulary.")
    max_words: int = Field(40, ge=1, le=500, description="The longest caption.")
    max_seconds: float = Field(60.0, gt=0, description="The longest training clip.")

    features: sync_features.Kind = Field(
        "body",
        description="`global` is the paper's positions, `body` is seen from the body, and `limbs` "
        "adds angles and slow averages to that.",
    )
    augment: bool = Field(True, description="Vary the tempo, stride and rig of training clips.")
    mirror: bool = Field(
        False, description="Mirror half of the training clips, and their English captions."
    )
    join: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of the training clips of one action to follow with another such "
        "clip and its caption. By themselves they teach no order.",
    )
    clock: bool = Field(
        False, description="Tell each frame how much of the clip's change has passed. For `join`."
    )
    tagger_layers: int = Field(5, ge=0, le=10, description="The frame tagger's depth; 0 for none.")
    guide_weight: float = Field(
        10.0, ge=0, description="The loss that draws a word to where the tagger or a join puts it."
    )
    writer: Literal["auto", "tagger", "decoder"] = Field(
        "auto", description="Which writes the caption. `auto` is the tagger if captions repeat."
    )
    change_cost: float = Field(
        15.0, ge=0, description="The evidence, in nats, that one more action needs."
    )
    whole_spans: bool = Field(
        True, description="A verb spans its whole segment, and not just its window of attention."
    )

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.writer == "tagger" and not self.tagger_layers:
            raise ValueError("writer=tagger needs tagger_layers of 1 or more")
        return self
