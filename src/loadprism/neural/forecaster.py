"""The encoder model as a forecaster: the structural forecast, corrected."""

from collections.abc import Sequence
from functools import cache

import jax
import numpy as np

from loadprism.devices import DEVICES
from loadprism.forecasting.protocol import MEDIAN, AsOfView, Forecast
from loadprism.forecasting.structural.forecaster import Structural, physical_bounds
from loadprism.network.network import SiteData
from loadprism.neural.descent import corrections
from loadprism.neural.rows import import_positive, rows_of, unit_mw_of
from loadprism.neural.trained import Trained

_HEDGE = 0.5
"""What held in the validation months may not last. On development data, half of the trusted
correction kept three quarters of its gain and almost none of its worst harm."""


class Encoder:
    """Forecasts one site with the last of the models that was trained by the origin.

    Before the first, the model is untrained, and the forecast is the structural one.
    """

    def __init__(self, data: SiteData, models: Sequence[tuple[float, Trained]]) -> None:
        self._data, self._models = data, models
        self._structural = Structural()
        self._model = cache(lambda index: models[index][1].model())

    def __call__(self, known: AsOfView, /) -> Forecast:
        details, grid = self._structural.details(known), known.horizon
        index = sum(since_s <= known.origin_s for since_s, _ in self._models) - 1
        if index < 0:
            return details.forecast
        description, periods = self._models[index][1].description, np.arange(grid.size)
        rows = rows_of(known, details, self._data, periods)
        rows = rows.located(self._data.site, description.places)
        # One forecast is too small for a GPU, whose memory the workers could not share.
        with jax.default_device(jax.devices("cpu")[0]):
            correction = corrections(self._model(index), rows)
        correction = description.trust.applied(correction, rows, periods / grid.per_day)
        correction = correction.scaled(*np.full((2, grid.size), _HEDGE))

        unit_mw = unit_mw_of(details)[:, None]
        median_mw = import_positive(known, details.forecast.quantiles_mw)[:, [MEDIAN]]
        quantiles_mw = median_mw + unit_mw * correction.offsets(rows.offsets)
        lowest, highest = physical_bounds(known)
        quantiles_mw = import_positive(known, np.sort(quantiles_mw)).clip(lowest, highest[:, None])
        by_device = zip(DEVICES, (unit_mw * correction.devices).T, strict=True)
        corrections_mw = {device.name: change_mw for device, change_mw in by_device}
        return Forecast(quantiles_mw, details.forecast.weather, corrections_mw)
