"""The forward model of a meter.

    reading = meter(demand(time, site, effective weather) + Σ device.power(effective weather, θ))

    weather tokens ----> WeatherEncoder ---+-> effective weather -+-> devices × a site's sizes
    neighbours' tokens -> NeighbourEncoder -+---------------------+-> basis curves × its weights

The time and space embeddings ask the WeatherEncoder. Demand is told of the sky only as dimness and
as a day's mean, and of the neighbours only what the sky does not explain. So the hour's sunshine
can reach the meter through the solar device alone.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from loadprism.devices import DEVICES
from loadprism.neural.attention import NEIGHBOUR_WIDTH, NeighbourEncoder, TokenEncoder
from loadprism.neural.dense import DenseEncoder
from loadprism.neural.nodes import Air, Felt, LocalTime, device_shapes
from loadprism.neural.rows import USUAL_SPREAD, Rows, Whereabouts
from loadprism.neural.settings import Settings
from loadprism.neural.time_and_space import SpaceEncoder, TimeEncoder
from loadprism.neural.weather_tokens import WEATHER_SLOTS
from loadprism.physics.array import Array
from loadprism.physics.sky import Sun

CURVES = 48
_CURVE_GAIN = 4.0  # so that untrained curves are about as large as the readings' changes
SITUATION = ("lead", "is_observed", "sun_height")
_DRIVERS = len(Air._fields)
_MILD_C, _WIDE_C = 15.0, 8.0
_LOW_LIGHT_W_M2 = 150.0
_DUSK_HEIGHTS = np.array([-0.1, 0.0, 0.1, 0.2], np.float32)
BLUR_SDS = np.array([0.05, 0.05, 0.05, 0.1, 0.2, 0.3, 0, 0, 0, 0, 0.03, 0.3, 0.2, 0.1], np.float32)
"""Of the noise that training adds to each of demand's weather inputs. All sites share a day's
weather, so its slow parts would otherwise name the date, and the date be memorised."""


class Features(NamedTuple):
    """What a site's own weights and sizes multiply."""

    curves: Array
    shapes: dict[str, Array]
    """By device."""
    given_shapes: dict[str, Array]
    """The same under the weather as it was given."""
    air: Array
    """The effective weather."""
    correction: Array
    """How far that is from the given weather, over its usual spread."""


class SiteParameters(eqx.Module):
    """The first axis is a site's identity. Power is in the model's unit."""

    weights: Array
    """Of the basis curves."""
    sizes: dict[str, Array]
    """By device: (sites, bands, shapes)."""
    adjustments: dict[str, Array]
    """By device: its base temperature or orientation."""


class EncoderModel(eqx.Module):
    settings: Settings = eqx.field(static=True)
    time: TimeEncoder
    space: SpaceEncoder
    weather: TokenEncoder | DenseEncoder
    neighbours: NeighbourEncoder
    to_air: eqx.nn.MLP
    demand: eqx.nn.MLP
    sites: SiteParameters

    def __init__(
        self, settings: Settings, sites: int, devices: dict[str, tuple[int, int]], key: Array
    ) -> None:
        """`devices` gives each one's bands and shapes."""
        keys, width = jax.random.split(key, 6), settings.width
        query = 2 * width + len(SITUATION)
        self.settings = settings
        self.time = TimeEncoder(width, keys[0])
        self.space = SpaceEncoder(width, sites, keys[1])
        self.weather = (
            TokenEncoder(WEATHER_SLOTS, query, width, keys[2])
            if settings.encoder == "tokens"
            else DenseEncoder(
                WEATHER_SLOTS, query, width, keys[2], masked=settings.encoder == "gru_d"
            )
        )
        self.neighbours = NeighbourEncoder(keys[3])
        inputs = width + query + _DRIVERS + NEIGHBOUR_WIDTH
        to_air = eqx.nn.MLP(inputs, 2 * _DRIVERS, 2 * width, 1, jax.nn.silu, key=keys[4])
        # Untrained, it leaves the weather as it is.
        zeros = jax.tree.map(jnp.zeros_like, to_air.layers[-1])
        self.to_air = eqx.tree_at(lambda each: each.layers[-1], to_air, zeros)
        inputs = width + len(BLUR_SDS) + NEIGHBOUR_WIDTH
        self.demand = eqx.nn.MLP(inputs, CURVES - 2, 4 * width, 2, jax.nn.silu, key=keys[5])
        self.sites = SiteParameters(
            jnp.zeros((sites + 1, CURVES)),
            {name: jnp.zeros((sites + 1, *shape)) for name, shape in devices.items()},
            {name: jnp.zeros(sites + 1) for name in devices},
        )

    def __call__(
        self, row: Rows, site: Whereabouts, named: Array = True, blur: Array = 0.0
    ) -> Features:
        """Of one row. Unless it is `named`, the encoders take the site for one that they lack.
        `blur` is added to what demand is told of the weather."""
        row = Rows(*(field.astype(jnp.float32) for field in row))
        time, sun, clock = self.time(row.clock), Sun(*row.sun), LocalTime(*row.clock)
        shared = jnp.append(time, self.space(site.identity * named, site.kind, site.facts))
        if not self.settings.time_and_space:
            time = jnp.zeros_like(time).at[:3].set(jnp.array([*_plain(clock)]))
            shared = 0 * shared
        situation = [jnp.log1p(row.lead_days) - 1.5, row.lead_days == 0, 2 * sun.up]
        query = jnp.append(shared, jnp.array(situation))
        of_weather, of_demand = self.neighbours(row.neighbours, site.links)
        heard = [self.weather(row.weather, query), query, row.anomaly, of_weather]
        bias, gain = jnp.tanh(self.to_air(jnp.concatenate(heard)) / 2).reshape(2, _DRIVERS)
        correction = bias + gain * row.anomaly
        given = row.air * row.is_given if self.settings.encoder == "zero_fill" else row.air
        given += jnp.array([0, row.metered_sky, 0])
        felt = Felt(
            given + correction * USUAL_SPREAD, row.lags_c, row.dew_point_c, row.day_clearness
        )
        drivers = felt.drivers(sun, site.latitude, clock)
        adjustments = {name: each[site.identity] for name, each in self.sites.adjustments.items()}
        shapes, given_shapes = (
            {k: self.settings.physics * v for k, v in device_shapes(each, adjustments).items()}
            for each in (drivers, felt._replace(air=given).drivers(sun, site.latitude, clock))
        )
        air, ghi = Air(*felt.air), drivers.mean("ghi_w_m2")
        light = jnp.exp(-ghi / _LOW_LIGHT_W_M2) if self.settings.physics else ghi / 300
        others = [light, 2 * row.day_clearness - 1, air.hub_wind_m_s / 7 - 1]
        weather = [
            (air.temperature_c + row.lags_c - _MILD_C) / _WIDE_C,
            jnp.tanh(10 * (sun.up - _DUSK_HEIGHTS)),
            jnp.array([*others, (row.dew_point_c - _MILD_C) / _WIDE_C + 1]),
        ]
        inputs = jnp.concatenate([time, jnp.concatenate(weather) + blur * BLUR_SDS, of_demand])
        curves = jnp.append(jnp.array([1, of_demand[0] / 4]), _CURVE_GAIN * self.demand(inputs))
        return Features(curves, shapes, given_shapes, felt.air, correction)

    def net(self, row: Rows, site: Whereabouts, features: Features, scales: Array) -> Array:
        """Net power by the site's trained parameters. `scales` are the devices' sizes then."""
        power = features.curves @ self.sites.weights[site.identity]
        for device, scale in zip(DEVICES, scales, strict=True):
            sizes = self.sites.sizes[device.name][site.identity, row.band * device.per_band]
            power += device.sign * scale * (features.shapes[device.name] @ sizes)
        return power


def _plain(clock: LocalTime) -> tuple[Array, Array, Array]:
    """What demand knows of the time without the TimeEncoder."""
    turn = 2 * jnp.pi * clock.day_fraction
    return jnp.sin(turn), jnp.cos(turn), jnp.maximum(clock.weekday >= 5, clock.is_holiday)
