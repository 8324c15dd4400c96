"""The order of a site's samples in each period, which ties periods and sites together.

A sample is one mix of a forecast's `scatter`, and the mixes are the same at every site. So sites
whose past errors went together do so again, though none of them sees another's data.
"""

import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from loadprism.forecasting.protocol import HORIZON_DAYS
from loadprism.network.arrays import Floats, Ints
from loadprism.prepare.series import red_noise

SAMPLES = 512
_MOST_CASES = 256
_PER_DAY = 48
_SHARED = 0.4
"""Of the variance that no case tells of: the share that all sites have in common."""
_MEMORIES = ((1, 6, 0.4), (1, 96, 0.2), (1, 1000, 0.2), (48, 7, 0.2))
"""And its parts: a stride in half-hours, the strides in which it fades to 1/e, and its share.
Both are as in the hindcasts of `wpd` before its scored origins."""


class Batch(NamedTuple):
    """Names `SAMPLES` random draws. Quantiles and breaches always rest on the default one."""

    seed: int = 0
    number: int = 0


class _Draws(NamedTuple):
    mixes: np.ndarray
    shared: np.ndarray
    own: np.ndarray
    endings: Floats


def order_of(name: str, scatter: np.ndarray, periods: Ints, batch: Batch) -> Ints:
    """(periods, `SAMPLES`): which sample is the lowest in each of these periods, and so on."""
    draws, cases = _draws(batch), scatter[:, periods].T.astype(np.float32)
    half_hours = periods * (HORIZON_DAYS * _PER_DAY // scatter.shape[1])
    shuffle = np.random.default_rng(zlib.crc32(name.encode())).permutation(SAMPLES)
    usual = draws.shared[half_hours] + draws.own[half_hours][:, shuffle]
    untold = np.sqrt(np.maximum(1 - (cases**2).sum(axis=1, keepdims=True), 0))
    return np.argsort(cases @ draws.mixes[: len(scatter)] + untold * usual, axis=1)


def endings(batch: Batch) -> Floats:
    """A uniform number for each sample. Sites share it, so both sides of a transfer end at once."""
    return _draws(batch).endings


def as_scatter(errors: Floats, share: Floats | float) -> np.ndarray:
    """Cases of any size, NaN where unknown, scaled to tell this share of each period's variance."""
    errors = np.nan_to_num(errors).astype(np.float32)
    return np.asarray(errors * np.sqrt(share / ((errors**2).sum(axis=0) + 1e-20)), np.float32)


@lru_cache(maxsize=2)
def _draws(batch: Batch) -> _Draws:
    rng = np.random.default_rng([*batch, 1])
    # Orthogonal and in opposite pairs, the mixes have exactly the mean and covariance wanted.
    half = np.linalg.qr(rng.standard_normal((SAMPLES // 2, _MOST_CASES)))[0].T
    mixes = np.hstack([half, -half])[:, rng.permutation(SAMPLES)] * np.sqrt(SAMPLES / 2)
    shared, own = (np.sqrt(share) * _usual_errors(rng) for share in (_SHARED, 1 - _SHARED))
    endings = (rng.permutation(SAMPLES) + 0.5) / SAMPLES
    return _Draws._make([*(each.astype(np.float32) for each in (mixes, shared, own)), endings])


def _usual_errors(rng: np.random.Generator) -> Floats:
    errors = np.zeros((HORIZON_DAYS * _PER_DAY, SAMPLES))
    for stride, memory, share in _MEMORIES:
        noise = red_noise(rng, (stride * SAMPLES, len(errors) // stride), memory)
        errors += np.sqrt(share) * noise.T.reshape(errors.shape)
    return errors
