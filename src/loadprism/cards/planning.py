"""The figures that planners size on. Each is built on real days, so it holds their scatter."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.cards.cold_spell import WinterRecord
from loadprism.cards.generator import best_output_mw
from loadprism.cards.line import Line, untested, withheld
from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.convex.spread import spread_by_sun
from loadprism.devices import DEVICES, net_of
from loadprism.devices.device import Device
from loadprism.devices.heating import Heating
from loadprism.devices.quantity import Quantity
from loadprism.devices.solar import PLANES, TYPICAL_SHARES, Solar, plane_outputs
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import YEAR_S
from loadprism.physics.heating import cold
from loadprism.prepare.calendar import MIDWINTER, SUMMER, WINTER, in_season
from loadprism.prepare.flags import Flag, really_flowed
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
MINIMUM = Quantity(
    "minimum_net_load",
    "Minimum net load",
    "On a clear, quiet summer day. Negative is export.",
    is_latest=True,
)
HEADROOMS = {
    PEAK: Quantity("headroom", "Headroom", "The site's limit, less its peak demand."),
    COLD_PEAK: Quantity(
        "headroom_cold",
        "Headroom in severe cold",
        "The site's limit, less its peak in severe cold.",
    ),
}
METERED_PEAK = Quantity("peak_metered", "Metered peak", "The highest reading of the last year.")
SIZING = (PEAK, COLD_PEAK, MINIMUM)

_LEAST_DAYS = 8
_LEAST_DEMAND_ERROR = 0.03  # as a share of demand
_MOST_SIGMAS = 5.0  # a larger residual is more likely a fault that no flag caught than a peak
_WORST_OF_THREE_DAYS = 0.8
_ONE_DAY_IN_TEN = 0.1
_A_FEW_SUMMER_DAYS = 0.05


@dataclass(frozen=True)
class Planning:
    """A substation's planning figures in MW; NaN where its last year lacks the season."""

    fit: Fit
    parts_mw: Mapping[str, Floats]
    """With any metered generators."""
    observed_mw: Floats
    metered_solar_mw: Floats | None = None

    @cached_property
    def _last_year(self) -> Mask:
        seconds, cut_s = self.fit.conditions.grid.seconds, self.fit.layout.cut_s
        return (seconds >= cut_s - YEAR_S) & self.fit.layout.spans(self.fit.conditions.grid)

    def _size_mw(self, device: Device) -> float:
        return max(self.fit.size_of(device), 0.0) * self.fit.point_mw

    @cached_property
    def _demand_mw(self) -> Floats:
        """Modelled demand, and the share of each residual that is not the generation's error."""
        conditions, parts = self.fit.conditions, self.parts_mw
        loads = (np.nan_to_num(parts[d.name]) for d in DEVICES if d.sign > 0 and d.name in parts)
        modelled = parts["base"] + sum(loads)
        residual = np.where(self.fit.design.rows, self.observed_mw - net_of(parts), np.nan)
        variance = spread_by_sun(residual, conditions) ** 2
        generation = sum((d.error(conditions) * self._size_mw(d)) ** 2 for d in DEVICES)
        own = np.maximum(variance - generation, (_LEAST_DEMAND_ERROR * modelled) ** 2)
        scores = np.clip(residual / np.sqrt(variance), -_MOST_SIGMAS, _MOST_SIGMAS)
        residual = scores * np.sqrt(np.minimum(own, variance))
        # A period that was left out borrows its scatter from four weeks before.
        borrowed = shifted(residual, 28 * conditions.grid.per_day)
        demand = modelled + np.where(np.isnan(residual), borrowed, residual)
        return np.where(np.isnan(self.fit.fitted), np.nan, demand)

    def _in(self, season: tuple[int, ...]) -> Mask:
        conditions = self.fit.conditions
        known = self._last_year & ~np.isnan(self._demand_mw)
        return known & in_season(conditions.calendar.month, season, conditions.site.latitude)

    def _daily_peaks(self, power_mw: Floats, periods: Mask) -> Floats:
        """Of the days that are mostly among `periods`."""
        days = pd.Series(power_mw[periods]).groupby(self.fit.conditions.calendar.day[periods])
        return np.asarray(days.max()[days.size() >= 0.9 * self.fit.conditions.grid.per_day])

    def peak_demand(self) -> float:
        return float(pd.Series(self._demand_mw[self._last_year]).max())

    def peak_demand_cold(self, record: WinterRecord) -> float:
        """Last midwinter's working days, each with the heating of the design spell."""
        fit, midwinter = self.fit, self._in(MIDWINTER)
        design_cold = [cold(record.design_c(max(hours // 24, 1))) for hours in Heating().hours]
        slopes = fit.coefficients[fit.design.slices[Heating.name]].reshape(fit.design.bands, -1)
        extra = (slopes @ design_cold)[fit.design.band] - fit.component(Heating.name)
        working = midwinter & (fit.conditions.calendar.day_type == 0)
        peaks = self._daily_peaks(self._demand_mw + extra * fit.point_mw, working)
        if len(peaks) < _LEAST_DAYS:
            return np.nan
        return float(
            max(np.quantile(peaks, _WORST_OF_THREE_DAYS), self._demand_mw[self._in(WINTER)].max())
        )

    def minimum_net_load(self) -> float:
        """Last summer's days off under a clear sky, with today's solar: the lowest in ten.

        The meter has the last word if it went lower than that on a few days.
        """
        conditions = self.fit.conditions
        clear = plane_outputs(conditions, PLANES, clear=True) @ TYPICAL_SHARES
        capacity_mw = self._size_mw(Solar())
        if self.metered_solar_mw is not None:
            capacity_mw += best_output_mw(self.metered_solar_mw[self._last_year])
        generation = {d.name: self.parts_mw.get(d.name, 0.0) for d in DEVICES if d.sign < 0}
        generation[Solar.name] = capacity_mw * clear / clear.max()
        net_mw = self._demand_mw - sum(generation.values())
        quiet = self._in(SUMMER) & (conditions.calendar.day_type > 0) & ~np.isnan(net_mw)
        lows = -self._daily_peaks(-net_mw, quiet)
        if len(lows) < _LEAST_DAYS:
            return np.nan
        seen = -self._daily_peaks(-self.observed_mw, self._in(SUMMER) & self.fit.design.rows)
        lowest_seen = pd.Series(seen).quantile(_A_FEW_SUMMER_DAYS)
        return float(np.fmin(np.quantile(lows, _ONE_DAY_IN_TEN), lowest_seen))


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
    first, last, when = (
        history.grid.times[i].tz_convert(history.site.timezone) for i in (flowed[0], flowed[-1], at)
    )
    span = f"from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
    note = f"Metered on {when:%Y-%m-%d at %H:%M %Z}, of the readings {span}."
    causes = {
        Flag.SPIKE: " It came in a sudden excursion.",
        Flag.TRANSFER: " Load had been switched.",
    }
    return untested(quantity, power_mw[at], note + causes.get(split.flags[at], ""))
