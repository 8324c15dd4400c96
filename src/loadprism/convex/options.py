"""The choices that a user may make about the convex model. Cheap to import, for `--help`."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from loadprism.io.options import Help
from loadprism.network.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Variants of the model that `fit` uses. The gate tests the variant that is chosen."""

    model: Annotated[
        Literal["default", "reference"],
        Help("`reference` is the published model: one PV plane, and no corrections."),
    ] = "default"
    harmonics: Annotated[bool, Help("Let demand follow the day of the year.")] = True
    drift: Annotated[bool, Help("Let demand drift from month to month.")] = True
    drift_step: Annotated[
        float | None, Help("How stiff the drift is. Default: 30; reference: 3,000.", "N")
    ] = None
    capacity: Annotated[
        Literal["fitted", "register"] | float,
        Help("Fit solar capacity, or pin it.", "fitted|register|MW", typed_as=str),
    ] = "fitted"
    bounds: Annotated[bool, Help("Keep slopes and solar growth non-negative.")] = True
    window_years: Annotated[float | None, Help("Fit only the last N years.", "N")] = None

    def __post_init__(self) -> None:
        with suppress(ValueError, TypeError):
            object.__setattr__(self, "capacity", float(self.capacity))
        if self.model not in ("default", "reference"):
            self._refuse("model", "'default' or 'reference'")
        is_size = isinstance(self.capacity, float) and 0 <= self.capacity < math.inf
        if not (is_size or self.capacity in ("fitted", "register")):
            self._refuse("capacity", "'fitted' or 'register'; or a number of MW, from 0 up")
        for name in ("drift_step", "window_years"):
            if getattr(self, name) is not None and not 0 < getattr(self, name) < math.inf:
                self._refuse(name, "greater than 0")

    def _refuse(self, name: str, wanted: str) -> None:
        given = f"--{name.replace('_', '-')} is {getattr(self, name)!r}"
        raise InputError(f"{given}, but should be {wanted}.")
