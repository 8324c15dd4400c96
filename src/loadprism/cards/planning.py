"""The figures that planners size on. Each is built on real days, so it holds their scatter."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadprism.cards.gross import generation_error_mw, read_mw
from loadprism.cards.line import Line, untested, withheld
from loadprism.cards.replay import Replay, loads_mw, spread_of
from loadprism.cards.sizing import METERED_PEAK
from loadprism.cards.spells import (
    COLD_SEASON,
    HOT_SEASON,
    LEAST_MIDSEASON_DAYS,
    Season,
    SeasonRecord,
)
from loadprism.cards.standing import StandingSite
from loadprism.cards.switched import as_switched
from loadprism.convex.fit import Fit
from loadprism.convex.intervals import Z_80
from loadprism.convex.split import Split
from loadprism.devices import generation_of
from loadprism.devices.device import LONGEST_LAG_DAYS
from loadprism.devices.planes import clear_output
from loadprism.devices.quantity import Quantity
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import YEAR_S
from loadprism.prepare.calendar import SUMMER, WINTER, in_season
from loadprism.prepare.conditions import Conditions, Drivers, during
from loadprism.prepare.flags import Flag, really_flowed
from loadprism.prepare.series import distinct, padded

_LEAST_DAYS = 8
_WORST_OF_THREE_DAYS = 0.8
_ONE_DAY_IN_TEN = 0.1
_A_FEW_DAYS = 3  # under 1% of a year
_HOTTEST_DAYS = 5
_SEASONS_OF_LOWS = (SUMMER, (9, 10), WINTER, (3, 4))
_LEAST_ERROR = 0.015
"""Of the site's size, on either side of an estimate."""
_SPELL_ERROR = 0.04
"""Of a peak in severe weather: a year's level, a day's scatter and an extrapolated slope."""


class Ranged(NamedTuple):
    """MW, with an 80% range."""

    estimate: float
    low: float
    high: float


class Extremes(NamedTuple):
    """Of each sample of a year as the site now stands, in MW."""

    demand: Floats
    """(samples, months of the year), as are the next two."""
    highest: Floats
    lowest: Floats
    """Of the meter."""


def _by_month(extreme: np.ufunc, samples_mw: Floats, month: Ints) -> Floats:
    firsts = np.flatnonzero(np.diff(month, prepend=-1))
    found_mw = np.full((12, len(samples_mw)), np.nan)
    extreme.at(found_mw, month[firsts], extreme.reduceat(samples_mw, firsts, axis=1).T)
    return found_mw.T


@dataclass(frozen=True)
class Planning:
    """A substation's planning figures, as it now stands. NaN where a season is lacking."""

    site: StandingSite

    @property
    def fit(self) -> Fit:
        return self.site.fit

    @cached_property
    def _last_year(self) -> Mask:
        return self.fit.conditions.grid.seconds >= self.fit.layout.cut_s - YEAR_S

    @cached_property
    def extremes(self) -> Extremes:
        conditions, replay = self.fit.conditions, Replay.of(self.site, self.fit.conditions)
        last = np.flatnonzero(self._last_year)[0]
        years = replay.whole_years(self.fit.layout.cut_s) or [slice(last, None)]
        by_year = []
        for year in replay.sampled(years):
            month = conditions.calendar.month[year.periods] % 12
            series = (np.fmax, year.demand_mw), (np.fmax, year.net_mw), (np.fmin, year.net_mw)
            by_year.append([_by_month(extreme, mw, month) for extreme, mw in series])
        return Extremes(*map(np.concatenate, zip(*by_year, strict=True)))

    def _ranged(self, estimate_mw: float, samples_mw: Floats) -> Ranged:
        """What another year may bring, and the estimate too."""
        (_, low, high), least = spread_of(samples_mw), _LEAST_ERROR * 100 * self.fit.point_mw
        return Ranged(estimate_mw, min(low, estimate_mw - least), max(high, estimate_mw + least))

    def _covers(self, season: Season) -> bool:
        return bool(
            self._in(season.middle).sum() >= LEAST_MIDSEASON_DAYS * self._periods_read_a_day
        )

    @cached_property
    def _periods_read_a_day(self) -> int:
        """Some meters are read for only part of the day."""
        return len(distinct(self.fit.conditions.slot[self.fit.design.rows]))

    def why_not_all_year(self) -> str | None:
        """Any season may hold a site's peak, or its minimum."""
        lacking = " or of ".join(
            f"mid{s.name}" for s in (COLD_SEASON, HOT_SEASON) if not self._covers(s)
        )
        return (
            f"The last year of readings holds under {LEAST_MIDSEASON_DAYS} days of {lacking}, "
            "which may be when the site is at its extreme."
            if lacking
            else None
        )

    def _in(self, season: tuple[int, ...]) -> Mask:
        conditions, known = self.fit.conditions, self._known_lately.copy()
        known[known] = in_season(conditions.calendar.month[known], season, conditions.site.latitude)
        return known

    @cached_property
    def _known_lately(self) -> Mask:
        return self._last_year & ~np.isnan(self.site.demand_mw)

    def _daily(self, values: Floats, periods: Mask, how: str) -> pd.Series[float]:
        """The `max` or `mean` of each day that is mostly among `periods`."""
        days = pd.Series(values[periods]).groupby(self.fit.conditions.calendar.day[periods])
        return pd.Series(days.agg(how)[days.size() >= 0.9 * self.fit.conditions.grid.per_day])

    def _daily_peaks(self, power_mw: Floats, periods: Mask) -> Floats:
        return np.asarray(self._daily(power_mw, periods, "max"))

    def peak_demand(self) -> tuple[Ranged, str]:
        """With a sentence on when it came."""
        split, demand_mw = self.site.split, self.site.demand_mw
        at = int(np.nanargmax(np.where(self._last_year, demand_mw, np.nan)))
        note = f"On {_local_time(split, at):%Y-%m-%d at %H:%M %Z}."
        if (switch := self.site.last_switch) is not None and self._last_year[switch]:
            since = _local_time(split, switch)
            note += f" Demand before {since:%Y-%m-%d} is taken as the site has been switched since."
        if (grown := demand_mw[at] / self.site.switched_mw[at] - 1) >= 0.01:
            note += f" Demand has grown by {grown:.0%} since, which is added."
        peak = self._ranged(demand_mw[at], np.fmax.reduce(self.extremes.demand, axis=1))
        error_mw = Z_80 * generation_error_mw(self.fit)[at]
        return peak._replace(
            high=max(peak.high, peak.estimate + error_mw, self._if_scaled(peak.estimate))
        ), note

    def metered_peak(self) -> Ranged:
        """The same for the meter, which unlike demand can be checked against a later year."""
        site = self.site
        peak_mw = np.nanmax((read_mw(site.split) + site.demand_mw - site.past_mw)[self._last_year])
        return self._ranged(float(peak_mw), np.fmax.reduce(self.extremes.highest, axis=1))

    def spell_peak(self, record: SeasonRecord) -> Ranged:
        """In a 1-in-20 spell. It is never below the last such season's peak."""
        peak_in = self._cold_peak if record.season == COLD_SEASON else self._hot_peak
        if not self._covers(record.season):
            return Ranged(np.nan, np.nan, np.nan)
        seen_mw = self.site.demand_mw[self._in(record.season.whole)].max()
        mild, peak, severe = np.maximum([peak_in(record, z) for z in (-Z_80, 0, Z_80)], seen_mw)
        below, above = np.hypot([peak - mild, severe - peak], Z_80 * _SPELL_ERROR * peak)
        return Ranged(peak, peak - below, self._if_scaled(peak) + above)

    def _if_scaled(self, peak_mw: float) -> float:
        """Load that was switched in and looks steady may yet have a winter of its own."""
        site = self.site
        if site.last_switch is None:
            return peak_mw
        scaled_mw = as_switched(site.split, site.past_fit, site.past_mw, scaled=True)
        most_mw, usual_mw = (np.nanmax(mw[self._last_year]) for mw in (scaled_mw, site.switched_mw))
        return float(peak_mw * max(most_mw / usual_mw, 1))

    def _cold_peak(self, record: SeasonRecord, errors: float) -> float:
        """Last midwinter's working days, each as cold as the design spell."""
        conditions = self._lately

        def felt(name: str, hours: int = 0) -> Floats:
            if name != "temperature_c":
                return np.asarray(conditions.drivers.mean(name, hours))
            return np.full(conditions.grid.size, record.design_c(max(hours // 24, 1), errors))

        demand_mw = self._under(conditions.drivers._replace(mean=felt))
        peaks = self._daily_peaks(demand_mw, self._working(COLD_SEASON.middle))
        return (
            float(np.quantile(peaks, _WORST_OF_THREE_DAYS)) if len(peaks) >= _LEAST_DAYS else np.nan
        )

    def _hot_peak(self, record: SeasonRecord, errors: float) -> float:
        """Last summer's hottest working days, each made as hot as the design day."""
        conditions, working = self.fit.conditions, self._working(HOT_SEASON.whole)
        hottest_c = self._daily(conditions.temperature_c, working, "mean").nlargest(_HOTTEST_DAYS)
        if len(hottest_c) < _HOTTEST_DAYS:
            return np.nan
        rise_c = max(record.design_c(1, errors) - hottest_c.mean(), 0)
        days = working & np.isin(conditions.calendar.day, hottest_c.index)
        return float(np.median(self._daily_peaks(self._under(self._lately.warmer(rise_c)), days)))

    def _working(self, season: tuple[int, ...]) -> Mask:
        is_working = self.fit.conditions.calendar.day_type == 0
        return np.asarray(self._in(season) & is_working & ~np.isnan(self.fit.fitted))

    def _under(self, drivers: Drivers) -> Floats:
        """The last year's demand, had its devices felt other weather."""
        change_mw, size = (
            loads_mw(self.fit, self._lately, drivers) - self._loads_mw,
            len(self._last_year),
        )
        return self.site.demand_mw + padded(change_mw, size, len(change_mw) - size)

    @cached_property
    def _lately(self) -> Conditions:
        """The last year, with the days before it that devices still feel."""
        grid = self.fit.conditions.grid
        start = int(self._last_year.argmax()) - LONGEST_LAG_DAYS * grid.per_day
        return during(self.fit.conditions, max(start, 0), grid.size)

    @cached_property
    def _loads_mw(self) -> Floats:
        return loads_mw(self.fit, self._lately, self._lately.drivers)

    def minimum_net_load(self) -> Ranged:
        """The last year's days off under a clear sky, with today's solar: the lowest in ten, of
        the lowest season. The meter has the last word if it went lower on over a few days."""
        site, conditions = self.site, self.fit.conditions
        clear = clear_output(conditions)
        capacity_mw = sum(max(fit.size_of(Solar()), 0) * fit.point_mw for _, fit in site.models)
        solar_mw = site.parts_mw.get(Solar.name, 0.0)
        others_mw = generation_of(site.parts_mw) - solar_mw
        net_mw = site.switched_mw - others_mw - capacity_mw * clear / clear.max()
        quiet = (conditions.calendar.day_type > 0) & ~np.isnan(net_mw + self.fit.fitted)
        by_season = (-self._daily_peaks(-net_mw, quiet & self._in(s)) for s in _SEASONS_OF_LOWS)
        lows = [np.quantile(mw, _ONE_DAY_IN_TEN) for mw in by_season if len(mw) >= _LEAST_DAYS]
        # The readings from before a generator's last step are of another site.
        steps_s = [
            at for _, fit in site.models for steps in fit.layout.steps_s.values() for at in steps
        ]
        recent = self._last_year & (conditions.grid.seconds >= max(steps_s, default=0))
        read = pd.Series((read_mw(site.split) + site.switched_mw - site.past_mw)[recent])
        seen = read.groupby(conditions.calendar.day[recent]).min().nsmallest(_A_FEW_DAYS).max()
        return self._ranged(
            float(np.nanmin([*lows, seen])), np.fmin.reduce(self.extremes.lowest, axis=1)
        )


def _local_time(split: Split, period: int) -> pd.Timestamp:
    return split.history.grid.times[period].tz_convert(split.history.site.timezone)


def metered_extreme(split: Split, quantity: Quantity) -> Line:
    """The last year's highest reading, with real excursions; or its lowest in normal running."""
    history, power_mw = split.history, split.history.site.meter_sign * split.observed_mw
    is_peak = quantity == METERED_PEAK
    flowed = np.flatnonzero(really_flowed(split.flags, power_mw) if is_peak else split.rows)
    if not len(flowed):
        return withheld(quantity, "Every reading is flagged as a fault of the meter.")
    seconds = history.grid.seconds[flowed]
    flowed = flowed[seconds > seconds[-1] - YEAR_S]
    at = flowed[(power_mw[flowed] * (1 if is_peak else -1)).argmax()]
    first, last, when = (_local_time(split, i) for i in (flowed[0], flowed[-1], at))
    span = f"from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
    note = f"Metered on {when:%Y-%m-%d at %H:%M %Z}, of the readings {span}."
    causes = {
        Flag.SPIKE: " It came in a sudden excursion.",
        Flag.TRANSFER: " Load had been switched.",
    }
    return untested(quantity, power_mw[at], note + causes.get(split.flags[at], ""))
