"""The model against the structural forecaster, at origins after all that it was trained on."""

from loadprism.forecasting.structural.forecaster import Structural
from loadprism.forecasting.trajectories import turned
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import instant_of
from loadprism.network.network import SiteData
from loadprism.neural.blend import scores_by_share
from loadprism.neural.examples import Views
from loadprism.neural.forecaster import changes_of
from loadprism.neural.trained import Trained
from loadprism.prepare.readings import readings_of


def site_scores(
    task: tuple[SiteData, Ints], trained: Trained, views: Views, until_s: int
) -> list[tuple[int, Floats]]:
    """Each origin with its `scores_by_share`, in points."""
    data, origins_s = task
    readings, structural, found = readings_of(data, instant_of(until_s)), Structural(), []
    for known in views.of(data, origins_s, until_s):
        details, grid, sign = structural.details(known), known.horizon, data.site.meter_sign
        quantiles_mw = turned(details.forecast.quantiles_mw, sign)
        changes, _ = changes_of(trained, known, details)
        scores = scores_by_share(sign * readings.usable_on(grid), quantiles_mw, changes)
        found.append((known.origin_s, scores / details.point_mw))
    return found
