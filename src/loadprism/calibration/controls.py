"""Five checks on the study's own machinery. If one fails, no verdict can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from loadprism.calibration.arms import ARMS, reference_with
from loadprism.calibration.draws import Draws
from loadprism.calibration.estimates import resamples_of
from loadprism.calibration.information import Measure
from loadprism.calibration.template import TemplateSite
from loadprism.convex.design import Design
from loadprism.convex.fit import Fit
from loadprism.convex.intervals import Z_80
from loadprism.convex.posterior import posterior_of
from loadprism.devices import deciding_families
from loadprism.network.arrays import Floats

_EXACT = 1e-6
_NOMINAL = (0.7, 0.9)
_NOISY_BATCHES, _NOISY_DRAWS, _NOISY_SD = 5, 100, 5.0


@dataclass(frozen=True)
class Control:
    name: str
    finding: str
    passed: bool


def control_measures(draws: Draws) -> Iterator[Measure]:
    """One site's evidence, but for `rows_past_cut`."""
    template = draws.template
    design = template.reference.design
    counts = resamples_of(design, draws.rng("resamples"))[0]
    yield Measure("control_direct", _from_direct_fit(template))
    yield Measure("control_dense", _from_dense_fit(template.reference, counts[0]))
    yield Measure("control_recovery", _recovery_error(draws))
    yield Measure("control_posterior", _posterior_coverage(template, draws.rng("control")))
    quarter = np.eye(4)[design.months % 12 // 3]
    changed = (counts @ quarter != quarter.sum(axis=0)).any(axis=1)
    yield Measure("control_quarters", float(changed.sum()))


def rows_past_cut(fit: Fit, cut: pd.Timestamp) -> Measure:
    """Training rows that had not ended by the cut."""
    grid = fit.conditions.grid
    late = fit.design.rows & (grid.seconds + grid.step_s > cut.timestamp())
    return Measure("control_cut", float(late.sum()))


def controls_of(measures: pd.DataFrame, coverage: pd.DataFrame) -> list[Control]:
    """Judge all sites' evidence. A value that is not a number fails."""
    values = measures.groupby("figure")["value"]
    worst, posterior = values.max(skipna=False), values.mean(skipna=False)["control_posterior"]
    bootstrap = coverage.query(
        "arm == 'G-full' and truth == 'T-HD' and noise == 'independent' and interval == 'I1' "
        f"and target == 'noise_free' and family in {deciding_families()}"
    )
    # Few draws leave a coverage loose, so the bootstrap fails only if it is clearly out of range.
    slack = 3 * 0.4 / np.sqrt(bootstrap["draws"])
    lowest, highest = _NOMINAL
    plausible = bootstrap["coverage"].between(lowest - slack, highest + slack).all()
    by_family = " and ".join(f"{row.coverage:.0%} ({row.family})" for row in bootstrap.itertuples())
    return [
        Control(
            "Independent fits agree",
            f"The largest relative difference is {worst['control_direct']:.1e} from a fit with its "
            f"own design, and {worst['control_dense']:.1e} from dense bounded least squares.",
            bool(worst["control_direct"] < _EXACT and worst["control_dense"] < _EXACT),
        ),
        Control(
            "Without noise, recovery is exact",
            f"With the penalty centred on the truth, the largest relative error is "
            f"{worst['control_recovery']:.1e}.",
            bool(worst["control_recovery"] < _EXACT),
        ),
        Control(
            "With independent noise, intervals cover",
            f"I2 holds the noise-free value in {posterior:.1%} of {_NOISY_BATCHES * _NOISY_DRAWS} "
            f"draws a site, and I1 in {by_family}.",
            bool(lowest <= posterior <= highest and plausible),
        ),
        Control(
            "Resamples keep each quarter's size",
            f"Resamples that change one, at the worst site: {worst['control_quarters']:.0f}.",
            bool(worst["control_quarters"] == 0),
        ),
        Control(
            "No row is past its cut",
            f"Rows that end after it, in the worst fit: {worst['control_cut']:.0f}.",
            bool(worst["control_cut"] == 0),
        ),
    ]


def _difference(found: Floats, expected: Floats) -> float:
    return float(np.abs(found - expected).max() / np.abs(expected).max())


def _from_direct_fit(template: TemplateSite) -> float:
    """An arm on the shared Gram blocks, against the same model built from nothing."""
    direct = template.refit(reference_with(drift=False))
    shared = ARMS["G-H"].problem(template).solve(template.reference.moments)[0, :, 0]
    rows = direct.design.rows
    return _difference(template.reference.design.times(shared)[rows], direct.fitted[rows])


def _from_dense_fit(fit: Fit, counts: Floats) -> float:
    """One resample, against SciPy's bounded solver on the row-weighted design matrix."""
    design = fit.design
    basis, lowest = np.eye(design.size), np.full(design.size, -np.inf)
    for name, term in design.columns.items():
        if term.cone is not None:
            span, bands = design.slices[name], design.bands if term.per_band else 1
            basis[span, span], lowest[span] = np.kron(np.eye(bands), term.cone), 0
    matrix = design_matrix(design)
    month = np.searchsorted(design.months, fit.conditions.calendar.month[design.rows])
    weighted = matrix.T * counts[month]
    root = cholesky(basis.T @ ((weighted @ matrix).toarray() + fit.problem.penalty) @ basis)
    right = solve_triangular(root, basis.T @ (weighted @ fit.target[design.rows]), trans="T")
    dense = basis @ lsq_linear(root, right, (lowest, np.inf), method="bvls", tol=1e-14).x
    return _difference(fit.problem.solve(fit.moments, counts[None])[0, :, 0], dense)


def design_matrix(design: Design) -> sparse.csr_array:
    """X on the training rows, read straight from the terms."""
    blocks = [t.matrix(design.band, t.size(design.bands)) for t in design.columns.values()]
    return sparse.csr_array(sparse.hstack(blocks))[design.rows]


def _recovery_error(draws: Draws) -> float:
    problem, errors = draws.template.reference.problem, []
    for truth in map(draws.truth, ("T-HD", "T-0")):
        moments = problem.design.moments(truth.power)
        moments[0] += problem.penalty @ truth.coefficients
        errors.append(_difference(problem.solve(moments)[0], truth.coefficients))
    return float(np.max(errors))


def _posterior_coverage(template: TemplateSite, rng: np.random.Generator) -> float:
    """Without bounds the fit is linear, so its error is its fit to the noise alone."""
    problem = ARMS["G-full-unbounded"].problem(template)
    design, held = problem.design, []
    select = np.array(list(design.quantities.values()))
    half_width = Z_80 * _NOISY_SD * np.sqrt(posterior_of(problem).variance(select))
    for _ in range(_NOISY_BATCHES):
        moments = design.moments(rng.normal(0, _NOISY_SD, (len(design.rows), _NOISY_DRAWS)))
        held.append(np.abs(problem.solve(moments, select=select)[0]) <= half_width[:, None])
    return float(np.mean(held))
