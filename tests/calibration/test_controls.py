"""Each control passes on sound machinery, and fails on the fault that it is there to catch."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from loadprism.calibration import controls, truths
from loadprism.calibration.arms import Arm
from loadprism.calibration.findings import verdict_of
from loadprism.convex import intervals
from loadprism.convex.posterior import Posterior

CELL = {"arm": "G-full", "truth": "T-HD", "noise": "independent", "interval": "I1"}


@pytest.fixture
def failed(draws, monkeypatch):
    monkeypatch.setattr(controls, "_NOISY_BATCHES", 2)

    def run(hours_late=0, bootstrap=0.8, count=600):
        fit = draws.template.reference
        cut = pd.Timestamp(fit.layout.cut_s - 3600 * hours_late, unit="s", tz="UTC")
        found = controls.control_measures(replace(draws, count=2))
        measures = pd.DataFrame([*found, controls.rows_past_cut(fit, cut)])
        row = {"target": "noise_free", "family": "heating", "coverage": bootstrap, "draws": count}
        results = controls.controls_of(measures, pd.DataFrame([CELL | row]))
        verdict = verdict_of(pd.DataFrame({"label": ["calibrated"]}), results)
        names = [control.name for control in results if not control.passed]
        assert verdict == ("inconclusive" if names else "supported")
        return names

    return run


def test_sound_machinery_passes_even_when_few_draws_leave_coverage_loose(failed):
    assert failed(bootstrap=0.5, count=8) == []


def test_a_solver_that_ignores_its_bounds(failed, monkeypatch):
    monkeypatch.setattr("loadprism.convex.reduced.nonnegative", np.linalg.solve)
    monkeypatch.setattr(controls, "_from_dense_fit", against_negated(controls._from_dense_fit))
    assert failed() == ["Independent fits agree"]


def against_negated(check):
    """Upside-down readings, so that bounds are sure to be active."""
    return lambda fit, counts: check(replace(fit, target=-fit.target, moments=-fit.moments), counts)


def test_an_arm_that_keeps_a_term_it_should_drop(failed, monkeypatch):
    sound = Arm.problem
    monkeypatch.setattr(
        Arm,
        "problem",
        lambda arm, template: (
            sound(arm, template) if arm.options.drift else template.reference.problem
        ),
    )
    assert failed() == ["Independent fits agree"]


def test_a_truth_whose_power_is_not_what_it_claims(failed, monkeypatch):
    def overstated(*arguments):
        truth = truths.own_form(*arguments)
        return replace(truth, power=1.001 * truth.power)

    monkeypatch.setattr("loadprism.calibration.draws.own_form", overstated)
    assert failed() == ["Without noise, recovery is exact"]


def test_a_posterior_variance_that_is_too_small(failed, monkeypatch):
    sound = Posterior.variance
    monkeypatch.setattr(Posterior, "variance", lambda self, select: sound(self, select) / 2)
    assert failed() == ["With independent noise, intervals cover"]


def test_a_bootstrap_that_undercovers(failed):
    assert failed(bootstrap=0.6) == ["With independent noise, intervals cover"]


def test_resamples_that_ignore_quarters(failed, monkeypatch):
    free = partial(intervals.month_bootstrap, by_quarter=False)
    monkeypatch.setattr(
        "loadprism.calibration.estimates.month_bootstrap",
        lambda design, rng, **_: free(design, rng),
    )
    assert failed() == ["Resamples keep each quarter's size"]


def test_one_row_past_the_cut(failed):
    assert failed(hours_late=1) == ["No row is past its cut"]
