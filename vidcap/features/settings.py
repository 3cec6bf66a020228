"""What decides a clip's features. Caches and runs both record it."""

import re
from dataclasses import dataclass, field
from typing import Any

from vidcap.errors import UsageError
from vidcap.runtime.hub import local_snapshot
from vidcap.runtime.model_names import ALIASES, local_weights
from vidcap.runtime.terminal import counted

MAX_FRAMES = 512
MAX_GRID = 32


@dataclass(frozen=True)
class FeatureSettings:
    encoder: str  # a full name
    frames: int
    grid: int
    # The rest is known once the encoder has run.
    revision: str | None = None
    precision: str | None = None
    decoder: str = "pyav"
    preprocessing: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 1 <= self.frames <= MAX_FRAMES:
            raise UsageError(f"frames must be from 1 to {MAX_FRAMES}, not {self.frames}.")
        if not 0 <= self.grid <= MAX_GRID:
            raise UsageError(f"grid must be from 0 to {MAX_GRID}, not {self.grid}.")

    @property
    def label(self) -> str:
        """Names the cache's folder. Local weights go by their content, so that they can move."""
        alias = next((short for short, full in ALIASES.items() if full == self.encoder), None)
        if alias == "siglip2" and self.preprocessing and "pooling" not in self.preprocessing:
            alias = None  # release 0.1.0 pooled this model differently, and had no alias for it
        weights = local_weights(self.encoder)
        name = alias or self.encoder
        if weights:
            architecture = self.encoder.removesuffix(str(weights)) or "local"
            name = f"{architecture}-{local_snapshot(weights).revision[:12]}"
        return f"{re.sub(r'[^A-Za-z0-9.]+', '-', name)}_t{self.frames}_g{self.grid}"

    def matches(self, other: "FeatureSettings") -> bool:
        """Whether features made either way can stand in for each other."""
        if (self.frames, self.grid) != (other.frames, other.grid):
            return False
        if self.revision and other.revision:
            same_pooling = self.preprocessing.get("pooling") == other.preprocessing.get("pooling")
            return self.revision == other.revision and same_pooling
        for unloaded, loaded in ((self, other), (other, self)):
            weights = local_weights(unloaded.encoder)
            if weights and loaded.revision:
                return local_snapshot(weights).revision == loaded.revision
        return self.encoder == other.encoder

    def __str__(self) -> str:
        revision = f" at {self.revision[:8]}" if self.revision else ""
        pooling = " with its trained pooling" if "pooling" in self.preprocessing else ""
        return (
            f"{self.encoder}{revision}{pooling}, {counted(self.frames, 'frame')}, grid {self.grid}"
        )
