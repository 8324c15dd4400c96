"""What follows the sun without being solar: lights, warm buildings, and the weather's error.

Each form was chosen on real fleets, leaving one out at a time (`benchmarks/solar.py`).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from loadprism.devices.columns import Columns
from loadprism.devices.device import at_best
from loadprism.devices.layout import Layout
from loadprism.devices.planes import clear_output, typical_output
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import YEAR_DAYS
from loadprism.prepare.conditions import Conditions, kept_with_conditions
from loadprism.prepare.series import decaying_mean, shifted

DEVICE = "pv"
_ECHO_HOURS = (-3, -2, 2, 3)
_LOW_LIGHT_W_M2 = 150.0
_LIGHTS_POINTS, _LIGHTS_RIDGE_PER_ROW = 1.5, 1e-3
"""Lights are drawn towards a small size. Left free, they take the flat top of a capped farm."""
_WARMTH_LASTS_HOURS = (4, 24)
_HEATED_BELOW_C, _COOLED_ABOVE_C, _SEASON_EDGE_C = 15.0, 19.0, 2.0
_QUICK_HOURS = 6
_YEARS_ALIKE = 20.0
"""On the change in the dip from one season-year to the next, in days of readings."""


@dataclass(frozen=True, eq=False)
class UsualSky:
    """A typical fleet's output on an average day, by season and height of the sun."""

    weights: Floats
    best: float
    """Its output in the best conditions, as a share of its rating."""
    lasting: float = 0.0
    """How much of an anomaly the hours on either side foretell."""

    @staticmethod
    @kept_with_conditions
    def of(conditions: Conditions) -> UsualSky:
        output = typical_output(conditions)
        known = ~np.isnan(output)
        basis = _climate_basis(conditions) * known
        gram = basis @ basis.T
        # The ridge keeps a season that was never seen like the others.
        gram += 1e-3 * np.diag([0, *gram.diagonal()[1:]]) + 1e-9 * np.eye(len(gram))
        weights = np.linalg.solve(gram, basis @ np.where(known, output, 0)).astype(np.float64)
        best = max(float(at_best(output[:, None], np.ones(1))[0]), 1e-3)
        usual, anomaly = _departure(conditions, weights @ _climate_basis(conditions), best)
        echo = _echo(usual, anomaly, conditions.grid.per_hour)
        return UsualSky(weights, best, float(echo @ anomaly) / max(float(echo @ echo), 1e-9))

    def under(self, conditions: Conditions) -> tuple[Floats, Floats]:
        """The usual output and the anomaly, as shares of capacity."""
        return _usual_and_anomaly(conditions, self)


@kept_with_conditions
def _usual_and_anomaly(conditions: Conditions, sky: UsualSky) -> tuple[Floats, Floats]:
    return _departure(conditions, sky.weights @ _climate_basis(conditions), sky.best)


def _departure(conditions: Conditions, fitted: Floats, best: float) -> tuple[Floats, Floats]:
    usual = np.maximum(fitted, 0)
    return usual / best, np.nan_to_num(typical_output(conditions) - usual) / best


@kept_with_conditions
def _climate_basis(conditions: Conditions) -> Floats:
    """(shapes, periods)"""
    clear = clear_output(conditions)
    return np.asarray(
        clear * np.vstack([np.ones(len(clear)), conditions.calendar.harmonics, clear])
    )


def _echo(usual: Floats, anomaly: Floats, per_hour: int) -> Floats:
    """The anomaly, if the sky were as it was a few hours before and after."""
    felt, normal = (
        np.nansum([shifted(values, hours * per_hour) for hours in _ECHO_HOURS], axis=0)
        for values in (anomaly, usual)
    )
    return np.asarray(usual * felt / (normal + 0.2))


@kept_with_conditions
def _sky_error(conditions: Conditions, sky: UsualSky) -> Floats:
    usual, anomaly = sky.under(conditions)
    return anomaly - sky.lasting * _echo(usual, anomaly, conditions.grid.per_hour)


@kept_with_conditions
def _stored_warmth(conditions: Conditions, sky: UsualSky) -> Floats:
    anomaly, per_hour = sky.under(conditions)[1], conditions.grid.per_hour
    day_c = np.nan_to_num(conditions.drivers.mean("temperature_c", 24), nan=_HEATED_BELOW_C)
    seasons = expit(np.array([_HEATED_BELOW_C - day_c, day_c - _COOLED_ABOVE_C]) / _SEASON_EDGE_C)
    stored = [decaying_mean(anomaly, hours * per_hour) for hours in _WARMTH_LASTS_HOURS]
    return np.array([season * warmth for season in seasons for warmth in stored]).T


def _spans(usual: Floats, conditions: Conditions, layout: Layout) -> tuple[list[int], Ints, Floats]:
    """When solar's size changes, each period's span, and each span's part of the mean output."""
    changes_s = layout.changes_s(DEVICE, conditions.site.latitude)
    span, fitted = layout.passed(changes_s, conditions.grid), layout.spans(conditions.grid)
    return (
        changes_s,
        span,
        np.bincount(span, usual * fitted, len(changes_s) + 1) / max(int(fitted.sum()), 1),
    )


@dataclass(frozen=True)
class SkyError:
    """The part of the sky's anomaly that the sky 2 to 3 hours either side does not predict.

    Most of the irradiance's error is here: a shower that missed the roofs, or came an hour late.
    Giving it a free coefficient is the control-function form of an instrumental-variable fit. The
    fleet is then sized by the lasting part of the weather, and the problem stays least squares.
    """

    sky: UsualSky
    needs = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        usual, error = self.sky.under(conditions)[0], _sky_error(conditions, self.sky)
        _, span, energy = _spans(usual, conditions, layout)
        return Columns(
            *("sky_error", "residual", len(energy), error[:, None]),
            first=span,
            auxiliary={"sky_error": energy},
            device=DEVICE,
        )


@dataclass(frozen=True)
class MiddayDip:
    """Demand in the shape of the usual sky, so that a dip in summer's profile is not solar.

    Each season-year has its own, held near the last, so that changing habits are not growth.
    """

    sky: UsualSky
    may_be_solar: bool
    needs = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        usual = self.sky.under(conditions)[0]
        changes_s, span, energy = _spans(usual, conditions, layout)
        is_gradual = ~np.isin(changes_s, layout.steps_s.get(DEVICE, ()))
        years = np.diff(np.eye(len(energy)), axis=0)[is_gradual]
        sizes = {"midday_dip": np.eye(len(energy)), "midday_dip_energy": np.diag(energy)}
        return Columns(
            *("midday_dip", "base", len(energy), -usual[:, None]),
            first=span,
            roughness=_YEARS_ALIKE * conditions.grid.per_day * years.T @ years,
            auxiliary=sizes if self.may_be_solar else {},
            device=DEVICE,
        )


@dataclass(frozen=True)
class LowLight:
    """Per band, lights that come on under a dull sky. Unlike solar, they soon saturate."""

    needs = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        rows = layout.years * YEAR_DAYS * conditions.grid.per_day
        dimness = np.exp(-np.nan_to_num(conditions.ghi_w_m2) / _LOW_LIGHT_W_M2)
        return Columns(
            *("low_light", "base", 1, dimness[:, None]),
            per_band=True,
            ridge=_LIGHTS_RIDGE_PER_ROW * rows,
            prior=_LIGHTS_POINTS,
            cone=np.eye(1),
        )


@dataclass(frozen=True)
class SolarGain:
    """Sunshine that buildings store, heated or cooled. Unlike solar, it outlasts the dusk."""

    sky: UsualSky
    needs = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        values = _stored_warmth(conditions, self.sky)
        return Columns("solar_gain", "base", values.shape[1], values)


@dataclass(frozen=True)
class QuickWarmth:
    """Per band, the response to a sunny afternoon's air, which is too quick for heating's lags."""

    needs = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        now, lately = (conditions.drivers.mean("temperature_c", h) for h in (0, _QUICK_HOURS))
        mild = np.maximum(now, _HEATED_BELOW_C) - np.maximum(lately, _HEATED_BELOW_C)
        values = np.nan_to_num([now - lately, mild]).T / 10
        return Columns("quick_warmth", "base", 2, values, per_band=True)
