"""The cloud that the weather missed, read from the meters of sites with solar.

By day the sites' anomalies are x = −b f + demand, where f is the anomaly of a typical fleet's
output and b each site's solar. Dark hours show how demand varies together without f, so f follows
by generalised least squares. Each site gets the estimate from the *other* sites, and cannot take
its own demand for sky. A metered farm has no demand, so it gives b directly and outweighs the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadprism.convex.nonnegative import nonnegative
from loadprism.neighbours.clearness import HIGH_OUTPUT, TypicalFleet
from loadprism.neighbours.covariance import covariance_of
from loadprism.neighbours.profile import UsualWeek
from loadprism.network.arrays import Floats, Mask
from loadprism.physics.heating import cold, warmth
from loadprism.prepare.clock import middle_min
from loadprism.prepare.series import group_means, mean_of_known

# Set on `ausgrid`, and on a metered farm hidden in three dozen series of real demand.
_LOW_OUTPUT, _DAY_OUTPUT, _NOON_OUTPUT = (0.05, 0.3), 0.25, 0.55
"""Under a clear sky, as shares of capacity."""
_MILD_C = 21.0
_LEAST_DAYLIGHT_H, _LEAST_SITES = 360, 4
_RIDGE = 0.03
_LOCAL_CLOUD, _CLOUD_KM = 0.05, 40.0
"""The share of the sky's variance that is a site's own, and the distance at which it all is."""
_FARTHEST_FARM_KM, _FARTHEST_SITE_KM = 25.0, 50.0
_FORESEEN_SHARE = 0.3
"""Of the sky's variance, that temperature and the nights on either side foretell."""
_LEAST_RELIABILITY = 0.5
"""The share of the estimate's variance that the sites which it left out must bear out."""
_LEAST_CONTRAST, _LATEST_MIN, _LEAST_ON_DAYS_OFF, _LEAST_AGREEMENT = 1.5, 90, 0.7, 0.3
"""What tells cloud from demand. Its effect is this much larger under a high sun than a low one,
centred this near noon, nearly as large on days off, and correlated with any reported cloud."""
_GOOD_WEATHER = 0.88
"""Irradiance that follows the sky this closely is kept, as its scale is surer than the meters'."""
_PLAIN_CONTRAST = 2.3
"""Without temperature, air conditioning passes for cloud wherever solar is less plain."""
_LEAST_SOLAR = 0.12
"""Of a site's mean load. With less, the error that neighbours share would pass for solar, so
reported irradiance is preferred."""


class _Shared(NamedTuple):
    """What all the sites say of f."""

    of_meters: float
    of_weather: float
    """The weights on the two estimates."""
    variance: float
    scale: float
    """From f to a share of capacity."""


@dataclass(frozen=True)
class MeterSky:
    """A neighbourhood's sky."""

    fleet: TypicalFleet
    usual: UsualWeek
    power: np.ndarray
    """Periods by sites: import positive, in units of each site's mean load. NaN is unknown."""
    anomalies: np.ndarray
    """Of that from the usual week, with the gaps filled."""
    km: Floats
    is_farm: Mask

    def clearness(self, site: int) -> Floats | None:
        """Irradiance over a clear sky's; NaN where the meters are silent, and None if they do not
        improve on the weather."""
        if not (shared := self._shared) or not (weights := self._weights(site)).any():
            return None
        solar = self._loadings[site] / shared.scale
        if self._reported.any() and (solar < _LEAST_SOLAR or self.is_farm[site]):
            return None
        unforeseen, foreseen = (-(part @ weights) for part in self._parts)
        kept = min(_FORESEEN_SHARE * shared.variance / (foreseen[self._day].var() + 1e-12), 1.0)
        anomaly = shared.of_meters * unforeseen + shared.of_weather * self._reported
        counts = np.abs(weights * self._loadings)
        is_seen = self._known @ counts > counts.sum() / 2
        return self.fleet.clearness(
            np.where(is_seen, shared.scale * (anomaly + kept * foreseen), np.nan)
        )

    @cached_property
    def _known(self) -> Mask:
        return np.asarray(~np.isnan(self.power))

    @cached_property
    def _day(self) -> Mask:
        return np.asarray((self.fleet.clear > _DAY_OUTPUT) & (self._known.mean(axis=1) > 0.3))

    @cached_property
    def _dark(self) -> Mask:
        """While people are up."""
        c = self.fleet.conditions
        return np.asarray((c.sun.up < 0.1) & (c.minute > 5 * 60) & (c.minute < 22 * 60))

    @cached_property
    def _low_sun(self) -> Mask:
        return (self.fleet.clear > _LOW_OUTPUT[0]) & (self.fleet.clear < _LOW_OUTPUT[1])

    @cached_property
    def _mild(self) -> Mask:
        """Air conditioning is also busiest under a high sun. Without a thermometer, a hot day
        shows in the load of its evening."""
        c, noon = self.fleet.conditions, self.fleet.clear > _NOON_OUTPUT
        air_c = c.drivers.mean("temperature_c", 6)
        if self._has_temperature:
            mild_c = np.fmax(_MILD_C, pd.Series(air_c[noon]).quantile(1 / 3))
            return np.asarray(~(air_c > mild_c))
        day, evening = c.calendar.day - c.calendar.day.min(), self._dark & (c.minute > 12 * 60)
        load = group_means(np.where(evening, mean_of_known(self.power.T), np.nan), day)
        return np.asarray(load[day] < np.nanmedian(load))

    @property
    def _has_temperature(self) -> bool:
        return bool(np.isnan(self.fleet.conditions.temperature_c).mean() < 0.5)

    @cached_property
    def _causes(self) -> np.ndarray:
        """What foretells a day's demand: temperature, and the load before dawn and after dusk."""
        c = self.fleet.conditions
        airs_c = [c.drivers.mean("temperature_c", hours) for hours in (1, 6, 24)]
        felt = [shape for t in airs_c for shape in (cold(t), warmth(t, 18.0), warmth(t, 24.0))]
        weather = np.array(felt, np.float32).T
        day, night = c.calendar.day - c.calendar.day.min(), c.sun.up < 0
        common = self.anomalies @ np.linalg.eigh(covariance_of(self.anomalies[night]))[1][:, -3:]
        dawn, dusk = (c.minute > 3 * 60) & (c.minute < 12 * 60), self._dark & (c.minute > 12 * 60)
        nights = [
            group_means(np.where(night & side, load, np.nan), day)[day]
            for side in (dawn, dusk)
            for load in common.T
        ]
        return np.nan_to_num(
            np.column_stack([weather - self.usual(weather), *nights]).astype(np.float32)
        )

    def _split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What those causes leave at each time of day, and what they foretell."""
        band, foreseen = self.fleet.conditions.minute // 120, np.zeros_like(values)
        for rows in (np.flatnonzero(band == each) for each in range(12)):
            x = self._causes[rows]
            gram = (x.T @ x).astype(np.float64) + 1e-3 * np.eye(x.shape[1])
            foreseen[rows] = x @ np.linalg.solve(gram, x.T @ values[rows]).astype(np.float32)
        return values - foreseen, foreseen

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        return self._split(self.anomalies)

    @cached_property
    def _reported(self) -> np.ndarray:
        """The unforeseen part of f by the weather; zero where that has no irradiance."""
        output = self.fleet.reported
        return self._split(np.nan_to_num(output - self.usual(output)))[0]

    def _covariance(self, rows: Mask) -> Floats:
        return covariance_of(self._parts[0][rows])

    @cached_property
    def _by_day_and_dark(self) -> tuple[Floats, Floats]:
        by_day, demand = self._covariance(self._day), self._covariance(self._dark)
        if not self._has_temperature:
            # What hot days add to mild ones is then demand too.
            sd = np.outer(*[np.sqrt(by_day.diagonal() + 1e-12)] * 2)
            levels, vectors = np.linalg.eigh(
                (
                    self._covariance(self._day & ~self._mild)
                    - self._covariance(self._day & self._mild)
                )
                / sd
            )
            demand = demand + (vectors * levels.clip(0) @ vectors.T) * sd
        return by_day, demand

    @cached_property
    def _farm(self) -> int | None:
        """The farm that is nearest to most sites, if it is near enough to share their sky."""
        km = np.where(
            self.is_farm & (self._known.mean(axis=0) > 0.5), np.median(self.km, axis=1), np.inf
        )
        return int(km.argmin()) if km.min() <= _FARTHEST_FARM_KM else None

    @cached_property
    def _loadings(self) -> Floats:
        """b, up to a factor: what a high sun adds to the covariance under a low one."""
        if (farm := self._farm) is not None:
            return np.asarray(self._by_day_and_dark[0][farm])
        noon, mild = self.fleet.clear > _NOON_OUTPUT, self._mild
        high, low = self._covariance(noon & mild), self._covariance(self._low_sun & mild)
        sd = np.sqrt(high.diagonal() + 1e-12)
        excess, loadings = (high - low) / np.outer(sd, sd), np.full(len(sd), 0.5)
        # By principal axes: a site's own variance counts only as far as it is shared.
        for _ in range(8):
            np.fill_diagonal(excess, np.minimum(loadings**2, 1))
            levels, vectors = np.linalg.eigh(excess)
            loadings = vectors[:, -1] * np.sqrt(max(levels[-1], 0))
        return np.asarray(loadings * sd * np.sign(loadings.sum()))

    def _weights(self, site: int) -> np.ndarray:
        """On the other sites' anomalies, for an unbiased estimate of the sky over this one."""
        (by_day, dark), b = self._by_day_and_dark, self._loadings
        others = (np.arange(len(b)) != site) & (self.km[site] <= _FARTHEST_SITE_KM)
        weights = np.zeros(len(b), np.float32)
        if others.sum() >= _LEAST_SITES - 1 or (others & self.is_farm).any():
            variance = np.median((by_day.diagonal() - dark.diagonal()).clip(0) / (b**2 + 1e-30))
            apart = _LOCAL_CLOUD + (self.km[site] / _CLOUD_KM) ** 2
            noise = dark + np.diag(_RIDGE * dark.diagonal() + apart * variance * b**2 + 1e-12)
            pulls = np.linalg.solve(noise[np.ix_(others, others)], b[others])
            weights[others] = pulls / (pulls @ b[others] or np.inf)
        return weights

    @cached_property
    def _shared(self) -> _Shared | None:
        """Each site's own anomalies are regressed on the others' sky and on the weather's."""
        day, grid = self._day, self.fleet.conditions.grid
        if day.sum() < _LEAST_DAYLIGHT_H * grid.per_hour:
            return None
        b, x, reported = self._loadings, self._parts[0][day], self._reported[day]
        weights = np.column_stack([self._weights(site) for site in range(len(b))])
        skies, is_judge = -x @ weights, weights.any(axis=0) & ~self.is_farm
        votes = is_judge * b / (self._by_day_and_dark[0].diagonal() + 1e-12)
        if not votes @ b > 0:
            return None
        votes, cross = votes / (votes @ b), reported @ skies / len(x)
        squares = [[(skies**2).mean(axis=0), cross], [cross, np.full(len(b), reported.var())]]
        gram = np.array(squares) @ (votes * b)
        moments = -np.array([(x * skies).mean(axis=0), reported @ x / len(x)]) @ votes
        sky = -(self._parts[0] @ (weights @ (votes * b)).astype(np.float32))
        if gram[0, 1] ** 2 > _GOOD_WEATHER**2 * gram[1, 1] * moments[0]:
            return None
        if moments[0] < _LEAST_RELIABILITY * gram[0, 0] or not self._is_cloud(sky):
            return None
        scale = self.fleet.scale(
            np.where(day, sky, np.nan) * min(np.sqrt(moments[0] / sky[day].var()), 1)
        )
        ridge = 1e-6 * np.diag(gram.diagonal() + 1e-12)
        of_meters, of_weather = nonnegative((gram + ridge)[None], moments[None, :, None]).ravel()
        return _Shared(of_meters, of_weather, moments[0], scale) if np.isfinite(scale) else None

    def _is_cloud(self, sky: np.ndarray) -> bool:
        """Offices and air conditioning also vary together by day."""
        conditions, size = self.fleet.conditions, np.abs(sky).astype(np.float64)
        is_high, is_off = self._day & (self.fleet.clear > HIGH_OUTPUT), conditions.day_off > 0
        reported = self._reported[self._day]
        contrast = _LEAST_CONTRAST if self._has_temperature else _PLAIN_CONTRAST
        return bool(
            size[is_high].mean() > contrast * size[self._low_sun].mean()
            and size[is_high & is_off].mean() > _LEAST_ON_DAYS_OFF * size[is_high & ~is_off].mean()
            and abs(middle_min(size, np.arange(len(size)), conditions, 0.1)) < _LATEST_MIN
            and (
                not reported.any() or np.corrcoef(reported, sky[self._day])[0, 1] > _LEAST_AGREEMENT
            )
        )
