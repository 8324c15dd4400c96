"""Several sites' readings side by side, on one grid."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Mask
from loadprism.network.errors import InputError
from loadprism.network.grid import Grid
from loadprism.network.network import SiteData
from loadprism.network.site import Site
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.flags import Flag
from loadprism.prepare.readings import readings_of
from loadprism.prepare.spans import overridden

_LEAST_DAYS = 14
_LEAST_SPIKING = 3
"""Of the sites, and at least half of those that are read."""


@dataclass(frozen=True)
class Panel:
    sites: tuple[Site, ...]
    power: np.ndarray
    """Periods by sites: import positive, in units of `size_mw`. NaN where not usable."""
    size_mw: Floats
    """Each site's mean size."""
    all_spiked: Mask
    """The periods in which most sites leapt together, which is no fault of any meter."""


def panel_of(
    members: Sequence[SiteData], conditions: Conditions, until: pd.Timestamp | None
) -> Panel:
    """The members that have enough readings during the grid, as known by `until`."""
    grid, sites, columns, spiked = conditions.grid, [], [], []
    for data in members:
        with suppress(InputError):
            readings = readings_of(data, until)
            is_spike = readings.flags == Flag.SPIKE
            flowed = replace(readings, flags=np.where(is_spike, np.uint8(Flag.OK), readings.flags))
            power_mw = flowed.usable_on(grid) * data.site.meter_sign
            power_mw[_called_transfers(data, grid)] = np.nan
            if np.count_nonzero(np.abs(power_mw) > 0) >= _LEAST_DAYS * grid.per_day:
                sites.append(data.site)
                columns.append(power_mw.astype(np.float32))
                spiked.append(
                    np.isnan(readings.usable_on(grid)) & ~np.isnan(power_mw)
                    if is_spike.any()
                    else np.zeros(grid.size, bool)
                )
    power, spikes = (
        np.reshape(columns, (-1, grid.size)),
        np.reshape(spiked, (-1, grid.size)).astype(bool),
    )
    count = spikes.sum(axis=0)
    all_spiked = (count >= _LEAST_SPIKING) & (2 * count >= (~np.isnan(power)).sum(axis=0))
    power[spikes & ~all_spiked] = np.nan
    size_mw = np.nanmean(np.abs(power), axis=1)
    return Panel(
        tuple(sites),
        np.ascontiguousarray((power / size_mw[:, None]).T),
        size_mw.astype(np.float64),
        all_spiked,
    )


def _called_transfers(data: SiteData, grid: Grid) -> Mask:
    """After a transfer with no end, the new level is the normal one."""
    given = data.overrides
    return overridden(None if given is None else given[given["end"].notna()], grid, "transfer")
