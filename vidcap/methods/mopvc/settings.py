"""MoP-VC's settings."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from vidcap.methods.baseline.settings import CaptionerSettings, Share


class SyntaxSettings(CaptionerSettings):
    _paper_pools: ClassVar[dict[str, Any]] = {
        "ranker": "paper",
        "candidates": 300,
        "copy_words": False,
    }
    legacy = CaptionerSettings.legacy | _paper_pools
    paper = CaptionerSettings.paper | _paper_pools | {"branch_width": 256, "branch_heads": 8}

    branch_width: PositiveInt = Field(64, description="The width of the syntactic branch.")
    branch_heads: PositiveInt = Field(4, description="Its attention heads.")
    pools: int = Field(
        3, ge=1, le=5, description="Use this many of noun, verb, adverb, adjective and adposition."
    )
    pool_size: PositiveInt = Field(32, description="Words in each of a clip's pools.")
    candidates: PositiveInt = Field(
        600, description="A pool is chosen from this many of its category's commonest words."
    )
    ranker: Literal["regression", "combined", "paper"] = Field(
        "regression",
        description="`regression` weighs the text tower, frequency and a regression on the "
        "features. `combined` asks the nearest clips instead, **and stores each clip's words in "
        "the run**. `paper` uses the text tower alone, or word prototypes if there is none.",
    )
    copy_words: bool = Field(
        True, description="Add the scores of our rankers to the logits of the pool's words."
    )
    pool_masked: Share = Field(0.0, description="Hide this share of each pool.")
    random_pools: bool = Field(False, description="Draw the pools at random, as a control.")
    syntax_weight: float = Field(1.0, ge=0, description="The weight of the next-tag loss.")
    syntax_attention: bool = Field(True, description="Keep the branch's first attention.")
    experts: Literal["reference", "feed-forward"] = Field(
        "reference", description="`feed-forward` experts do not read the pools."
    )
    constant_expert: bool = Field(True, description="Keep the constant expert.")
    zero_expert: bool = Field(True, description="Keep the zero expert.")
    fusion: Literal["attention", "add", "max"] = Field(
        "attention", description="How the branch joins the decoder: `attention`, `add` or `max`."
    )
    spacy_model: str | None = Field(
        None, description="The tagger. If unset, the stored pool's, or `en_core_web_sm`."
    )

    @model_validator(mode="after")
    def _heads_divide_branch(self) -> Self:
        if self.branch_width % self.branch_heads:
            raise ValueError("branch_width must be a multiple of branch_heads")
        return self


class MopVcSettings(SyntaxSettings):
    base: Literal["mopvc"] = "mopvc"
