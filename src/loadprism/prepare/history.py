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
from loadprism.prepare.grid import Grid
from loadprism.prepare.locale import localised
from loadprism.prepare.readings import NoReadingsError, readings_of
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
    behind_mw: Floats | None = None
    """Total output of the metered generators behind the site; NaN where any is not usable."""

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
    if np.isnan([data.site.latitude, data.site.longitude]).any():
        raise InputError(
            f"Site {data.site.name!r} has no place. Pass --lat and --lon, or give its latitude "
            "and longitude in the sites table."
        )
    site, notes = localised(data.site)
    readings = readings_of(data, until)
    weather = data.weather if until is None else known_by(data.weather, until)
    conditions = conditions_of(site, readings.grid, weather)
    return History(
        conditions,
        readings.power_mw if site.kind == "substation" else -readings.power_mw,
        readings.flags,
        readings.unsigned,
        notes,
        output_behind(data, readings.grid, until),
    )


def output_behind(data: SiteData, grid: Grid, until: pd.Timestamp | None = None) -> Floats | None:
    """The summed output of a substation's metered generators, if it has any."""
    if not data.generators:
        return None
    total_mw = np.zeros(grid.size)
    for generator in data.generators:
        try:
            total_mw += readings_of(generator, until).usable_on(grid)
        except NoReadingsError:
            total_mw[:] = np.nan
    return total_mw
