import numpy as np
import pytest
from known_site import SLOPES, known_site, red

from loadprism.convex.card_interval import noise_intervals
from loadprism.convex.intervals import (
    inflation,
    jackknife_half_width,
    month_bootstrap,
    month_jackknife,
    percentile_interval,
)
from loadprism.convex.options import ModelOptions
from loadprism.convex.split import split_history
from loadprism.prepare.history import history_of


def reference_fit(known, power=None):
    options = ModelOptions(model="reference", drift_step=30)
    return split_history(history_of(known.data(power)), options).fit


def test_a_stratified_resample_keeps_each_quarters_size_and_a_free_one_does_not():
    design = reference_fit(known_site(minutes=60)).design
    quarters = np.eye(4)[design.months % 12 // 3]
    stratified = month_bootstrap(design, np.random.default_rng(0))
    free = month_bootstrap(design, np.random.default_rng(0), by_quarter=False)
    assert (stratified @ quarters == quarters.sum(axis=0)).all()
    assert (free @ quarters != quarters.sum(axis=0)).any()
    assert (free.sum(axis=1) == len(design.months)).all()


@pytest.mark.parametrize("by_quarter", [True, False])
def test_a_season_year_of_one_month_never_gives_a_wild_capacity(by_quarter):
    known = known_site(start="2021-06-01", days=425)
    size = np.where(known.table.index < "2022-07-01", 1.0, 2.0)
    fit = reference_fit(known, known.power(pv=size))
    assert fit.layout.season_years == (2020, 2021, 2022)
    counts = month_bootstrap(fit.design, np.random.default_rng(0), by_quarter=by_quarter)
    capacity = fit.problem.solve(fit.moments, counts, fit.design.quantities["pv_capacity"][None])
    np.testing.assert_allclose(capacity * fit.point_mw, 2, rtol=0.05)


def test_the_jackknife_of_a_mean_is_students_interval():
    sample = np.array([1.0, 2.0, 4.0, 9.0])
    left_out = (sample.sum() - sample) / 3
    assert jackknife_half_width(left_out) == pytest.approx(
        1.6377 * sample.std(ddof=1) / 2, rel=1e-4
    )


def test_widening_is_about_the_median():
    low, high = percentile_interval(np.arange(101.0) ** 2, inflation("heating_slope_night", 8))
    assert (low, high) == pytest.approx(2500 + np.sqrt(2) * np.array([100 - 2500, 8100 - 2500]))


def test_the_jackknife_covers_a_slope_under_persistent_noise():
    known, rng = known_site(minutes=60), np.random.default_rng(0)
    fit = reference_fit(known)
    clean = known.power(noise=0).to_numpy()
    draws = np.column_stack([clean + 0.1 * red(rng, len(clean), 24) for _ in range(200)])
    intervals = noise_intervals(fit.problem, fit.design.moments(draws / fit.point_mw))
    covered = [
        (interval.low * fit.point_mw <= truth) & (truth <= interval.high * fit.point_mw)
        for band, truth in SLOPES.items()
        for interval in [intervals[f"heating_slope_{band}"]]
    ]
    assert 0.74 < np.mean(covered) < 0.9


def test_a_long_history_is_left_out_in_runs_of_months():
    fit = reference_fit(known_site(days=2400, minutes=60))
    counts = month_jackknife(fit.design)
    assert len(counts) == 30 < len(fit.design.months)
    assert ((counts == 0).sum(axis=0) == 1).all()
    slope = noise_intervals(fit.problem, fit.moments)["heating_slope_night"]
    assert slope.low < slope.estimate < slope.high
    np.testing.assert_allclose(np.ravel(slope) * fit.point_mw, SLOPES["night"], rtol=0.08)
