import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulated import SimulatedSite, day

from loadprism.forecasting.limits import chances_of_passing
from loadprism.forecasting.protocol import LEVELS
from loadprism.forecasting.scores import ALL_SITES, Outcomes, outcomes_of, scores_of, tally_table
from loadprism.network.grid import Grid

NORMAL = stats.norm.ppf(LEVELS)


def scored(site, spreads, origins=30):
    """Standard normal readings, forecast as normal with each method's spread."""
    rng, tallies = np.random.default_rng(len(site)), {}
    for origin_s in (day(14 * i) for i in range(origins)):
        horizon = Grid(origin_s, 3600, 336)
        outcomes = Outcomes(horizon.seconds, rng.standard_normal(336), point_mw=1.0)
        for method, spread in spreads.items():
            quantiles = np.tile(spread * NORMAL, (336, 1))
            tallies[method, "fresh", origin_s] = outcomes.tally(horizon, quantiles)
    return tally_table(site, tallies)


def overall(tallies):
    scores = scores_of(tallies, seed=0)
    return scores[scores["lead"] == "all"].set_index(["site", "method"])


def test_scores_of_normal_readings_match_their_closed_forms():
    scores = overall(scored("a", {"analogue": 0.0, "exact": 1.0}))
    exact, point = scores.loc["a", "exact"], scores.loc["a", "analogue"]
    assert exact["score"] == pytest.approx(2 * stats.norm.pdf(NORMAL).mean(), rel=0.02)
    assert point["score"] == pytest.approx(point["mae"]) == pytest.approx(0.798, rel=0.02)
    assert exact["coverage"] == pytest.approx(0.9, abs=0.01)
    assert exact["below_p2"] == pytest.approx(0.02, abs=0.004)
    true_skill = 1 - 2 * stats.norm.pdf(NORMAL).mean() / np.sqrt(2 / np.pi)
    assert exact["skill_low"] - 0.002 < true_skill < exact["skill_high"] + 0.002
    assert exact["skill_high"] - exact["skill_low"] < 0.02


def test_sites_count_equally_however_many_origins_they_have():
    scores = overall(pd.concat([scored("a", {"analogue": 1}), scored("bb", {"analogue": 9}, 2)]))
    each = scores.xs("analogue", level="method")
    assert each.loc[ALL_SITES, "score"] == pytest.approx(each.loc[["a", "bb"], "score"].mean())
    assert np.isnan(each.loc["bb", "skill_low"])


@pytest.mark.parametrize(("kind", "periods"), [("substation", 335), ("wind", 336)])
def test_only_a_substations_exact_zeros_are_left_out(kind, periods):
    data = SimulatedSite(days=20, kind=kind).data
    data.power.loc[[30, 31], "power_mw"] = [0.0, 99.0]
    tally = outcomes_of(data).tally(Grid(day(0), 3600, 336), np.zeros((336, 13)))
    assert tally[:, 0].sum() == periods


@given(st.floats(-4, 4), st.floats(0.5, 8))
def test_the_chance_of_passing_a_limit_is_exact_for_logistic_errors(centre, limit):
    law = stats.logistic(centre)
    chance = chances_of_passing(law.ppf(LEVELS)[None], np.array([[limit], [2 * limit]]))
    assert chance.ravel() == pytest.approx([law.sf(limit), law.cdf(-2 * limit)])


def test_a_certain_reading_passes_or_does_not():
    np.testing.assert_array_equal(
        chances_of_passing(np.outer([0, 3, -3], np.ones(13)), np.full((2, 3), 2)),
        [[0, 1, 0], [0, 0, 1]],
    )
