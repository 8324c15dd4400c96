"""A site's past, ready for a model: readings and conditions on one grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Mask
from loadprism.network.network import SiteData, require_place
from loadprism.network.site import Kind, Site
from loadprism.prepare.clock import check_clock
from loadprism.prepare.conditions import Conditions, conditions_of
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.grid import Grid
from loadprism.prepare.locale import localised
from loadprism.prepare.readings import NoReadingsError, readings_of
from loadprism.prepare.sign import check_sign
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
    behind_mw: Mapping[Kind, Floats] = field(default_factory=dict)
    """Output of the metered generators behind the site, by kind; NaN where one is not usable."""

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
    """Prepare a site from the periods that had ended by `until`, and check its sign and clock."""
    require_place(data.site)
    site, notes = localised(data.site)
    readings = readings_of(data, until)
    notes += check_sign(site, readings)
    weather = data.weather if until is None else known_by(data.weather, until)
    conditions = conditions_of(site, readings.grid, weather)
    notes += check_clock(conditions, readings.usable_mw)
    return History(
        conditions,
        readings.power_mw if site.kind == "substation" else -readings.power_mw,
        readings.flags,
        readings.unsigned,
        notes,
        output_behind(data, readings.grid, until),
    )


def output_behind(
    data: SiteData, grid: Grid, until: pd.Timestamp | None = None
) -> dict[Kind, Floats]:
    """The output of a substation's metered generators, summed by kind."""
    totals_mw: dict[Kind, Floats] = {}
    for generator in data.generators:
        try:
            readings = readings_of(generator, until)
            check_sign(generator.site, readings)
            output_mw = readings.usable_on(grid)
        except NoReadingsError:
            output_mw = np.full(grid.size, np.nan)
        totals_mw[generator.site.kind] = totals_mw.get(generator.site.kind, 0.0) + output_mw
    return totals_mw
