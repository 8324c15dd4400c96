"""A site's past, ready for a model: readings and conditions on one grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Mask
from loadprism.network.errors import NoReadingsError
from loadprism.network.grid import Grid
from loadprism.network.network import SiteData, require_place
from loadprism.network.site import DISPATCHED, Kind, Site
from loadprism.network.vocabulary import WEATHER
from loadprism.prepare.alignment import check_hemisphere, ended_early, misdated, too_dim
from loadprism.prepare.clock import check_sunlight, demand_clock, shifted_stretches
from loadprism.prepare.conditions import Conditions, conditions_of, during
from loadprism.prepare.flags import Finding, Flag, Flags, really_flowed
from loadprism.prepare.locale import localised
from loadprism.prepare.readings import Readings, readings_of
from loadprism.prepare.response import responses
from loadprism.prepare.sign import check_sign
from loadprism.prepare.spans import overridden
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
    findings: tuple[Finding, ...] = ()
    spoilt_by: Finding | None = None
    """Why no weather is left, if the readings could not be matched with what there was."""
    overrides: pd.DataFrame | None = None

    @property
    def site(self) -> Site:
        return self.conditions.site

    @property
    def grid(self) -> Grid:
        return self.conditions.grid

    def during(self, start: int, stop: int) -> History:
        return replace(
            self,
            conditions=during(self.conditions, start, stop),
            observed_mw=self.observed_mw[start:stop],
            flags=self.flags[start:stop],
            behind_mw={kind: mw[start:stop] for kind, mw in self.behind_mw.items()},
        )

    @property
    def readings_mw(self) -> Floats:
        """Usable readings in the meter's own convention; NaN elsewhere."""
        return self.site.meter_sign * self.usable_mw

    @cached_property
    def usable(self) -> Mask:
        return np.asarray(self.flags == Flag.OK)

    @cached_property
    def flowed(self) -> Mask:
        """The usable readings, and the spikes that are no fault of the meter."""
        return really_flowed(self.flags, self.observed_mw)

    @property
    def read_until(self) -> int:
        """The period after the last reading that flowed."""
        return self.grid.size - int(self.flowed[::-1].argmax())

    @property
    def usable_until(self) -> int:
        return self.grid.size - int(self.usable[::-1].argmax())

    def accepting(self, periods: Mask) -> History:
        return replace(self, flags=np.where(periods, np.uint8(Flag.OK), self.flags))

    @cached_property
    def usable_mw(self) -> Floats:
        """The readings that a model may use; NaN elsewhere."""
        return np.where(self.usable, self.observed_mw, np.nan)


def history_of(data: SiteData, until: pd.Timestamp | None = None) -> History:
    """Prepare a site from the periods that had ended by `until`, and check its sign and clock."""
    require_place(data.site)
    site, notes = localised(data.site)
    readings = readings_of(data, until)
    conditions = conditions_of(site, readings.grid, known_by(data.weather, until))
    history = screened(history_on(conditions, readings, data.overrides), readings)
    behind_mw = output_behind(data, readings.grid, until)
    return replace(history, notes=notes + history.notes, behind_mw=behind_mw)


def history_on(
    conditions: Conditions, readings: Readings, overrides: pd.DataFrame | None = None
) -> History:
    """Readings on the grid of some conditions, which may start or end elsewhere."""
    grid, seconds = conditions.grid, readings.grid.seconds
    flags = np.nan_to_num(grid.place(seconds, readings.flags.astype(float)), nan=Flag.MISSING)
    power_mw = grid.place(seconds, readings.power_mw)
    history = History(conditions, power_mw, flags.astype(np.uint8), readings.unsigned)
    observed_mw = history.site.meter_sign * power_mw
    return replace(
        history, observed_mw=observed_mw, findings=readings.findings, overrides=overrides
    )


def screened(history: History, readings: Readings | None = None) -> History:
    """The history without the readings and weather that are at the wrong times.

    Given the `readings`, this also refuses a wrong sign or place, which no later data would mend.
    """
    conditions, grid = history.conditions, history.grid
    if history.site.kind in DISPATCHED:  # it answers to neither sun nor weather
        return replace(history, notes=check_sign(history.site, readings) if readings else ())
    shifted, findings = shifted_stretches(conditions, history.readings_mw)
    shifted &= history.usable & ~overridden(history.overrides, grid, "keep")
    history = replace(history, flags=np.where(shifted, np.uint8(Flag.METER_CHANGE), history.flags))
    power_mw, notes, weather = history.readings_mw, tuple[str, ...](), conditions.weather
    if readings:
        check_hemisphere(conditions)
    if dim := too_dim(conditions):
        weather = {name: v for name, v in weather.items() if not WEATHER[name].is_period_mean}
    found = responses(conditions, power_mw)
    clock, is_far_off = demand_clock(conditions, power_mw)
    spoilt_by = clock if is_far_off else misdated(conditions, power_mw, found)
    if readings:
        strengths = {} if spoilt_by else {name: each.correlation for name, each in found.items()}
        on_grid = replace(readings, grid=grid, power_mw=power_mw, flags=history.flags)
        notes = check_sign(history.site, on_grid, strengths) + check_sunlight(conditions, power_mw)
    notes += (clock.text,) if clock and not is_far_off else ()
    others = (spoilt_by, dim, ended_early(conditions, power_mw))
    findings = [*history.findings, *findings * bool(shifted.any()), *filter(None, others)]
    if spoilt_by or dim:
        conditions = replace(conditions, weather={} if spoilt_by else weather)
    return replace(
        history,
        conditions=conditions,
        notes=(*notes, *(finding.text for finding in findings)),
        findings=tuple(findings),
        spoilt_by=spoilt_by,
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
