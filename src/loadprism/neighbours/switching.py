"""Load transfers, from the balance of power between neighbours.

Switching moves load at once, so it is a step at every scale from an hour to days, and what one site
loses a few others gain. Weather and holidays move all sites together, and the covariance of the
sites' steps takes that out. For a pattern p of gains and losses and the steps d_k at scale k,

    z = Σ_k p'Q_k d_k / sqrt(Σ_k p'Q_k p)

is the evidence for a switch. A transfer is two opposite switches, with the new level held between.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from loadprism.neighbours.covariance import covariance_of, precision_from
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import YEAR_DAYS
from loadprism.prepare.series import SD_PER_MAD, mean_of_known
from loadprism.prepare.trace import by_day

# Set on transfers injected into `ausgrid`, for a tenth of its real time to be flagged.
_SCALES_H = (1, 4, 24, 120)
_SWITCH_Z, _TRANSFER_Z, _LASTING_Z, _COUNTERPART_Z, _OWN_Z = 2.6, 4.3, 9.0, 4.0, 3.0
"""In each site's own robust standard deviations."""
_USUAL_LENGTH_H, _LONG_COST_Z = (4 * 24, 10 * 24), 3.0
"""A transfer of another length needs this much more for each factor of e: a long one has more
chances of a false end, and a short one may be a spell of local weather."""
_PLAIN_MARGIN_Z, _BUSY_A_YEAR, _QUIET_MARGIN_Z, _QUIET_SITE_YEARS = 3.7, 0.3, 3.0, 25
"""Noise hardly ever passes the first. With fewer such transfers than the second for each site, the
rest need up to the third. The last is a prior, so that two or three do not make a small network
busy. Set on a synthetic network that has none."""
_OVERSHADOWED = 0.4
"""Moved load has a daily shape, so a step under this share of a transfer is part of that one."""
_WEAKER_SWITCH = 3.8
"""Two switches count for no more than this many times the weaker."""
_LEAST_SHARE, _LEAST_LASTING_SHARE = 0.06, 0.07
"""Of the site's mean load."""
_HELD_SHARE, _RETURN_SHARE = 0.3, 0.8
"""Of the step: what each quarter of a transfer must keep, and how near its end must come back."""
_BASELINE_H, _MONTH_H, _LONGEST_H, _SAME_SWITCH_H = 4 * 24, 30 * 24, 150 * 24, 18
_MOST_ENDS_TRIED = 25
_LIKELY_PARTNERS, _POSSIBLE_PARTNERS, _FARTHEST_PARTNER_KM = 3, 8, 50.0
_OUTLIER_SDS = 3.0
_MOST_STEPS_SAMPLED = 6000


class Switched(NamedTuple):
    """Hours from `start` up to `stop` (None if it lasts), and each site's gain in its own unit."""

    start: int
    stop: int | None
    gains: dict[int, float]


@dataclass(frozen=True)
class _Scale:
    pull: np.ndarray
    """(hours, sites): Q d, for the step between the windows on either side of each hour."""
    precision: Floats
    weight: np.ndarray
    """Of each hour: less at the times, and on the days, when all the sites are hard to foresee."""


class _Candidate(NamedTuple):
    margin: float
    """Of z, over what it needs."""
    site: int
    start: int
    stop: int | None
    pattern: np.ndarray
    z: float


class StepEvidence:
    """The steps in hourly anomalies, with gaps filled. Each site is in units of its mean load."""

    def __init__(self, anomalies: np.ndarray, known: Mask, size_mw: Floats, km: Floats) -> None:
        # A switch shows only at a site that was read for most of the two days around it.
        self._is_read = uniform_filter1d(known.T.astype(np.float32), 49, axis=1) > 0.7
        self._size_mw, self._km, self._hours = size_mw, km, len(anomalies)
        self._totals = np.cumulative_sum(anomalies, axis=0, include_initial=True, dtype=np.float64)
        self._scales = [self._scale(hours) for hours in _SCALES_H]
        self._weights = np.array([scale.weight for scale in self._scales])
        self._pull = np.sum([s.weight[:, None] * s.pull for s in self._scales], axis=0).T.copy()

    def _scale(self, hours: int) -> _Scale:
        totals = np.pad(self._totals, ((hours, hours), (0, 0)), mode="edge")
        steps = (
            totals[2 * hours : -1] - 2 * totals[hours : -hours - 1] + totals[: -2 * hours - 1]
        ).astype(np.float32) / hours
        sample = steps[:: len(steps) // _MOST_STEPS_SAMPLED | 1]
        precision = precision_from(covariance_of(sample))
        for _ in range(2):  # the switches themselves must not pass for a site's usual noise
            own = sample @ (precision / precision.diagonal()).astype(np.float32)
            limit = _OUTLIER_SDS * np.abs(own).mean(axis=0)
            precision = precision_from(covariance_of(sample - own + own.clip(-limit, limit)))
        pull = steps @ precision.astype(np.float32)
        size = np.minimum(np.abs(pull) / np.sqrt(precision.diagonal(), dtype=np.float32), 3).mean(
            axis=1
        )
        by_hour = np.resize(mean_of_known(by_day(size, 24)), len(size))
        lately = uniform_filter1d(size / by_hour, max(24, 4 * hours) | 1, mode="nearest")
        noise = np.maximum(by_hour * lately / np.sqrt(2 / np.pi), 0.5)
        return _Scale(pull, precision, (noise**-2).astype(np.float32))

    def switched(self, sites: Sequence[int]) -> list[Switched]:
        """These sites' transfers, the clearest first. Each switch is explained only once."""
        found: list[tuple[float, Switched]] = []
        switching = np.zeros((self._hours, len(self._km)), bool)
        largest = np.zeros(switching.shape, np.float32)
        candidates = [each for site in sites for each in self._candidates(site)]
        for candidate in sorted(candidates, key=_rank):
            _, site, start, stop, *_ = candidate
            edges = [start] if stop is None else [start, stop]
            if switching[edges, site].any():
                continue
            gains = self._gains(candidate, edges, switching)
            if not gains or abs(gains[site]) < _OVERSHADOWED * largest[edges, site].max():
                continue
            if any(_undoes(Switched(start, stop, gains), other, site) for _, other in found):
                continue
            found.append((candidate.margin, Switched(start, stop, gains)))
            for edge in edges:
                switching[max(edge - _SAME_SWITCH_H, 0) : edge + _SAME_SWITCH_H, list(gains)] = True
            beside = slice(max(start - _BASELINE_H, 0), edges[-1] + _BASELINE_H), list(gains)
            largest[beside] = np.maximum(largest[beside], np.abs(list(gains.values())))
        # A faint transfer is believed only on a network that plainly has many.
        site_years = len(sites) * self._hours / 24 / YEAR_DAYS + _QUIET_SITE_YEARS
        plain = sum(margin > _PLAIN_MARGIN_Z for margin, _ in found) / site_years
        least = _QUIET_MARGIN_Z * max(1 - plain / _BUSY_A_YEAR, 0)
        return [switched for margin, switched in found if margin >= least]

    def _patterns(self, site: int) -> np.ndarray:
        """The site's gain of 1, with its loss shared evenly among none to three near sites."""
        near = self._near(site, _LIKELY_PARTNERS)
        partners = [list(chosen) for count in range(4) for chosen in combinations(near, count)]
        patterns = np.zeros((len(self._km), len(partners)), np.float32)
        patterns[site] = 1
        for column, chosen in enumerate(partners[1:], 1):
            patterns[chosen, column] = -self._size_mw[site] / self._size_mw[chosen] / len(chosen)
        return patterns

    def _near(self, site: int, count: int) -> list[int]:
        order = [int(i) for i in np.argsort(self._km[site], kind="stable") if i != site]
        return [i for i in order if self._km[site, i] <= _FARTHEST_PARTNER_KM][:count]

    def _candidates(self, site: int) -> Iterator[_Candidate]:
        patterns = self._patterns(site)
        used = np.flatnonzero(patterns.any(axis=1))
        information = [np.sum(s.precision @ patterns * patterns, axis=0) for s in self._scales]
        z = (
            patterns[used].T
            @ self._pull[used]
            / np.sqrt(np.array(information, np.float32).T @ self._weights)
        )
        sample = np.abs(z[:, :: self._hours // _MOST_STEPS_SAMPLED * 8 + 7])
        z /= np.maximum(SD_PER_MAD * np.median(sample, axis=1, keepdims=True), 0.5)
        strength = np.abs(z).max(axis=0)
        peaks = strength == maximum_filter1d(strength, 2 * _SAME_SWITCH_H + 1)
        edges = np.flatnonzero(peaks & (strength > _SWITCH_Z) & self._is_read[site])
        edges = edges[(edges >= 24) & (edges <= self._hours - 24)]
        z = z[:, edges].T
        daily = self._scales[_SCALES_H.index(24)].precision @ patterns
        daily /= np.sum(daily * patterns, axis=0)

        def held(
            first: Ints, last: Ints, best: Ints, sign: Floats, least: float, ends: bool
        ) -> Mask:
            """Whether the level between these hours stays apart from the level outside them."""
            quarters = [first + (last - first) * i // 4 for i in range(5)]
            hours = np.array([first - _BASELINE_H, *quarters, last + _BASELINE_H]).clip(
                0, self._hours
            )
            totals = np.einsum("hcs,sc->hc", self._totals[hours], daily[:, best])
            levels = sign * np.diff(totals, axis=0) / np.diff(hours, axis=0).clip(1)
            inside = levels[1:5] - ((levels[0] + levels[5]) / 2 if ends else levels[0])
            step = inside.mean(axis=0)
            step *= (np.abs(levels[0] - levels[5]) < _RETURN_SHARE * step) | (not ends)
            return np.asarray(
                (step > least) & (inside.min(axis=0) > _HELD_SHARE * step * (2 - ends))
            )

        # Each switch may be undone by one of the next few, or by any later one that is clear.
        first, last = np.triu_indices(len(edges), 1)
        hours, clear = edges[last] - edges[first], strength[edges] > 2 * _SWITCH_Z
        tried = (last - first <= _MOST_ENDS_TRIED) | (clear[first] & clear[last])
        tried &= (hours >= 24) & (hours <= _LONGEST_H)
        first, last, hours = first[tried], last[tried], hours[tried]
        weaker = np.minimum(np.abs(z[first]), np.abs(z[last]))
        both = np.minimum(np.abs(z[first] - z[last]), _WEAKER_SWITCH * weaker) / np.sqrt(2)
        both *= z[first] * z[last] < 0
        needed = _TRANSFER_Z + _LONG_COST_Z * np.abs(np.log(hours / hours.clip(*_USUAL_LENGTH_H)))
        best, margin = both.argmax(axis=1), both.max(axis=1) - needed
        chosen = np.flatnonzero(margin > 0)
        first, last, best, margin = first[chosen], last[chosen], best[chosen], margin[chosen]
        sign = np.sign(z[first, best])
        for i in np.flatnonzero(
            held(edges[first], edges[last], best, sign, _LEAST_SHARE, ends=True)
        ):
            start, stop = edges[[first[i], last[i]]].tolist()
            yield _Candidate(
                margin[i], site, start, stop, patterns[:, best[i]], both[chosen[i], best[i]]
            )
        best = np.abs(z).argmax(axis=1)
        own = z[np.arange(len(z)), best]
        ends = np.minimum(edges + _MONTH_H, self._hours)
        lasts = held(edges, ends, best, np.sign(own), _LEAST_LASTING_SHARE, ends=False)
        for i in np.flatnonzero(lasts & (np.abs(own) > _LASTING_Z)):
            yield _Candidate(
                abs(own[i]) - _LASTING_Z,
                site,
                int(edges[i]),
                None,
                patterns[:, best[i]],
                abs(own[i]),
            )

    def _gains(self, candidate: _Candidate, edges: list[int], switching: Mask) -> dict[int, float]:
        """The sites that took part and their gains; none if other transfers explain it."""
        site, pattern = candidate.site, candidate.pattern
        pull, information = np.zeros(len(self._km)), 1e-9 * np.eye(len(self._km))
        whole_pull = whole_information = 0.0
        each_z = []
        # A site that is already known to switch at both times may be the other end.
        is_partner = (pattern != 0) & switching[edges].all(axis=0)
        for sign, edge in zip((1, -1), edges, strict=False):
            own = np.tensordot(self._weights[:, edge], [s.precision for s in self._scales], 1)
            left = sign * self._pull[:, edge].astype(np.float64)
            whole_pull, whole_information = (
                whole_pull + pattern @ left,
                whole_information + pattern @ own @ pattern,
            )
            if len(busy := np.flatnonzero(switching[edge] & ~is_partner)):
                through = np.linalg.solve(own[np.ix_(busy, busy)], own[busy]).T
                left, own = left - through @ left[busy], own - through @ own[busy]
            pull, information = pull + left, information + own
            each_z.append(pattern @ left / np.sqrt(pattern @ own @ pattern))
        # The candidate's z was in robust units, and so must these be.
        unit = candidate.z / (whole_pull / np.sqrt(whole_information))
        left_z = unit * (pattern @ pull) / np.sqrt(pattern @ information @ pattern)
        weaker_z = _WEAKER_SWITCH * min(unit * z for z in each_z) / np.sqrt(2)
        if min(left_z, weaker_z) < candidate.z - candidate.margin:
            return {}

        def fitted(sites: list[int]) -> tuple[Floats, Floats]:
            variance = np.linalg.inv(information[np.ix_(sites, sites)])
            return variance @ pull[sites], np.sqrt(variance.diagonal())

        def evidence(other: int, beside: list[int]) -> float:
            """That it lost what the site gained. The pattern's own choice has some already."""
            gains, sds = fitted([*beside, other])
            share = -gains[-1] * self._size_mw[other] / (gains[0] * self._size_mw[site])
            z = abs(unit * gains[-1]) / sds[-1] * (1.5 if pattern[other] else 1)
            return float(z) if 0.1 < share < 3 else 0.0

        sites = [site]
        others = [
            s
            for s in self._near(site, _POSSIBLE_PARTNERS)
            if self._is_read[s, edges].all() and len(set(switching[edges, s])) == 1
        ]
        while others and len(sites) < 4:
            scores = [evidence(other, sites) for other in others]
            if max(scores) < _COUNTERPART_Z:
                break
            sites.append(others.pop(int(np.argmax(scores))))
        # A switch at a site of the pattern that is no counterpart must not pass for this one's.
        rest = [s for s in np.flatnonzero(pattern).tolist() if s not in sites]
        gains, sds = fitted([*sites, *rest])
        if unit * gains[0] / sds[0] < _OWN_Z:
            return {}
        gains = gains[: len(sites)]
        is_large = gains[0] * np.sign(unit) > _LEAST_SHARE / 2
        return dict(zip(sites, gains.tolist(), strict=True)) if is_large else {}


def _undoes(later: Switched, other: Switched, site: int) -> bool:
    """Whether it opens late in another transfer, and is only the normal running after that."""
    if other.stop is None or not other.stop - _BASELINE_H <= later.start < other.stop:
        return False
    outlasts = later.stop is None or later.stop > other.stop + _BASELINE_H
    return outlasts and -2 < other.gains.get(site, 0) / later.gains[site] < -0.5


def _rank(candidate: _Candidate) -> float:
    """Of two readings of the same switches, the shorter is the likelier. A lasting one is last."""
    if candidate.stop is None:
        return 1 / candidate.z
    return -candidate.z / math.pow(_USUAL_LENGTH_H[1] + candidate.stop - candidate.start, 0.25)
