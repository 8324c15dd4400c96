"""Synthetic substations whose devices are known."""

from dataclasses import dataclass, replace

import numpy as np

from loadprism.convex.card_interval import slope_figures
from loadprism.convex.fit import Fit
from loadprism.convex.terms.seasons import SEASONAL_TERMS
from loadprism.devices import DEVICES
from loadprism.devices.device import Installation
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats
from loadprism.network.vocabulary import WIND_HEIGHTS_M
from loadprism.prepare.series import red_noise
from loadprism.simulate.fleets import Fleets, best_output, fitted_period

_LEAST_POINTS, _MOST_POINTS = (4.0, 40.0)
_LOCAL_WIND, _LOCAL_WIND_H = 0.13, 4
"""The error of reported wind speed, as a share, and how long it lasts."""


@dataclass(frozen=True)
class Truth:
    """Draws of a noise-free substation. Power is in points, and the draw is the last axis."""

    power: Floats
    """(periods, draws)"""
    values: dict[str, Floats]
    """The true value of each card quantity."""
    coefficients: Floats
    """The reference model's. In a truth with a fleet, they describe only the demand."""


def own_form(reference: Fit, draws: int, rng: np.random.Generator) -> Truth:
    """The real fit's calendar, harmonics and drift, with devices of drawn sizes."""
    design, layout = reference.design, reference.layout
    coefficients = np.repeat(reference.coefficients[:, None], draws, axis=1)
    power = np.repeat(reference.component("base")[:, None], draws, axis=1)
    for device in (device for device in DEVICES if device.name in design.columns):
        own = design.slices[device.name]
        coefficients[own] = device.draw(reference.coefficients[own], layout, draws, rng)
        power += design.columns[device.name].times(coefficients[own], design.band)
    values = {name: weights @ coefficients for name, weights in design.quantities.items()}
    if Solar.name in design.columns:
        # The reference plane's best output is a little under its rating.
        shape = -design.columns[Solar.name].values[fitted_period(reference)]
        values["pv_capacity"] *= best_output(shape, len(shape))
    return Truth(power, values, coefficients)


def without_seasons(truth: Truth, reference: Fit) -> Truth:
    """The same draws with no harmonics and no drift."""
    design, coefficients = reference.design, truth.coefficients.copy()
    for name in SEASONAL_TERMS:
        coefficients[design.slices[name]] = 0
    seasons = design.times(reference.coefficients, SEASONAL_TERMS)
    return replace(truth, power=truth.power - seasons[:, None], coefficients=coefficients)


def with_all_devices(truth: Truth, reference: Fit, fit: Fit, rng: np.random.Generator) -> Truth:
    """The same draws with the devices of `fit` that the reference model lacks, and with the values
    of the quantities that weigh a device's power."""
    design, grid = reference.design, fit.conditions.grid
    local = np.exp(_LOCAL_WIND * red_noise(rng, grid.size, _LOCAL_WIND_H * grid.per_hour))
    weather = {
        k: v * local if k in WIND_HEIGHTS_M else v for k, v in fit.conditions.weather.items()
    }
    conditions = replace(fit.conditions, weather=weather)
    slopes = {name: w[0] @ truth.coefficients for name, w in slope_figures(design).items()}
    power, values = truth.power.copy(), truth.values | slopes
    for device in (
        d for d in DEVICES if d.name in fit.design.columns.keys() - design.columns.keys()
    ):
        unit = device.simulate(conditions, Installation(1.0), rng)
        sizes = _LEAST_POINTS * (_MOST_POINTS / _LEAST_POINTS) ** rng.uniform(size=power.shape[1])
        power += device.sign * np.outer(np.nan_to_num(unit.power_mw), sizes)
        values |= {name: value * sizes for name, value in unit.card.items()}
    return replace(truth, power=power, values=values)


def with_fleets(truth: Truth, reference: Fit, fleets: Fleets) -> Truth:
    """The same demand, with solar that is not of the model's form."""
    power = truth.power - reference.design.times(truth.coefficients, [Solar.name])
    power += fleets.net_power
    solar = {"pv_capacity": fleets.capacity, "pv_energy": fleets.energy}
    return replace(truth, power=power, values=truth.values | solar)
