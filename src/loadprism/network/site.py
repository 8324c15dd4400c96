"""A metered place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

type Kind = Literal["substation", "solar", "wind", "battery", "generator"]
DISPATCHED: tuple[Kind, ...] = ("battery", "generator")
"""Plant that runs when it is told to, not with the weather."""


@dataclass(frozen=True)
class Rating:
    """One row of the `limits` table."""

    months: tuple[int, ...] = tuple(range(1, 13))
    import_mw: float | None = None
    export_mw: float | None = None
    mva: float | None = None
    power_factor: float | None = None


@dataclass(frozen=True)
class Site:
    """One row of the `sites` table."""

    name: str
    latitude: float
    longitude: float
    timezone: str | None = None
    holidays: str | None = None
    """A country, or a country and subdivision: `GB-ENG`, `US-NY`, `DE`."""
    kind: Kind = "substation"
    altitude_m: float | None = None
    limit_mw: float | None = None
    behind: str | None = None
    """The substation that a metered generator feeds."""
    geography: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Any further numeric columns, such as terrain or distance to the coast."""
    parent: str | None = None
    """The site or group above this one."""
    export_limit_mw: float | None = None
    id: int | None = None
    """The operator's own number for the series."""
    limit_mva: float | None = None
    ratings: tuple[Rating, ...] | None = None

    @property
    def meter_sign(self) -> int:
        """Turns import-positive power into the meter's own convention, and back."""
        return 1 if self.kind == "substation" else -1
