"""The parts of a forecast's median: the devices of the card, under the weather that is expected."""

import numpy as np

from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.devices import DEVICES, net_of
from loadprism.devices.device import LONGEST_LAG_DAYS
from loadprism.forecasting.protocol import MEDIAN, AsOfView, Forecast
from loadprism.forecasting.structural.drivers import as_weather
from loadprism.neighbours.survey import FromNeighbours
from loadprism.neighbours.told import split_with, with_neighbours
from loadprism.network.arrays import Floats
from loadprism.network.site import DISPATCHED
from loadprism.prepare.conditions import during


def median_parts(
    known: AsOfView, forecast: Forecast, told: FromNeighbours | None = None
) -> dict[str, Floats]:
    """MW of the base and of each device whose weather is known. Generation is positive.

    The base is whatever the devices leave of the median's import.
    """
    history, median_mw = known.history, forecast.quantiles_mw[:, MEDIAN]
    if history.site.kind != "substation":
        parts = {d.name: median_mw * (d.kind == history.site.kind) for d in DEVICES}
        return {"base": -median_mw * (history.site.kind in DISPATCHED)} | parts
    told = told and told.on(history.grid)
    split = split_with(with_neighbours(history, told), told, ModelOptions())
    if split.fit is None:
        return {"base": median_mw}
    size, stop = known.horizon.size, known.conditions.grid.size
    start = max(stop - size - LONGEST_LAG_DAYS * history.grid.per_day, 0)
    expected = {name: values[start:] for name, values in forecast.weather.items()}
    ahead = as_weather(expected, during(known.conditions, start, stop))
    parts = {
        name: np.maximum(power_mw[-size:] + forecast.corrections_mw.get(name, 0.0), 0)
        for name, power_mw in SiteModel(split, split.fit).parts(ahead).items()
        if not np.isnan(power_mw[-size:]).any()
    }
    if history.unsigned and (split.observed_mw[split.rows] < 0).any() and "base" in parts:
        median_mw = np.copysign(median_mw, net_of(parts))
    return parts | {"base": median_mw - net_of(parts | {"base": np.zeros(size)})}
