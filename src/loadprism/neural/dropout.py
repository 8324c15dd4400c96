"""Dropout shaped like real outages, and weather forecasts for a past that has none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from loadprism.forecasting.outages import SCENARIOS, Outage
from loadprism.forecasting.protocol import HORIZON_DAYS, AsOfView
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import HOUR_S
from loadprism.network.vocabulary import WEATHER
from loadprism.network.weather import Weather, correlated, run_skill
from loadprism.prepare.flags import Flag
from loadprism.prepare.series import padded

_FRESH_SHARE = 0.5
_GAPS_SHARE = 0.15
_GAP_DAYS = 7
_SKILL, _SKILL_DAYS = 0.93, 8.5
"""A run's correlation with the truth at first, and the lead by which it has fallen to 1/e."""


def draw_outage(view: Callable[[Outage], AsOfView], rng: np.random.Generator) -> Outage:
    """No outage, or a scenario's. A fixed loss of readings is made up to twice as long or short."""
    if rng.random() < _FRESH_SHARE:
        return Outage()
    outage = SCENARIOS[rng.choice([name for name in SCENARIOS if name != "fresh"])]
    if callable(outage):
        return outage(view(Outage()))
    hours = round(outage.power_lost_s / HOUR_S * 2 ** rng.uniform(-1, 1))
    return replace(outage, power_lost_s=hours * HOUR_S)


def draw_gaps(known: AsOfView, rng: np.random.Generator) -> AsOfView:
    """Sometimes, a week in which the meter failed at the same hours, or at its highest readings."""
    if rng.random() > _GAPS_SHARE:
        return known
    history = known.history
    week = slice(-_GAP_DAYS * history.grid.per_day, None)
    flags = history.flags.copy()
    lost: Mask
    if rng.random() < 0.5:
        minute = history.conditions.calendar.minute[week]
        lost = (minute - rng.integers(24) * 60) % (24 * 60) < rng.integers(2, 13) * 60
    else:
        size_mw = np.nan_to_num(np.abs(history.usable_mw[week]))
        lost = size_mw > np.quantile(size_mw, rng.uniform(0.7, 0.95))
    flags[week][lost] = Flag.MISSING
    observed_mw = np.where(flags == Flag.MISSING, np.nan, history.observed_mw)
    return replace(known, history=replace(history, flags=flags, observed_mw=observed_mw))


def with_hindsight(
    known: AsOfView, later: AsOfView, outage: Outage, rng: np.random.Generator | None
) -> AsOfView:
    """The view with the weather that followed as its only run, less what the outage takes.

    `later` is the view from the horizon's end. With `rng`, the run errs as a real one would.
    """
    grid = known.horizon
    reach = grid.size - outage.runs_missed_s // grid.step_s
    skill = run_skill(np.arange(grid.size) / grid.per_day, _SKILL, _SKILL_DAYS)
    days_back = int(rng.integers(HORIZON_DAYS, 4 * HORIZON_DAYS)) if rng else 0
    weather = {}
    for name, values in later.history.conditions.weather.items():
        if name in outage.variables_lost or (rng and name == "wind_direction_deg"):
            continue
        ahead = values[-grid.size :]
        if rng:
            other = padded(values, grid.size, len(values) - grid.size - days_back * grid.per_day)
            ahead = _mistaken(ahead, other, skill).clip(WEATHER[name].lowest, WEATHER[name].highest)
        weather[name] = ahead[:reach]
    run = Weather.standing_in(weather, known.origin_s, known.history.grid.size, grid.per_day)
    return replace(known, runs=replace(run, is_observed=rng is None))


def _mistaken(truth: Floats, other: Floats, skill: Floats) -> Floats:
    """The truth, fading into another spell of real weather, whose errors therefore persist."""
    spells = np.array([truth, other]).reshape(2, HORIZON_DAYS, -1)
    count = np.maximum(np.count_nonzero(~np.isnan(spells), axis=(0, 1)), 1)
    usual = np.tile(np.nansum(spells, axis=(0, 1)) / count, HORIZON_DAYS)
    return np.asarray(usual + correlated(truth - usual, other - usual, skill))
