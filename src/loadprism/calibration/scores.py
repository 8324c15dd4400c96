"""Fit a batch of synthetic substations with every arm, and set each interval beside its truth."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from loadprism.calibration.arms import Arm
from loadprism.calibration.draws import NOISES, Draws
from loadprism.calibration.estimates import estimates_of, on_bound, resamples_of
from loadprism.calibration.truths import Truth
from loadprism.convex.design import Design
from loadprism.convex.solver import Problem
from loadprism.devices import family_of
from loadprism.network.arrays import Floats
from loadprism.simulate.fleets import FLEET_KINDS

CELL = ["arm", "truth", "noise", "interval", "family"]
"""The columns that name a row of the coverage table."""


class _Targets:
    """A batch's targets as one design sees them. Arms that follow each other share them."""

    def __init__(self, design: Design, draws: Draws) -> None:
        self.design, self._draws = design, draws
        self._noises = draws.noise_moments(design)
        self._cells: dict[str, tuple[Floats, Floats, Floats]] = {}
        self.counts = resamples_of(design, draws.rng("resamples"))

    def of(self, name: str, truth: Truth) -> tuple[Floats, Floats, Floats]:
        """Noise-free moments, noisy moments and sums of squares, for each noise in turn."""
        if name not in self._cells:
            clean = self.design.moments(truth.power)
            noisy = ((truth.power + self._draws.noises[n])[self.design.rows] for n in NOISES)
            self._cells[name] = (
                np.tile(clean, len(NOISES)),
                np.concatenate([clean + self._noises[noise] for noise in NOISES], axis=2),
                np.concatenate([np.einsum("ij,ij->j", power, power) for power in noisy]),
            )
        return self._cells[name]


def draw_scores(draws: Draws, arms: Mapping[str, Arm]) -> pd.DataFrame:
    """One row for each arm, truth, noise, interval, quantity and draw."""
    template = draws.template
    wanted = dict.fromkeys(name for arm in arms.values() for name in arm.truths)
    truths = {name: draws.truth(name) for name in wanted if template.has_solar or name != "T-fleet"}
    targets = _Targets(template.reference.design, draws)
    parts = []
    for arm_name, arm in arms.items():
        if not arm.applies(template):
            continue
        problem = arm.problem(template)
        if problem.design is not targets.design:
            targets = _Targets(problem.design, draws)
        for name in filter(truths.__contains__, arm.truths):
            rows = _rows(draws, arm, problem, targets, name, truths[name])
            parts += [{"arm": arm_name, "truth": name, **part} for part in rows]
    size = len(NOISES) * draws.count
    columns = {key: np.concatenate([np.resize(p[key], size) for p in parts]) for key in parts[0]}
    return pd.DataFrame(columns).assign(site=template.name, batch=draws.batch)


def _rows(
    draws: Draws, arm: Arm, problem: Problem, targets: _Targets, name: str, truth: Truth
) -> Iterator[dict[str, np.ndarray | str | float]]:
    problem = arm.pinned(problem, truth, len(NOISES))
    clean, moments, squares = targets.of(name, truth)
    found = estimates_of(problem, moments, squares, targets.counts if arm.bootstrapped else None)
    noise_free = problem.solve(clean)[0]
    terms = {quantity: t.name for t in problem.columns.values() for quantity in t.quantities}
    for quantity, weights in problem.design.quantities.items():
        family, term = family_of(quantity), terms[quantity]
        if not (family and quantity in truth.values) or problem.columns[term].pinned is not None:
            continue
        if arm.last_days < np.inf and not family.decides:
            continue  # a window's mean energy is not the whole period's
        value = truth.values[quantity]
        if arm.options is not None and name != "T-fleet":
            # The reference model's capacity is its coefficient, a little above its best output.
            value = draws.template.reference.design.quantities[quantity] @ truth.coefficients
        shared: dict[str, np.ndarray | str | float] = {
            "noise": np.repeat(NOISES, draws.count),
            "family": family.name,
            "quantity": quantity,
            "draw": np.arange(draws.count),
            "fleet": np.take(FLEET_KINDS, draws.fleets.kind) if name == "T-fleet" else "",
            "value": value,
            "noise_free": weights @ noise_free,
            "tau": found.tau.get(quantity, np.nan),
            "on_bound": on_bound(problem, term, found.coefficients),
        }
        for interval, by_quantity in found.intervals.items():
            yield {"interval": interval, **shared, **by_quantity[quantity]._asdict()}
