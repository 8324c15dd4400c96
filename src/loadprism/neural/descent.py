"""Gradient descent on the error of the meter's reading, in a few fixed shapes that compile once."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from loadprism.network.arrays import Floats
from loadprism.neural.correction import Correction, pinball
from loadprism.neural.examples import Examples
from loadprism.neural.model import EncoderModel
from loadprism.neural.nodes import LocalTime
from loadprism.neural.places import UNSEEN
from loadprism.neural.rows import Rows
from loadprism.neural.settings import Settings
from loadprism.neural.tokens import PADDING

_STEPS_PER_ROUND = 50
_BATCH = 256
_CHUNK = 672
_OPTIMISER = optax.adamw(5e-3, b2=0.99, weight_decay=0.1)
_AVERAGED_STEPS = 100
_RESTRAINT = 0.5
"""On the correction's square. Errors persist for days, so most rows repeat another's evidence."""
_SEASON_BLUR = 0.15
"""In years. Given the exact date, the model would memorise what happened on it."""
_ANONYMOUS_SHARE = 0.25
"""Of rows that hide their site's name, so that the identity of unseen sites is trained too."""
_RANDOM_DROPOUT = 0.3


class State(NamedTuple):
    model: EncoderModel
    average: EncoderModel
    """The running mean of the weights, which is steadier than they are and is what gets used."""
    moments: Any


def untrained(settings: Settings, seed: int) -> EncoderModel:
    # This generator compiles several times faster than the default one.
    return eqx.filter_jit(EncoderModel)(settings, jax.random.key(seed, impl="unsafe_rbg"))


@eqx.filter_jit
def started(model: EncoderModel) -> State:
    return State(model, model, _OPTIMISER.init(eqx.filter(model, eqx.is_array)))


def descended(state: State, examples: Examples, rng: np.random.Generator) -> State:
    """The state after one round of steps on random rows."""
    for _ in range(_STEPS_PER_ROUND):
        rows, outcomes = examples.at(rng.integers(len(examples.rows.net), size=_BATCH))
        rows.identity[rng.random(_BATCH) < _ANONYMOUS_SHARE] = UNSEEN
        LocalTime(*rows.clock.T).year_fraction[:] += rng.normal(0, _SEASON_BLUR, _BATCH)
        if state.model.settings.dropout == "random":
            for tokens in (rows.weather, rows.readings):
                tokens[rng.random(tokens.shape[:2]) < _RANDOM_DROPOUT] = PADDING
        state = _step(state, rows, outcomes.target)
    return state


def corrections(model: EncoderModel, rows: Rows) -> Correction:
    """The model's correction of any number of rows, as NumPy arrays."""
    size = len(rows.net)
    chunks = [
        _apply(model, rows.at(np.arange(start, start + _CHUNK) % size))
        for start in range(0, size, _CHUNK)
    ]
    return Correction(*(np.concatenate(field)[:size] for field in zip(*chunks, strict=True)))


@eqx.filter_jit
def _apply(model: EncoderModel, rows: Rows) -> Correction:
    return jax.vmap(model)(rows)


def _loss(model: EncoderModel, rows: Rows, target: Floats) -> Array:
    correction = jax.vmap(model)(rows)
    size = correction.shift**2 + (correction.stretch**2).mean(axis=1)
    return jnp.mean(pinball(correction.offsets(rows.offsets), target) + _RESTRAINT * size)


@eqx.filter_jit
def _step(state: State, rows: Rows, target: Floats) -> State:
    gradient = eqx.filter_grad(_loss)(state.model, rows, target)
    weights, average = (eqx.filter(model, eqx.is_array) for model in (state.model, state.average))
    updates, moments = _OPTIMISER.update(gradient, state.moments, weights)
    weights = optax.apply_updates(weights, updates)
    average = optax.incremental_update(weights, average, 1 / _AVERAGED_STEPS)
    return State(eqx.combine(weights, state.model), eqx.combine(average, state.model), moments)
