"""A site's or group's forecast as the tables that a user gets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.devices import net_of, part_of
from loadprism.forecasting.breaches import Breach, breaches_of, limits_on
from loadprism.forecasting.limits import chances_of_passing
from loadprism.forecasting.protocol import MEDIAN
from loadprism.forecasting.rows import forecast_rows
from loadprism.forecasting.trajectories import Joint, Sampled
from loadprism.network.arrays import Floats
from loadprism.network.grid import instant_of
from loadprism.network.site import Site
from loadprism.pipeline.site_forecast import Inputs

BREACH_TYPES = {
    **dict.fromkeys(["site", "direction", "start", "end"], "str"),
    **dict.fromkeys(Breach._fields[3:], "float64"),
}


@dataclass(frozen=True)
class SiteForecast:
    site: Site
    """With its time zone, and the limits that apply."""
    origin_s: int
    forecast: Joint | Sampled
    inputs: Inputs
    parts_mw: dict[str, Floats]
    drawn: Sampled | None
    """The samples that were asked for."""
    quantile: float
    with_limits: bool
    """Whether any site has a limit, so that all have the columns."""

    @property
    def is_group(self) -> bool:
        return isinstance(self.forecast, Sampled)

    @cached_property
    def limits_mw(self) -> Floats:
        return limits_on(self.forecast.grid, self.site, self.inputs.apparent)

    @cached_property
    def chance(self) -> Floats:
        """Of passing either limit, in each period; NaN where there is none."""
        chance = chances_of_passing(self.forecast.quantiles_mw, self.limits_mw).sum(axis=0)
        return np.where(np.isnan(self.limits_mw).all(axis=0), np.nan, chance.clip(max=1).round(4))

    @cached_property
    def rows(self) -> pd.DataFrame:
        more: dict[str, np.ndarray] = {k: mw.astype(np.float32) for k, mw in self._parts().items()}
        if self.with_limits:
            names = "limit_mw", "export_limit_mw", "limit_probability"
            more = dict(zip(names, (*self.limits_mw, self.chance), strict=True)) | more
        return forecast_rows(self.site, self.origin_s, self.forecast, self.inputs.warning, more)

    def _parts(self) -> dict[str, Floats]:
        """They add up to the median, which a transfer or a group's sum may have moved."""
        if not self.parts_mw:
            return {}
        parts = {name.removesuffix("_mw"): np.nan_to_num(mw) for name, mw in self.parts_mw.items()}
        median_mw, normal_mw = self.forecast.quantiles_mw[:, MEDIAN], net_of(parts)
        if isinstance(self.forecast, Joint):
            normal_mw = self.forecast.normal_mw[:, MEDIAN]
        moved = f"{part_of(self.site.kind)}_mw" if self.site.kind != "substation" else ""
        moved, sign = (moved, -1) if moved in self.parts_mw else ("base_mw", 1)
        return self.parts_mw | {moved: self.parts_mw[moved] + sign * (median_mw - normal_mw)}

    @cached_property
    def breaches(self) -> list[Breach]:
        """In order of time."""
        return sorted(breaches_of(self.forecast, self.limits_mw, self.quantile), key=lambda b: b[1])

    def local_time(self, period: int) -> pd.Timestamp:
        grid = self.forecast.grid
        return instant_of(grid.start_s + period * grid.step_s).tz_convert(self.site.timezone)

    def breach_rows(self) -> list[tuple[str | float, ...]]:
        """Under `BREACH_TYPES`. Times are text, as sites may keep different clocks."""
        return [
            (
                self.site.name,
                breach.direction,
                *(self.local_time(edge).isoformat() for edge in (breach.start, breach.stop)),
                *np.round(breach[3:], 6).tolist(),
            )
            for breach in self.breaches
        ]

    def sample_rows(self) -> pd.DataFrame:
        """`site`, `origin`, `sample`, `period_start` and `power_mw`, as the meter reads."""
        assert self.drawn
        grid, import_mw = self.drawn
        return pd.DataFrame(
            {
                "site": self.site.name,
                "origin": instant_of(self.origin_s).as_unit("us"),
                "sample": np.arange(import_mw.shape[1], dtype=np.int32).repeat(grid.size),
                "period_start": grid.times[np.tile(np.arange(grid.size), import_mw.shape[1])],
                "power_mw": self.site.meter_sign * import_mw.T.ravel() + 0,
            }
        )


def breach_table(rows: list[tuple[str | float, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(BREACH_TYPES)).astype(BREACH_TYPES)


def profile_of(series: dict[str, pd.Series[float]]) -> pd.DataFrame:
    """A column for each site, on the finest of their grids."""
    wide = pd.concat(series, axis=1, sort=True).ffill().bfill()
    return wide.rename_axis("period_start").reset_index(allow_duplicates=True)
