"""The period that each reading stands for, and means over longer periods."""

import numpy as np

from loadprism.io.options import Stamp
from loadprism.network.arrays import Floats, Ints, Mask

HALF_HOUR_S, HOUR_S = 1800, 3600
_USUAL_STEPS_S = np.array([10, 15, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 10800, 21600])
_ESTABLISHED = 12
"""So many equal intervals in a row are a step, and not readings lost by chance."""


def describe(seconds: float) -> str:
    for name, size in (("day", 86_400), ("hour", HOUR_S), ("minute", 60), ("second", 1)):
        if seconds >= size:
            return f"{seconds / size:.3g} {name}{'' if seconds == size else 's'}"
    return "under a second"


def merge_repeats(seconds: Ints, values: Floats) -> tuple[Ints, Floats, Mask]:
    """For sorted stamps: where each distinct one first is, its value, and whether repeats differ.

    Differing repeats give their midpoint, so that the order of the rows does not matter.
    """
    firsts = np.flatnonzero(np.diff(seconds, prepend=seconds[:1] - 1))
    if len(firsts) == len(seconds):
        return firsts, values, np.zeros(values.shape, bool)
    low, high = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
    return firsts, (low + high) / 2, high - low > 1e-6 * abs(high)


def periods(seconds: Ints, stamp: Stamp) -> tuple[Ints, Ints]:
    """The start and length of each reading's period, for sorted and distinct stamps.

    A meter's step may change, and its clock may wander by a few seconds.
    """
    gaps = np.diff(seconds)
    if not len(gaps):
        lengths = np.full(len(seconds), HALF_HOUR_S)
    elif (gaps == gaps[0]).all():
        lengths = np.full(len(seconds), gaps[0])
    else:
        steps = _steps(gaps)
        lengths = np.append(steps, steps[-1]) if stamp == "start" else np.append(steps[0], steps)
    if (late := seconds % lengths).any():
        late = np.where(late > lengths // 2, late - lengths, late)
        steady = seconds - np.where(abs(late) <= lengths // 30, late, 0)
        seconds = steady if (np.diff(steady) > 0).all() else seconds
    return (seconds if stamp == "start" else seconds - lengths), lengths


def _steps(gaps: Ints) -> Ints:
    """Each gap, or the step in force around it where that is shorter."""
    edges = np.flatnonzero(np.diff(gaps, prepend=0, append=0))
    run_gaps, run_sizes = gaps[edges[:-1]], np.diff(edges)
    nearest = _USUAL_STEPS_S[
        np.searchsorted(np.sqrt(_USUAL_STEPS_S[1:] * _USUAL_STEPS_S[:-1]), run_gaps)
    ]
    tidy = np.where(abs(run_gaps - nearest) <= nearest // 15, nearest, run_gaps)
    if (tidy != run_gaps).any():
        return _steps(np.repeat(tidy, run_sizes))
    established = np.flatnonzero(run_sizes >= _ESTABLISHED)
    if not len(established):
        return np.minimum(gaps, _usual_gap(gaps))
    runs = np.arange(len(run_gaps))
    earlier = established[(np.searchsorted(established, runs, "right") - 1).clip(0)]
    later = established[np.searchsorted(established, runs).clip(max=len(established) - 1)]
    return np.repeat(np.min([run_gaps, run_gaps[earlier], run_gaps[later]], axis=0), run_sizes)


def _usual_gap(gaps: Ints) -> int:
    """A logger that records only changes has no step: a reading holds for up to half an hour."""
    sizes, counts = np.unique(gaps, return_counts=True)
    common = sizes[counts >= 0.2 * len(gaps)]
    return int(common[0]) if len(common) else max(int(np.median(gaps)), HALF_HOUR_S)


def average(
    starts: Ints, lengths: Ints, values: Floats, step: int, phase: int = 0
) -> tuple[Ints, Floats, Floats]:
    """Time-weighted means of sorted readings no longer than `step`, each column by itself.

    Returns the starts of the periods that any reading touches, the means, and the share of each
    period that known values cover.
    """
    first = (starts[0] - phase) // step
    slots, into = np.divmod(starts - phase - first * step, step)
    inside = np.minimum(lengths, step - into)
    if (spills := lengths > inside).any():
        slots = np.concatenate([slots, slots[spills] + 1])
        inside = np.concatenate([inside, (lengths - inside)[spills]])
        values = np.concatenate([values, values[spills]])
    touched = np.flatnonzero(np.bincount(slots))
    means, cover = np.full((2, values.shape[1], len(touched)), np.nan)
    for column, series in enumerate(values.T):
        known = ~np.isnan(series)
        weights = inside * known
        cover[column] = np.bincount(slots, weights)[touched]
        totals = np.bincount(slots, np.where(known, series, 0) * weights)[touched]
        np.divide(totals, cover[column], out=means[column], where=cover[column] > 0)
    return (touched + first) * step + phase, means.T, cover.T / step
