"""The model refitted every fortnight of a site's past, and at the origin, from running Gram sums.

Fortnights are counted from a fixed date, and each is remembered under a digest of all the data up
to its end. So a later origin pays only for what is new, and gets what a first call would get.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from loadprism.forecasting.structural.drivers import Lagged
from loadprism.forecasting.structural.model import DailyColumns, Flows, SmoothModel
from loadprism.forecasting.structural.solver import SmoothProblem
from loadprism.forecasting.structural.terms import ForecastTerms
from loadprism.network.arrays import Floats
from loadprism.prepare.conditions import during

BLOCK_DAYS = 14
REACH_DAYS = 56
"""How far before and after its cut a past fit is compared with the readings."""
_PAST_FITS = 28
_REACH_BLOCKS = REACH_DAYS // BLOCK_DAYS
_HALF_LIFE_DAYS = 730
_OWN_LEVEL = 0.6
"""The share of each fortnight's mean that is set aside, so that growth, a lockdown or a load
transfer is not mistaken for a response to the season's weather."""
_SPECIAL_DAY_RIDGE = 0.7
_LEAST_DAYS = 5
_KEPT_SUMS = 11
"""Enough to go back past a month of lost readings, or to before a recent transfer."""


@dataclass(frozen=True)
class PastFit:
    """A fit on the periods before `cut`, and its flows from `start` to `REACH_DAYS` after."""

    cut: int
    start: int
    flows: Flows
    model: SmoothModel


@dataclass(frozen=True)
class Sums:
    grams: Floats
    """(periods of the day, terms + 1, terms + 1), with the readings as the last column."""
    special_days: Mapping[str, Floats] = field(default_factory=dict)
    """By a day's name, the sum of its rows so far: (periods of the day, terms + 1)."""


class Settled(NamedTuple):
    """Past models, and the sums up to one fortnight, each under its digest."""

    models: dict[bytes, SmoothModel]
    sums_key: bytes
    sums: Sums


class Refits:
    """Fits one site, keeping its past fits and latest sums for the next origin."""

    def __init__(self) -> None:
        self._sums: dict[bytes, Sums] = {}
        self._models: dict[bytes, SmoothModel] = {}
        self._past: dict[bytes, PastFit] = {}
        self._settled: tuple[list[bytes], bytes] | None = None

    def settled(self) -> Settled | None:
        """What the last fit's successors can reuse. It changes once a fortnight."""
        if not self._settled or self._settled[1] not in self._sums:
            return None
        keys, key = self._settled
        return Settled({k: self._models[k] for k in keys}, key, self._sums[key])

    def restore(self, settled: Settled) -> None:
        self._models |= settled.models
        self._sums[settled.sums_key] = settled.sums

    def fit(
        self, terms: ForecastTerms, inputs: Lagged, power_mw: Floats
    ) -> tuple[SmoothModel, list[PastFit]]:
        """The model of all the power that is not NaN, and its forerunners, oldest first."""
        day, per_day = inputs.conditions.calendar.day, inputs.conditions.grid.per_day
        known = np.flatnonzero(~np.isnan(power_mw))
        blocks = np.arange(day[known[0]] // BLOCK_DAYS, day[known[-1]] // BLOCK_DAYS + 2)
        edges = np.searchsorted(day[: known[-1] + 1], blocks * BLOCK_DAYS).tolist()
        keys, last = _digests(terms, inputs, power_mw, edges), len(blocks) - 2
        ready = np.flatnonzero(np.searchsorted(known, edges[1:-1]) >= _LEAST_DAYS * per_day)
        reach = {k: min(k + _REACH_BLOCKS, last) for k in ready[-_PAST_FITS:].tolist()}
        past = {k: keys[k] + keys[far] for k, far in reach.items()}

        unsolved = [k for k in (*past, last) if keys[k] not in self._models]
        unseen = [k for k, key in past.items() if key not in self._past]
        summed = [k for k in range(min(unsolved, default=0)) if keys[k] in self._sums]
        first = max(summed, default=-1) + 1 if unsolved else last
        start = min([edges[first], *(edges[k + 1] - REACH_DAYS * per_day for k in unseen)])
        rows = _Rows(terms, inputs, power_mw, max(start, 0), edges[-1])
        if unsolved:
            problem = SmoothProblem(terms.penalties, per_day)
            for k, sums in self._running_sums(rows, keys, edges, first):
                if k in unsolved:
                    self._models[keys[k]] = _solved(terms, problem, sums)
        for k in unseen:
            model = self._models[keys[k]]
            self._past[past[k]] = rows.compared(model, edges[k + 1], edges[reach[k] + 1])

        self._settled = [keys[k] for k in past], keys[max(len(keys) - _KEPT_SUMS, 0)]
        _forget(self._sums, keys, 3 * _KEPT_SUMS)
        _forget(self._models, keys, 3 * _PAST_FITS)
        _forget(self._past, past.values(), 3 * _PAST_FITS)
        return self._models[keys[last]], [self._past[key] for key in past.values()]

    def _running_sums(
        self, rows: _Rows, keys: list[bytes], edges: list[int], first: int
    ) -> Iterator[tuple[int, Sums]]:
        """The sums up to each fortnight from `first` on."""
        sums = self._sums[keys[first - 1]] if first else Sums(np.zeros(1))
        for k in range(first, len(keys)):
            sums = rows.added(sums, edges[k], edges[k + 1])
            if k >= len(keys) - _KEPT_SUMS:
                self._sums[keys[k]] = sums
            yield k, sums


class _Rows:
    """The columns of the periods that some fit has yet to see."""

    def __init__(
        self, terms: ForecastTerms, inputs: Lagged, power_mw: Floats, start: int, stop: int
    ) -> None:
        self._conditions, self._power_mw, self._start = inputs.conditions, power_mw, start
        span = during(inputs.conditions, start, stop)
        self._columns = DailyColumns(span, terms.columns(inputs, span, start))

    def added(self, sums: Sums, start: int, stop: int) -> Sums:
        """The sums, faded, plus one fortnight."""
        calendar, per_day = self._conditions.calendar, self._conditions.grid.per_day
        periods = start + np.flatnonzero(~np.isnan(self._power_mw[start:stop]))
        day, slot = calendar.day[periods] % BLOCK_DAYS, self._conditions.slot[periods]
        table = np.zeros((per_day, BLOCK_DAYS, self._columns.table.shape[-1] + 1))
        table[slot, day, :-1] = self._columns.table[slot, self._columns.day[periods - self._start]]
        table[slot, day, -1] = self._power_mw[periods]
        special, special_days = calendar.special_day[periods], dict(sums.special_days)
        for d, i in dict(zip(day[special >= 0], special[special >= 0], strict=True)).items():
            name = calendar.special_names[i]
            special_days[name] = special_days.get(name, 0) + table[:, d]
        present = table[..., :1]  # the first term is the level
        mean = table.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1)
        table = table - present @ (_OWN_LEVEL * mean)
        grams = table.transpose(0, 2, 1).copy() @ table
        grams += sums.grams * 0.5 ** (BLOCK_DAYS / _HALF_LIFE_DAYS)
        return Sums(grams, special_days)

    def compared(self, model: SmoothModel, cut: int, stop: int) -> PastFit:
        start = max(cut - REACH_DAYS * self._conditions.grid.per_day, 0)
        parts = self._columns.parts(model, start - self._start, stop - self._start)
        return PastFit(cut, start, Flows.of(parts), model)


def _solved(terms: ForecastTerms, problem: SmoothProblem, sums: Sums) -> SmoothModel:
    """Named days are too rare for columns of their own: each gets its mean residual, shrunk."""
    coefficients, names = problem.solve(sums.grams), sorted(sums.special_days)
    rows = np.reshape([sums.special_days[name] for name in names], (-1, *sums.grams.shape[:2]))
    residual = rows[..., -1] - np.einsum("dpt,pt->dp", rows[..., :-1], coefficients)
    mean = residual / (rows[..., 0] + _SPECIAL_DAY_RIDGE)
    smooth = gaussian_filter1d(mean, len(coefficients) / 24, mode="nearest").astype(np.float32)
    special_days_mw = dict(zip(names, smooth, strict=True))
    return SmoothModel(terms.components, coefficients.astype(np.float32), special_days_mw)


def _digests(
    terms: ForecastTerms, inputs: Lagged, power_mw: Floats, edges: list[int]
) -> list[bytes]:
    """For each fortnight, a digest of everything that a fit up to its end depends on."""
    conditions = inputs.conditions
    series = [power_mw, *inputs.series.values()]
    setting = repr((conditions.site, conditions.grid.start_s, edges[0], vars(terms)))

    def extended(digest: bytes, span: tuple[int, int]) -> bytes:
        return hashlib.sha256(b"".join([digest, *(s[slice(*span)].data for s in series)])).digest()

    return list(accumulate(pairwise([0, *edges[1:]]), extended, initial=setting.encode()))[1:]


def _forget(memory: dict[bytes, Any], in_use: Iterable[bytes], size: int) -> None:
    """Keep the `size` entries that were used last."""
    for key in in_use:
        if key in memory:
            memory[key] = memory.pop(key)
    for key in list(memory)[:-size]:
        del memory[key]
