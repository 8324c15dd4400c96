"""The encoder model, from one row to its correction.

    weather tokens -> WeatherEncoder -> effective weather -> physics nodes -+-> meter's balance
    meter_reading tokens -> their encoder -> head -> demand ----------------------+
                                            -> gaps between quantiles

The time and space embeddings ask both encoders, and go to every decoder. The decoders' last layers
start at zero, so the untrained model is the structural forecast.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from loadprism.forecasting.protocol import MEDIAN
from loadprism.neural.attention import TokenEncoder
from loadprism.neural.correction import Correction
from loadprism.neural.dense import DenseEncoder
from loadprism.neural.nodes import Air, LocalTime, driven_by, meter_reading, unit_power
from loadprism.neural.reading_tokens import READING_SLOTS
from loadprism.neural.rows import USUAL_SPREAD, Patterns, Rows, Situation
from loadprism.neural.settings import Settings
from loadprism.neural.time_and_space import SpaceEncoder, TimeEncoder
from loadprism.neural.tokens import Vocabulary
from loadprism.neural.weather_tokens import WEATHER_SLOTS
from loadprism.physics.sky import Sun

_DRIVERS = len(Air._fields)
_SPREAD = np.array(USUAL_SPREAD, np.float32)
_LOCAL_SPREAD = _SPREAD / 4
"""How far a site's weather strays from even a perfect grid's."""
_LARGEST_DEMAND, _LARGEST_SHIFT, _LARGEST_STRETCH = 1.5, 3.0, 0.7
_SIDE = np.repeat([-1.0, 1.0], MEDIAN)
_REACH = np.abs(np.linspace(-2, 2, 2 * MEDIAN)) - 0.8
_GAP_SHAPES = np.array([_SIDE**2, _SIDE, _REACH, _SIDE * _REACH], np.float32)
"""The gaps between quantiles stretch together, on one side, in both tails, or in one tail."""


class EncoderModel(eqx.Module):
    settings: Settings = eqx.field(static=True)
    time: TimeEncoder
    space: SpaceEncoder
    weather: TokenEncoder | DenseEncoder
    readings: TokenEncoder | DenseEncoder
    to_air: eqx.nn.MLP
    head: eqx.nn.MLP

    def __init__(self, settings: Settings, key: Array) -> None:
        keys, width = jax.random.split(key, 6), settings.width
        query, patterns = 2 * width + len(Situation._fields), len(Patterns._fields)
        self.settings = settings
        self.time = TimeEncoder(width, keys[0])
        self.space = SpaceEncoder(width, keys[1])
        self.weather = _set_encoder(settings, WEATHER_SLOTS, query, keys[2])
        self.readings = _set_encoder(settings, READING_SLOTS, query, keys[3])
        self.to_air = _silent(query + width + 2 * _DRIVERS, 2 * width, 3 * _DRIVERS, keys[4])
        inputs = query + width + patterns + (_DRIVERS if settings.physics else width)
        self.head = _silent(inputs, 3 * width, 1 + patterns + len(_GAP_SHAPES), keys[5])

    def __call__(self, row: Rows) -> Correction:
        shared = jnp.append(self.time(row.clock), self.space(row.identity, row.kind, row.facts))
        query = jnp.append(shared * self.settings.time_and_space, row.situation)
        weather = self.weather(row.weather.astype(jnp.float32), query)
        readings = self.readings(row.readings.astype(jnp.float32), query)
        if self.settings.physics:
            outlook = jnp.append(row.air_anomaly / _SPREAD, row.air_spread / _SPREAD)
            air = jnp.tanh(self.to_air(jnp.concatenate([weather, query, outlook])) / 2)
            devices, widening, weather = _through_physics(row, air)
        else:
            devices, widening = jnp.zeros_like(row.sizes), jnp.zeros(())

        patterns = jnp.append(1.0, jnp.arcsinh(row.patterns))
        out = self.head(jnp.concatenate([query, readings, patterns[1:], weather])) / 4
        gains, gaps = jnp.split(out, [len(patterns)])
        demand = row.net + _bounded(gains @ patterns, _LARGEST_DEMAND)
        before = meter_reading(row.net, jnp.zeros_like(devices), row.reactive)
        shift = meter_reading(demand, devices, row.reactive) - before
        stretch = _bounded(gaps @ _GAP_SHAPES + widening, _LARGEST_STRETCH)
        return Correction(_bounded(shift, _LARGEST_SHIFT), stretch, devices)


def _through_physics(row: Rows, air: Array) -> tuple[Array, Array, Array]:
    """What effective weather changes: each device's power, and the log of the band's width; and
    how far each driver's spread then swings the power.

    `air` holds each driver's bias, the change in its anomaly, and the change in its spread.
    """
    bias, anomaly_gain, log_spread = air.reshape(3, _DRIVERS)
    spread = jnp.hypot(row.air_spread, _LOCAL_SPREAD)
    centres = jnp.array([row.air, row.air + bias * _SPREAD + anomaly_gain * row.air_anomaly])
    spreads = jnp.array([spread, spread * jnp.exp(2 * log_spread)])
    # (low, central or high; given or effective; driver)
    trials = centres + np.array([-1, 0, 1])[:, None, None] * spreads
    air_at = Air(*jnp.moveaxis(trials, 2, 0))
    shapes = unit_power(air_at, Sun(*row.sun), row.latitude, LocalTime(*row.clock))
    low, (given, effective), high = shapes * row.sizes
    by_driver = (jnp.abs(high - low) / 2 @ driven_by()).T
    given_variance, variance = 1 + (by_driver**2).sum(axis=0)
    widening = jnp.log(variance / given_variance) / 2
    return effective - given, widening, _bounded(2 * by_driver[:, 1], 2.0)


def _bounded(x: Array, limit: float) -> Array:
    return limit * jnp.tanh(x / limit)


def _set_encoder(
    settings: Settings, vocabulary: Vocabulary, query_size: int, key: Array
) -> TokenEncoder | DenseEncoder:
    if settings.encoder == "tokens":
        return TokenEncoder(vocabulary, query_size, settings.width, key)
    masked = settings.encoder == "gru_d"
    return DenseEncoder(vocabulary, query_size, settings.width, key, masked=masked)


def _silent(inputs: int, hidden: int, outputs: int, key: Array) -> eqx.nn.MLP:
    """A small network whose output is zero until it is trained."""
    network = eqx.nn.MLP(inputs, outputs, hidden, 1, jax.nn.silu, key=key)
    zeros = jax.tree.map(jnp.zeros_like, network.layers[-1])
    silent: eqx.nn.MLP = eqx.tree_at(lambda each: each.layers[-1], network, zeros)
    return silent
