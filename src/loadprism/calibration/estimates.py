"""Every interval of the study, for many targets of one problem at once."""

from dataclasses import dataclass

import numpy as np

from loadprism.convex.card_interval import noise_intervals, with_allowances
from loadprism.convex.design import Design
from loadprism.convex.intervals import Z_80, inflation, month_bootstrap, percentile_interval
from loadprism.convex.posterior import posterior_of
from loadprism.convex.solver import Problem
from loadprism.devices.quantity import Interval
from loadprism.network.arrays import Floats, Mask

_ON_BOUND_POINTS = 1e-9


@dataclass(frozen=True)
class Estimates:
    """Arrays hold one value for each target."""

    intervals: dict[str, dict[str, Interval]]
    """By the interval's name, and then by quantity."""
    tau: dict[str, Floats]
    """I1's variance over the sandwich variance, which assumes independent noise."""
    coefficients: Floats


def resamples_of(design: Design, rng: np.random.Generator) -> Floats:
    """(2, resamples, months): counts drawn within quarters, and counts drawn freely."""
    return np.stack([month_bootstrap(design, rng, by_quarter=within) for within in (True, False)])


def estimates_of(
    problem: Problem, moments: Floats, squares: Floats, counts: Floats | None
) -> Estimates:
    """`squares` is each target's sum of squares on the rows.

    `counts` is `resamples_of`. Without it, only the card's intervals are found.
    """
    design = problem.design
    select = np.array(list(design.quantities.values()))
    coefficients = problem.solve(moments)[0]
    noise = noise_intervals(problem, moments)
    on_cards = {"card": with_allowances(noise, design), "card-noise": noise}
    if counts is None:
        return Estimates(on_cards, {}, coefficients)
    by_quarter, free = (problem.solve(moments, part, select) for part in counts)

    explained = coefficients * (2 * moments.sum(axis=0) - design.total_gram() @ coefficients)
    posterior = posterior_of(problem)
    noise_variance = posterior.noise_variance(np.maximum(squares - explained.sum(axis=0), 0))
    half_widths = Z_80 * np.sqrt(np.outer(posterior.variance(select), noise_variance))
    sandwich = np.outer(posterior.sandwich(select), noise_variance)

    intervals: dict[str, dict[str, Interval]] = {"I1": {}, "I1-uninflated": {}, "I1u": {}, "I2": {}}
    tau = {}
    for i, (name, value) in enumerate(zip(design.quantities, select @ coefficients, strict=True)):
        widening = inflation(name, len(design.months))
        intervals["I1"][name] = Interval(value, *percentile_interval(by_quarter[:, i], widening))
        intervals["I1-uninflated"][name] = Interval(value, *percentile_interval(by_quarter[:, i]))
        intervals["I1u"][name] = Interval(value, *percentile_interval(free[:, i]))
        intervals["I2"][name] = Interval(value, value - half_widths[i], value + half_widths[i])
        variance = widening**2 * by_quarter[:, i].var(axis=0, ddof=1)
        tau[name] = variance / np.where(sandwich[i] > 0, sandwich[i], np.nan)
    return Estimates(intervals | on_cards, tau, coefficients)


def on_bound(problem: Problem, term: str, coefficients: Floats) -> Mask:
    """For each target, whether any of a term's bounds is active."""
    cone = problem.columns[term].cone
    if cone is None:
        return np.zeros(coefficients.shape[1], bool)
    by_band = coefficients[problem.design.slices[term]].reshape(
        -1, len(cone), coefficients.shape[1]
    )
    return np.asarray((np.linalg.solve(cone, by_band) < _ON_BOUND_POINTS).any(axis=(0, 1)))
