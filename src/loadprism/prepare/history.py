"""A site's past, ready for a model: readings and conditions on one grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Mask
from loadprism.network.errors import InputError
from loadprism.network.network import SiteData
from loadprism.network.site import Site
from loadprism.prepare.conditions import Conditions, conditions_of
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.grid import HOUR_S, Grid, epoch_seconds
from loadprism.prepare.locale import localised
from loadprism.prepare.weather import known_by


@dataclass(frozen=True)
class History:
    """Readings with their flags. A flagged reading is kept, and no model uses it."""

    conditions: Conditions
    observed_mw: Floats
    """Import positive, so negative at a generator; a magnitude if `unsigned`; NaN if absent."""
    flags: Flags
    unsigned: bool = False
    notes: tuple[str, ...] = ()

    @property
    def site(self) -> Site:
        return self.conditions.site

    @property
    def grid(self) -> Grid:
        return self.conditions.grid

    @cached_property
    def usable(self) -> Mask:
        return np.asarray(self.flags == Flag.OK)

    @cached_property
    def usable_mw(self) -> Floats:
        """The readings that a model may use; NaN elsewhere."""
        return np.where(self.usable, self.observed_mw, np.nan)


def history_of(data: SiteData, until: pd.Timestamp | None = None) -> History:
    """Prepare a site from the periods that had ended by `until`."""
    site, notes = localised(data.site)
    unsigned = "power_mw" not in data.power
    seconds = epoch_seconds(data.power["period_start"])
    values = data.power["power_mva" if unsigned else "power_mw"].to_numpy(np.float64)
    step_s = HOUR_S if (np.diff(seconds) % HOUR_S == 0).all() else HOUR_S // 2
    if until is not None:
        seconds = seconds[seconds + step_s <= until.timestamp()]
    if not len(seconds):
        raise InputError(f"Site {site.name!r} has no readings to use.")
    grid = Grid(int(seconds[0]), step_s, int(seconds[-1] - seconds[0]) // step_s + 1)
    readings = grid.place(seconds, values[: len(seconds)])
    flags = np.where(np.isnan(readings), Flag.MISSING, Flag.OK).astype(np.uint8)
    if site.kind == "substation":
        flags[readings == 0] = Flag.FALSE_ZERO
    if data.exclusions is not None:
        for start, end in zip(data.exclusions["start"], data.exclusions["end"], strict=True):
            inside = (grid.seconds + step_s > start.timestamp()) & (grid.seconds < end.timestamp())
            flags[inside & (flags == Flag.OK)] = Flag.EXCLUDED
    observed_mw = readings if site.kind == "substation" else -readings
    weather = data.weather if until is None else known_by(data.weather, until)
    return History(conditions_of(site, grid, weather), observed_mw, flags, unsigned, notes)
