"""What a model knows of its sites: their names, and the scale of each fact about their places."""

from collections.abc import Collection

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from loadprism.network.arrays import Floats
from loadprism.network.site import Site

MOST_FACTS = 16
UNSEEN = 0
"""The identity that all sites outside the training set share."""

_LEAST_SPREAD = {"latitude": 2.0, "longitude": 2.0, "altitude_m": 200.0}
"""Or a few close sites would make every other place look extreme."""


class Fact(BaseModel):
    """A numeric column of the sites table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    mean: FiniteFloat
    spread: FiniteFloat = Field(gt=0)


class Places(BaseModel):
    """Names and facts keep their positions, because rows of weights belong to them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    names: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = Field(default=(), max_length=MOST_FACTS)

    def including(self, sites: Collection[Site]) -> Places:
        """With these sites added, and their facts while there is room."""
        columns: dict[str, list[float]] = {}
        for site in sites:
            for name, value in _facts_of(site).items():
                columns.setdefault(name, []).append(value)
        facts = {fact.name: fact for fact in self.facts}
        for name, values in columns.items():
            spread = max(float(np.std(values)), _LEAST_SPREAD.get(name, 0.0))
            if spread > 0:
                facts.setdefault(name, Fact(name=name, mean=float(np.mean(values)), spread=spread))
        names = dict.fromkeys([*self.names, *(site.name for site in sites)])
        return Places(names=tuple(names), facts=tuple(facts.values())[:MOST_FACTS])

    def identity(self, site: Site) -> int:
        return self.names.index(site.name) + 1 if site.name in self.names else UNSEEN

    def describe(self, site: Site) -> Floats:
        """Each fact in standard deviations; NaN where the site has none."""
        given, values = _facts_of(site), np.full(MOST_FACTS, np.nan)
        for i, fact in enumerate(self.facts):
            values[i] = (given.get(fact.name, np.nan) - fact.mean) / fact.spread
        return values.clip(-3, 3)


def _facts_of(site: Site) -> dict[str, float]:
    facts = {name: getattr(site, name) for name in _LEAST_SPREAD} | dict(site.geography)
    return {k: v for k, v in facts.items() if v is not None and np.isfinite(v)}
