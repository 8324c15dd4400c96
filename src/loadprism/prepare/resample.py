"""Weather rows of any step, regular or not, on a site's grid."""

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.network.grid import HOUR_S, Grid
from loadprism.prepare.daylight import Daylight

LONGEST_STEP_S = 6 * HOUR_S
"""The coarsest step of weather forecasts. Anything longer is a gap."""


def periods_s(seconds: Floats) -> Floats:
    """The length of the period that each stamp opens.

    A spacing that a neighbour repeats is the table's step there, as when a forecast goes from
    hourly to 3-hourly. Any other may hold a gap, so its row gets the shortest spacing nearby.
    """
    if len(seconds) < 2:
        return np.full(len(seconds), float(HOUR_S))
    spacing = np.diff(seconds)
    if spacing.min() == spacing.max() <= LONGEST_STEP_S:
        return np.full(len(seconds), spacing[0])
    padded = np.concatenate([[np.inf], spacing, [np.inf, np.inf]])
    before, own, after = padded[:-2], padded[1:-1], padded[2:]
    lengths = np.where(own == after, own, np.minimum(np.minimum(before, own), after))
    lengths = np.where(own == before, own, lengths)
    # What follows a gap may be another run, whose step says nothing of this one's last row.
    closing = np.flatnonzero((own > LONGEST_STEP_S) & (before <= LONGEST_STEP_S))
    lengths[closing] = lengths[closing - 1]
    return np.where(lengths <= LONGEST_STEP_S, lengths, 0.0)


def states_on(grid: Grid, seconds: Floats, values: np.ndarray) -> np.ndarray:
    """A state at each period's start: linear between stamps, and never across a gap.

    The last value before a gap, or before the table's end, holds through its own period.
    """
    last = np.append(np.flatnonzero(np.diff(seconds) > LONGEST_STEP_S), len(seconds) - 1)
    held_until_s = seconds[last] + np.maximum(periods_s(seconds)[last], 1.0)
    after = np.repeat(last + 1, 2)
    knots_s = np.insert(seconds, after, (held_until_s[:, None] - [0.5, 0.25]).ravel())
    knots = np.insert(values, after, (values[last, None] * [1.0, np.nan]).ravel())
    return np.asarray(np.interp(grid.seconds, knots_s, knots, np.nan, np.nan))


def means_on(daylight: Daylight, seconds: Floats, values: Floats, *, beam: bool) -> Floats:
    """Mean irradiance in each period, with each row's energy shared out by the sun's height.

    Within a row, energy accrues in step with a steady sky's light. So the running total of energy
    is piecewise linear in the running total of that light, and one interpolation finds it at
    the grid's edges, whether rows are finer, coarser or offset. A period needs half of its time
    covered.
    """
    grid, lengths_s = daylight.grid, periods_s(seconds)
    light = daylight.beam_light if beam else daylight.level_light
    margin = daylight.margin_s // grid.step_s
    edges = slice(margin, margin + grid.size + 1)

    ends_s = seconds + lengths_s
    before_gap = np.flatnonzero(ends_s < np.append(seconds[1:], np.inf))
    knots_s = np.insert(seconds, before_gap + 1, ends_s[before_gap])

    def running_total(amounts: Floats) -> Floats:
        return np.cumulative_sum(np.insert(amounts, before_gap[:-1] + 1, 0), include_initial=True)

    light_at_knots = np.interp(knots_s, daylight.edges_s, light)
    energy = np.diff(np.interp(light[edges], light_at_knots, running_total(values * lengths_s)))
    covered_s = np.diff(np.interp(daylight.edges_s[edges], knots_s, running_total(lengths_s)))
    covered_s[covered_s < grid.step_s / 2] = np.nan
    return energy / covered_s
