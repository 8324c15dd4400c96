"""The variants of the model that the study compares, under the names that its reports use."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loadprism.calibration.template import REFERENCE_MODEL, TemplateSite
from loadprism.calibration.truths import Truth
from loadprism.convex.models import terms_for
from loadprism.convex.options import ModelOptions
from loadprism.convex.solver import Problem
from loadprism.devices.solar import Solar
from loadprism.network.grid import YEAR_DAYS

TRUTHS = {
    "T-HD": "of the reference model's own form, with the real site's harmonics and drift",
    "T-0": "the same, with neither harmonics nor drift",
    "T-fleet": "T-HD's demand, with solar fleets of other shapes under other skies",
}
INTERVALS = {
    "I1": "months resampled within calendar quarters, then widened",
    "I1-uninflated": "I1 before it is widened",
    "I1u": "months resampled freely",
    "I2": "the posterior interval, which assumes independent noise",
    "card": "the interval that cards print",
    "card-noise": "its noise part alone, without the allowance for solar's shape and weather",
}


@dataclass(frozen=True)
class Arm:
    """One variant, and the truths that it is fitted to."""

    description: str
    options: ModelOptions | None
    """None for the model that `fit` uses."""
    truths: tuple[str, ...] = ("T-HD",)
    pinned_share: float | None = None
    """Capacity is given, as this share of the truth."""
    last_days: float = math.inf
    pooled: bool = False
    bootstrapped: bool = True
    """A few months are too few to resample within quarters."""

    def applies(self, template: TemplateSite) -> bool:
        """Pins need solar, and pooling needs another site."""
        lacks_solar = self.pinned_share is not None and not template.has_solar
        return not (lacks_solar or (self.pooled and template.pool is None))

    def problem(self, template: TemplateSite) -> Problem:
        """Arms of the reference model on all rows share its design, and so its Gram blocks."""
        if self.pooled or self.last_days < math.inf:
            return template.refit(
                self.options or template.options, self.last_days, self.pooled
            ).problem
        if self.options is None:
            return template.fit.problem
        fit = template.reference
        terms = terms_for(fit.conditions, fit.design.rows, self.options)
        return Problem(fit.design, [term.columns(fit.conditions, fit.layout) for term in terms])

    def pinned(self, problem: Problem, truth: Truth, repeats: int) -> Problem:
        """The problem with any pins set, for targets that run through the draws several times."""
        if self.pinned_share is None:
            return problem
        capacity = self.pinned_share * truth.coefficients[problem.design.slices[Solar.name]]
        solar = replace(problem.columns[Solar.name], pinned=np.tile(capacity, repeats))
        return Problem(problem.design, {**problem.columns, Solar.name: solar}.values())


def reference_with(**changes: Any) -> ModelOptions:
    return replace(REFERENCE_MODEL, **changes)


def _short(description: str, days: int, pooled: bool) -> Arm:
    return Arm(description, None, last_days=days, pooled=pooled, bootstrapped=False)


_OWN_FORM = ("T-HD", "T-0")
ARMS = {
    "G-full": Arm(
        "the reference model: harmonics, and drift at step 3,000", REFERENCE_MODEL, (*TRUTHS,)
    ),
    "G-H": Arm("harmonics and no drift", reference_with(drift=False), _OWN_FORM),
    "G-D": Arm("drift and no harmonics", reference_with(harmonics=False), _OWN_FORM),
    "G-0": Arm("neither", reference_with(harmonics=False, drift=False), _OWN_FORM),
    "G-full-30": Arm("G-full at drift step 30", reference_with(drift_step=30.0), _OWN_FORM),
    "G-full-pinned": Arm("capacity pinned to the truth", REFERENCE_MODEL, pinned_share=1.0),
    "G-full-pinned-0.8": Arm(
        "capacity pinned to 0.8 of the truth", REFERENCE_MODEL, pinned_share=0.8
    ),
    "G-full-unbounded": Arm("no bounds", reference_with(bounds=False)),
    "G-full-2y": Arm("the last two years only", REFERENCE_MODEL, last_days=2 * YEAR_DAYS),
    "default": Arm("the model that `fit` uses", None, (*TRUTHS,)),
    "pooled": Arm("the default, shrunk towards the other sites", None, pooled=True),
    "default-6m": _short("the default on the last 6 months, alone", 183, pooled=False),
    "pooled-6m": _short("the same, shrunk as `fit` does", 183, pooled=True),
    "default-3m": _short("the default on the last 3 months, alone", 91, pooled=False),
    "pooled-3m": _short("the same, shrunk as `fit` does", 91, pooled=True),
}
