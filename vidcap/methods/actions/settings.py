"""The settings of the action tagger."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field

from vidcap.methods.common.settings import Settings


class ActionsSettings(Settings):
    """There is no paper, so both presets are the same."""

    usual_epochs: ClassVar[int] = 30

    batch_size: int = Field(32, ge=1, description="Clips a step, over all processes together.")
    learning_rate: float = Field(4e-3, gt=0, description="The peak learning rate.")
    weight_decay: float = Field(0.1, ge=0, description="AdamW's weight decay.")
    validate_every: int = Field(10, ge=1, description="Epochs between validations.")
    beam: int = Field(1, ge=1, le=1, description="Fixed, since a grammar makes the sentences.")

    width: int = Field(128, ge=1, description="The number of channels in the tagger.")
    dropout: float = Field(0.15, ge=0, lt=1, description="The share of channels that is dropped.")
    change_cost: float = Field(
        4.0, ge=0, description="The evidence, in nats, that one more segment needs."
    )

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Runs that chose their words by example stored two more settings."""
        unused = "min_count", "summary_seconds"
        return super().from_values({key: values[key] for key in values if key not in unused})
