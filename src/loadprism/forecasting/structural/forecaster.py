"""The structural forecaster, from what is known to quantiles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from loadprism.convex.fit import effective_capacity_mw
from loadprism.convex.models import is_rare
from loadprism.devices import devices_at, net_of
from loadprism.forecasting.borrowing import with_borrowed
from loadprism.forecasting.bounds import physical_bounds
from loadprism.forecasting.durations import Spell
from loadprism.forecasting.outages import TEACHING_DAYS
from loadprism.forecasting.protocol import LEVELS, AsOfView, Forecast
from loadprism.forecasting.structural.drivers import Lagged, driver_for, drivers_of
from loadprism.forecasting.structural.hindcast import Present, hindcast_of
from loadprism.forecasting.structural.idling import with_idling
from loadprism.forecasting.structural.model import DailyColumns, Flows
from loadprism.forecasting.structural.outlook import WeatherOutlook, weather_outlook
from loadprism.forecasting.structural.refits import Refits
from loadprism.forecasting.structural.spread import DRAWS, Errors, errors_of
from loadprism.forecasting.structural.switching import (
    SEARCHED_DAYS,
    Models,
    offsets_in,
    running_of,
)
from loadprism.forecasting.structural.terms import ForecastTerms
from loadprism.neighbours.expected import Expected
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.conditions import during
from loadprism.prepare.history import History
from loadprism.prepare.series import covers, mean_of_known, padded
from loadprism.prepare.trace import by_day

_NEARLY_ALL = 0.9
_JUDGING_FITS, _SPELLS_DAYS = 4, 364
_BORROWED_ERROR, _BORROWED_SHRINKAGE, _BORROWED_DAYS = 0.8, 0.35, 3.0
"""The share of borrowed readings' error that a forecast inherits, the share of the tracker that it
drops, and the days of them that do half of that. Set on `ausgrid` sites that no backtest scores."""


@dataclass(frozen=True)
class ForecastDetails:
    """A structural forecast and all that it was made from."""

    forecast: Forecast
    history: History
    """With borrowed readings, and without recent transfers."""
    point_mw: float
    """A hundredth of the site's effective capacity, as known at the origin."""
    weather: WeatherOutlook
    parts_mw: Mapping[str, Floats]
    """The fit's base and devices, as means over the weather's members."""
    residuals_mw: Floats
    """(days, periods of a day): readings less model, up to the last reading; NaN where none."""
    wait_days: float
    """From the last reading to the horizon."""


class _Fit:
    """The model of a history, and its forerunners."""

    def __init__(self, history: History, refits: Refits) -> None:
        self.history = history
        self.observed, self.rows = chosen_drivers(history)
        self.held = Lagged({k: _held(v) for k, v in self.observed.items()}, history.conditions)
        self.power_mw = np.where(self.rows, history.observed_mw, np.nan)
        self.terms = ForecastTerms(self.held)
        self.model, self.past = refits.fit(self.terms, self.held, self.power_mw)
        self.stop = history.usable_until
        self.point_mw = effective_capacity_mw(history.usable_mw) / 100

    def recent(self, inputs: Lagged, days: int, past: int = 0) -> tuple[History, Models]:
        """The last days, and on them the parts of the model and of its last forerunners.

        A large transfer looks like spikes, so those count as readings.
        """
        stop = self.history.read_until
        start = max(stop - days * self.history.grid.per_day, 0)
        history = self.history.accepting(self.history.flowed).during(start, stop)
        span = history.conditions
        columns = DailyColumns(span, self.terms.columns(inputs, span, start))
        fits = {fit.cut: fit.model for fit in self.past[::-1][:past] if fit.cut > start}
        return history, {
            k - start: columns.parts(m) for k, m in (fits | {stop: self.model}).items()
        }


class Structural:
    """Forecasts one site. Later origins reuse the fits that they share with earlier ones."""

    def __init__(self, refits: Refits | None = None) -> None:
        self._refits = refits or Refits()

    def __call__(self, known: AsOfView, /) -> Forecast:
        return self.details(known).forecast

    def spells(self, known: AsOfView) -> list[Spell]:
        """The transfers of a substation's last year."""
        fit, per_day = _Fit(known.history, self._refits), known.horizon.per_day
        span, models = fit.recent(fit.held, _SPELLS_DAYS, len(fit.past))
        _, offsets = offsets_in(span, models, fit.point_mw)
        ends = [(each.transfer.start, each.transfer.stop or span.grid.size) for each in offsets]
        return [Spell((stop - first) / per_day, stop < span.grid.size) for first, stop in ends]

    def details(self, known: AsOfView) -> ForecastDetails:
        history = with_borrowed(known.history, known.borrowed)
        now, per_day, fit = history.grid.size, history.grid.per_day, _Fit(history, self._refits)
        weather = weather_outlook(known, fit.observed)
        filled = Lagged(weather.past, history.conditions)
        span, models = fit.recent(filled, SEARCHED_DAYS, _JUDGING_FITS)
        running = running_of(span, models, fit.point_mw)
        start = history.grid.period_at(span.grid.start_s)
        if running.added_mw.any():
            added_mw = np.nan_to_num(padded(running.added_mw, now, -start))
            history = history.accepting(history.flowed & (added_mw != 0))
            history = replace(history, observed_mw=history.observed_mw - added_mw)
            fit = _Fit(history, self._refits)
            span, models = fit.recent(filled, SEARCHED_DAYS)
        recent = {
            name: mw[: max(fit.stop - start, 0)] for name, mw in models[span.grid.size].items()
        }

        horizon = during(known.conditions, now, known.conditions.grid.size)
        members = fit.model.parts(
            horizon, fit.terms.columns(Lagged(weather.members, horizon, filled), horizon)
        )
        parts_mw = {name: np.atleast_2d(part).mean(axis=0) for name, part in members.items()}
        present = Present(fit.stop, Flows.of(recent), Flows.of(parts_mw))
        hindcast = hindcast_of(replace(known, history=history), present, fit.past, fit.power_mw)
        errors = errors_of(hindcast, fit.point_mw, fit.rows.sum() / per_day)
        errors = _with_inherited(errors, known.borrowed, per_day) if known.borrowed else errors

        members_mw = np.atleast_2d(net_of(members))
        forecast = Forecast(
            with_idling(known, _quantiles(known, members_mw, errors), fit.point_mw),
            weather.expected,
            warnings=running.warnings,
            scatter=errors.scatter(members_mw),
            abnormal=running.ahead(parts_mw, hindcast.wait_days),
        )
        return ForecastDetails(
            forecast=forecast,
            history=history,
            point_mw=fit.point_mw,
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


def _quantiles(known: AsOfView, members_mw: Floats, errors: Errors) -> Floats:
    """Of the mixture of members. They take the ordered draws in turn, so each gets their range."""
    centres = (members_mw + errors.centre_mw).T.astype(np.float32)
    draws = errors.size_mw[:, None].astype(np.float32) * errors.draws
    draws.reshape(len(draws), -1, centres.shape[1])[:] += centres[:, None]
    draws *= known.history.site.meter_sign
    draws.sort(axis=1)
    return np.clip(draws[:, (LEVELS * DRAWS).astype(np.int64)], *physical_bounds(known)[..., None])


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
