"""The card of a metered solar or wind farm. Nothing is hidden, so its meter answers."""

import numpy as np

from loadprism.cards.line import Line, untested
from loadprism.cards.support import device_quantities, part_year
from loadprism.convex.card_interval import noise_intervals
from loadprism.convex.fit import Fit
from loadprism.devices.device import BEST_CONDITIONS
from loadprism.network.arrays import Floats
from loadprism.network.grid import YEAR_S
from loadprism.prepare.series import group_means

_IN_SERVICE = 0.3
"""A plant that is below this share of its largest size says little of its best output."""
_LEAST_ERROR = 0.02  # a meter's, and that of one year's best hours


def best_output_mw(output_mw: Floats) -> float:
    """The 99.9th percentile of the known output."""
    return float(np.nanquantile(output_mw, 1 - BEST_CONDITIONS / 2))


def metered_sizes(fit: Fit) -> dict[str, Floats]:
    """(spans, 3): effective capacity and its interval between the changes, in MW.

    Each is the best output of the 12 months to the span's end. Across a dated step, the fit says
    how much larger or smaller the plant was.
    """
    ((name, changes_s),) = fit.design.changes_s.items()
    grid, rows = fit.conditions.grid, fit.design.rows
    estimate, low, _ = (part[:, 0] for part in noise_intervals(fit.problem, fit.moments)[name])
    span = fit.layout.passed(changes_s, grid)
    stage = fit.layout.passed(fit.layout.steps_s.get(name, ()), grid)
    size = group_means(np.where(rows, estimate[span], np.nan), stage)[stage]
    running = rows & (size >= _IN_SERVICE * np.nanmax(size))
    sizes = []
    for i in range(len(changes_s) + 1):
        end = np.flatnonzero(span == i)[-1]
        served_s = grid.seconds[: end + 1][running[: end + 1]]
        last_s = served_s[-1] if len(served_s) else grid.seconds[running][0] + YEAR_S - 1
        year = running & (grid.seconds <= last_s) & (grid.seconds > last_s - YEAR_S)
        best_mw = (
            best_output_mw(-fit.target[year] / size[year].clip(1e-9)) * size[end] * fit.point_mw
        )
        error_mw = max((estimate[i] - low[i]) * fit.point_mw, _LEAST_ERROR * best_mw)
        sizes.append((best_mw, max(best_mw - error_mw, 0), best_mw + error_mw))
    return {name: np.array(sizes)}


def generator_lines(fit: Fit, capacity_mw: float) -> list[Line]:
    capacity, *energy = device_quantities(fit.conditions.site.kind)
    note = "Metered: the 99.9th percentile of the last year's output, at the plant's present size."
    filled = np.where(fit.design.rows, fit.target, fit.fitted)
    mean_mw = -np.nanmean(filled[fit.layout.spans(fit.conditions.grid)]) * fit.point_mw
    gaps = f"Metered, with gaps filled from the weather. {part_year(fit)}"
    return [untested(capacity, capacity_mw, note), *(untested(q, mean_mw, gaps) for q in energy)]
