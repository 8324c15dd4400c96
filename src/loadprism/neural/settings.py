"""The choices that make one encoder model differ from another."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """The alternatives to the defaults exist for `benchmarks/ablations.py`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: Literal["tokens", "gru_d", "zero_fill"] = "tokens"
    physics: bool = True
    """Without it there are no devices, and demand is given all the weather."""
    time_and_space: bool = True
    dropout: Literal["outages", "random", "none"] = "outages"
    width: int = Field(default=24, ge=4, le=256, multiple_of=4)
    """Of every embedding."""
    origins: int = Field(default=400, ge=1)
    """The most past forecasts learned from, in the whole network, beside every site's history."""
    rounds: int = Field(default=30, ge=1)
    """Of gradient steps. A larger network has more steps in each."""
