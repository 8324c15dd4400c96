"""The 80% interval that cards print: the readings' noise, and the error of the model's shapes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from loadprism.convex.intervals import jackknife_half_width, month_jackknife
from loadprism.convex.solver import Problem
from loadprism.devices.columns import ShapeError
from loadprism.network.arrays import Floats, Mask

_JACKKNIFE_SCALE = 0.93
"""The jackknife overstates variance (Efron and Stein, 1981). Set on known answers."""


class Interval(NamedTuple):
    """In points, with one value for each target."""

    estimate: Floats
    low: Floats
    high: Floats

    def holds(self, value: Floats) -> Mask:
        return np.asarray((self.low <= value) & (value <= self.high))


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
    estimate, (below, above, imitated) = (
        noise.estimate,
        term.shape_error.get(quantity, ShapeError()),
    )
    low = estimate - np.hypot(np.maximum(estimate - noise.low, below * estimate), imitated)
    high = np.maximum(noise.high, (1 + above) * estimate)
    return Interval(estimate, np.where(low < imitated, np.minimum(estimate, 0), low), high)


def card_intervals(problem: Problem, moments: Floats) -> dict[str, Interval]:
    """Each of the design's quantities, for every target in `moments`."""
    noise = noise_intervals(problem, moments)
    return {name: with_shape_error(problem, name, noise[name]) for name in noise}
