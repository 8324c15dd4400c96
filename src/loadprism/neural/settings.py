"""The choices that make one encoder model differ from another."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """The defaults follow `benchmarks/ablations.py`, for which the alternatives exist."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: Literal["tokens", "gru_d", "zero_fill"] = "tokens"
    physics: bool = True
    """Without it, the weather embedding goes straight to the head."""
    time_and_space: bool = True
    dropout: Literal["outages", "random", "none"] = "outages"
    width: int = Field(default=16, ge=4, le=256, multiple_of=4)
    """Of every embedding."""
    origins: int = Field(default=1500, ge=1)
    """The most past origins learned from, in the whole network. This bounds time and memory."""
    rounds: int = Field(default=40, ge=1)
    """The most rounds of gradient steps, each of which ends with a validation."""
