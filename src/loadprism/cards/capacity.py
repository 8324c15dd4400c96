"""Each generator's size over time, as tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from loadprism.convex.fit import Fit
from loadprism.convex.register import registered_mw
from loadprism.devices.layout import season_opening
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats
from loadprism.network.grid import YEAR_S, epoch_seconds

_SIZE_COLUMNS = ("capacity_mw", "low", "high")


def capacity_table(site: str, fit: Fit | None, sizes: Mapping[str, Floats]) -> pd.DataFrame:
    """The rows of `capacity.csv`. `sizes` has an estimate and its interval for each span."""
    starts_s = {name: [fit.layout.start_s, *fit.design.changes_s[name]] for name in sizes if fit}
    devices = [name for name, starts in starts_s.items() for _ in starts]
    seconds = np.concatenate([np.empty(0, np.int64), *starts_s.values()])
    return pd.DataFrame(
        {
            "site": pd.array([site] * len(devices), "str"),
            "device": pd.array(devices, "str"),
            "from": pd.to_datetime(seconds, unit="s", utc=True).as_unit("us"),
            **dict(
                zip(_SIZE_COLUMNS, np.vstack([np.empty((0, 3)), *sizes.values()]).T, strict=True)
            ),
        }
    )


def season_year_table(
    fit: Fit | None, capacity: pd.DataFrame, register: pd.DataFrame | None
) -> pd.DataFrame:
    """Solar capacity midway through each season-year, or now; and the register's mean over it."""
    solar = capacity[capacity["device"] == Solar.name]
    years = fit.layout.season_years if fit and len(solar) else ()
    latitude = fit.conditions.site.latitude if fit else 0.0
    starts = pd.DatetimeIndex([season_opening(year, latitude) for year in years], tz="UTC")
    ends = starts + pd.DateOffset(years=1)
    middles_s = epoch_seconds(pd.Series(starts)) + YEAR_S / 2
    middles_s[-1:] = np.inf
    spans = (np.searchsorted(epoch_seconds(solar["from"]), middles_s) - 1).clip(0)
    return pd.DataFrame(
        {
            "season_year": np.array(years, np.int64),
            "start": starts,
            "end": ends,
            **{name: solar[name].to_numpy()[spans] for name in _SIZE_COLUMNS},
            "register_mw": registered_mw(register, fit.conditions, fit.layout)
            if fit and years
            else np.nan,
        }
    )
