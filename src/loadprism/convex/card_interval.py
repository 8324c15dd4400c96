"""The 80% interval that cards print: the readings' noise, and the error of the model's shapes."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from loadprism.convex.design import Design
from loadprism.convex.intervals import jackknife_half_width, month_jackknife
from loadprism.convex.solver import Problem
from loadprism.convex.terms.seasons import SEASONAL_TERMS
from loadprism.devices import DEVICES, revised
from loadprism.devices.quantity import Allowance, Interval
from loadprism.network.arrays import Floats

_JACKKNIFE_SCALE = 0.93
"""The jackknife overstates variance (Efron and Stein, 1981). Set on known answers."""


@lru_cache(maxsize=1)
def slope_figures(design: Design) -> dict[str, Floats]:
    """Each quantity that weighs a device's power, as two rows of weights on the coefficients: its
    response to the weather alone, and with all the seasonal change in demand."""

    def found() -> Iterator[tuple[str, Floats]]:
        for device in (device for device in DEVICES if device.name in design.columns):
            for quantity in device.quantities:
                weights = quantity.weights and quantity.weights(design.conditions, design.rows)
                if weights is not None and not np.isnan(weights[0]):
                    moments, both = (
                        design.moments(weights[:, None]).sum(axis=0),
                        np.zeros((2, design.size)),
                    )
                    for name in design.slices.keys() & {device.name, *SEASONAL_TERMS}:
                        at = design.slices[name]
                        both[int(name != device.name) :, at] = moments[at, 0]
                    yield quantity.name, both

    return dict(found())


def noise_intervals(problem: Problem, moments: Floats, slopes: bool = False) -> dict[str, Interval]:
    """The delete-one-month jackknife of the design's figures, for every target in `moments`."""
    design = problem.design
    figures = {**design.figures, **(slope_figures(design) if slopes else {})}
    if not figures:
        return {}
    counts = np.vstack([np.ones(len(moments)), month_jackknife(design)])
    solved = iter(problem.solve(moments, counts, np.vstack([*figures.values()])).swapaxes(0, 1))
    values = {
        name: np.array([next(solved) for _ in weights]) if weights.ndim > 1 else next(solved)
        for name, weights in figures.items()
    }
    intervals = {}
    for name, value in revised(values).items():
        estimate, *others = np.moveaxis(value, -2, 0)
        half = _JACKKNIFE_SCALE * jackknife_half_width(np.array(others))
        intervals[name] = Interval(estimate, estimate - half, estimate + half)
    return intervals


def with_allowances(noise: Mapping[str, Interval], design: Design) -> dict[str, Interval]:
    """The intervals of the quantities and, under each generator's name, of its sizes over time."""
    intervals = {}
    for device in DEVICES:
        sized = dict(zip([device.name], device.quantities, strict=False))
        for name, quantity in {**{q.name: q for q in device.quantities}, **sized}.items():
            if name in noise:
                interval = noise[name]
                if quantity.weights:
                    estimate, low, high = interval
                    interval = Interval(estimate[0], low.min(axis=0), high.max(axis=0))
                intervals[name] = widened(
                    interval, device.allowance(quantity, noise, design.conditions)
                )
    return intervals


def widened(noise: Interval, allowance: Allowance) -> Interval:
    """The share is a floor on the noise, not a sum with it: wrong shapes and wrong weather also
    scatter the months. No range goes below zero, unless the estimate does."""
    (estimate, low, high), (below, above, imitated, least) = noise, allowance
    low = estimate - np.hypot(np.maximum(estimate - low, below * estimate), imitated)
    high = estimate + np.hypot(np.maximum(high - estimate, above * estimate), imitated / 2)
    return Interval(estimate, np.where(estimate < 0, low, low.clip(0)), np.maximum(high, least))


def card_intervals(problem: Problem, moments: Floats, slopes: bool = False) -> dict[str, Interval]:
    """For every target in `moments`. The `slopes` that weigh a device's power cost more."""
    return with_allowances(noise_intervals(problem, moments, slopes), problem.design)
