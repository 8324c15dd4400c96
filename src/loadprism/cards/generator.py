"""The card of a metered solar or wind farm. Nothing is hidden, so its meter answers."""

import numpy as np

from loadprism.cards.line import Line, untested
from loadprism.cards.support import device_quantities, part_year
from loadprism.convex.fit import Fit
from loadprism.devices.device import BEST_CONDITIONS
from loadprism.network.arrays import Floats
from loadprism.network.grid import YEAR_S


def best_output_mw(output_mw: Floats) -> float:
    """The 99.9th percentile of the known output."""
    return float(np.nanquantile(output_mw, 1 - BEST_CONDITIONS / 2))


def metered_by_season_year(fit: Fit) -> Floats:
    """The best output in each season-year, or in its last 12 months if it is shorter."""
    seconds, rows = fit.conditions.grid.seconds, fit.design.rows
    year = fit.layout.season_year(fit.conditions.calendar)
    ends = (seconds[rows & (year == i)][-1] for i in range(len(fit.layout.season_years)))
    spans = (rows & (seconds <= end) & (seconds > end - YEAR_S) for end in ends)
    return np.array([best_output_mw(-fit.target[span] * fit.point_mw) for span in spans])


def generator_lines(fit: Fit) -> list[Line]:
    capacity, *energy = device_quantities(fit.conditions.site.kind)
    note = "Metered: the 99.9th percentile of the last year's output."
    lines = [untested(capacity, metered_by_season_year(fit)[-1], note)]
    filled = np.where(fit.design.rows, fit.target, fit.fitted)[
        fit.layout.spans(fit.conditions.grid)
    ]
    note = f"Metered, with gaps filled from the weather. {part_year(fit)}"
    return lines + [untested(name, -np.nanmean(filled) * fit.point_mw, note) for name in energy]
