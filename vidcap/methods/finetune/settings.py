"""The settings of fine-tuning."""

from typing import Any, ClassVar

from pydantic import Field

from vidcap.methods.common.settings import ConsensusSettings


class FinetuneSettings(ConsensusSettings):
    paper: ClassVar[dict[str, Any]] = {"frames": 4, "batch_size": 8}
    usual_epochs = 1
    least_steps = 150

    model: str = Field("smolvlm", description="Or another SmolVLM's hub id, or a folder.")
    prompt: str = Field("What is happening?", description="The question that the captions answer.")
    frames: int = Field(
        1, ge=1, le=64, description="Each frame costs a pass of the vision tower, and 64 tokens."
    )
    rank: int = Field(16, ge=1, description="The rank of the adapters.")
    captions_per_clip: int = Field(12, ge=1, description="Drawn for each clip in each epoch.")
    agreement: float = Field(
        2.0, ge=0, le=16, description="Favour captions that agree with the clip's others."
    )
    max_tokens: int = Field(64, ge=2, description="Longer captions are cut.")
    batch_size: int = Field(4, ge=1)
    learning_rate: float = Field(5e-4, gt=0)
