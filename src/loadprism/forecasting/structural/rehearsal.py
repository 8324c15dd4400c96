"""The present situation, replayed at past moments whose fits had not seen what followed.

Each case has the present's time of day, its gaps in the readings, its missing weather and its wait
for the horizon. What is learned from the cases therefore suits any outage, named or not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loadprism.forecasting.protocol import HORIZON_DAYS
from loadprism.forecasting.spans import padded
from loadprism.forecasting.structural.refits import BLOCK_DAYS, REACH_DAYS, PastFit
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.calendar import Calendar

LONGEST_WAIT_DAYS = REACH_DAYS - BLOCK_DAYS - HORIZON_DAYS
_DAYS_BETWEEN_CASES = 4
_HALF_LIFE_DAYS = 240


@dataclass(frozen=True)
class Stretch:
    """Some days of every case, as (cases, days, periods of a day). The last case is the present."""

    surprise_mw: Floats
    """Reading less model; NaN where there is none."""
    thermal_mw: Floats
    """The model's heating and cooling."""
    generation_mw: Floats
    day_off: Mask
    special: Mask


@dataclass(frozen=True)
class Rehearsal:
    recent: Stretch
    """The `REACH_DAYS` up to the last reading."""
    ahead: Stretch
    """The horizon."""
    wait_days: float
    """From the last reading to the horizon."""
    weights: Floats
    """Of each case; none for the present."""

    @property
    def lead_days(self) -> Floats:
        """From the last reading to the middle of each day ahead."""
        return np.arange(HORIZON_DAYS) + 0.5 + self.wait_days

    @property
    def evidence_days(self) -> float:
        return float(self.weights.sum() * _DAYS_BETWEEN_CASES)


@dataclass(frozen=True)
class Present:
    """The origin's own fit: components up to `stop`, the last reading's end, and from `horizon`."""

    stop: int
    horizon: int
    recent_parts_mw: Floats
    ahead_parts_mw: Floats
    readings_mw: Floats
    """All usable readings, including those without weather."""


def rehearse(
    present: Present,
    past: Sequence[PastFit],
    power_mw: Floats,
    blindness_mw: Floats | None,
    calendar: Calendar,
    per_day: int,
) -> Rehearsal:
    """Gather the cases. `blindness_mw` is what the present's loss of weather would have added to
    each surprise, as (cases' periods of the recent stretch) by absolute period."""
    back, size = REACH_DAYS * per_day, HORIZON_DAYS * per_day
    wait = present.horizon - present.stop
    if wait > LONGEST_WAIT_DAYS * per_day:
        wait = (LONGEST_WAIT_DAYS - 1) * per_day + wait % per_day
    moments = np.arange(
        present.stop - _DAYS_BETWEEN_CASES * per_day, 0, -_DAYS_BETWEEN_CASES * per_day
    )
    moments = moments[moments + wait < present.stop][::-1]
    recent, ahead, stops = [], [], []
    for fit in past:
        own = moments[(moments >= fit.cut) & (moments < fit.cut + BLOCK_DAYS * per_day)]
        series = _series(fit.parts_mw, power_mw[fit.start :], fit.cut - back - fit.start, 2 * back)
        recent += [series[:, at : at + back] for at in own - fit.cut]
        ahead += [series[:, at : at + size] for at in own - fit.cut + back + wait]
        stops += own.tolist()
    first = present.stop - present.recent_parts_mw.shape[1]
    recent.append(
        _series(
            present.recent_parts_mw, present.readings_mw[first:], present.stop - back - first, back
        )
    )
    ahead.append(_series(present.ahead_parts_mw, np.full(size, np.nan), 0, size))
    starts = np.array([*stops, present.stop]) - back
    before = _stretch(recent, starts, calendar, per_day)
    after = _stretch(
        ahead, np.append(np.array(stops, int) + wait, present.horizon), calendar, per_day
    )
    before.surprise_mw[:, np.isnan(before.surprise_mw[-1])] = np.nan
    if blindness_mw is not None:
        blind, effect = blindness_mw
        mask = padded(blind, back, present.stop - back) > 0
        for case, start in enumerate(starts[:-1]):
            before.surprise_mw[case] += (np.nan_to_num(padded(effect, back, start)) * mask).reshape(
                -1, per_day
            )
    weights = 0.5 ** ((present.stop - np.array(stops)) / per_day / _HALF_LIFE_DAYS)
    weights *= 1 - np.isnan(after.surprise_mw[:-1]).mean(axis=(1, 2))
    wait_days = (present.horizon - present.stop) / per_day
    return Rehearsal(before, after, wait_days, np.append(weights, 0.0))


def _series(parts_mw: Floats, power_mw: Floats, start: int, size: int) -> Floats:
    """Surprise, thermal load and generation over `size` periods from `start`."""
    _, heating, cooling, pv, wind = parts_mw
    surprise = power_mw[: len(pv)] - parts_mw.sum(axis=0)
    series = np.array([padded(s, size, start) for s in (surprise, heating + cooling, -pv - wind)])
    series[1:] = np.fmax(series[1:], 0.0)
    return series.astype(np.float32)


def _stretch(series: list[Floats], starts: np.ndarray, calendar: Calendar, per_day: int) -> Stretch:
    surprise, thermal, generation = np.stack(series, axis=1).reshape(3, len(series), -1, per_day)
    periods = starts[:, None] + np.arange(series[0].shape[1])
    day_off, special = (
        flag.take(periods, mode="clip").reshape(surprise.shape)
        for flag in (calendar.day_type > 0, calendar.special_day >= 0)
    )
    return Stretch(surprise, thermal, generation, day_off, special)
