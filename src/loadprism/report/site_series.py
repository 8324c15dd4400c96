"""The numbers behind a site's charts, reduced until a page can carry them."""

import base64
import math
import zlib
from typing import Any

import numpy as np
import pandas as pd

from loadprism.devices import part_styles
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, HOUR_S, WEEK_S, epoch_seconds
from loadprism.pipeline.site_fit import SiteFit
from loadprism.prepare.flags import flags_named, really_flowed
from loadprism.prepare.series import group_means

_LEVELS = 400  # of the packed series, over a chart's height
_UNKNOWN = -32768
_MONDAY_S = 4 * DAY_S  # the first of 1970
_LEAST_DAYS_SCATTERED, _MOST_DAYS_SCATTERED = 14, 730


class SiteSeries:
    """A site's components on its local clock. Times are sent as if that clock were UTC."""

    def __init__(self, fit: SiteFit) -> None:
        table = fit.components
        times = pd.DatetimeIndex(table["period_start"])
        self._local_s = epoch_seconds(times.tz_convert(fit.site.timezone).tz_localize(None))
        self._step_s = int((times[1] - times[0]).total_seconds()) if len(times) > 1 else HOUR_S
        self._fit = fit
        self._used = (table["flag"] == "ok").to_numpy()
        self._observed = table["observed_mw"].to_numpy(np.float64)
        self._flowed = really_flowed(flags_named(table["flag"]), self._observed)
        self._residual = self._if_used(table["residual_mw"].to_numpy(np.float64))
        parts = {name: table[f"{name}_mw"].to_numpy(np.float64) for name in part_styles()}
        visible_mw = 5e-3 * np.fmax.reduce(np.abs(self._if_used(self._observed)))
        self.parts = {name: mw for name, mw in parts.items() if (np.abs(mw) > visible_mw).any()}

    def history(self, most_points: int) -> dict[str, Any]:
        """Every series, averaged to at most `most_points` and packed: see `unpack` in fit.js."""
        steps = (self._step_s * periods for periods in (1, 2, 4, 8, 24))
        span_s = self._local_s[-1] - self._local_s[0]
        step_s = next((s for s in steps if span_s / s < most_points), DAY_S)
        bins, start_s = self._bins(step_s)
        low, high = self._range_mw()
        unit_mw = (high - low) / _LEVELS
        series = self.parts | {
            "observed": self._if_used(self._observed),
            "left_out": np.where(self._used, np.nan, self._observed).clip(low, high),
        }
        means = {name: group_means(mw, bins) for name, mw in series.items()}
        # A mean would flatten the excursion that was left out.
        means["left_out"] = _extremes(series["left_out"], bins)
        packed = {name: _pack(mw / unit_mw) for name, mw in means.items()}
        return {
            "start_s": start_s,
            "step_s": step_s,
            "unit_mw": unit_mw,
            "series": packed,
            "signs": [(name, part_styles()[name].sign) for name in self.parts],
        }

    def weeks(self) -> dict[str, pd.Timestamp]:
        """The Mondays of the coldest winter week and the sunniest summer week with good data."""
        weeks, start_s = self._bins(WEEK_S, _MONDAY_S)
        share = np.bincount(weeks, self._used) * self._step_s / WEEK_S
        mondays = pd.to_datetime(start_s + WEEK_S * np.arange(len(share)), unit="s")
        month = (mondays.month.to_numpy() + (6 if self._fit.site.latitude < 0 else 0)) % 12
        air_c = self._fit.temperature_c
        seasons = {
            "winter": (month < 3, -air_c),
            "summer": ((month >= 6) & (month < 9), self.parts.get(Solar.name, air_c)),
        }
        chosen = {}
        for season, (inside, merit) in seasons.items():
            latest = np.flatnonzero(inside & (share > 0.9))[-13:]
            if len(latest):
                chosen[season] = mondays[
                    int(latest[np.nan_to_num(group_means(merit, weeks)[latest]).argmax()])
                ]
        return chosen

    def temperature_response(self) -> dict[str, dict[str, list[Any]]]:
        """Days' mean demand against their temperature, and the model's means by degree."""
        days, start_s = self._bins(DAY_S)

        def daily(values: Floats) -> Floats:
            return group_means(
                self._if_used(values), days, at_least=int(0.9 * DAY_S / self._step_s)
            )

        air_c, base = daily(self._fit.temperature_c), daily(self.parts.get("base", self._sum(1)))
        model = daily(self._sum(1))
        demand = model + daily(self._residual)
        known = np.flatnonzero(np.isfinite(air_c + demand))[-_MOST_DAYS_SCATTERED:]
        if len(known) < _LEAST_DAYS_SCATTERED or self._fit.site.kind != "substation":
            return {}
        degree = ((air_c[known] - air_c[known].min()) // 2).astype(np.int64)
        curves = {"c": air_c, "model": model, "base": base}
        return {
            "days": _columns(day=known + start_s // DAY_S, c=air_c[known], mw=demand[known]),
            "curve": _columns(**{k: group_means(v[known], degree, 3) for k, v in curves.items()}),
        }

    def residuals(self) -> dict[str, dict[str, list[Any]]]:
        """The residual's mean and spread, week by week and by hour of the day."""
        if np.isnan(self._residual).all():
            return {}
        weeks, start_s = self._bins(WEEK_S, _MONDAY_S)
        tables = {}
        for name, groups, first, step in (
            ("weekly", weeks, 1000 * start_s, 1000 * WEEK_S),
            ("hourly", self._local_s % DAY_S // HOUR_S, 0, 1),
        ):
            mean = group_means(self._residual, groups)
            spread = np.sqrt(group_means((self._residual - mean[groups]) ** 2, groups))
            x = first + step * np.arange(len(mean))
            tables[name] = _columns(x=x, mean=mean, low=mean - spread, high=mean + spread)
        return tables

    def _if_used(self, values: Floats) -> Floats:
        return np.where(self._used, values, np.nan)

    def _sum(self, sign: int) -> Floats:
        """Of the parts that draw (1) or that generate (-1)."""
        parts = (mw for name, mw in self.parts.items() if part_styles()[name].sign == sign)
        return sum(parts, np.zeros(len(self._used)))

    def _bins(self, step_s: int, phase_s: int = 0) -> tuple[Ints, int]:
        """Each period's bin, and the time at which the first bin opens."""
        bins = (self._local_s - phase_s) // step_s
        return bins - bins.min(), int(bins.min()) * step_s + phase_s

    def _range_mw(self) -> tuple[float, float]:
        """From the model and all that really flowed, so that no error code flattens the chart."""
        observed = self._observed[self._flowed] if self._flowed.any() else self._observed
        drawn = (observed, self._sum(1), -self._sum(-1))
        low = min(float(np.fmin.reduce(mw, initial=0.0)) for mw in drawn)
        high = max(float(np.fmax.reduce(mw, initial=0.0)) for mw in drawn)
        margin = 0.03 * (high - low) or 1.0
        return low - margin * (low < 0), high + margin


def solar_by_year(fit: SiteFit) -> dict[str, list[Any]]:
    """Capacity in each season-year, beside the register's."""
    years = fit.pv_by_season_year
    separator = "–{:02}" if fit.site.latitude >= 0 else ""
    labels = [f"{year}{separator.format((year + 1) % 100)}" for year in years["season_year"]]
    values = {
        name: years[name].to_numpy(np.float64)
        for name in ("capacity_mw", "low", "high", "register_mw")
    }
    return _columns(year=labels, **values)


def _extremes(values: Floats, bins: Ints) -> Floats:
    """Each bin's value that is farthest from zero; NaN if it has none."""
    found, known = np.full(bins.max() + 1, np.nan), np.flatnonzero(~np.isnan(values))
    ascending = known[np.argsort(np.abs(values[known]))]
    found[bins[ascending]] = values[ascending]
    return found


def _pack(levels: Floats) -> str:
    """16-bit differences, low bytes then high, deflated: about half a byte a value."""
    codes = np.nan_to_num(levels.clip(-30_000, 30_000), nan=_UNKNOWN).round().astype(np.int16)
    changes = (np.diff(codes, prepend=np.int16(0)) + np.int16(128)).astype("<i2")
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    planes = changes.view(np.uint8).reshape(-1, 2).T.tobytes()
    return base64.b64encode(deflate.compress(planes) + deflate.flush()).decode()


def _columns(**columns: Any) -> dict[str, list[Any]]:
    """Columns for JSON: four figures of each one's largest value, and null for unknown."""
    return {name: _rounded(np.asarray(values)) for name, values in columns.items()}


def _rounded(values: Any) -> list[Any]:
    if values.dtype.kind != "f":
        return list(values.tolist())
    size = np.fmax.reduce(np.abs(values), initial=1e-6)
    rounded = values.round(3 - math.floor(math.log10(size))).tolist()
    return [None if math.isnan(value) else value for value in rounded]
