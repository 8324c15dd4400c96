"""The figures that planners size on. Each is built on real days, so it holds their scatter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.cards.cold_spell import WinterRecord
from loadprism.cards.generator import best_output_mw
from loadprism.cards.seasons import MIDWINTER, SUMMER, WINTER, in_season
from loadprism.convex.components import Components
from loadprism.convex.fit import Fit
from loadprism.convex.spread import spread_by_sun
from loadprism.convex.terms.fleet import PLANES, TYPICAL_SHARES, plane_outputs
from loadprism.convex.terms.temperature import Heating
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import YEAR_S
from loadprism.physics.heating import cold
from loadprism.prepare.series import group_means, shifted

COLD_DAY_C = 12.0
_LEAST_DAYS = 8
_SOLAR_ERROR, _WIND_ERROR, _LEAST_DEMAND_ERROR = 0.3, 0.12, 0.03
"""Typical errors, as shares of capacity under a high sun, of capacity, and of demand."""
_MOST_SIGMAS = 5.0  # a larger residual is more likely a fault that no flag caught than a peak
_WORST_OF_THREE_DAYS = 0.8
_ONE_DAY_IN_TEN = 0.1
_A_FEW_SUMMER_DAYS = 0.05


@dataclass(frozen=True)
class Planning:
    """A substation's planning figures in MW; NaN where its last year lacks the season."""

    fit: Fit
    components: Components
    observed_mw: Floats
    metered_solar_mw: Floats | None = None

    @cached_property
    def _last_year(self) -> Mask:
        seconds, cut_s = self.fit.conditions.grid.seconds, self.fit.layout.cut_s
        return (seconds >= cut_s - YEAR_S) & self.fit.layout.spans(self.fit.conditions.grid)

    def _capacity_mw(self, quantity: str) -> float:
        return max(self.fit.estimates.get(quantity, 0.0), 0.0) * self.fit.point_mw

    @cached_property
    def _demand_mw(self) -> Floats:
        """Modelled demand, and the share of each residual that is not the generation's error."""
        conditions, modelled = self.fit.conditions, self.components.demand_mw
        residual = np.where(self.fit.design.rows, self.components.residual_mw, np.nan)
        variance = spread_by_sun(residual, conditions) ** 2
        generation = (
            _SOLAR_ERROR * self._capacity_mw("pv_capacity") * conditions.sun.up.clip(0)
        ) ** 2
        generation += (_WIND_ERROR * self._capacity_mw("wind_capacity")) ** 2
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
        slopes = fit.coefficients[fit.design.slices["heating"]].reshape(fit.design.bands, -1)
        extra = (slopes @ design_cold)[fit.design.band] - fit.component("heating")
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
        capacity_mw = self._capacity_mw("pv_capacity")
        if self.metered_solar_mw is not None:
            capacity_mw += best_output_mw(self.metered_solar_mw[self._last_year])
        net_mw = self._demand_mw - capacity_mw * clear / clear.max() - self.components.wind_mw
        quiet = self._in(SUMMER) & (conditions.calendar.day_type > 0) & ~np.isnan(net_mw)
        lows = -self._daily_peaks(-net_mw, quiet)
        if len(lows) < _LEAST_DAYS:
            return np.nan
        seen = -self._daily_peaks(-self.observed_mw, self._in(SUMMER) & self.fit.design.rows)
        lowest_seen = pd.Series(seen).quantile(_A_FEW_SUMMER_DAYS)
        return float(np.fmin(np.quantile(lows, _ONE_DAY_IN_TEN), lowest_seen))

    def heating_slope_seasonal(self) -> float:
        """MW per 10 °C: daily mean heating against daily mean temperature, on cold days."""
        conditions, rows = self.fit.conditions, self.fit.design.rows
        day = conditions.calendar.day - conditions.calendar.day.min()
        temperature_c, heating_mw = (
            group_means(np.where(rows, values, np.nan), day, int(0.9 * conditions.grid.per_day))
            for values in (conditions.temperature_c, self.components.heating_mw)
        )
        cold_days = temperature_c < COLD_DAY_C
        if cold_days.sum() < 2 * _LEAST_DAYS:
            return np.nan
        return float(-10 * np.polyfit(temperature_c[cold_days], heating_mw[cold_days], 1)[0])
