"""The convex solver beside dense methods, CVXPY and pyGAM, on one thread and synthetic data.

    python benchmarks/solver.py

pyGAM is timed if it is installed. Building the design is left out of every method's time, and is
timed apart as part of a whole site, from tables in memory to intervals.
"""

import importlib.util
import time
import tracemalloc

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from threadpoolctl import threadpool_limits

from loadprism.calibration.controls import design_matrix
from loadprism.convex.fit import fit_terms
from loadprism.convex.intervals import month_bootstrap, percentile_interval
from loadprism.convex.models import terms_for
from loadprism.convex.nonnegative import nonnegative
from loadprism.convex.options import ModelOptions
from loadprism.convex.solver import Problem
from loadprism.pipeline.first_pass import FirstPass
from loadprism.pipeline.site_fit import fit_site
from loadprism.prepare.history import history_of
from loadprism.simulate.network import SyntheticNetwork

RESAMPLES = 100


def timed(work, repeats=1):
    """The fastest of several runs, in CPU seconds, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def reference_fit(data):
    history = history_of(data)
    terms = terms_for(history.conditions, history.usable, ModelOptions(model="reference"))
    return fit_terms(history.conditions, history.usable_mw, terms)


def tables_to_intervals(data):
    fit = reference_fit(data)
    counts = month_bootstrap(fit.design, np.random.default_rng(0), RESAMPLES)
    select = np.array(list(fit.design.quantities.values()))
    return percentile_interval(fit.problem.solve(fit.moments, counts, select))


class Dense:
    """The same problem as one matrix, in a basis whose last unknowns are the non-negative ones."""

    def __init__(self, fit):
        design = fit.design
        self.basis, self.bounded = np.eye(design.size), 0
        for name in ("heating", "pv"):
            term, span = design.columns[name], design.slices[name]
            self.basis[span, span] = np.kron(np.eye(term.size(4) // term.count), term.cone)
            self.bounded += term.size(4)
        self.sparse_x = sparse.csr_array(design_matrix(design) @ sparse.csr_array(self.basis))
        self.x, self.y = self.sparse_x.toarray(), fit.target[design.rows]
        self.penalty = self.basis.T @ fit.problem.penalty @ self.basis
        self.month = np.searchsorted(design.months, fit.conditions.calendar.month[design.rows])

    def solve(self, gram, moment):
        """One Cholesky factorisation, and then only the bounded corner."""
        root, k = cholesky(gram + self.penalty, check_finite=False), self.bounded
        z = solve_triangular(root, moment, trans="T", check_finite=False)
        corner = root[-k:, -k:]
        return nonnegative((corner.T @ corner)[None], (corner.T @ z[-k:])[None, :, None])[0, :, 0]

    def by_month_grams(self, counts):
        edges = np.searchsorted(self.month, np.arange(counts.shape[1] + 1))
        grams = np.empty((counts.shape[1], *self.penalty.shape))
        moments = np.empty(grams.shape[:2])
        for m, rows in enumerate(map(slice, edges, edges[1:], strict=False)):
            np.matmul(self.x[rows].T, self.x[rows], out=grams[m])
            moments[m] = self.x[rows].T @ self.y[rows]
        return np.array([self.solve(np.tensordot(c, grams, 1), c @ moments) for c in counts])

    def by_row_weights(self, count):
        weighted = self.x.T * count[self.month]
        return self.solve(weighted @ self.x, weighted @ self.y)

    def by_cvxpy(self):
        unknown = cp.Variable(self.x.shape[1])
        loss = cp.sum_squares(self.sparse_x @ unknown - self.y)
        loss += cp.quad_form(unknown, cp.psd_wrap(sparse.csr_array(self.penalty)))
        cp.Problem(cp.Minimize(loss), [unknown[-self.bounded :] >= 0]).solve(cp.CLARABEL)
        return unknown.value[-self.bounded :]


def by_pygam(fit):
    """A GAM of like structure, but smaller and unbounded: pyGAM cannot state this one."""
    from pygam import LinearGAM, f, l, s

    design, calendar = fit.design, fit.conditions.calendar
    columns = design.columns
    x = np.column_stack(
        [
            columns["profile"].first,
            calendar.day,
            *(columns[n].values for n in ("pv", "heating", "harmonics", "lighting")),
        ]
    )[design.rows]
    terms = f(0) + s(1, n_splines=columns["drift"].count)
    for i in range(2, x.shape[1]):
        terms += l(i)
    return timed(lambda: LinearGAM(terms).fit(x, fit.target[design.rows]))[0]


def compare(data, years):
    fit = reference_fit(data)
    design, dense = fit.design, Dense(fit)
    counts = month_bootstrap(design, np.random.default_rng(0), RESAMPLES)
    bounded = np.linalg.inv(dense.basis)[-dense.bounded :]

    def block_arrow(counts):
        del design.grams  # the Gram blocks count, as they do for the dense methods
        return Problem(design).solve(design.moments(fit.target[:, None]), counts, bounded)[:, :, 0]

    def report(method, seconds, ours, answer=None, expected=None):
        gap = "" if answer is None else f"{np.abs(answer - expected).max() / expected.max():.0e}"
        print(f"  {method:<48}{seconds:9.3f} s{seconds / ours:8.0f}x  {gap}")

    print(f"{years} years: {len(dense.y):,} rows, {design.size} columns (time, ratio, difference)")
    ours, expected = timed(lambda: block_arrow(counts), 5)
    report(f"loadprism, {RESAMPLES} resamples", ours, ours)
    seconds, answer = timed(lambda: dense.by_month_grams(counts), 3 if years < 20 else 1)
    report("dense per-month Grams, dense Cholesky", seconds, ours, answer, expected)
    seconds, answer = timed(lambda: dense.by_row_weights(counts[0]))
    report(
        f"row-weighted Gram (one timed, times {RESAMPLES})",
        seconds * RESAMPLES,
        ours,
        answer,
        expected[0],
    )
    ours, expected = timed(lambda: block_arrow(None), 5)
    report("loadprism, one fit", ours, ours)
    if years < 20:
        seconds, answer = timed(dense.by_cvxpy)
        report("CVXPY with Clarabel", seconds, ours, answer, expected[0])
        if importlib.util.find_spec("pygam"):
            report("pyGAM", by_pygam(fit), ours)


def whole_site(data):
    ways = {
        "tables to bootstrap intervals, reference model": lambda: tables_to_intervals(data),
        "tables to card and components, default model": lambda: fit_site(
            data, FirstPass(), until=None, options=ModelOptions()
        ),
    }
    for name, work in ways.items():
        seconds, _ = timed(work, 3)
        tracemalloc.start()
        work()
        print(f"  {name:<48}{seconds:9.3f} s{tracemalloc.get_traced_memory()[1] / 1e6:7.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    with threadpool_limits(1):
        for years in (1, 5, 20):
            data = SyntheticNetwork(1, years).network().site_data("ashford")
            compare(data, years)
            whole_site(data)
