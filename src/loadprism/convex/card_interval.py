"""The 80% interval that cards print: the readings' noise, and the error of the model's shapes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from loadprism.convex.intervals import jackknife_half_width, month_jackknife
from loadprism.convex.solver import Problem
from loadprism.network.arrays import Floats

_JACKKNIFE_SCALE = 0.93
"""The jackknife overstates variance (Efron and Stein, 1981). Set on known answers."""
_FAKED_SOLAR = {"pv_capacity": 3.0, "pv_energy": 0.35}
"""Points of solar that demand can imitate by falling when the sun comes out. It widens the interval
downwards, and an interval that then starts below it starts from zero."""


class Interval(NamedTuple):
    """In points, with one value for each target."""

    estimate: Floats
    low: Floats
    high: Floats


def noise_intervals(
    problem: Problem, moments: Floats, quantities: Mapping[str, Floats] | None = None
) -> dict[str, Interval]:
    """The delete-one-month jackknife, for every target in `moments`."""
    quantities = problem.design.quantities if quantities is None else quantities
    if not quantities:
        return {}
    counts = month_jackknife(problem.design)
    counts = np.vstack([np.ones(len(moments)), counts])
    values = problem.solve(moments, counts, np.array(list(quantities.values())))
    half = _JACKKNIFE_SCALE * jackknife_half_width(values[1:])
    return {
        name: Interval(estimate, estimate - spread, estimate + spread)
        for name, estimate, spread in zip(quantities, values[0], half, strict=True)
    }


def with_shape_error(problem: Problem, quantity: str, noise: Interval) -> Interval:
    """Widen to the error that no amount of quiet readings would remove.

    It is a floor, not a sum: wrong shapes and wrong weather also scatter the months, so a wide
    jackknife already holds them.
    """
    term = next(term for term in problem.columns.values() if quantity in term.quantities)
    estimate, (below, above) = noise.estimate, term.shape_error.get(quantity, (0.0, 0.0))
    faked = _FAKED_SOLAR.get(quantity, 0.0)
    low = estimate - np.hypot(np.maximum(estimate - noise.low, below * estimate), faked)
    high = np.maximum(noise.high, (1 + above) * estimate)
    return Interval(estimate, np.where(low < faked, np.minimum(estimate, 0), low), high)


def card_intervals(problem: Problem, moments: Floats) -> dict[str, Interval]:
    """Each of the design's quantities, for every target in `moments`."""
    noise = noise_intervals(problem, moments)
    return {name: with_shape_error(problem, name, noise[name]) for name in noise}
