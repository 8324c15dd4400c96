"""A site's charts. They show no part of the model that its card withholds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from loadprism.devices import DEVICES, DISPATCHED_PART, part_of, part_styles
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, HOUR_S, WEEK_S, YEAR_S, epoch_seconds
from loadprism.network.units import Scale
from loadprism.pipeline.site_fit import SiteFit
from loadprism.prepare.flags import NORMAL_RUNNING, Flag, flags_named, really_flowed
from loadprism.prepare.series import group_means
from loadprism.report.charts import (
    ACCENT,
    INK,
    LEFT_OUT,
    SOFT,
    WARM,
    Layer,
    chart,
    limit_layers,
    timeline,
)
from loadprism.report.parts import Drawn
from loadprism.report.wording import DATE, FLAG_LABELS

_MONDAY_S = 4 * DAY_S  # the first of 1970
_LEAST_DAYS_SCATTERED, _MOST_DAYS_SCATTERED, _CURVE_STEP_C = 14, 730, 2
_VISIBLE_SHARE, _FARTHEST_SIZES = 0.005, 3
"""Of the site's size, and of its largest flow."""
_DISPATCHED_COLOUR = "#9b7bc8"


class SiteCharts:
    def __init__(self, fit: SiteFit) -> None:
        table, self._fit, self.scale = fit.components, fit, Scale.of(fit.effective_capacity_mw)
        self._local_s = epoch_seconds(
            fit.grid.times.tz_convert(fit.site.timezone).tz_localize(None)
        )
        self._flags = flags_named(table["flag"])
        self._used = self._flags == Flag.OK
        self._observed_mw = table["observed_mw"].to_numpy(np.float64)
        self._residual_mw = self._if_used(table["residual_mw"].to_numpy(np.float64))
        given = set(fit.card.loc[fit.card["status"] != "withheld", "quantity"])
        self.known = {d.name for d in DEVICES if given & {q.name for q in d.quantities}}
        """The devices of which the card tells."""
        self._parts_mw = self._shown_parts() if self.known else {}

    def _shown_parts(self) -> dict[str, Floats]:
        table, least_mw = self._fit.components, _VISIBLE_SHARE * self._fit.effective_capacity_mw
        names = [*part_styles(), DISPATCHED_PART]
        parts_mw = {name: table[f"{name}_mw"].to_numpy(np.float64) for name in names}
        metered = set(map(part_of, self._fit.metered_behind))
        for device in (d for d in DEVICES if d.name not in self.known | metered):
            parts_mw["base"] = parts_mw["base"] + device.sign * np.nan_to_num(
                parts_mw.pop(device.name)
            )
        return {name: mw for name, mw in parts_mw.items() if (np.abs(mw) > least_mw).any()}

    @property
    def is_split(self) -> bool:
        return bool(self._parts_mw) and self._fit.site.kind == "substation"

    def history(self) -> Drawn:
        """Every reading. A generator's output is drawn as its meter reads it."""
        fit, grid, sign = self._fit, self._fit.grid, self._fit.site.meter_sign
        flowed_mw = np.where(
            really_flowed(self._flags, self._observed_mw), self._observed_mw, np.nan
        )
        is_sound = np.isin(self._flags, NORMAL_RUNNING)
        normal_mw = np.where(is_sound, np.nan, fit.components["normal_mw"])
        layers = [
            *self._part_layers(),
            Layer(
                "line",
                "Meter",
                INK,
                sign * np.where(is_sound, self._observed_mw, np.nan),
                extremes=True,
            ),
            Layer("dashed", "Normal running", ACCENT, sign * normal_mw),
            Layer(
                "dot",
                "Reading left out",
                LEFT_OUT,
                sign * np.where(is_sound, np.nan, self._observed_mw),
            ),
        ]
        month = self._local_s.astype("datetime64[s]").astype("datetime64[M]").view(np.int64) % 12
        layers += limit_layers(fit.limits_mw[:, month], flowed_mw, flowed_mw, sign)
        changes = np.flatnonzero(np.diff(self._flags.astype(np.int64), prepend=-1))
        labels = [FLAG_LABELS[flag.name.lower()] * bool(flag) for flag in Flag]
        return timeline(
            grid,
            str(fit.site.timezone),
            self.scale,
            layers,
            self._views(sign * flowed_mw),
            reasons=[(at, labels[self._flags[at]]) for at in changes.tolist()],
            farthest=_FARTHEST_SIZES
            * self.scale.per_mw
            * np.fmax.reduce(np.abs(flowed_mw), initial=0),
            fromZero=True,
            height=290,
        )

    def _part_layers(self) -> Iterator[Layer]:
        styles, site = part_styles(), self._fit.site
        metered = set(map(part_of, self._fit.metered_behind))
        for name, mw in self._parts_mw.items():
            label, colour, sign = styles.get(name, ("Dispatched plant", _DISPATCHED_COLOUR, -1))
            if name == "base" and site.kind == "substation" and Solar.name not in self.known:
                label += ", less any solar"
            elif name in metered:
                label += ", hidden and metered" if name in self.known else ", metered"
            label += ", as modelled" * (site.kind != "substation")
            yield Layer("area", label, colour, mw, stack=sign * site.meter_sign)

    def _views(self, flowed_mw: Floats) -> dict[str, tuple[float, float]]:
        """The weeks of the last year's extremes come first."""
        grid, views = self._fit.grid, {}
        lately_mw = np.where(grid.seconds >= grid.end_s - YEAR_S, flowed_mw, np.nan)
        if not np.isnan(lately_mw).all():
            for label, at in (
                ("Peak", np.nanargmax(lately_mw)),
                ("Lowest", np.nanargmin(lately_mw)),
            ):
                start_s = int(grid.seconds[at] - self._local_s[at] % DAY_S) - 3 * DAY_S
                views[f"{label} week"] = start_s, start_s + WEEK_S
        views["Last week"] = grid.end_s - WEEK_S, grid.end_s
        return {
            **views,
            "Last year": (grid.end_s - YEAR_S, grid.end_s),
            "All": (grid.start_s, grid.end_s),
        }

    def capacities(self) -> Iterator[tuple[str, Drawn]]:
        """Each generator's, month by month and at each change."""
        fit, per_mw = self._fit, self.scale.per_mw
        for name, spans in fit.capacity.dropna(subset="capacity_mw").groupby("device", sort=False):
            if name not in self.known or not spans["capacity_mw"].any():
                continue
            changes_s = epoch_seconds(spans["from"])
            months_s = np.arange(fit.grid.end_s - 1, changes_s[0], -YEAR_S / 12)
            seconds = np.unique([*changes_s, *(changes_s[1:] - DAY_S), *months_s])
            sizes = (
                per_mw
                * spans[["capacity_mw", "low", "high"]].iloc[
                    np.searchsorted(changes_s, seconds, "right") - 1
                ]
            )
            style, years = part_styles()[str(name)], fit.pv_by_season_year
            layers = [
                Layer("area", "80% range", style.colour, sizes["high"], sizes["low"], 0.35),
                Layer("line", "Found", INK, sizes["capacity_mw"]),
            ]
            if name == Solar.name and len(years):
                year = (np.searchsorted(epoch_seconds(years["start"]), seconds, "right") - 1).clip(
                    0
                )
                layers.append(
                    Layer("dashed", "Registered", ACCENT, per_mw * years["register_mw"].iloc[year])
                )
            yield (
                style.label,
                self._chart(seconds, _dates(seconds), layers, isTime=True, fromZero=True),
            )

    def temperature(self) -> Drawn | None:
        """Days' mean demand against their temperature, and the model's means by degree."""
        styles, days = part_styles(), self._local_s // DAY_S - self._local_s[0] // DAY_S
        drawing = [mw for k, mw in self._parts_mw.items() if k in styles and styles[k].sign > 0]
        if not self.is_split or len(drawing) < 2 or "base" not in self._parts_mw:
            return None
        least = int(0.9 * self._fit.grid.per_day)
        air_c, base_mw, model_mw, miss_mw = (
            group_means(self._if_used(values), days.clip(0), least)
            for values in (
                self._fit.temperature_c,
                self._parts_mw["base"],
                np.sum(drawing, axis=0),
                self._residual_mw,
            )
        )
        known = np.flatnonzero(np.isfinite(air_c + model_mw + miss_mw))[-_MOST_DAYS_SCATTERED:]
        if len(known) < _LEAST_DAYS_SCATTERED:
            return None
        known = known[air_c[known].argsort()]
        air_c, per_mw = air_c[known], self.scale.per_mw
        step = np.unique(air_c // _CURVE_STEP_C, return_inverse=True)[1]

        def curve(mw: Floats) -> Floats:
            return per_mw * np.interp(air_c, group_means(air_c, step), group_means(mw[known], step))

        layers = [
            Layer("dot", "A day's mean", ACCENT, per_mw * (model_mw + miss_mw)[known], opacity=0.4),
            Layer("line", "All demand", WARM, curve(model_mw)),
            Layer("line", "Base demand", SOFT, curve(base_mw)),
        ]
        dates = _dates(self._local_s[0] + DAY_S * known)
        titles = [f"{date}, {c:z.1f} °C" for date, c in zip(dates, air_c, strict=True)]
        return self._chart(air_c, titles, layers, xLabel="Daily mean temperature, °C")

    def typical_miss_mw(self) -> float:
        return float(np.sqrt(np.nanmean(self._residual_mw**2)))

    def misses(self) -> dict[str, Drawn]:
        """The residual's mean and spread, week by week and by hour of the day."""
        if not self._parts_mw or np.isnan(self._residual_mw).all():
            return {}
        weeks = (self._local_s - _MONDAY_S) // WEEK_S
        mondays_s = _MONDAY_S + WEEK_S * np.arange(weeks.min(), weeks.max() + 1)
        by_week, by_hour = (
            self._missed(weeks - weeks.min()),
            self._missed(self._local_s % DAY_S // HOUR_S),
        )
        titles, hours = [f"The week from {date}" for date in _dates(mondays_s)], range(24)
        return {
            "Week by week": self._chart(mondays_s, titles, by_week, isTime=True),
            "Through the day": self._chart(
                np.array(hours), [f"The hour from {h:02}:00" for h in hours], by_hour, xLabel="Hour"
            ),
        }

    def _missed(self, groups: Ints) -> list[Layer]:
        miss = self.scale.per_mw * self._residual_mw
        mean = group_means(miss, groups)
        spread = np.sqrt(group_means((miss - mean[groups]) ** 2, groups))
        return [
            Layer("area", "Usual spread", ACCENT, mean + spread, mean - spread, 0.2),
            Layer("line", "Meter less model", ACCENT, mean),
        ]

    def _chart(
        self, xs: np.ndarray, titles: list[str], layers: list[Layer], **more: object
    ) -> Drawn:
        return chart(xs, titles, layers, self.scale.unit, self.scale.decimals, **more)

    def _if_used(self, values: Floats) -> Floats:
        return np.where(self._used, values, np.nan)


def _dates(seconds: np.ndarray) -> list[str]:
    return list(pd.to_datetime(seconds, unit="s").strftime(DATE))
