"""Shrink a new site towards the network: under a year of readings cannot tell season from trend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loadprism.convex.fit import Fit
from loadprism.convex.models import Varied
from loadprism.devices.columns import Columns, Term
from loadprism.devices.heating import Heating
from loadprism.network.arrays import Floats

POOLED_YEARS = 11 / 12
"""Shorter histories are pooled; longer ones fill the pool."""
_POOLED = ("christmas", "lighting", "harmonics", Heating.name)
_ROWS_PER_INDEPENDENT_ROW = 30.0
_LEAST_SD_POINTS = 1.0


@dataclass(frozen=True)
class Pool:
    """By term: the network's mean coefficients in points, and the ridge that their spread earns."""

    priors: Mapping[str, tuple[Floats, Floats]]
    sites: int

    def shrink(self, terms: Sequence[Term]) -> list[Term]:
        return [Varied(term, self._shrunk) for term in terms]

    def _shrunk(self, columns: Columns) -> Columns:
        prior, ridge = self.priors.get(columns.name, (columns.prior, columns.ridge))
        return replace(columns, prior=prior, ridge=ridge)


@dataclass(frozen=True)
class Contribution:
    """What one long-running substation gives the pool."""

    coefficients: Mapping[str, Floats]
    residual_variance: float


def contribution_of(fit: Fit) -> Contribution | None:
    """None for a generator, or a history that is itself too short."""
    design = fit.design
    if fit.layout.covered_years < POOLED_YEARS or "profile" not in design.columns:
        return None
    names = (name for name in _POOLED if name in design.columns)
    coefficients = {name: fit.coefficients[design.slices[name]] for name in names}
    return Contribution(coefficients, float(np.nanvar(fit.residual)))


def pool_of(contributions: Sequence[Contribution]) -> Pool | None:
    if not contributions:
        return None
    noise = _ROWS_PER_INDEPENDENT_ROW * np.median([c.residual_variance for c in contributions])
    priors = {}
    for name in _POOLED:
        seen = [c.coefficients[name] for c in contributions if name in c.coefficients]
        if seen:
            mean = np.mean(seen, axis=0)
            # A few sites cannot show their own spread, so a new one may differ by their size.
            variance = np.var(seen, axis=0).mean() + np.mean(mean**2) / len(seen)
            if name == Heating.name:
                variance *= len(mean)  # a site's slopes are all high or all low together
            priors[name] = (mean, np.full(len(mean), noise / (variance + _LEAST_SD_POINTS**2)))
    return Pool(priors, len(contributions))
