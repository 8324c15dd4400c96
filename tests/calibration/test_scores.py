import numpy as np
import pandas as pd
import pytest

from loadprism.calibration import information
from loadprism.calibration.arms import ARMS
from loadprism.calibration.controls import design_matrix
from loadprism.calibration.coverage import coverage_of
from loadprism.calibration.draws import Draws
from loadprism.calibration.findings import matching
from loadprism.calibration.scores import CELL, draw_scores
from loadprism.calibration.trial import trial_of
from loadprism.convex.card_interval import card_intervals
from loadprism.convex.fit import fit_terms
from loadprism.convex.posterior import posterior_of


@pytest.fixture(scope="module")
def scores(draws):
    names = ("G-full", "G-full-pinned", "G-full-pinned-0.8", "default", "pooled")
    return draw_scores(draws, {name: ARMS[name] for name in names})


def cell(scores, **labels):
    defaults = {"arm": "G-full", "truth": "T-HD", "noise": "real", "interval": "I1"}
    return matching(scores, defaults | labels)


def measured(measures, figure, arm, quantity):
    (value,) = (
        m.value for m in measures if (m.figure, m.arm, m.quantity) == (figure, arm, quantity)
    )
    return value


def test_the_default_arm_is_a_whole_fit_of_each_synthetic_substation(draws, scores):
    real = draws.template.fit
    power = draws.truth("T-fleet").power[:, 7] + draws.noises["real"][:, 7]
    power = np.where(real.design.rows, power, np.nan)
    alone = fit_terms(real.conditions, power, real.terms, point_mw=1.0)
    expected = card_intervals(alone.problem, alone.moments)["pv_capacity"]
    rows = cell(scores, arm="default", truth="T-fleet", interval="card", family="capacity")
    np.testing.assert_allclose(
        rows.iloc[7][["estimate", "low", "high"]].tolist(), np.ravel(expected)
    )


def test_the_gate_counts_what_the_study_counts(draws):
    same = Draws(draws.template, draws.donors, 12, seed=3)
    table = coverage_of(draw_scores(same, {"default": ARMS["default"]}), 0).query(
        "target == 'truth'"
    )
    trial = trial_of(draws.template, draws.donors, 12, seed=3)
    for family, truth in (("heating", "T-HD"), ("capacity", "T-fleet"), ("energy", "T-fleet")):
        rows = matching(table, {"family": family, "truth": truth, "interval": "card"})
        shares = rows.set_index("noise").coverage[["real", "independent"]]
        assert shares.tolist() == pytest.approx(trial.coverage[family])
    again = trial_of(draws.template, draws.donors, 12, seed=3, wanted=["heating"], repeat=1)
    assert list(again.coverage) == ["heating"]
    assert again.coverage["heating"] != trial.coverage["heating"]


def test_the_posterior_interval_is_right_only_for_independent_noise(scores):
    table = coverage_of(cell(scores, noise=["real", "independent"], interval=["I1", "I2"]), 0)
    heating = table.query("family == 'heating' and target == 'noise_free'")
    coverage = heating.set_index(["interval", "noise"]).coverage
    assert coverage["I2", "real"] < 0.6 < coverage["I1", "real"]
    assert 0.7 < coverage["I2", "independent"] < 0.92
    assert cell(scores).tau.median() > 3
    assert cell(scores, noise="independent").tau.median() == pytest.approx(1, abs=0.35)


def test_inflation_widens_by_the_stated_factor(scores):
    wide, plain = (cell(scores, family="capacity", interval=i) for i in ("I1", "I1-uninflated"))
    ratio = (wide.high - wide.low).to_numpy() / (plain.high - plain.low).to_numpy()
    np.testing.assert_allclose(ratio, np.sqrt(6 / 5))


def test_pins_follow_each_draw_and_only_a_wrong_one_moves_the_slopes(scores):
    right, wrong = (
        cell(scores, arm=arm, quantity="heating_slope_midday").eval("noise_free - value").abs()
        for arm in ("G-full-pinned", "G-full-pinned-0.8")
    )
    assert right.max() < wrong.mean() / 2
    assert set(cell(scores, arm="G-full-pinned").family) == {"heating"}


def test_without_other_sites_there_is_no_pooled_arm(scores):
    assert "pooled" not in set(scores.arm)


def test_the_analytic_penalty_bias_is_the_noise_free_fits_error(draws):
    problem, truth = ARMS["G-full-unbounded"].problem(draws.template), draws.truth("T-HD")
    error = problem.solve(problem.design.moments(truth.power))[0] - truth.coefficients
    expected = np.median(problem.design.quantities["pv_capacity"] @ error)
    found = measured(information.penalty_bias(draws), "penalty_bias", "G-full", "pv_capacity")
    assert found == pytest.approx(expected, rel=1e-4)


def test_r_is_the_ratio_of_dense_posterior_variances(templates):
    fit = templates[0].reference
    matrix, v = design_matrix(fit.design), fit.design.quantities["heating_slope_night"]
    penalised = (matrix.T @ matrix).toarray() + fit.problem.penalty
    kept = posterior_of(ARMS["G-0"].problem(templates[0])).index
    reduced = v[kept] @ np.linalg.solve(penalised[np.ix_(kept, kept)], v[kept])
    found = measured(information.absorption(templates[0]), "r", "G-0", "heating_slope_night")
    assert found == pytest.approx(reduced / (v @ np.linalg.solve(penalised, v)))
    assert found < 0.5


def test_seasonal_terms_leave_a_slope_only_its_fast_weather(templates):
    measures = list(information.collinearity(templates[0]))
    share, rho = (
        [measured(measures, figure, arm, "heating_slope_night") for arm in ("G-0", "G-full")]
        for figure in ("spectral_share", "rho")
    )
    assert 0 < share[0] < share[1] < 1
    assert 0 < rho[1] < rho[0] < 1


def scored(held_by_site):
    rows = [
        {"site": site, "draw": draw, "low": 9.0 if held else 10.5, "high": 11.0}
        for site, holds in enumerate(held_by_site)
        for draw, held in enumerate(holds)
    ]
    fixed = {"batch": 0, "value": 10.0, "noise_free": 10.75, "estimate": 10.8}
    return pd.DataFrame(rows).assign(**dict.fromkeys(CELL, "x"), **fixed)


def test_coverage_limits_widen_when_misses_cluster_by_site():
    even = coverage_of(scored([[True] * 75 + [False] * 25] * 4), 0).set_index("target")
    clustered = coverage_of(scored([[True] * 100] * 3 + [[False] * 100]), 0).set_index("target")
    assert (
        even.coverage.to_dict() == clustered.coverage.to_dict() == {"truth": 0.75, "noise_free": 1}
    )
    binomial = 0.75 - 1.96 * np.sqrt(0.75 * 0.25 / 400)
    assert even.coverage_low["truth"] == pytest.approx(binomial, abs=0.01)
    assert clustered.coverage_low["truth"] <= 0.5
    summary = even.loc["truth", ["relative_width", "bias_points", "draws"]].tolist()
    assert summary == pytest.approx([0.2, 0.8, 400])
