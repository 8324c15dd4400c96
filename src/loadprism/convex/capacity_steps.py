"""The dates on which a generator's capacity stepped: a farm connects, or an inverter fails.

Each day gives a noisy size: the response of the readings to the generator's shape within that day.
A step is a change in that size which stands out from its scatter on both sides.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from loadprism.convex.fit import Fit
from loadprism.convex.pooling import POOLED_YEARS
from loadprism.devices.device import Device, at_best
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S

# Set so that no real site without a known change has one, but for a few of `ausgrid`'s transfers.
_WINDOW_DAYS = (45, 120)
_LEAST_DAYS = 20
_LEAST_SIGMAS = 6.0
_LEAST_POINTS = 10.0
_LEAST_HIDDEN_SHARE, _LEAST_METERED_SHARE = 0.35, 0.18
"""Of the larger side. The weather's error moves a size this much from season to season."""
_SEASON_DAYS, _BRIEF_MARGIN, _SHORT_MARGIN = 90, 1.5, 2.0
"""A change of season can look like one of solar, until another season or a year has been seen."""
_MOST_STEPS = 8


@dataclass(frozen=True)
class _Days:
    """A day's size is its `response` over its `signal`."""

    start_s: Ints
    response: Floats
    signal: Floats

    def size(self, first: Ints, stop: Ints) -> tuple[Floats, Floats]:
        """Over each window of days, with its variance."""
        r, s = self.response, self.signal
        sums = np.cumulative_sum([r, s, r * r, r * s, s * s], axis=1, include_initial=True)
        r, s, rr, rs, ss = sums[:, stop] - sums[:, first]
        size = r / s
        return size, np.maximum(rr - 2 * size * rs + size**2 * ss, 1e-12) / s**2


def find_steps(fit: Fit, device: Device) -> tuple[int, ...]:
    """The instants, in order. The fit may have steps already, which are not taken on trust."""
    days = _days(fit, device)
    edges = [0, len(days.signal)]
    for _ in range(_MOST_STEPS):
        found = (_clearest(fit, days, *span) for span in pairwise(edges))
        sigmas, day = max(found)
        if sigmas < _LEAST_SIGMAS:
            break
        edges = sorted([*edges, day])
    return tuple(days.start_s[edges[1:-1]].tolist())


def borne_out(fit: Fit, device: Device) -> tuple[int, ...]:
    """The steps that show in the response to the weather too, and not only in the usual day."""
    design, layout = fit.design, fit.layout
    sizes, changes_s = design.figures[device.name] @ fit.coefficients, design.changes_s[device.name]
    days = np.diff([layout.start_s, *changes_s, layout.cut_s]) / DAY_S
    margin = np.where(np.minimum(days[1:], days[:-1]) < _SEASON_DAYS, _BRIEF_MARGIN, 1)
    margin = np.maximum(margin, _SHORT_MARGIN * (layout.covered_years < POOLED_YEARS))
    least = _least_step(fit, sizes[:-1], sizes[1:]) * (margin if "profile" in design.columns else 1)
    large_s = np.array(changes_s)[
        np.abs(np.diff([sizes, fit.figures[device.name]])).min(axis=0) > least
    ]
    return tuple(at for at in layout.steps_s.get(device.name, ()) if at in large_s)


def _least_step(fit: Fit, before: Floats, after: Floats) -> Floats:
    is_hidden = fit.conditions.site.kind == "substation"
    share = _LEAST_HIDDEN_SHARE if is_hidden else _LEAST_METERED_SHARE
    return np.maximum(_LEAST_POINTS, share * np.maximum(before, after))


def _days(fit: Fit, device: Device) -> _Days:
    design, calendar = fit.design, fit.conditions.calendar
    rows, shapes = np.flatnonzero(design.rows), -design.columns[device.name].values
    mix = fit.coefficients[design.slices[device.name]].reshape(-1, shapes.shape[1]).sum(axis=0)
    mix = mix.clip(0) + 0.1
    shape = shapes[rows] @ mix / max(at_best(shapes, mix) @ mix, 1e-9)
    # Drift bends towards a step, so it is put back with the device's own terms.
    own = [
        t.name for t in design.columns.values() if t.device == device.name and t.component != "base"
    ]
    output = -(fit.residual + fit.power("drift", "steps", *own))[rows]
    _, first, day = np.unique(calendar.day[rows], return_index=True, return_inverse=True)
    unique = shape
    if "profile" in design.columns:
        # A transfer moves a day's level and scales its demand, so those are not evidence.
        level = np.ones(len(rows))
        demand = _without(fit.power("profile")[rows], level, day)
        unique = _without(_without(shape, level, day), demand, day)
    response, signal = (np.bincount(day, unique * v).astype(np.float64) for v in (output, shape))
    kept = (signal > 1e-6) & (np.bincount(day) >= fit.conditions.grid.per_day / 2)
    return _Days(fit.conditions.grid.seconds[rows[first[kept]]], response[kept], signal[kept])


def _without(values: Floats, cause: Floats, day: Ints) -> Floats:
    """What is left of each day's values after a regression on its `cause`."""
    slope = np.bincount(day, values * cause) / np.maximum(np.bincount(day, cause**2), 1e-12)
    return np.asarray(values - slope[day] * cause)


def _clearest(fit: Fit, days: _Days, first: int, stop: int) -> tuple[float, int]:
    """The best step between two days: its size in standard errors, and its first day."""
    at, best = np.arange(first + _LEAST_DAYS, stop - _LEAST_DAYS + 1), (0.0, 0)
    for window in _WINDOW_DAYS if len(at) else ():
        lows, highs = np.maximum(at - window, first), np.minimum(at + window, stop)
        (before, spread), (after, other) = days.size(lows, at), days.size(at, highs)
        least = _least_step(fit, before, after)
        step = np.abs(after - before)
        sigmas = (step > least) * step / np.sqrt(spread + other)
        if sigmas[i := sigmas.argmax()] > best[0]:
            day = _likeliest(days, int(lows[i]), int(at[i]), int(highs[i]))
            best = (float(sigmas[i]), int(np.clip(day, at[0], at[-1])))
    return best


def _likeliest(days: _Days, first: int, about: int, stop: int) -> int:
    """The day on which one size gives way to the other. The larger is also the noisier."""
    response, signal = days.response[first:stop], days.signal[first:stop]
    costs = []
    for side in (slice(about - first), slice(about - first, None)):
        error = np.abs(response - signal * response[side].sum() / signal[side].sum()) / np.sqrt(
            signal
        )
        spread = error[side].mean() + 1e-9
        costs.append(error / spread + np.log(spread))
    return first + int(np.cumulative_sum(costs[0] - costs[1], include_initial=True).argmin())
