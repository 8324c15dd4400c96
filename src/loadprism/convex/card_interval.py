"""The 80% interval that cards print: the readings' noise, and the error of the model's shapes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from loadprism.convex.intervals import jackknife_half_width, month_jackknife
from loadprism.convex.solver import Problem
from loadprism.network.arrays import Floats

_FAKED_SOLAR = {"pv_capacity": 5.0, "pv_energy": 0.8}
"""Points of solar that demand alone can imitate, by falling when the sun comes out."""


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
    counts = np.vstack([np.ones(len(counts)), counts])
    values = problem.solve(moments, counts, np.array(list(quantities.values())))
    half = jackknife_half_width(values[1:])
    return {
        name: Interval(estimate, estimate - spread, estimate + spread)
        for name, estimate, spread in zip(quantities, values[0], half, strict=True)
    }


def with_shape_error(problem: Problem, quantity: str, noise: Interval) -> Interval:
    """Add, in quadrature, the error that no amount of quiet readings would remove."""
    term = next(term for term in problem.columns.values() if quantity in term.quantities)
    estimate, (below, above) = noise.estimate, term.shape_error
    low = estimate - np.hypot(estimate - noise.low, below * estimate)
    high = estimate + np.hypot(noise.high - estimate, above * estimate)
    return Interval(
        estimate, np.where(low < _FAKED_SOLAR.get(quantity, 0), np.minimum(estimate, 0), low), high
    )


def card_intervals(problem: Problem, moments: Floats) -> dict[str, Interval]:
    """Each of the design's quantities, for every target in `moments`."""
    noise = noise_intervals(problem, moments)
    return {name: with_shape_error(problem, name, noise[name]) for name in noise}
