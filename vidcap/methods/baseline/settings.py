"""The baseline's settings, which MoP-VC and MAMS extend."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, PositiveInt, model_validator

from vidcap.methods.common.settings import ConsensusSettings

Share = Annotated[float, Field(ge=0, lt=1)]

_USUAL_VOTE = 0.6


class CaptionerSettings(ConsensusSettings):
    legacy: ClassVar[dict[str, Any]] = {
        "standardise": False,
        "neighbours": None,
        "text_match": 0.0,
        "extra_samples": 0,
        "guide": 0.0,
    }
    paper: ClassVar[dict[str, Any]] = {
        **legacy,
        "frames": 20,
        "pooled": True,
        "min_count": 3,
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
        "learning_rate": 4e-3,
        "weight_decay": 0.0,
        # MoP-VC has 512 captions a step, and 50 passes over MSR-VTT's 20 captions a clip.
        "batch_size": 64,
        "captions_per_clip": 8,
        "epochs": 125,
        "patience": 125,
    }

    base: str = Field(
        "encoder-decoder", description="Or `single-stream`. Under `mams`, it can be `mopvc` too."
    )
    frames: PositiveInt = Field(16, description="Frames to read, if the data set has that many.")
    pooled: bool = Field(False, description="Read only each frame's pooled token.")
    standardise: bool = Field(True, description="Centre and scale the features.")
    width: PositiveInt = Field(128, description="The width of the Transformer.")
    heads: PositiveInt = Field(4, description="Attention heads.")
    hidden: PositiveInt = Field(256, description="The width of the feed-forward layers.")
    encoder_layers: int = Field(1, ge=0, description="Layers over the visual tokens.")
    decoder_layers: PositiveInt = Field(1, description="Layers over the words.")
    dropout: Share = Field(0.1, description="Dropout inside the Transformer.")
    feature_dropout: Share = Field(0.3, description="Dropout on the features.")
    label_smoothing: Share = Field(0.1, description="Label smoothing in the caption loss.")
    max_words: PositiveInt = Field(20, description="Longer captions are cut.")
    min_count: PositiveInt | None = Field(
        None, description="Rarer words are unknown. If unset, 3, or 1 with under 2,000 captions."
    )
    captions_per_clip: PositiveInt = Field(5, description="Drawn for each clip in each epoch.")
    agreement: float = Field(
        2.0,
        ge=0,
        le=8,
        description="Draw a caption in proportion to this power of its CIDEr against the clip's "
        "other captions. Zero draws evenly.",
    )
    guide: float = Field(
        3.0,
        ge=0,
        description="How much the words that are expected of the clip count in choosing among the "
        "samples. They come from a regression, and from the encoder's text tower if it has one.",
    )
    neighbours: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The weight of the nearest training clips' captions in a vote with the "
        f"samples, such as {_USUAL_VOTE}. **The run then stores its training captions.**",
    )
    text_match: float = Field(
        0.75,
        ge=0,
        le=1,
        description="The part of the whole vote for the training captions that the encoder's text "
        "tower matches to the clip. It counts only in the vote of `neighbours`. **Setting it above "
        "zero turns that vote on, and the run then stores its training captions.**",
    )
    extra_samples: int = Field(
        224,
        ge=0,
        le=1024,
        description="Added to `consensus` when the guide or training captions choose a sample.",
    )
    average: float = Field(0.2, ge=0, le=1)
    learning_rate: float = Field(2e-3, gt=0)

    @classmethod
    def from_preset(cls, preset: str, changes: Mapping[str, Any]) -> Self:
        settings = super().from_preset(preset, changes)
        if "text_match" in changes and settings.text_match and "neighbours" not in changes:
            return settings.model_copy(update={"neighbours": _USUAL_VOTE})
        return settings

    @property
    def is_guided(self) -> bool:
        """Where training captions vote, they take the guide's place."""
        return bool(self.consensus and self.guide and not self.neighbours)

    @property
    def samples(self) -> int:
        return self.consensus + (self.extra_samples if self.neighbours or self.guide else 0)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        return self
