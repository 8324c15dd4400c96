"""What recent surprises say about the coming ones: their centre, their size and their shape."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import stdtrit

from loadprism.forecasting.structural.by_lead import regress_by_lead
from loadprism.forecasting.structural.rehearsal import LONGEST_WAIT_DAYS, Rehearsal
from loadprism.network.arrays import Floats

DRAWS = 1024
_DRAW_LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
_USUAL_SHAPE = stdtrit(4, _DRAW_LEVELS)  # whose mean size is 1
_LEAD_GROUPS = (slice(0, 1), slice(1, 4), slice(4, None))
K = dict(clip=4.0, tclip=4.0, d1=30, d2=15, d3=60, wide=1.04, sm=1.0, wp=2, wp2=1.5)
LOG = {}


@dataclass(frozen=True)
class Errors:
    """The model's coming error is `centre_mw` plus `size_mw` times one of the `draws`."""

    centre_mw: Floats
    size_mw: Floats
    draws: Floats
    """(periods, `DRAWS`), equally likely."""


def track(rehearsal: Rehearsal, point_mw: float, history_days: float) -> Errors:
    """Learn from the rehearsal's cases, and apply that to the present."""
    surprise = rehearsal.recent.surprise_mw
    floor_mw = 0.1 * point_mw
    usual_mw = _smooth(_mean(np.abs(surprise), 20, 0.01)) + floor_mw
    limit_mw = K["clip"] * usual_mw[:, None]
    calm = np.clip(surprise, -limit_mw, limit_mw)
    usual_mw = _smooth(_mean(np.abs(calm), 20, 0.01)) + floor_mw
    steadiness = 1 / (usual_mw + usual_mw.mean(axis=1, keepdims=True) / 2)[:, None]

    outcome = rehearsal.ahead.surprise_mw
    centre_mw = _learned(
        rehearsal,
        _centre_features(rehearsal, calm, steadiness),
        np.clip(outcome, -K["tclip"] / steadiness, K["tclip"] / steadiness),
        steadiness ** K["wp"],
        K["d1"],
    )
    error_mw = outcome - centre_mw
    size_mw = _learned(
        rehearsal,
        _size_features(rehearsal, calm, usual_mw, error_mw, centre_mw, point_mw, history_days),
        np.minimum(np.abs(error_mw), 6 / steadiness),
        steadiness ** K["wp2"],
        K["d2"],
    )
    size_mw = size_mw + floor_mw / 10
    # Past the longest rehearsed wait, the level wanders as a random walk.
    beyond = max(rehearsal.wait_days / LONGEST_WAIT_DAYS, 1.0)
    return Errors(
        centre_mw[-1].ravel() / beyond**0.5,
        size_mw[-1].ravel() * K["wide"] * min(beyond**0.25, 2.0),
        _draws(rehearsal, error_mw / size_mw),
    )


def _centre_features(rehearsal, calm, steadiness):
    """Each summary of the recent surprises, with its usual weight at first and its half-life."""
    recent, ahead = rehearsal.recent, rehearsal.ahead
    per_day = calm.shape[2]
    turn = round(rehearsal.wait_days * per_day)

    def level(by_period):
        return (by_period[:, None] * steadiness**2).sum(2, keepdims=True) / (steadiness**2).sum(
            2, keepdims=True
        )

    def shape(by_period):
        return by_period[:, None] - level(by_period)

    day, week, month = _mean(recent.surprise_mw, 0.7), _mean(calm, 4), _mean(calm, 20)
    off, on = (_mean(np.where(recent.day_off == kind, calm, np.nan), 14, 1.0) for kind in (1, 0))
    by_weekday = calm.reshape(len(calm), -1, 7 * per_day)
    weekday = _mean(by_weekday, 6, 1.0).reshape(-1, 7, per_day) - month[:, None]
    weekday = np.roll(_smooth(weekday).reshape(len(calm), -1), -turn, axis=1).reshape(
        -1, 7, per_day
    )
    hours = (np.arange(14 * per_day).reshape(14, per_day) + 1 + turn) * 24 / per_day
    flat = recent.surprise_mw.reshape(len(calm), -1)[:, -per_day:]
    last = np.nan_to_num(flat[:, -1] - week[:, -1])[:, None, None]
    lately = _mean((flat - week)[..., None], per_day / 8)[:, None]

    def gain(then, coming):
        weights = 0.5 ** (np.arange(calm.shape[1])[::-1, None] / 10).astype(np.float32) * ~np.isnan(
            calm
        )
        centred = then - (
            (then * weights).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + 1e-6)
        )
        typical = then[:, 0] - centred[:, 0]
        slope = (weights * centred * np.nan_to_num(calm)).sum((1, 2)) / (
            (weights * centred**2).sum((1, 2))
            + 10 * per_day * (steadiness**-2).mean((1, 2))
            + 1e-30
        )
        return slope[:, None, None] * (coming - _ahead(typical[:, None], turn))

    return {
        "last": (last * np.exp(-hours / 2), 0.6, 99),
        "last_slow": (last * np.exp(-hours / 10), 0.15, 99),
        "lately": (lately * np.exp(-hours / 24), 0.3, 99),
        "day_level": (level(day), 0.3, 3),
        "week_level": (level(week), 0.35, 15),
        "month_level": (level(month), 0.2, 60),
        "day_shape": (_ahead(shape(_smooth(day)), turn), 0.1, 3),
        "week_shape": (_ahead(shape(_smooth(week)), turn), 0.3, 10),
        "week_detail": (_ahead((week - _smooth(week))[:, None], turn), 0.3, 15),
        "month_shape": (_ahead(shape(month), turn), 0.3, 40),
        "day_type": (
            np.where(
                ahead.day_off, *(_ahead(_smooth(s - month)[:, None], turn) for s in (off, on))
            ),
            0.3,
            40,
        ),
        "weekday": (np.tile(weekday, (1, 2, 1)), 0.15, 99),
        "thermal": (gain(recent.thermal_mw, ahead.thermal_mw), 0.5, 30),
        "generation": (gain(recent.generation_mw, ahead.generation_mw), 0.5, 30),
    }


def _size_features(rehearsal, calm, usual_mw, error_mw, centre_mw, point_mw, history_days):
    ahead, per_day = rehearsal.ahead, calm.shape[2]
    turn = round(rehearsal.wait_days * per_day)
    hours = (np.arange(14 * per_day).reshape(14, per_day) + 1 + turn) * 24 / per_day
    settled = 1 - 0.75 * np.exp(-hours / 3)
    week = _mean(calm, 4)
    jitter = _ahead(_smooth(_mean(np.abs(calm - week[:, None]), 7, 0.01))[:, None], turn)
    usual = _ahead(usual_mw[:, None], turn)
    day = _mean(rehearsal.recent.surprise_mw, 0.7)
    upset = _ahead(_smooth(np.abs(day - _mean(calm, 20)))[:, None], turn)
    weights = rehearsal.weights[:, None, None] * ~np.isnan(error_mw)
    always = (weights * np.nan_to_num(np.abs(error_mw))).sum((0, 1)) / (weights.sum((0, 1)) + 1e-9)
    age = np.maximum(history_days - 4 * np.arange(len(calm))[::-1], 0.5)[:, None, None]
    made = rehearsal.recent.generation_mw
    made_usually = _ahead(_mean(made, 20)[:, None], turn) + point_mw / 10
    features = {
        "point": (np.full((1, 1, 1), point_mw), 0.2, np.inf),
        "youth": (point_mw / np.sqrt(age), 12.0, np.inf),
        "always": (always[None, None], 0.0, np.inf),
        "usual": (usual, 0.3, np.inf),
        "jitter": (jitter, 0.5, np.inf),
        "upset": (upset, 0.1, np.inf),
        "sunny": (usual * np.sqrt(np.minimum(ahead.generation_mw / made_usually, 4)), 0.0, np.inf),
        "thermal": (ahead.thermal_mw, 0.02, np.inf),
        "generation": (ahead.generation_mw, 0.03, np.inf),
        "special": (usual * ahead.special, 0.6, np.inf),
        "day_off": (usual * ahead.day_off, 0.05, np.inf),
    }
    return {name: (f * settled.astype(np.float32), *rest) for name, (f, *rest) in features.items()}


def _learned(rehearsal, features, target, weights, prior_days):
    cases, days, per_day = target.shape
    stacked = np.empty((days, len(features), cases, per_day), np.float32)
    for i, (feature, _, _) in enumerate(features.values()):
        stacked[:, i] = np.broadcast_to(feature, target.shape).transpose(1, 0, 2)
    stacked = stacked.reshape(days, len(features), -1)
    lead_days = rehearsal.lead_days
    prior = np.array([w * 0.5 ** (lead_days / half) for _, w, half in features.values()]).T
    turn = round(rehearsal.wait_days * per_day)
    weights = (
        _ahead(weights / weights.max(), turn) * rehearsal.weights[:, None, None] * ~np.isnan(target)
    )
    flat = [
        a.transpose(1, 0, 2).reshape(days, -1).astype(np.float32)
        for a in (np.nan_to_num(target), weights)
    ]
    doubt = prior_days / max(rehearsal.evidence_days, 1e-3)
    coefficients = regress_by_lead(stacked, *flat, lead_days, prior, doubt, non_negative=True)
    LOG[next(iter(features))] = (list(features), coefficients)
    fitted = coefficients[:, None].astype(np.float32) @ stacked
    return fitted.reshape(days, cases, per_day).transpose(1, 0, 2)


def _draws(rehearsal, standardised):
    """The rehearsed errors' quantiles by lead, leaning on Student's t while they are few."""
    trust = rehearsal.evidence_days / (rehearsal.evidence_days + K["d3"])
    draws = np.tile(_USUAL_SHAPE, (standardised.shape[1], 1))
    for days in _LEAD_GROUPS:
        seen = np.sort(standardised[:, days][~np.isnan(standardised[:, days])])
        if len(seen):
            draws[days] += trust * (seen[(_DRAW_LEVELS * len(seen)).astype(int)] - _USUAL_SHAPE)
    draws -= draws[:, DRAWS // 2, None] * K.get("center", 1)
    return np.repeat(draws.astype(np.float32), standardised.shape[2], axis=0)


def _mean(values, half_life, doubt=0.1):
    """A fading mean over the second axis, which sinks to zero as known values grow scarce."""
    weights = (0.5 ** (np.arange(values.shape[1])[::-1] / half_life)).astype(np.float32)
    known = ~np.isnan(values)
    return weights @ np.where(known, values, 0) / (weights @ known.astype(np.float32) + doubt)


def _smooth(by_period):
    return gaussian_filter1d(by_period, K["sm"] * by_period.shape[-1] / 24, mode="wrap")


def _ahead(by_period, turn):
    """From the recent days' order of periods to the horizon's."""
    return np.roll(by_period, -turn, axis=-1)
