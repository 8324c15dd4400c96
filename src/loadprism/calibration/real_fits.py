"""The real sites' own fits, with the intervals that the study tested."""

import numpy as np
import pandas as pd

from loadprism.calibration.estimates import estimates_of, resamples_of
from loadprism.calibration.template import TemplateSite
from loadprism.convex.register import registered_mw
from loadprism.devices import family_of


def real_fits(
    template: TemplateSite, register: pd.DataFrame | None, rng: np.random.Generator
) -> pd.DataFrame:
    """In points: G-full with I1, and `default` with the card interval, for each tested quantity."""
    rows = []
    listed = (
        registered_mw(register, template.fit.conditions, template.fit.layout)[-1]
        / template.fit.point_mw
    )
    for arm, fit, name in (("G-full", template.reference, "I1"), ("default", template.fit, "card")):
        squares = np.sum(fit.target[fit.design.rows, None] ** 2, axis=0)
        found = estimates_of(fit.problem, fit.moments, squares, resamples_of(fit.design, rng))
        for quantity, family in ((q, f) for q in fit.design.quantities if (f := family_of(q))):
            estimate, low, high = (part.item() for part in found.intervals[name][quantity])
            posterior = found.intervals["I2"][quantity]
            rows.append(
                {
                    "arm": arm,
                    "interval": name,
                    "family": family.name,
                    "quantity": quantity,
                    "estimate": estimate,
                    "low": low,
                    "high": high,
                    "width_over_I2": ((high - low) / (posterior.high - posterior.low)).item(),
                    "register": listed if quantity == "pv_capacity" else np.nan,
                }
            )
    return pd.DataFrame(rows).assign(site=template.name, point_mw=template.fit.point_mw)
