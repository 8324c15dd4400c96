"""The encoder model as a forecaster, blended with the structural one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from loadprism.devices import DEVICES, net_of
from loadprism.forecasting.bounds import physical_bounds
from loadprism.forecasting.protocol import HORIZON_DAYS, AsOfView, Forecast
from loadprism.forecasting.structural.forecaster import (
    ForecastDetails,
    Structural,
    chosen_drivers,
)
from loadprism.forecasting.structural.tracker import fading_mean
from loadprism.forecasting.trajectories import turned
from loadprism.neighbours.profile import UsualWeek
from loadprism.network.arrays import Floats
from loadprism.neural.blend import Changes, blended
from loadprism.neural.descent import features_of
from loadprism.neural.rows import KINDS, forecast_rows, whereabouts
from loadprism.neural.site_weights import fitted_weights
from loadprism.neural.trained import Trained
from loadprism.prepare.conditions import during
from loadprism.prepare.series import padded

# Set on sites of `ausgrid` that no backtest scores.
_HISTORY_DAYS, _HALF_LIFE_DAYS = 400, 120
_TRACKED_DAYS = (2, 8)


class Encoder:
    """Forecasts one site with the last of the models that was trained by the origin.

    Before the first, and at a site that weather does not drive, it is the structural forecaster.
    """

    def __init__(self, structural: Structural, models: Sequence[tuple[float, Trained]]) -> None:
        self._models, self._structural = models, structural

    def __call__(self, known: AsOfView, /) -> Forecast:
        details, site = self._structural.details(known), known.history.site
        ready = [model for since_s, model in self._models if since_s <= known.origin_s]
        if not ready or site.kind not in KINDS:
            return details.forecast
        description, grid, sign = ready[-1].description, known.horizon, site.meter_sign
        changes, by_device_mw = changes_of(ready[-1], known, details)
        shares = description.blend.at(np.arange(grid.size) / grid.per_day)
        moved_mw = blended(turned(details.forecast.quantiles_mw, sign), changes, shares)
        has_seen = known.origin_s < description.trained_until.timestamp()
        return replace(
            details.forecast,
            quantiles_mw=turned(moved_mw, sign).clip(*physical_bounds(known)[..., None]),
            corrections_mw={
                k: shares.sum(axis=0).clip(max=1) * mw for k, mw in by_device_mw.items()
            },
            warnings=details.forecast.warnings + ("seen_by_model",) * has_seen,
        )


def changes_of(
    trained: Trained, known: AsOfView, details: ForecastDetails
) -> tuple[Changes, dict[str, Floats]]:
    """And what the effective weather adds to each device's power."""
    history = details.history
    site, now, per_day = history.site, history.grid.size, history.grid.per_day
    stop = history.usable_until
    start = max(stop - _HISTORY_DAYS * per_day, int(history.usable.argmax()))
    periods = np.append(np.arange(start, stop), now + np.arange(known.horizon.size))
    rows = forecast_rows(known, details.weather, periods)
    features = features_of(trained.model, rows, whereabouts(site, trained.description.places))
    prior, unit_mw = trained.prior(site, details.point_mw)
    past, ahead = slice(stop - start), slice(stop - start, None)
    own = fitted_weights(
        features.curves[past],
        {name: shapes[past] for name, shapes in features.shapes.items()},
        rows.band[past],
        np.where(chosen_drivers(history)[1], history.observed_mw, np.nan)[start:stop] / unit_mw,
        0.5 ** ((stop - periods[past]) / per_day / _HALF_LIFE_DAYS) / per_day,
        UsualWeek(during(history.conditions, start, stop)),
        prior,
    )
    parts, given = (
        own.parts(features.curves, s, rows.band) for s in (features.shapes, features.given_shapes)
    )
    by_device_mw = {d.name: unit_mw * (parts[d.name] - given[d.name])[ahead] for d in DEVICES}
    net_mw, recent = unit_mw * net_of(parts), details.residuals_mw
    # The structural forecast has tracked its own recent errors, so only the difference is tracked.
    residual_mw = history.usable_mw[start:stop] - net_mw[past]
    apart_mw = (
        padded(residual_mw, recent.size, len(residual_mw) - recent.size).reshape(1, *recent.shape)
        - recent
    )
    tracked_mw = np.mean([fading_mean(apart_mw, days)[0] for days in _TRACKED_DAYS], axis=0)
    model_mw = net_mw[ahead] + np.tile(np.roll(tracked_mw, stop - now), HORIZON_DAYS)
    weather_mw = net_of({"base": 0.0, **by_device_mw})
    return Changes(weather_mw, model_mw - net_of(details.parts_mw)), by_device_mw
