"""What the reference design can know of each quantity, and what its penalties cost.

These figures need no resampling. Each is a row of figure, arm, quantity and value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loadprism.calibration.arms import ARMS, Arm, reference_with
from loadprism.calibration.draws import Draws
from loadprism.calibration.estimates import on_bound
from loadprism.calibration.noise import autocorrelation
from loadprism.calibration.template import TemplateSite
from loadprism.convex.posterior import posterior_of
from loadprism.convex.solver import Problem
from loadprism.network.arrays import Floats

_FAST_DAYS = 10
_REDUCED = {"G-0": (False, False), "G-H": (True, False), "G-D": (False, True)}
"""Whether each has harmonics, and drift."""


class Measure(NamedTuple):
    """One site's value of a figure. A label that does not apply is empty."""

    figure: str
    value: float
    arm: str = ""
    noise: str = ""
    quantity: str = ""


def absorption(template: TemplateSite) -> Iterator[Measure]:
    """r: the share of a quantity's variance that is left once seasonal terms are removed."""
    design = template.reference.design
    select = np.array(list(design.quantities.values()))
    for suffix, step in (("", None), ("-30", 30.0)):
        full = posterior_of(Arm("", reference_with(drift_step=step)).problem(template)).variance(
            select
        )
        for name, (harmonics, drift) in _REDUCED.items():
            options = reference_with(harmonics=harmonics, drift=drift, drift_step=step)
            r = posterior_of(Arm("", options).problem(template)).variance(select) / full
            for quantity, value in zip(design.quantities, r, strict=True):
                yield Measure("r", value, name + suffix, quantity=quantity)


def collinearity(template: TemplateSite) -> Iterator[Measure]:
    """rho, and the share of a quantity's own information that lies in fast weather."""
    design = template.reference.design
    cycles_a_day = np.fft.rfftfreq(len(design.rows), 1 / template.fit.conditions.grid.per_day)
    for arm in ("G-full", "G-0"):
        problem = ARMS[arm].problem(template)
        posterior = posterior_of(problem)
        index = posterior.index
        penalised = posterior.gram + problem.penalty[np.ix_(index, index)]
        for quantity, weights in design.quantities.items():
            v = weights[index]
            rho = (v @ v) ** 2 / (v @ penalised @ v * (v @ posterior.inverse @ v))
            yield Measure("rho", float(rho), arm, quantity=quantity)
            others, own = v == 0, weights.copy()
            projection = np.linalg.solve(penalised[others][:, others], posterior.gram[others] @ v)
            own[index[others]] = -projection
            power = np.abs(np.fft.rfft(np.where(design.rows, design.times(own), 0))) ** 2
            share = power[cycles_a_day > 1 / _FAST_DAYS].sum() / power.sum()
            yield Measure("spectral_share", share, arm, quantity=quantity)


def penalty_bias(draws: Draws) -> Iterator[Measure]:
    """−v'A⁻¹Pθ, in points, on T-HD: for the whole penalty, and for each of its two parts."""
    truth = draws.truth("T-HD").coefficients
    for arm in ("G-full", "G-full-30"):
        problem = ARMS[arm].problem(draws.template)
        posterior = posterior_of(problem)
        for quantity, weights in problem.design.quantities.items():
            response = -weights[posterior.index] @ posterior.inverse
            drift = response @ (problem.roughness @ truth)[posterior.index]
            ridge = response @ (problem.ridge[:, None] * truth)[posterior.index]
            for figure, value in {
                "penalty_bias": np.median(drift + ridge),
                "penalty_bias_drift": np.median(drift),
                "penalty_bias_ridge": np.median(ridge),
                "penalty_bias_size": np.median(np.abs(drift + ridge)),
                "penalty_bias_positive": np.mean(drift + ridge > 0),
            }.items():
                yield Measure(figure, float(value), arm, quantity=quantity)


def noise_alone(draws: Draws) -> Iterator[Measure]:
    """The noise's size and memory, and what the model finds in real noise with no substation."""
    design, per_day = draws.template.reference.design, draws.template.fit.conditions.grid.per_day
    for name, everywhere in draws.noises.items():
        noise = everywhere * design.rows[:, None]
        yield Measure("noise_sd", float(noise[design.rows].std()), noise=name)
        for span, lag in {"period": 1, "day": per_day, "week": 7 * per_day}.items():
            yield Measure(f"autocorrelation_{span}", autocorrelation(noise, lag), noise=name)
    moments, truth = design.moments(draws.noises["real"]), draws.truth("T-HD").coefficients
    for arm in ("G-full", "G-full-unbounded"):
        problem = ARMS[arm].problem(draws.template)
        found = problem.solve(moments)[0]
        for quantity, weights in design.quantities.items():
            share = np.mean(weights @ found / (weights @ truth))
            yield Measure("noise_only_error", share, arm, "real", quantity)
        yield Measure("noise_only_on_bound", _any_bound(problem, found), arm, "real")


def _any_bound(problem: Problem, coefficients: Floats) -> float:
    active = [on_bound(problem, term, coefficients) for term in problem.columns]
    return float(np.any(active, axis=0).mean())
