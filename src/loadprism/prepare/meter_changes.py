"""Stretches in which a meter had another scale or sign, found from the readings alone.

Weather, seasons and habits change the shape of the day, and take weeks. A new unit, transformer
ratio or wiring multiplies the whole of it overnight.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import Grid, instant_of
from loadprism.network.site import DISPATCHED, Kind
from loadprism.prepare.flags import Finding
from loadprism.prepare.series import mean_of_known, spans_of
from loadprism.prepare.trace import by_day, known_quantile

# The thresholds here were set on 200 real sites, as they are and with changes injected.
_LEAST_FACTOR = 1.6
"""Under √3, a common error. Less is treated as a load transfer."""
_MOST_REVERSALS = 0.05
"""A flow that reverses on more of its days, as with much wind, shows only a change of unit."""
_UNIT_FACTOR = 50.0
"""No rearrangement of a network does this, so it is a change of unit."""
_WINDOW_DAYS = 14
_MOST_MISFIT = 0.3
"""Of the change in the day's profile, that a factor may leave unexplained."""
_LEAST_DAYS_KEPT, _LONGEST_TRANSFER_DAYS = 28, 150
"""A moderate factor that has held for less at either end, or between, is left to the search for
transfers."""
_IMPLAUSIBLE_MW = 1000.0


@dataclass(frozen=True)
class Stretch:
    """Periods whose readings are `factor` times what the trusted meter would have shown."""

    start: int
    stop: int
    factor: float

    def finding(self, grid: Grid) -> Finding:
        span = dates_of(grid, self.start, self.stop)
        size = max(abs(self.factor), 1 / abs(self.factor))
        if self.factor < 0 and size < _LEAST_FACTOR:
            return Finding(
                "meter_change",
                f"The meter's sign is reversed {span}, so those readings are not used. Correct "
                "them, or give that span the verdict sign_reversed in the overrides table.",
            )
        cause = (
            "unit, as from kW to MW"
            if size > _UNIT_FACTOR
            else "the meter's scale, or of what it feeds"
        )
        return Finding(
            "meter_change",
            f"Readings {span} are about {float(f'{self.factor:.2g}'):,g} times the rest, so they "
            f"are not used: a change of {cause}. Rescale the stretch that is wrong, or give this "
            "one the verdict keep in the overrides table.",
        )


def dates_of(grid: Grid, start: int, stop: int) -> str:
    first, last = (instant_of(grid.start_s + grid.step_s * row) for row in (start, stop - 1))
    return f"from {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def changed_stretches(
    power_mw: Floats, per_day: int, kind: Kind, sign_is_right: Mask
) -> list[Stretch]:
    """The stretches that are not on the scale and sign that can be trusted."""
    days = by_day(np.where(np.isfinite(power_mw), power_mw, np.nan), per_day)
    kept = np.flatnonzero(4 * np.sum(np.abs(days) > 0, axis=1) >= per_day)
    if len(kept) < _WINDOW_DAYS or kind in DISPATCHED:
        return []
    days = days[kept]
    level = _steady_level(days)
    known = np.abs(level) > 0
    kept, days, level = kept[known], days[known], level[known]
    if is_windy := np.mean(level[1:] * level[:-1] < 0) > _MOST_REVERSALS:
        days = np.abs(days)
        level = mean_of_known(days.T)
    changes = _changes(days, level, _UNIT_FACTOR)
    if kind == "substation" and not is_windy:  # a spell of weather can halve a generator's output
        others = _changes(days, level, _LEAST_FACTOR**0.8).items()
        changes |= {d: k for d, k in others if all(abs(d - other) > 7 for other in changes)}
    changes = _borne_out(dict(sorted(changes.items())), level, kept)
    if not changes:
        return []
    edges = [0, *changes, len(days)]
    factors = np.cumprod([1.0, *changes.values()], dtype=np.float64)
    levels = np.array([np.median(level[a:b]) for a, b in pairwise(edges)])
    rows = [0, *(int(kept[day]) * per_day for day in changes), len(power_mw)]
    vouched = np.array([sign_is_right[a:b].mean() > 0.5 for a, b in pairwise(rows)])
    lengths = np.diff(edges)
    factors /= factors[_trusted(factors, levels, lengths, vouched)]
    factors[vouched] = np.abs(factors[vouched])
    sizes = np.abs(np.log(np.abs(factors)))
    longest = np.array([_LEAST_DAYS_KEPT, *[_LONGEST_TRANSFER_DAYS] * (len(changes) - 1), np.inf])
    wrong = (factors < 0) | (sizes > np.log(_UNIT_FACTOR))
    wrong |= (sizes > np.log(_LEAST_FACTOR) * 0.8) & (lengths >= longest)
    # The change fell at some hour of the days on either side of its edge.
    return [
        Stretch(max(rows[i] - per_day, 0), min(rows[i + 1] + per_day, len(power_mw)), factors[i])
        for i in np.flatnonzero(wrong)
    ]


def _steady_level(days: Floats) -> Floats:
    """Each day's mean at the times that vary least from day to day, which leaves out solar."""
    sample = days[:: max(len(days) // 100, 1)]
    following = days[1 :: max(len(days) // 100, 1)]
    sample = sample[: len(following)]
    size = np.abs(sample) + np.abs(following)
    change = known_quantile((np.abs(sample - following) / np.where(size, size, np.nan)).T, 0.5)
    usual = known_quantile(size.T, 0.5)
    change[~(usual > 0.1 * np.nanmax(usual, initial=0))] = np.nan
    return mean_of_known(days[:, np.argsort(change)[: days.shape[1] // 4]].T)


def _changes(days: Floats, level: Floats, least: float) -> dict[int, float]:
    """The first day after each change of sign, or by the `least` factor or more; and its factor."""
    if len(level) < _WINDOW_DAYS:
        return {}
    weeks = sliding_window_view(np.pad(level, 7, constant_values=np.nan), 7)
    medians = known_quantile(weeks, 0.5)
    ratio = medians[8:-1] / medians[1:-8]
    starts, stops = spans_of((ratio < 1 / least) | (ratio > least))
    scaled = np.sign(level) * np.log1p(np.abs(level) / np.abs(level).min())
    found = []
    for start, stop in zip(starts, stops, strict=True):
        # Where the level leaves one median for the other.
        before, after = (
            np.median(part)
            for part in (scaled[max(start - 6, 0) : start + 1], scaled[stop : stop + 7])
        )
        gain = np.cumsum(
            (scaled[start : stop + 1] - (before + after) / 2) * np.sign(after - before)
        )
        found.append(int(start + gain[:-1].argmin()) + 1)
    changes = {}
    for earlier, day, later in sliding_window_view([0, *found, len(level)], 3) if found else ():
        before = slice(max(earlier, day - _WINDOW_DAYS), day)
        after = slice(day, min(later, day + _WINDOW_DAYS))
        if factor := _factor(days[before], days[after], level[before], level[after]):
            changes[int(day)] = factor
    return changes


def _borne_out(changes: dict[int, float], level: Floats, dates: Ints) -> dict[int, float]:
    """The changes that last, as the end of a transfer does not, nor the day that heat pumps start.

    A change must part the months on either side, and then the same season of different years or,
    without those, the two sides by more than their own seasons differ.
    """
    edges, doubtful, logs = [0, *changes, len(level)], {}, np.log(np.abs(level))
    for earlier, day, later in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = slice(max(earlier, day - 365), day), slice(day, min(later, day + 365))
        factor, size = changes[day], np.log(abs(changes[day]))
        is_signed = np.median(level[after]) * np.median(level[before]) * factor > 0
        _, old, new = np.intersect1d(dates[before] + 364, dates[after], return_indices=True)
        steps = [
            np.median(logs[after][:days]) - np.median(logs[before][-days:])
            for days in (_LEAST_DAYS_KEPT, 365)
        ]
        seasons = max(np.ptp(np.quantile(logs[side], [0.1, 0.9])) for side in (before, after))
        if len(old) >= 2 * _LEAST_DAYS_KEPT:
            steps[1], seasons = np.median(logs[after][new] - logs[before][old]), np.float64(0)
        near, far = (step / size for step in steps) if factor > 0 else (1, 1)
        if not is_signed or (factor > 0 and (near < 0.55 or far < 0.7 or abs(size) < seasons)):
            doubtful[day] = near * is_signed
    if not doubtful:
        return changes
    # A false change also spoils the evidence for its neighbours, so they are judged again.
    worst = min(doubtful, key=doubtful.__getitem__)
    return _borne_out({day: k for day, k in changes.items() if day != worst}, level, dates)


def _factor(before: Floats, after: Floats, level_before: Floats, level_after: Floats) -> float:
    """What multiplies the days before into the days after; zero if nothing does."""
    earlier, later = known_quantile(level_before[None], 0.5), known_quantile(level_after[None], 0.5)
    factor = float(later[0] / earlier[0])
    size = abs(np.log(abs(factor)))
    one, other = (known_quantile(days.T, 0.5) for days in (before, after / factor))
    known = ~np.isnan(one + other)
    one, other = one[known], other[known]
    if (
        min(len(before), len(after)) < 2
        or known.mean() < 0.5
        or not (np.ptp(one) and np.ptp(other))
    ):
        return 0.0
    alike = np.corrcoef(one, other)[0, 1]
    if size > np.log(_UNIT_FACTOR):
        return factor * bool(abs(np.log(other.std() / one.std())) < size / 3)
    if factor < 0:
        steady = np.mean(level_before * level_before[-1] > 0) + np.mean(
            level_after * level_after[0] > 0
        )
        return -1.0 * bool(alike > 0 and steady > 1.8 and size < 2 * np.log(_LEAST_FACTOR))
    if size < np.log(_LEAST_FACTOR):
        return 0.0
    misfit = np.median(np.abs(other - one)) / np.mean(np.abs(one * (1 - 1 / factor)))
    # Load that is switched in may add the same to every hour, but a factor scales the ramps too.
    ramps = np.log(np.abs(np.diff(other)).mean() / np.abs(np.diff(one)).mean())
    logs = np.log(np.abs([*level_before, *level_after / factor]))
    is_abrupt = np.mean(np.abs(logs - np.median(logs)) < size / 2) >= 0.75
    return factor * bool(
        is_abrupt and alike > 0.5 and misfit < _MOST_MISFIT and abs(ramps) < 0.7 * size
    )


def _trusted(factors: Floats, levels: Floats, lengths: Ints, vouched: Mask) -> int:
    """The stretch to go by: of the right sign and unit, and then the site as it now stands."""
    share = lengths / lengths.sum()
    right = levels > 0 if share[levels > 0].sum() > 0.1 else levels < 0
    right = np.isin(np.sign(levels), np.sign(levels[vouched])) if vouched.any() else right
    same_unit = np.abs(np.log(np.abs(factors[:, None] / factors))) < np.log(_UNIT_FACTOR)
    votes = same_unit @ share * np.where(np.abs(levels) > _IMPLAUSIBLE_MW, 0.2, 1.0)
    right &= same_unit[(votes * right).argmax()]
    lasting = right & (lengths >= _LEAST_DAYS_KEPT)
    return int(np.flatnonzero(lasting if lasting.any() else right)[-1])
