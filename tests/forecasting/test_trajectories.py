from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from loadprism.forecasting.breaches import breaches_of
from loadprism.forecasting.copula import as_scatter
from loadprism.forecasting.decisions import decision_table, decision_tally, decisions_of
from loadprism.forecasting.durations import USUAL, Durations, Spell
from loadprism.forecasting.protocol import LEVELS, Abnormal
from loadprism.forecasting.trajectories import Joint, Sampled
from loadprism.network.grid import Grid

GRID = Grid(0, 1800, 672)
ONE_LEVEL = as_scatter(np.ones((1, GRID.size)), 1.0)
EVENING = (np.arange(GRID.size) >= 34) & (np.arange(GRID.size) < 42)


def joint(median_mw=0.0, scatter=ONE_LEVEL, name="a"):
    quantiles_mw = np.broadcast_to(median_mw, GRID.size)[:, None] + stats.logistic.ppf(LEVELS)
    return Joint(name, GRID, quantiles_mw, np.tile([-np.inf, np.inf], (GRID.size, 1)), scatter)


def limit(mw):
    return np.array([np.broadcast_to(mw, GRID.size), np.full(GRID.size, np.nan)], float)


def test_samples_have_the_forecasts_quantiles_and_the_scatters_correlation():
    cases = np.random.default_rng(0).standard_normal((40, GRID.size))
    cases[:, 1] += cases[:, 0]
    forecast = joint(scatter=(scatter := as_scatter(cases, 1.0)))
    sampled = forecast.sampled()
    np.testing.assert_allclose(sampled.quantiles_mw, forecast.quantiles_mw, atol=0.1)
    found = np.corrcoef(sampled.import_mw[:20])
    np.testing.assert_allclose(found, (scatter.T @ scatter)[:20, :20], atol=0.04)


@pytest.mark.parametrize(("sign", "width"), [(1, 2), (-1, 0)])
def test_a_sums_band_follows_how_its_members_erred_together(sign, width):
    total = joint().sampled().plus(joint(scatter=sign * ONE_LEVEL, name="b").sampled())
    expected = width * np.ptp(joint().quantiles_mw, axis=1)
    np.testing.assert_allclose(np.ptp(total.quantiles_mw, axis=1), expected, atol=0.3)


def test_an_hourly_member_that_starts_later_is_added_to_both_half_hours():
    hourly = Sampled(Grid(1800, 3600, 336), np.arange(336.0)[:, None])
    total = hourly.plus(Sampled(GRID, np.zeros((672, 1))))
    assert total.grid == GRID
    assert total.import_mw[:6, 0].tolist() == [0, 0, 0, 1, 1, 2]


def test_a_window_has_the_chance_and_energy_of_its_trajectories():
    """With one error all evening, both can be worked out by hand."""
    median_mw = np.where(EVENING, 9.0, 0.0)
    (breach,) = breaches_of(joint(median_mw), limit(10), 0.9)
    excess_mw = stats.logistic(9).ppf(0.9) - 10
    assert breach[:4] == ("import", 34, 42, 10)
    assert breach[4:] == pytest.approx((stats.logistic.sf(1), excess_mw, 4 * excess_mw), rel=0.02)

    apart = np.zeros((8, GRID.size))
    apart[:, EVENING] = np.eye(8)
    (breach,) = breaches_of(joint(median_mw, apart), limit(10))
    assert breach.probability == pytest.approx(1 - stats.logistic.cdf(1) ** 8, abs=0.03)


def test_a_window_ends_where_its_limit_changes_and_export_has_its_own():
    limits_mw = limit(np.where(np.arange(GRID.size) < 38, 8, 9))
    limits_mw[1] = 20
    found = breaches_of(joint(10.0 * EVENING - 21.0 * np.roll(EVENING, 100)), limits_mw)
    assert [each[:4] for each in found] == [
        ("import", 34, 38, 8),
        ("import", 38, 42, 9),
        ("export", 134, 142, 20),
    ]


def test_energy_outside_a_window_is_missed_and_a_windows_surplus_is_over_bought():
    forecast = joint(np.where(EVENING, 9.0, 0.0))
    (breach,) = breaches_of(forecast, limit(10))
    actual_mw = 10.5 * EVENING
    actual_mw[200] = 16
    tallies = {("structural", "fresh"): decision_tally(forecast, limit(10), actual_mw)}
    found = decisions_of(decision_table("a", tallies), "all").iloc[0]
    energies = found[["needed_mwh", "missed_mwh", "overbought_mwh"]].tolist()
    assert energies == pytest.approx([5, 3, breach.energy_mwh - 2])
    assert found["brier"] == pytest.approx((8 * stats.logistic.cdf(1) ** 2 + 1) / 672, rel=0.01)


def test_a_transfer_ends_in_the_samples_as_the_networks_transfers_did():
    forecast = replace(joint(), abnormal=Abnormal(np.full(GRID.size, 100.0), 1.0, 2.0, 0.0, 0.0))
    brief = Durations.of([Spell(5, True)] * 200)
    for durations in (USUAL, brief):
        lasts = replace(forecast, durations=durations).sampled().import_mw > 50
        assert (np.diff(lasts.astype(int), axis=0) <= 0).all()
        assert lasts[-1].mean() == pytest.approx(durations.survival(2, np.array([14])), abs=0.01)
    assert brief.survival(2, np.array([14])) < 0.25 < 0.5 < USUAL.survival(2, np.array([14]))
