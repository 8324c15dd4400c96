"""The structural forecaster, from what is known to quantiles."""

from dataclasses import dataclass

import numpy as np

from loadprism.convex.fit import effective_capacity_mw
from loadprism.forecasting.outages import TEACHING_DAYS
from loadprism.forecasting.protocol import LEVELS, AsOfView, Forecast
from loadprism.forecasting.structural.drivers import drivers_of, lagged
from loadprism.forecasting.structural.hindcast import Present, hindcast_of
from loadprism.forecasting.structural.model import COMPONENTS, Model
from loadprism.forecasting.structural.outlook import WeatherOutlook, weather_outlook
from loadprism.forecasting.structural.refits import REACH_DAYS, Refits
from loadprism.forecasting.structural.spread import DRAWS, Errors, errors_of
from loadprism.forecasting.structural.terms import Inputs, terms_for
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.conditions import during
from loadprism.prepare.history import History
from loadprism.prepare.series import covers

_ESSENTIAL = {
    "substation": ("temperature_c", "clearness"),
    "solar": ("clearness",),
    "wind": ("wind_m_s",),
}
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class ForecastDetails:
    """A structural forecast and all that it was made from. Power is import positive."""

    forecast: Forecast
    model: Model
    point_mw: float
    """A hundredth of the site's effective capacity, as known at the origin."""
    weather: WeatherOutlook
    members_mw: Floats
    """(members, components, periods): the model under each member of the weather."""
    residuals_mw: Floats
    """(days, periods of a day): readings less model, up to the last reading; NaN where none."""
    wait_days: float
    """From the last reading to the horizon."""


class Structural:
    """Forecasts one site. Later origins reuse the fits that they share with earlier ones."""

    def __init__(self) -> None:
        self._refits = Refits()

    def __call__(self, known: AsOfView, /) -> Forecast:
        return self.details(known).forecast

    def details(self, known: AsOfView) -> ForecastDetails:
        history, past = known.history, known.history.conditions
        now, per_day = history.grid.size, history.grid.per_day
        observed, rows = _chosen_drivers(history)
        fitted_mw = np.where(rows, history.observed_mw, np.nan)
        terms = terms_for(history.site.kind, observed)
        held = Inputs(past, lagged({name: _held(v) for name, v in observed.items()}, past))
        model, past_fits = self._refits.fit(terms, held, fitted_mw)

        weather = weather_outlook(known, observed)
        filled = Inputs(past, lagged(weather.past, past))
        horizon = during(known.conditions, now, known.conditions.grid.size)
        ahead = model.parts(Inputs(horizon, lagged(weather.members, horizon, filled.weather)))
        members_mw = np.stack(np.broadcast_arrays(*np.atleast_2d(*ahead)), axis=1)

        stop = now - int(history.usable[::-1].argmax())
        recent = model.parts(filled.during(max(stop - REACH_DAYS * per_day, 0), stop))
        present = Present(stop, np.array(recent), members_mw.mean(axis=0))
        hindcast = hindcast_of(known, present, past_fits, fitted_mw)
        point_mw = effective_capacity_mw(history.usable_mw) / 100
        errors = errors_of(hindcast, point_mw, rows.sum() / per_day)

        quantiles_mw = _quantiles(known, members_mw.sum(axis=1), errors)
        parts_mw = median_parts(known, model, present.ahead_parts_mw, quantiles_mw)
        return ForecastDetails(
            forecast=Forecast(quantiles_mw, parts_mw),
            model=model,
            point_mw=point_mw,
            weather=weather,
            members_mw=members_mw,
            residuals_mw=hindcast.recent.residual_mw[-1],
            wait_days=hindcast.wait_days,
        )


def physical_bounds(known: AsOfView) -> tuple[float, Floats]:
    """What the meter could read in each period. A short record has seen less of its range."""
    history, readings = known.history, known.history.readings_mw[known.history.usable]
    kind, peak = history.site.kind, np.abs(readings).max()
    unseen = peak * np.exp(-len(readings) / history.grid.per_day / 120)
    margin = unseen + peak * (0.5 if kind == "substation" else 0.02)
    highest = np.full(known.horizon.size, max(readings.max() + margin, 0.0))
    if kind == "solar":
        highest[known.conditions.sun.up[history.grid.size :] < -0.1] = 0.0
    can_export = kind == "substation" and not history.unsigned
    return min(readings.min() - peak / 4, 0.0) if can_export else 0.0, highest


def median_parts(
    known: AsOfView, model: Model, parts_mw: Floats, quantiles_mw: Floats
) -> dict[str, Floats]:
    """Components such that base + heating + cooling - pv - wind is the median's import.

    The base takes the tracker's correction. Where the site lacks a component's weather, the
    base holds that too, and the component is NaN.
    """
    kind, median_mw = known.history.site.kind, quantiles_mw[:, len(LEVELS) // 2]
    if kind != "substation":
        own = "pv" if kind == "solar" else "wind"
        return {name: median_mw * (name == own) for name in COMPONENTS}
    signs = np.array([1, 1, -1, -1])[:, None]
    devices_mw = np.maximum(signs * parts_mw[1:], 0)
    parts = dict(
        zip(COMPONENTS, [median_mw - (signs * devices_mw).sum(0), *devices_mw], strict=True)
    )
    modelled = {"wind", *(term.component for term in model.terms)}
    return {name: mw if name in modelled else mw * np.nan for name, mw in parts.items()}


def _quantiles(known: AsOfView, members_mw: Floats, errors: Errors) -> Floats:
    """Of the mixture of members. They take the ordered draws in turn, so each gets their range."""
    centres = (members_mw + errors.centre_mw).T.astype(np.float32)
    draws = errors.size_mw[:, None].astype(np.float32) * errors.draws
    draws.reshape(len(draws), -1, centres.shape[1])[:] += centres[:, None]
    draws *= known.history.meter_sign
    draws.sort(axis=1)
    lowest, highest = physical_bounds(known)
    return np.clip(draws[:, (LEVELS * DRAWS).astype(np.int64)], lowest, highest[:, None])


def _chosen_drivers(history: History) -> tuple[dict[str, Floats], Mask]:
    """The drivers that are worth the readings which lack them, and the readings that are left."""
    kind, drivers = history.site.kind, drivers_of(history.conditions)
    useful = {"temperature_c", *(need for term in terms_for(kind, drivers) for need in term.needs)}
    chosen, rows = {}, history.usable
    for name in sorted(drivers.keys() & useful, key=lambda n: (n not in _ESSENTIAL[kind], n)):
        left = rows & ~np.isnan(drivers[name])
        essential = name in _ESSENTIAL[kind] and covers(
            drivers[name], rows, TEACHING_DAYS * history.grid.per_day
        )
        if essential or left.sum() >= _NEARLY_ALL * rows.sum():
            chosen[name], rows = drivers[name], left
    return chosen, rows


def _held(values: Floats) -> Floats:
    """Each gap holds the value before it, so that no later weather changes it."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]
