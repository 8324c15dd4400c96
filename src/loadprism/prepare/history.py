"""A site's past, ready for a model: readings and conditions on one grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import Grid
from loadprism.network.network import SiteData, require_place
from loadprism.network.site import Kind, Site
from loadprism.prepare.clock import check_clock
from loadprism.prepare.conditions import Conditions, conditions_of
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.locale import localised
from loadprism.prepare.readings import NoReadingsError, Readings, readings_of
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

    @property
    def meter_sign(self) -> int:
        """Turns import-positive power into the meter's own convention, and back."""
        return 1 if self.site.kind == "substation" else -1

    @property
    def readings_mw(self) -> Floats:
        """Usable readings in the meter's own convention; NaN elsewhere."""
        return self.meter_sign * self.usable_mw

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
    history = history_on(
        conditions_of(site, readings.grid, known_by(data.weather, until)), readings
    )
    notes += check_history(history)
    return replace(history, notes=notes, behind_mw=output_behind(data, readings.grid, until))


def history_on(conditions: Conditions, readings: Readings) -> History:
    """Readings on the grid of some conditions, which may start or end elsewhere."""
    grid, seconds = conditions.grid, readings.grid.seconds
    flags = np.nan_to_num(grid.place(seconds, readings.flags.astype(float)), nan=Flag.MISSING)
    power_mw = grid.place(seconds, readings.power_mw)
    history = History(conditions, power_mw, flags.astype(np.uint8), readings.unsigned)
    return replace(history, observed_mw=history.meter_sign * power_mw)


def check_history(history: History) -> tuple[str, ...]:
    """Refuse a reversed sign or stamps that are far off the sun, and note doubtful ones."""
    readings = Readings(history.grid, history.readings_mw, history.flags, history.unsigned)
    return check_sign(history.site, readings) + check_clock(history.conditions, readings.power_mw)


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
