"""The structural forecaster, from what is known to quantiles."""

from dataclasses import dataclass

import numpy as np

from loadprism.convex.fit import effective_capacity_mw
from loadprism.forecasting.protocol import LEVELS, Forecast, Known
from loadprism.forecasting.spans import during
from loadprism.forecasting.structural.drivers import Weather, drivers_of, lagged
from loadprism.forecasting.structural.model import COMPONENTS, Model
from loadprism.forecasting.structural.outlook import WeatherOutlook, weather_outlook
from loadprism.forecasting.structural.refits import REACH_DAYS, Refits, inputs_during
from loadprism.forecasting.structural.rehearsal import Present, Rehearsal, rehearse
from loadprism.forecasting.structural.terms import Inputs, terms_for
from loadprism.forecasting.structural.tracker import DRAWS, Errors, track
from loadprism.network.arrays import Floats
from loadprism.prepare.history import History

_ESSENTIAL = {
    "substation": ("temperature_c", "clearness"),
    "solar": ("clearness",),
    "wind": ("wind_m_s",),
}


@dataclass(frozen=True)
class Workings:
    """A structural forecast and all that it was made from. Power is import positive."""

    forecast: Forecast
    model: Model
    point_mw: float
    """A hundredth of the site's effective capacity, as known at the origin."""
    weather: WeatherOutlook
    ahead: Inputs
    """The horizon under each member of the weather, with its lags."""
    members_mw: Floats
    """(members, components, periods): the model under each member."""
    surprises_mw: Floats
    """(days, periods of a day): readings less model up to the last reading; NaN where none."""
    wait_days: float
    """From the last reading to the horizon."""
    errors: Errors


class Structural:
    """Forecasts one site. Later origins reuse the fits that they share with earlier ones."""

    def __init__(self) -> None:
        self._refits = Refits()

    def __call__(self, known: Known, /) -> Forecast:
        return self.workings(known).forecast

    def workings(self, known: Known) -> Workings:
        history, conditions = known.history, known.conditions
        now, per_day = history.grid.size, history.grid.per_day
        observed, fitted_rows = _chosen_drivers(history)
        terms = terms_for(history.site.kind, observed)
        power_mw = np.where(fitted_rows, history.observed_mw, np.nan)
        held = {name: _held(values) for name, values in observed.items()}
        inputs = Inputs(history.conditions, lagged(held, history.conditions))
        model, past = self._refits.fit(terms, inputs, power_mw)

        weather = weather_outlook(known, observed)
        stop = int(np.flatnonzero(history.usable)[-1]) + 1
        start = max(stop - REACH_DAYS * per_day, 0)
        filled = Inputs(history.conditions, lagged(weather.past, history.conditions))
        horizon = during(conditions, now, conditions.grid.size)
        ahead = Inputs(horizon, lagged(weather.members, horizon, filled.weather))
        members_mw = np.stack(np.broadcast_arrays(*map(np.atleast_2d, model.parts(ahead))), axis=1)
        recent_mw = np.array(model.parts(inputs_during(filled, start, stop)))
        present = Present(stop, now, recent_mw, members_mw.mean(axis=0), history.usable_mw)

        blindness = None
        lost = [
            n
            for n, v in observed.items()
            if np.isnan(v[max(stop - 14 * per_day, 0) : stop]).mean() > 0.2
        ]
        if lost and past:
            first = past[0].start
            blind = Inputs(
                history.conditions,
                lagged(
                    {**weather.past, **{n: weather.normals[n][:now] for n in lost}},
                    history.conditions,
                ),
            )
            effect = np.zeros(now)
            effect[first:] = sum(model.parts(inputs_during(filled, first, now))) - sum(
                model.parts(inputs_during(blind, first, now))
            )
            blindness = np.isnan(sum(observed[n] for n in lost)) * 1.0, effect
        rehearsal = rehearse(present, past, power_mw, blindness, conditions.calendar, per_day)
        point_mw = effective_capacity_mw(history.usable_mw) / 100
        errors = track(rehearsal, point_mw, fitted_rows.sum() / per_day)
        quantiles_mw = quantiles_of(known, members_mw.sum(axis=1), errors)
        components = dict(zip(COMPONENTS, present.ahead_parts_mw, strict=True))
        return Workings(
            Forecast(quantiles_mw, components),
            model,
            point_mw,
            weather,
            ahead,
            members_mw,
            rehearsal.recent.surprise_mw[-1],
            rehearsal.wait_days,
            errors,
        )


def quantiles_of(known: Known, members_mw: Floats, errors: Errors) -> Floats:
    """The quantiles of the mixture of members, each with the model's own error about it."""
    centres = (members_mw + errors.centre_mw).T.astype(np.float32)
    draws = errors.size_mw[:, None].astype(np.float32) * errors.draws
    draws.reshape(len(draws), -1, centres.shape[1])[:] += centres[:, None]
    draws *= known.meter_sign
    draws.sort(axis=1)
    lowest, highest = physical_bounds(known)
    return np.clip(draws[:, (LEVELS * DRAWS).astype(int)], lowest, highest[:, None])


def physical_bounds(known: Known) -> tuple[float, Floats]:
    """What the meter could read in each period, in its own convention."""
    history, readings = known.history, known.readings_mw[known.history.usable]
    low, high, peak = readings.min(), readings.max(), np.abs(readings).max()
    unseen = np.exp(-len(readings) / history.grid.per_day / 120)
    highest = np.full(known.horizon.size, high + peak * (0.5 + unseen))
    if history.site.kind == "substation":
        return 0.0 if history.unsigned else min(low - peak / 4, 0.0), highest
    highest[:] = high + peak * (0.02 + unseen)
    if history.site.kind == "solar":
        highest[known.conditions.sun.up[history.grid.size :] < -0.1] = 0.0
    return 0.0, np.maximum(highest, 0.0)


def _chosen_drivers(history: History) -> tuple[dict[str, Floats], np.ndarray]:
    """The drivers worth the readings that lack them, and the readings that are left."""
    chosen, rows = {}, history.usable
    essential = _ESSENTIAL[history.site.kind]
    drivers = drivers_of(history.conditions)
    for name in sorted(drivers, key=lambda name: name not in essential):
        left = rows & ~np.isnan(drivers[name])
        enough = 0.9 * rows.sum()
        if name in essential:
            enough = min(rows.sum() / 2, 90 * history.grid.per_day)
        if left.sum() >= enough:
            chosen[name], rows = drivers[name], left
    used = {need for term in terms_for(history.site.kind, chosen) for need in term.needs}
    return {k: v for k, v in chosen.items() if k in used or k == "temperature_c"}, rows


def _held(values: Floats) -> Floats:
    """Each gap holds the value before it, so that no later weather changes it."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]
