"""The figures that planners size on. Each is built on real days, so it holds their scatter."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.cards.generator import best_output_mw
from loadprism.cards.line import Line, untested, withheld
from loadprism.cards.spells import (
    COLD_SEASON,
    HOT_SEASON,
    LEAST_MIDSEASON_DAYS,
    Season,
    SeasonRecord,
)
from loadprism.cards.standing import Standing, standing_of
from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.convex.spread import spread_by_sun
from loadprism.devices import DEVICES, net_of
from loadprism.devices.cooling import Cooling
from loadprism.devices.device import Device
from loadprism.devices.heating import Heating
from loadprism.devices.quantity import Quantity
from loadprism.devices.solar import PLANES, TYPICAL_SHARES, Solar, plane_outputs
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import YEAR_S
from loadprism.physics.heating import cold
from loadprism.prepare.calendar import SUMMER, WINTER, in_season
from loadprism.prepare.flags import NORMAL_RUNNING, Flag, really_flowed
from loadprism.prepare.series import shifted

PEAK = Quantity(
    "peak_demand", "Peak demand", "In the last year, with generation removed.", is_latest=True
)
COLD_PEAK = Quantity(
    "peak_demand_cold",
    "Peak in severe cold",
    "In a 1-in-20 cold spell, with generation removed.",
    is_latest=True,
)
HOT_PEAK = Quantity(
    "peak_demand_hot",
    "Peak in severe heat",
    "On a 1-in-20 summer's hottest day, with generation removed.",
    is_latest=True,
)
MINIMUM = Quantity(
    "minimum_net_load",
    "Minimum net load",
    "On a clear, quiet day of any season. Negative is export.",
    is_latest=True,
)
HEADROOMS = {
    PEAK: Quantity("headroom", "Headroom", "The site's limit, less its peak demand."),
    COLD_PEAK: Quantity(
        "headroom_cold",
        "Headroom in severe cold",
        "The site's limit, less its peak in severe cold.",
    ),
    HOT_PEAK: Quantity(
        "headroom_hot", "Headroom in severe heat", "The site's limit, less its peak in severe heat."
    ),
}
METERED_PEAK = Quantity("peak_metered", "Metered peak", "The highest reading of the last year.")
SIZING = (PEAK, COLD_PEAK, HOT_PEAK, MINIMUM)

_LEAST_DAYS = 8
_LEAST_DEMAND_ERROR = 0.03  # as a share of demand
_MOST_SIGMAS = 5.0  # a larger residual is more likely a fault that no flag caught than a peak
_WORST_OF_THREE_DAYS = 0.8
_ONE_DAY_IN_TEN = 0.1
_A_FEW_DAYS = 3  # under 1% of a year
_HOTTEST_DAYS = 5
_SEASONS_OF_LOWS = (SUMMER, (9, 10), WINTER, (3, 4))


@dataclass(frozen=True)
class Planning:
    """A substation's planning figures in MW, as it now stands. NaN where a season is lacking."""

    split: Split
    fit: Fit
    parts_mw: Mapping[str, Floats]
    """With any metered generators."""

    @cached_property
    def _last_year(self) -> Mask:
        return self.fit.conditions.grid.seconds >= self.fit.layout.cut_s - YEAR_S

    def _size_mw(self, device: Device) -> float:
        return max(self.fit.size_of(device), 0.0) * self.fit.point_mw

    @cached_property
    def _read_mw(self) -> Floats:
        return np.where(np.isin(self.split.flags, NORMAL_RUNNING), self.split.observed_mw, np.nan)

    @cached_property
    def _past_mw(self) -> Floats:
        """Modelled demand, and the share of each residual that is not the generation's error."""
        conditions, parts = self.fit.conditions, self.parts_mw
        loads = (np.nan_to_num(parts[d.name]) for d in DEVICES if d.sign > 0 and d.name in parts)
        modelled = parts["base"] + sum(loads)
        residual = np.where(self.fit.design.rows, self._read_mw - net_of(parts), np.nan)
        variance = spread_by_sun(residual, conditions) ** 2
        generation = sum((d.error(conditions) * self._size_mw(d)) ** 2 for d in DEVICES)
        own = np.maximum(variance - generation, (_LEAST_DEMAND_ERROR * modelled) ** 2)
        scores = np.clip(residual / np.sqrt(variance), -_MOST_SIGMAS, _MOST_SIGMAS)
        residual = scores * np.sqrt(np.minimum(own, variance))
        # A period that was left out borrows its scatter from four weeks before.
        borrowed = shifted(residual, 28 * conditions.grid.per_day)
        demand = modelled + np.where(np.isnan(residual), borrowed, residual)
        demand[np.isnan(self.fit.fitted) | ~self.fit.layout.spans(conditions.grid)] = np.nan
        # Whatever the model says, no less was drawn than came in through the meters.
        return np.asarray(np.fmax(demand, self._read_mw + np.nan_to_num(self.split.metered_mw)))

    @cached_property
    def _standing(self) -> Standing:
        return standing_of(self.split, self.fit, self._past_mw)

    @cached_property
    def _demand_mw(self) -> Floats:
        return self._standing.scale * self._past_mw + self._standing.offset_mw

    def _covers(self, season: Season) -> bool:
        return bool(
            self._in(season.middle).sum() >= LEAST_MIDSEASON_DAYS * self._periods_read_a_day
        )

    @cached_property
    def _periods_read_a_day(self) -> int:
        """Some meters are read for only part of the day."""
        return len(np.unique(self.fit.conditions.slot[self.fit.design.rows]))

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
        conditions = self.fit.conditions
        known = self._last_year & ~np.isnan(self._demand_mw)
        return known & in_season(conditions.calendar.month, season, conditions.site.latitude)

    def _daily(self, values: Floats, periods: Mask, how: str) -> "pd.Series[float]":
        """The `max` or `mean` of each day that is mostly among `periods`."""
        days = pd.Series(values[periods]).groupby(self.fit.conditions.calendar.day[periods])
        return pd.Series(days.agg(how)[days.size() >= 0.9 * self.fit.conditions.grid.per_day])

    def _daily_peaks(self, power_mw: Floats, periods: Mask) -> Floats:
        return np.asarray(self._daily(power_mw, periods, "max"))

    def peak_demand(self) -> tuple[float, str]:
        """With a sentence on when it came."""
        at = int(np.nanargmax(np.where(self._last_year, self._demand_mw, np.nan)))
        note = f"On {_local_time(self.split, at):%Y-%m-%d at %H:%M %Z}."
        lasting = [t.start for t in self.split.transfers if t.stop is None]
        if lasting and self._last_year[max(lasting)]:
            since = _local_time(self.split, max(lasting))
            note += f" Demand before {since:%Y-%m-%d} is taken as the site has been switched since."
        return float(self._demand_mw[at]), note

    def peak_demand_cold(self, record: SeasonRecord) -> float:
        """Last midwinter's working days, each with the heating of the design spell."""
        fit, midwinter = self.fit, self._in(COLD_SEASON.middle)
        design_cold = [cold(record.design_c(max(hours // 24, 1))) for hours in Heating().hours]
        slopes = fit.coefficients[fit.design.slices[Heating.name]].reshape(fit.design.bands, -1)
        extra = (slopes @ design_cold)[fit.design.band] - fit.component(Heating.name)
        working = midwinter & (fit.conditions.calendar.day_type == 0) & ~np.isnan(fit.fitted)
        peaks = self._daily_peaks(self._with(extra), working)
        if len(peaks) < _LEAST_DAYS or not self._covers(COLD_SEASON):
            return np.nan
        return float(
            max(np.quantile(peaks, _WORST_OF_THREE_DAYS), self._demand_mw[self._in(WINTER)].max())
        )

    def peak_demand_hot(self, record: SeasonRecord) -> float:
        """Last summer's hottest working days, each made as hot as the design day."""
        fit, summer = self.fit, self._in(HOT_SEASON.whole)
        conditions, day = fit.conditions, fit.conditions.calendar.day
        working = summer & (conditions.calendar.day_type == 0) & ~np.isnan(fit.fitted)
        hottest_c = self._daily(conditions.temperature_c, working, "mean").nlargest(_HOTTEST_DAYS)
        if len(hottest_c) < _HOTTEST_DAYS or not self._covers(HOT_SEASON):
            return np.nan
        rise_c = max(record.design_c(1) - hottest_c.mean(), 0)
        air_c = conditions.weather["temperature_c"] + rise_c
        hotter = replace(conditions, weather={**conditions.weather, "temperature_c": air_c})
        sizes = fit.coefficients[fit.design.slices[Cooling.name]]
        cooling = Cooling().columns(hotter, fit.layout).times(sizes, fit.design.band)
        demand_mw = self._with(cooling - fit.component(Cooling.name))
        peaks = self._daily_peaks(demand_mw, working & np.isin(day, hottest_c.index))
        return float(max(np.median(peaks), self._demand_mw[summer].max()))

    def _with(self, extra_points: Floats) -> Floats:
        """Demand with more of a device. The fit sized that as it was on the whole."""
        scale = self._standing.scale[self.fit.design.rows].mean()
        return np.asarray(self._demand_mw + scale * extra_points * self.fit.point_mw)

    def minimum_net_load(self) -> float:
        """The last year's days off under a clear sky, with today's solar: the lowest in ten, of
        the lowest season. The meter has the last word if it went lower on over a few days."""
        conditions = self.fit.conditions
        clear = plane_outputs(conditions, PLANES, clear=True) @ TYPICAL_SHARES
        capacity_mw = self._size_mw(Solar())
        if (metered_mw := self.split.history.behind_mw.get("solar")) is not None:
            capacity_mw += best_output_mw(metered_mw[self._last_year])
        generation = {d.name: self.parts_mw.get(d.name, 0.0) for d in DEVICES if d.sign < 0}
        generation[Solar.name] = capacity_mw * clear / clear.max()
        net_mw = self._demand_mw - sum(generation.values())
        quiet = (conditions.calendar.day_type > 0) & ~np.isnan(net_mw + self.fit.fitted)
        by_season = (-self._daily_peaks(-net_mw, quiet & self._in(s)) for s in _SEASONS_OF_LOWS)
        lows = [np.quantile(mw, _ONE_DAY_IN_TEN) for mw in by_season if len(mw) >= _LEAST_DAYS]
        read_mw = pd.Series((self._read_mw + self._demand_mw - self._past_mw)[self._last_year])
        seen = read_mw.groupby(conditions.calendar.day[self._last_year]).min()
        return float(min([*lows, seen.nsmallest(_A_FEW_DAYS).max()]))


def _local_time(split: Split, period: int) -> pd.Timestamp:
    return split.history.grid.times[period].tz_convert(split.history.site.timezone)


def metered_extreme(split: Split, quantity: Quantity) -> Line:
    """The last year's highest reading, with real excursions; or its lowest in normal running."""
    history, power_mw = split.history, split.observed_mw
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
