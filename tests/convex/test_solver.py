"""The block-arrow solver against dense solvers that know nothing of its structure."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from known_site import known_site
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from loadprism.convex.design import Design
from loadprism.convex.fit import fit_terms
from loadprism.convex.intervals import month_bootstrap
from loadprism.convex.models import terms_for
from loadprism.convex.options import ModelOptions
from loadprism.convex.posterior import posterior_of
from loadprism.convex.solver import Problem
from loadprism.devices.wind import Wind
from loadprism.prepare.history import history_of


@pytest.fixture(scope="module", params=["reference", "default"])
def fit(request):
    known = known_site(start="2022-03-01", days=240, minutes=60)
    power = known.power(wind=0.5, noise=0.5)
    history = history_of(known.data(power.mask(power.index.day == 9), known.table.columns[:3]))
    options, windy = ModelOptions(model=request.param), request.param == "default"
    terms = terms_for(history.conditions, history.usable, options, rare=[Wind()] * windy)
    return fit_terms(history.conditions, history.usable_mw, terms)


def dense(fit):
    """X, y, and the change of basis under which the bounds are signs."""
    design = fit.design
    x, basis = np.zeros((len(design.band), design.size)), np.eye(design.size)
    bounded = np.zeros(design.size, bool)
    for name, term in design.columns.items():
        span = design.slices[name]
        first = span.start + design.band * term.count * term.per_band
        first = first if term.first is None else first + term.first
        np.put_along_axis(x, first[:, None] + np.arange(term.values.shape[1]), term.values, axis=1)
        if term.cone is not None:
            basis[span, span] = np.kron(np.eye(design.bands if term.per_band else 1), term.cone)
            bounded[span] = True
    return x[design.rows], fit.target[design.rows], basis, bounded


def bounded_least_squares(fit, weights):
    x, y, basis, bounded = dense(fit)
    root = cholesky(basis.T @ (x.T * weights @ x + fit.problem.penalty) @ basis)
    pull = fit.problem.ridge * fit.problem.prior
    right = solve_triangular(root, basis.T @ (x.T @ (weights * y) + pull), trans="T")
    bounds = (np.where(bounded, 0, -np.inf), np.inf)
    return basis @ lsq_linear(root, right, bounds, method="bvls", tol=1e-15).x


def assert_agree(ours, theirs, share=1e-8):
    assert np.abs(ours - theirs).max() < share * np.abs(theirs).max()


def test_the_fit_agrees_with_dense_bounded_least_squares(fit):
    assert (fit.coefficients[fit.design.slices["heating"]] == 0).any(), "no bound is active"
    assert_agree(fit.coefficients, bounded_least_squares(fit, 1.0))


def test_the_fit_agrees_with_cvxpy(fit):
    x, y, basis, bounded = dense(fit)
    root = cholesky(basis.T @ (x.T @ x + fit.problem.penalty) @ basis)
    right = solve_triangular(
        root, basis.T @ (x.T @ y + fit.problem.ridge * fit.problem.prior), trans="T"
    )
    unknown = cp.Variable(len(basis))
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(root @ unknown - right)), [unknown[bounded] >= 0]
    )
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-14, tol_gap_rel=1e-14, tol_feas=1e-14)
    assert_agree(fit.coefficients, basis @ unknown.value, 1e-6)  # it only nears a bound


def test_a_resample_is_a_fit_with_repeated_rows(fit):
    counts = month_bootstrap(fit.design, np.random.default_rng(0), resamples=2)
    month = np.searchsorted(fit.design.months, fit.conditions.calendar.month[fit.design.rows])
    resampled = fit.problem.solve(fit.moments, counts)[:, :, 0]
    assert_agree(resampled[1], bounded_least_squares(fit, counts[1][month]))
    weights = fit.design.quantities["pv_capacity"]
    assert_agree(
        fit.problem.solve(fit.moments, counts, weights[None])[:, 0, 0], resampled @ weights
    )


def test_targets_solved_together_match_targets_solved_alone(fit):
    targets = np.column_stack([fit.target, np.roll(np.nan_to_num(fit.target, nan=50), 5)])
    together = fit.problem.solve(fit.design.moments(targets))[0]
    for i in range(2):
        alone = fit.problem.solve(fit.design.moments(targets[:, [i]]))[0, :, 0]
        assert_agree(together[:, i], alone)


def test_a_subset_of_shared_blocks_matches_its_own_design(fit):
    columns = list(fit.design.columns.values())
    kept = [i for i, term in enumerate(columns) if term.name not in ("drift", "lighting")]
    shared = Problem(fit.design, [columns[i] for i in kept]).solve(fit.moments)[0, :, 0]
    own = Problem(Design(fit.conditions, [fit.terms[i] for i in kept], fit.layout, fit.design.rows))
    alone = own.solve(own.design.moments(fit.target[:, None]))[0, :, 0]
    rows = fit.design.rows
    assert_agree(fit.design.times(shared)[rows], own.design.times(alone)[rows])


def test_pinning_a_term_to_its_own_estimate_changes_nothing(fit):
    estimate = fit.coefficients[fit.design.slices["pv"]]
    columns = {**fit.design.columns, "pv": replace(fit.design.columns["pv"], pinned=estimate)}
    pinned = Problem(fit.design, columns.values()).solve(fit.moments)[0, :, 0]
    assert_agree(pinned, fit.coefficients)


def test_the_posterior_agrees_with_dense_algebra(fit):
    x, *_ = dense(fit)
    inverse = np.linalg.inv(x.T @ x + fit.problem.penalty)
    v = fit.design.quantities["heating_slope_night"]
    posterior = posterior_of(fit.problem)
    assert posterior.variance(v[None])[0] == pytest.approx(v @ inverse @ v)
    assert posterior.sandwich(v[None])[0] == pytest.approx(np.sum((x @ inverse @ v) ** 2))
    assert posterior.degrees_of_freedom == pytest.approx(np.sum(x @ inverse * x))
