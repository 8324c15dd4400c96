"""A site's past by the encoder model: its effective weather, and what its meter would have read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loadprism.convex.fit import effective_capacity_mw
from loadprism.devices import net_of
from loadprism.neighbours.nearby import Nearby
from loadprism.neighbours.profile import UsualWeek
from loadprism.network.arrays import Floats
from loadprism.neural.descent import features_of
from loadprism.neural.model import Features
from loadprism.neural.nodes import Air
from loadprism.neural.rows import USUAL_SPREAD, Rows, past_rows, whereabouts
from loadprism.neural.site_weights import fitted_weights
from loadprism.neural.trained import Trained
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions

# Set on weeks deleted from `ausgrid`.
_RIDGE, _TURNING, _OUTLIER_SIZES, _LEAST_SPREAD = 0.03, 13, 3.0, 0.02


@dataclass(frozen=True)
class Reconstruction:
    """No row holds the site's own reading."""

    trained: Trained
    reported: Conditions
    under_sky: Conditions
    """The same, with any sky from the meters."""
    nearby: Nearby | None

    @cached_property
    def _rows(self) -> Rows:
        periods = np.arange(self.reported.grid.size)
        return past_rows(self.reported, periods, self.under_sky, self.nearby)

    @cached_property
    def _features(self) -> Features:
        places, links = self.trained.description.places, self.nearby and self.nearby.links
        return features_of(
            self.trained.model, self._rows, whereabouts(self.reported.site, places, links)
        )

    def effective(self) -> Conditions:
        """The temperature and irradiance that are known, corrected. Their means stay, since no
        meter can show those."""
        conditions, clear = self.under_sky, clear_sky_ghi(self.under_sky.sun)
        change = Air(*(self._features.correction * USUAL_SPREAD).astype(np.float64).T)
        weather = dict(conditions.weather)
        if "temperature_c" in weather:
            weather["temperature_c"] = (
                conditions.temperature_c + change.temperature_c - change.temperature_c.mean()
            )
        if "ghi_w_m2" in weather:
            more = change.clearness - change.clearness @ clear / max(clear.sum(), 1)
            weather["ghi_w_m2"] = np.maximum(weather["ghi_w_m2"] + more * clear, 0)
        return replace(conditions, weather=weather)

    def parts_mw(self, power_mw: Floats) -> dict[str, Floats]:
        """The base and each device, with the site's weights fitted to the known readings."""
        features, grid = self._features, self.reported.grid
        prior, unit_mw = self.trained.prior(
            self.reported.site, effective_capacity_mw(power_mw) / 100
        )
        columns = features.curves, features.shapes, self._rows.band
        importance = np.full(grid.size, 1 / grid.per_day)
        own = fitted_weights(
            *columns, power_mw / unit_mw, importance, UsualWeek(self.reported), prior
        )
        return {
            name: unit_mw * power.astype(np.float64) for name, power in own.parts(*columns).items()
        }

    def expected_mw(self, power_mw: Floats, lent_mw: Floats | None = None) -> Floats:
        """Given the neighbours' weighted readings, the model explains what those leave.

        Each token then also gets weights of the site's own, which turn with the time of day:
        offices tell most by day, and water heaters by night.
        """
        if lent_mw is None or self.nearby is None:
            return np.asarray(net_of(self.parts_mw(power_mw)))
        features, usual = self._features, UsualWeek(self.reported)
        own = np.column_stack([lent_mw, features.curves, *features.shapes.values()]).astype(
            np.float32
        )
        own -= usual(own)
        own /= np.maximum(own.std(axis=0), _LEAST_SPREAD * np.abs(own).max(axis=0) + 1e-6)
        told = np.column_stack([own[:, 0], np.nan_to_num(self._rows.neighbours)])
        turns = np.outer(self.reported.minute, [1, 2]) * 2 * np.pi / (24 * 60)
        waves = np.hstack([np.sin(turns), np.cos(turns)]).astype(np.float32)
        columns = np.hstack([own, told, *(told[:, :_TURNING] * wave[:, None] for wave in waves.T)])
        left_mw = power_mw - lent_mw - usual(power_mw - lent_mw)
        read = ~np.isnan(left_mw)
        size_mw = np.abs(left_mw[read])
        weights = 1 / np.maximum(size_mw / (_OUTLIER_SIZES * np.median(size_mw) + 1e-12), 1)
        weighted = (columns[read] * weights[:, None]).astype(np.float32).T
        gram = weighted @ columns[read] + _RIDGE * read.sum() * np.eye(columns.shape[1])
        return np.asarray(lent_mw + columns @ np.linalg.solve(gram, weighted @ left_mw[read]))
