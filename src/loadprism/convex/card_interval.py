"""The 80% interval that cards print."""

from typing import NamedTuple

import numpy as np

from loadprism.convex.intervals import jackknife_half_width, month_jackknife
from loadprism.convex.solver import Problem
from loadprism.network.arrays import Floats


class Interval(NamedTuple):
    """In points, with one value for each target."""

    estimate: Floats
    low: Floats
    high: Floats


def card_intervals(problem: Problem, moments: Floats) -> dict[str, Interval]:
    """Each of the design's quantities, for every target in `moments`."""
    quantities = problem.design.quantities
    counts = month_jackknife(problem.design)
    counts = np.vstack([np.ones(len(counts)), counts])
    values = problem.solve(moments, counts, np.array(list(quantities.values())))
    half = jackknife_half_width(values[1:])
    return {
        name: Interval(estimate, np.maximum(estimate - spread, 0), estimate + spread)
        for name, estimate, spread in zip(quantities, values[0], half, strict=True)
    }
