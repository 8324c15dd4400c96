"""The choices that a user may make about the convex model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat


class ModelOptions(BaseModel):
    """Variants of the model that `fit` uses. The gate tests the variant that is chosen."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: Literal["default", "reference"] = Field(
        default="default",
        description="`reference` is the published model: one PV plane, and no corrections.",
    )
    harmonics: bool = Field(default=True, description="Let demand follow the day of the year.")
    drift: bool = Field(default=True, description="Let demand drift from month to month.")
    drift_step: float | None = Field(
        default=None, gt=0, description="How stiff the drift is. Default: 30; reference: 3,000."
    )
    capacity: Literal["fitted", "register"] | NonNegativeFloat = Field(
        default="fitted", description="Fit PV capacity, or pin it to the register or to MW."
    )
    bounds: bool = Field(default=True, description="Keep slopes and PV growth non-negative.")
    window_years: float | None = Field(
        default=None, gt=0, description="Fit only this many years before the cut."
    )
