import numpy as np
import pandas as pd
import pytest
from simulated import SimulatedSite, day, view

import loadprism
from loadprism.forecasting.baselines import analogue, climatology
from loadprism.forecasting.protocol import LEVELS

SITE = SimulatedSite(days=420)


def test_analogue_is_the_quantiles_of_the_known_readings_in_13_weeks():
    known = view(SITE.data, day(400))
    readings = pd.Series(known.history.readings_mw, known.history.grid.times)
    weeks = [*range(1, 7), *range(49, 56)]
    samples = [readings.reindex(known.horizon.times - pd.Timedelta(weeks=w)) for w in weeks]
    expected = np.nanquantile(samples, LEVELS, axis=0).T
    np.testing.assert_allclose(analogue(known).quantiles_mw, expected)


def test_climatology_follows_the_season():
    winter, summer = (climatology(view(SITE.data, day(n))).quantiles_mw for n in (390, 200))
    assert winter[:, 6].mean() > summer[:, 6].mean() + 0.5


@pytest.mark.parametrize("baseline", [analogue, climatology])
def test_baselines_answer_from_half_a_day(baseline):
    quantiles = baseline(view(SITE.data, day(0))).quantiles_mw
    assert (
        SITE.power_mw[:12].min() <= quantiles.min() <= quantiles.max() <= SITE.power_mw[:12].max()
    )


def test_analogue_scores_as_an_independent_implementation_found(shared):
    nyc = shared / "data" / "nyc"
    scores = loadprism.backtest(nyc, origins=nyc / "origins.csv", method="analogue").scores
    found = scores[scores["site"] == "nyc"].set_index("lead")["score"].to_dict()
    expected = {"day_1": 2.38, "days_2_7": 2.05, "days_8_14": 2.10, "all": 2.10}
    assert found == pytest.approx(expected, abs=0.011)
