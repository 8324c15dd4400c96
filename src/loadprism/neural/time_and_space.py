"""The TimeEncoder and the SpaceEncoder, which every node shares."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from loadprism.neural.nodes import LocalTime
from loadprism.neural.places import MOST_FACTS
from loadprism.neural.rows import KINDS

DAILY_WAVES = 10


class TimeEncoder(eqx.Module):
    """Embeds the local time. The season is one wave, as more would memorise a short history."""

    layer: eqx.nn.Linear

    def __init__(self, width: int, key: Array) -> None:
        size = len(jax.eval_shape(_calendar, jnp.zeros(len(LocalTime._fields))))
        self.layer = eqx.nn.Linear(size, width, key=key)

    def __call__(self, clock: Array) -> Array:
        return jnp.tanh(2 * self.layer(_calendar(clock)))


def _calendar(values: Array) -> Array:
    clock = LocalTime(*values)
    turns = jnp.append(clock.day_fraction * jnp.arange(1, DAILY_WAVES + 1), clock.year_fraction)
    feasts = jnp.array([(clock.days_from_christmas - 3) / 7, clock.days_from_easter / 5])
    return jnp.concatenate(
        [
            jnp.sin(2 * jnp.pi * turns),
            jnp.cos(2 * jnp.pi * turns),
            clock.weekday == jnp.arange(7),
            2 * jnp.array([clock.is_holiday, clock.is_special]),
            2 * jnp.exp(-(feasts**2)),
        ]
    )


class SpaceEncoder(eqx.Module):
    """Embeds a site: its kind, the facts known of its place, and what training learned of it."""

    kind: Array
    fact: Array
    direction: Array
    identity: Array

    def __init__(self, width: int, sites: int, key: Array) -> None:
        keys = jax.random.split(key, 3)
        self.kind = 0.5 * jax.random.normal(keys[0], (len(KINDS), width))
        self.fact = 0.1 * jax.random.normal(keys[1], (MOST_FACTS, width))
        self.direction = 0.3 * jax.random.normal(keys[2], (MOST_FACTS, width))
        self.identity = jnp.zeros((sites + 1, width))

    def __call__(self, identity: Array, kind: Array, facts: Array) -> Array:
        """A fact that is NaN is left out."""
        given = ~jnp.isnan(facts)[:, None]
        each = jnp.tanh(self.fact + jnp.nan_to_num(facts)[:, None] * self.direction)
        place = jnp.where(given, each, 0).sum(axis=0) / jnp.sqrt(1 + given.sum())
        own = 4 * self.identity[identity.astype(jnp.int32)]
        return place + own + self.kind[kind.astype(jnp.int32)]
