"""How large the tracked model's errors are, and their shape, from the rehearsal's own errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from loadprism.forecasting.structural.rehearsal import LONGEST_WAIT_DAYS, Clue, Rehearsal
from loadprism.forecasting.structural.tracker import Surprises, fading_mean, tracked_mw
from loadprism.network.arrays import Floats, Ints

DRAWS = 1024
_DRAW_LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
_USUAL_SHAPE = stdtrit(4, _DRAW_LEVELS)  # Student's t on 4 degrees, whose mean size is 1
_SIZE_PRIOR_DAYS = 15
_SHAPE_PRIOR_DAYS = 40
_WIDENING_BY_WAIT_DAYS = {0: 1.04, 3: 1.07, LONGEST_WAIT_DAYS: 1.14, 365: 2.0}
"""The rehearsal chose the tracker's weights, so its errors are too small; the more so after a
long wait, when its cases overlap. Past the longest rehearsed wait, the level wanders on."""
_SKIES = (0.35, 0.6, 0.85)
"""Shares of the best recent output, between which errors lean differently."""


@dataclass(frozen=True)
class Errors:
    """The model's coming error is `centre_mw` plus `size_mw` times one of the `draws`."""

    centre_mw: Floats
    size_mw: Floats
    draws: Floats
    """(periods, `DRAWS`), equally likely."""


def errors_of(rehearsal: Rehearsal, point_mw: float, history_days: float) -> Errors:
    """Learn from the rehearsal's cases, and apply that to the present."""
    surprises = Surprises(rehearsal, point_mw)
    centre_mw = tracked_mw(surprises)
    error_mw = rehearsal.ahead.surprise_mw - centre_mw
    noise_mw = rehearsal.carried(surprises.noise_mw)
    miss_mw = np.minimum(np.abs(error_mw), 5 * noise_mw)
    best_mw = rehearsal.carried(rehearsal.recent.generation_mw[:, -28:].max(axis=1))
    sky = np.minimum(rehearsal.ahead.generation_mw / (best_mw + point_mw / 10), 1)
    clues = _clues(surprises, miss_mw, sky, history_days)
    precision = (point_mw / noise_mw) ** 1.5
    size_mw = rehearsal.learned(clues, miss_mw, precision, _SIZE_PRIOR_DAYS) + point_mw / 100
    kinds = np.where(best_mw > 3 * noise_mw, 1 + np.digitize(sky, _SKIES), 0)
    waits, factors = np.array(list(_WIDENING_BY_WAIT_DAYS.items())).T
    return Errors(
        centre_mw[-1].ravel() / np.sqrt(max(rehearsal.wait_days / LONGEST_WAIT_DAYS, 1.0)),
        size_mw[-1].ravel() * np.interp(rehearsal.wait_days, waits, factors),
        _draws(error_mw / size_mw, kinds, rehearsal.evidence_days),
    )


def _clues(s: Surprises, miss_mw: Floats, sky: Floats, history_days: float) -> list[Clue]:
    """What makes errors large: a short history, noisy or unsettled recent days, broken cloud,
    much heating or generation, and holidays."""
    rehearsal, ahead, carried = s.rehearsal, s.rehearsal.ahead, s.rehearsal.carried
    usual_mw = carried(s.usual_mw)
    all_year_mw = fading_mean(miss_mw.reshape(1, -1, rehearsal.per_day), np.inf)
    age_days = np.maximum(history_days - rehearsal.days_ago, 0.5)[:, None, None]
    # Until the rehearsal says otherwise, a longer wait is taken to add a quarter by four weeks.
    waited = 1 + 0.25 * np.sqrt(min(rehearsal.wait_days / LONGEST_WAIT_DAYS, 1))
    clues = [
        Clue(np.full(1, s.point_mw), 0.1 * waited),
        Clue(s.point_mw / np.sqrt(age_days), 10 * waited),
        Clue(all_year_mw, 0.1),
        Clue(usual_mw, 0.15 * waited),
        Clue(carried(s.size_of(s.calm_mw - s.week_mw[:, None], 7)), 0.5),
        Clue(carried(s.smooth(np.abs(s.day_mw - s.month_mw))), 0.08),
        Clue(usual_mw * np.sqrt(sky), 0.1),
        Clue(usual_mw * 4 * sky * (1 - sky), 0.1),
        Clue(ahead.thermal_mw, 0.02),
        Clue(ahead.generation_mw, 0.04),
        Clue(usual_mw * ahead.special, 0.5),
    ]
    # The last reading pins the first hours.
    settled = 1 - 0.75 * np.exp(-rehearsal.lead_hours / 3)
    return [clue._replace(values=clue.values.astype(np.float32) * settled) for clue in clues]


def _draws(standardised: Floats, kinds: Ints, evidence_days: float) -> Floats:
    """For each period ahead, the quantiles of the rehearsed errors of its kind.

    A bright forecast can only be too bright, and a dull one too dull. Kinds with few errors lean
    on Student's t.
    """
    known = ~np.isnan(standardised)
    draws = np.tile(_USUAL_SHAPE, (len(_SKIES) + 2, 1))
    for kind, shape in enumerate(draws):
        seen = np.sort(standardised[known & (kinds == kind)])
        if len(seen):
            days = evidence_days * np.sqrt(len(seen) / known.sum())
            own = seen[(_DRAW_LEVELS * len(seen)).astype(np.int64)]
            shape += days / (days + _SHAPE_PRIOR_DAYS) * (own - shape)
    return np.asarray(draws.astype(np.float32)[kinds[-1].ravel()])
