"""Gradient descent on the error of the meters' readings, in a few shapes that compile once."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from loadprism.devices import DEVICES
from loadprism.neighbours.nearby import Link
from loadprism.network.arrays import Ints
from loadprism.neural.examples import Targets
from loadprism.neural.model import BLUR_SDS, EncoderModel, Features
from loadprism.neural.nodes import LocalTime, meter_reading
from loadprism.neural.rows import UNIT_POINTS, Rows, Whereabouts
from loadprism.neural.settings import Settings
from loadprism.neural.tokens import PADDING
from loadprism.physics.array import Array

BATCH, STEPS = 512, 20
"""Rows in a step, and steps that are compiled together."""
_CHUNK = 2048

# Set on sites of `ausgrid` that no backtest scores.
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))
_WEIGHT_DECAY = 0.02
_OUTLIER = 3 / UNIT_POINTS
"""Beyond this, an error counts by its size and not its square."""
_WEATHER_RESTRAINT, _SIZE_RESTRAINT, _ADJUSTMENT_RESTRAINT = 0.1, 0.05, 0.01
"""Without them, the weather could be scaled one way and the devices the other."""
_SEASON_BLUR = 0.25
"""In years. Given the exact date, the model would memorise what happened on it."""
_ANONYMOUS_SHARE = 0.25
"""Of rows that hide their site's name, so that the identity of unseen sites is trained too."""
_ALONE_SHARE, _REGIONAL_SHARE = 0.6, 0.1
"""Of rows that lose all their neighbours, as the future does; or the nearest few together."""
_RANDOM_DROPOUT = 0.3


class Examples(NamedTuple):
    """A whole network's. `site` indexes the first axis of `sites` and of `anchors`."""

    rows: Rows
    targets: Targets
    site: Ints
    sites: Whereabouts
    anchors: dict[str, np.ndarray]
    """By device, the sizes of the convex fits."""


class State(NamedTuple):
    model: EncoderModel
    moments: Any


class _Batch(NamedTuple):
    rows: Rows
    targets: Targets
    sites: Whereabouts
    anchors: dict[str, np.ndarray]
    named: np.ndarray
    blur: np.ndarray


def untrained(
    settings: Settings, sites: int, devices: dict[str, tuple[int, int]], seed: int
) -> EncoderModel:
    # This generator compiles several times faster than the default one.
    key = jax.random.key(seed, impl="unsafe_rbg")
    return eqx.filter_jit(EncoderModel)(settings, sites, devices, key)


@eqx.filter_jit
def started(model: EncoderModel) -> State:
    return State(model, _OPTIMISER.init(eqx.filter(model, eqx.is_array)))


def descended(
    state: State, examples: Examples, chosen: Ints, rate: float, rng: np.random.Generator
) -> tuple[State, Array]:
    """After `STEPS` steps on random ones of the chosen rows; and their mean error, in points."""
    index = np.sort(rng.choice(chosen, (STEPS, BATCH)), axis=1)
    site = examples.site[index]
    sites = Whereabouts(*(field[site] for field in examples.sites))
    rows = _dropped(examples.rows.at(index), sites, state.model.settings, rng)
    LocalTime(*np.moveaxis(rows.clock, -1, 0)).year_fraction[:] += rng.normal(
        0, _SEASON_BLUR, index.shape
    )
    targets = Targets(*(field[index] for field in examples.targets))._replace(period_s=site)
    anchors = {name: sizes[site] for name, sizes in examples.anchors.items()}
    named = rng.random(index.shape) > _ANONYMOUS_SHARE
    blur = rng.standard_normal((*index.shape, len(BLUR_SDS)), np.float32)
    batches = _Batch(rows, targets, sites, anchors, named, blur)
    return _steps(state, batches, np.float32(rate))


def _dropped(rows: Rows, sites: Whereabouts, settings: Settings, rng: np.random.Generator) -> Rows:
    """Outages of the weather are in the rows of past forecasts already."""
    draw = rng.random(rows.band.shape)
    lost = np.zeros(rows.neighbours.shape, bool)
    if settings.dropout == "random":
        lost[:] = rng.random(lost.shape) < _RANDOM_DROPOUT
        rows.weather[rng.random(rows.weather.shape[:-1]) < _RANDOM_DROPOUT] = PADDING
    elif settings.dropout == "outages":
        nearness = Link(*np.moveaxis(sites.links, -1, 0)).nearness
        is_near = nearness > rng.uniform(0.6, 1, draw.shape)[..., None]
        lost = (draw < _ALONE_SHARE)[..., None] | (
            is_near & (draw > 1 - _REGIONAL_SHARE)[..., None]
        )
    rows.neighbours[lost] = np.nan
    rows.metered_sky[lost.all(axis=-1)] = 0
    return rows


def features_of(model: EncoderModel, rows: Rows, site: Whereabouts) -> Features:
    """Of any number of one site's rows, as NumPy arrays."""
    size = len(rows.band)
    # One site is too small for a GPU, whose memory the workers could not share.
    with jax.default_device(jax.devices("cpu")[0]):
        chunks = [
            _apply(
                model,
                rows.at(np.arange(start, start + _CHUNK) % size),
                site,
                [d.name for d in DEVICES],
            )
            for start in range(0, size, _CHUNK)
        ]
    features: Features = jax.tree.map(lambda *each: np.concatenate(each)[:size], *chunks)
    return features


@eqx.filter_jit
def _apply(model: EncoderModel, rows: Rows, site: Whereabouts, _devices: object) -> Features:
    """Compiled once for each set of devices."""
    return jax.vmap(model, (0, None))(rows, site)


def _loss(model: EncoderModel, batch: _Batch) -> tuple[Array, Array]:
    rows, targets, sites = batch.rows, batch.targets, batch.sites
    features = jax.vmap(model)(rows, sites, batch.named, batch.blur)
    net = jax.vmap(model.net)(rows, sites, features, targets.scales.astype(jnp.float32))
    error = meter_reading(net + targets.level, targets.reactive) - targets.reading
    loss = jnp.hypot(error, _OUTLIER) + _WEATHER_RESTRAINT * (features.correction**2).sum(axis=1)
    for name, anchor in batch.anchors.items():
        moved = model.sites.sizes[name][sites.identity] - anchor
        loss += _SIZE_RESTRAINT * (moved**2).sum(axis=2).mean(axis=1)
        loss += _ADJUSTMENT_RESTRAINT * model.sites.adjustments[name][sites.identity] ** 2
    return loss.mean(), UNIT_POINTS * jnp.abs(error).mean()


_gradient: Callable[..., Any] = eqx.filter_grad(_loss, has_aux=True)


@eqx.filter_jit
def _steps(state: State, batches: _Batch, rate: Array) -> tuple[State, Array]:
    arrays, rest = eqx.partition(state.model, eqx.is_array)
    decays = jax.tree.map(lambda _: _WEIGHT_DECAY, arrays)
    decays = eqx.tree_at(_sizes, decays, dict.fromkeys(arrays.sites.sizes, 0.0))

    def step(carried: tuple[Any, Any], batch: _Batch) -> tuple[tuple[Any, Any], Array]:
        weights, moments = carried
        gradient, error = _gradient(eqx.combine(weights, rest), batch)
        updates, moments = _OPTIMISER.update(gradient, moments)
        weights = jax.tree.map(partial(_moved, rate), weights, updates, decays)
        sizes = {name: jnp.maximum(each, 0) for name, each in weights.sites.sizes.items()}
        return (eqx.tree_at(_sizes, weights, sizes), moments), error

    (arrays, moments), errors = jax.lax.scan(step, (arrays, state.moments), batches)
    return State(eqx.combine(arrays, rest), moments), errors.mean()


def _moved(rate: Array, weight: Array, update: Array, decay: float) -> Array:
    return weight - rate * (update + decay * weight)


def _sizes(model: EncoderModel) -> dict[str, Array]:
    return model.sites.sizes
