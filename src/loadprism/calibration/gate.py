"""The verdict that decides whether a card may print its interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from loadprism.devices import family_of
from loadprism.network.grid import YEAR_DAYS
from loadprism.prepare.readings import LEAST_DAYS

type Label = Literal["calibrated", "too wide", "overconfident", "untested"]
LOWEST_COVERAGE = 0.7
HIGHEST_COVERAGE = 0.9
_REFUTED_CHANCE = 0.005
"""Low, because one odd year, such as that of a pandemic, misses at every site at once."""


class Length(NamedTuple):
    """Histories of about one length. A verdict holds only for the length that was tested."""

    words: str
    least_years: float
    typical_years: float


LENGTHS = (
    Length("6 to 11 months", LEAST_DAYS / YEAR_DAYS, 2 / 3),
    Length("11 to 18 months", 11 / 12, 1.0),
    Length("over 18 months", 1.5, 2.0),
)


def length_of(years: float) -> Length | None:
    """None for a history that is too short to test."""
    return next((length for length in reversed(LENGTHS) if years >= length.least_years), None)


def label_of(
    coverages: Sequence[float], lowest: float = LOWEST_COVERAGE, highest: float = HIGHEST_COVERAGE
) -> Label:
    """From the coverage in each noise cell. The worse cell decides."""
    if min(coverages) < lowest:
        return "overconfident"
    return "too wide" if max(coverages) > highest else "calibrated"


@dataclass(frozen=True)
class Verdict:
    """How one family's 80% interval did on known answers."""

    label: Label
    sentence: str
    """What was tested and what was not, for a card."""
    coverage: Mapping[str, float] = field(default_factory=dict)
    """By noise cell: `real` and `independent`."""
    draws: int = 0
    """Synthetic substations in each noise cell."""
    sites: tuple[str, ...] = ()

    @property
    def allows_interval(self) -> bool:
        return self.label in ("calibrated", "too wide")

    @property
    def is_close(self) -> bool:
        """Whether chance could have decided that: the worse cell is within two standard errors."""
        variance = LOWEST_COVERAGE * (1 - LOWEST_COVERAGE) / self.draws
        return (min(self.coverage.values()) - LOWEST_COVERAGE) ** 2 < 4 * variance


def held_out_verdict(held: int, tried: int) -> Verdict:
    """Few years can be held out, so a range stands unless they refute it."""
    if not tried:
        return Verdict(
            "calibrated",
            "The range is what another year may bring. It was tested on public networks, as no "
            "sampled site here has a later year to hold out.",
        )
    chance = sum(math.comb(tried, k) * 0.8**k * 0.2 ** (tried - k) for k in range(held + 1))
    return Verdict(
        "overconfident" if chance < _REFUTED_CHANCE else "calibrated",
        "The range is what another year may bring. Worked out from earlier readings alone, such "
        f"ranges held {held} of {tried} later yearly peaks and minima on this network.",
    )


@dataclass(frozen=True)
class Gate:
    """The verdicts for one network and one set of model options."""

    verdicts: Mapping[tuple[str, Length], Verdict] = field(default_factory=dict)
    """By family and length of history."""
    later_years: Verdict = field(default_factory=lambda: held_out_verdict(0, 0))
    """On the ranges of peaks and minima."""

    def verdict(self, quantity: str, years: float) -> Verdict:
        """For a card quantity at a substation with so many years of fitted rows."""
        family, length = family_of(quantity), length_of(years)
        if family is None:
            return Verdict("untested", "No known-answer test covers this quantity.")
        if length is None:
            return Verdict("untested", f"Under {LEAST_DAYS} days are too few to test an interval.")
        reason = f"Not tested: no sampled site with {length.words} of readings has this quantity."
        return self.verdicts.get((family.name, length), Verdict("untested", reason))
