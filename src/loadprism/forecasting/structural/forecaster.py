"""The structural forecaster, from what is known to quantiles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from loadprism.convex.fit import effective_capacity_mw
from loadprism.convex.models import is_rare
from loadprism.devices import devices_at, net_of
from loadprism.forecasting.borrowing import with_borrowed
from loadprism.forecasting.outages import TEACHING_DAYS
from loadprism.forecasting.protocol import LEVELS, AsOfView, Forecast
from loadprism.forecasting.structural.drivers import Lagged, driver_for, drivers_of
from loadprism.forecasting.structural.hindcast import Present, hindcast_of
from loadprism.forecasting.structural.model import Flows
from loadprism.forecasting.structural.outlook import WeatherOutlook, weather_outlook
from loadprism.forecasting.structural.refits import REACH_DAYS, Refits
from loadprism.forecasting.structural.spread import DRAWS, Errors, errors_of
from loadprism.forecasting.structural.terms import ForecastTerms
from loadprism.neighbours.expected import Expected
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.conditions import during
from loadprism.prepare.history import History
from loadprism.prepare.series import covers, mean_of_known
from loadprism.prepare.trace import by_day

_NEARLY_ALL = 0.9
_BORROWED_ERROR, _BORROWED_SHRINKAGE, _BORROWED_DAYS = 0.8, 0.35, 3.0
"""The share of borrowed readings' error that a forecast inherits, the share of the tracker that it
drops, and the days of them that do half of that. Set on `ausgrid` sites that no backtest scores."""


@dataclass(frozen=True)
class ForecastDetails:
    """A structural forecast and all that it was made from."""

    forecast: Forecast
    point_mw: float
    """A hundredth of the site's effective capacity, as known at the origin."""
    weather: WeatherOutlook
    parts_mw: Mapping[str, Floats]
    """The fit's base and devices, as means over the weather's members."""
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
        known = replace(known, history=with_borrowed(known.history, known.borrowed))
        history, past = known.history, known.history.conditions
        now, per_day = history.grid.size, history.grid.per_day
        observed, rows = chosen_drivers(history)
        fitted_mw = np.where(rows, history.observed_mw, np.nan)
        held = Lagged({name: _held(values) for name, values in observed.items()}, past)
        terms = ForecastTerms(held)
        model, past_fits = self._refits.fit(terms, held, fitted_mw)

        weather = weather_outlook(known, observed)
        filled = Lagged(weather.past, past)
        horizon = during(known.conditions, now, known.conditions.grid.size)
        members = model.parts(
            horizon, terms.columns(Lagged(weather.members, horizon, filled), horizon)
        )
        parts_mw = {name: np.atleast_2d(part).mean(axis=0) for name, part in members.items()}

        stop = now - int(history.usable[::-1].argmax())
        start = max(stop - REACH_DAYS * per_day, 0)
        span = during(past, start, stop)
        recent = model.parts(span, terms.columns(filled, span, start))
        present = Present(stop, Flows.of(recent), Flows.of(parts_mw))
        hindcast = hindcast_of(known, present, past_fits, fitted_mw)
        point_mw = effective_capacity_mw(history.usable_mw) / 100
        errors = errors_of(hindcast, point_mw, rows.sum() / per_day)

        errors = _with_inherited(errors, known.borrowed, per_day) if known.borrowed else errors
        quantiles_mw = _quantiles(known, np.atleast_2d(net_of(members)), errors)
        return ForecastDetails(
            forecast=Forecast(quantiles_mw, weather.expected),
            point_mw=point_mw,
            weather=weather,
            parts_mw=parts_mw,
            residuals_mw=hindcast.recent.residual_mw[-1],
            wait_days=hindcast.wait_days,
        )


def _with_inherited(errors: Errors, borrowed: Expected, per_day: int) -> Errors:
    """The tracker took borrowed readings for true, so it is believed less, and its band widens."""
    days = np.count_nonzero(~np.isnan(borrowed.error_mw)) / per_day
    share = days / (days + _BORROWED_DAYS)
    last_week = by_day(borrowed.error_mw[::-1][: 7 * per_day], per_day)
    error_mw = np.nan_to_num(
        mean_of_known(last_week)[::-1], nan=float(np.nanmean(borrowed.error_mw))
    )
    inherited_mw = share * _BORROWED_ERROR * np.resize(error_mw, len(errors.size_mw))
    centre_mw = errors.centre_mw * (1 - share * _BORROWED_SHRINKAGE)
    return replace(errors, centre_mw=centre_mw, size_mw=np.hypot(errors.size_mw, inherited_mw))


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


def _quantiles(known: AsOfView, members_mw: Floats, errors: Errors) -> Floats:
    """Of the mixture of members. They take the ordered draws in turn, so each gets their range."""
    centres = (members_mw + errors.centre_mw).T.astype(np.float32)
    draws = errors.size_mw[:, None].astype(np.float32) * errors.draws
    draws.reshape(len(draws), -1, centres.shape[1])[:] += centres[:, None]
    draws *= known.history.site.meter_sign
    draws.sort(axis=1)
    lowest, highest = physical_bounds(known)
    return np.clip(draws[:, (LEVELS * DRAWS).astype(np.int64)], lowest, highest[:, None])


def chosen_drivers(history: History) -> tuple[dict[str, Floats], Mask]:
    """The drivers that are worth the readings which lack them, and the readings that are left."""
    kind, drivers = history.site.kind, drivers_of(history.conditions)
    needs = {driver_for(n) for d in devices_at(kind) if not is_rare(d, kind) for n in d.needs}
    useful = drivers.keys() & (drivers if kind == "substation" else {"temperature_c", *needs})
    chosen, rows, enough = {}, history.usable, TEACHING_DAYS * history.grid.per_day
    for name in sorted(useful, key=lambda name: (name not in needs, name)):
        left = rows & ~np.isnan(drivers[name])
        is_essential = name in needs and covers(drivers[name], rows, enough)
        if is_essential or left.sum() >= _NEARLY_ALL * rows.sum():
            chosen[name], rows = drivers[name], left
    return chosen, rows


def _held(values: Floats) -> Floats:
    """Each gap holds the value before it, so that no later weather changes it."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]
