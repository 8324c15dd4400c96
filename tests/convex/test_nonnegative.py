import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from loadprism.convex.nonnegative import nonnegative


def collinear(rng, resamples, n, closeness):
    return rng.normal(size=(resamples, 3 * n, 1)) + closeness * rng.normal(
        size=(resamples, 3 * n, n)
    )


@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from([1.0, 0.1, 0.003]))
def test_agrees_with_bounded_variable_least_squares(seed, n, closeness):
    rng = np.random.default_rng(seed)
    columns = collinear(rng, 3, n, closeness)
    targets = columns @ rng.normal(size=(3, n, 4)) + rng.normal(size=(3, 3 * n, 4))
    found = nonnegative(columns.mT @ columns, columns.mT @ targets)
    for r, t in np.ndindex(3, 4):
        expected = lsq_linear(columns[r], targets[r, :, t], (0, np.inf), "bvls", tol=1e-14).x
        np.testing.assert_allclose(found[r, :, t], expected, atol=1e-6)


def test_an_optimum_that_only_touches_its_bounds_does_not_cycle():
    rng = np.random.default_rng(0)
    columns = collinear(rng, 2, 40, 0.01)
    truth = rng.normal(size=(2, 40, 300)).clip(0)
    matrix = columns.mT @ columns
    found = nonnegative(matrix, matrix @ truth)
    assert found.min() == 0
    np.testing.assert_allclose(found, truth, atol=1e-5)


def test_a_matrix_that_rounding_left_unsymmetric_does_not_cycle():
    rng = np.random.default_rng(0)
    columns = collinear(rng, 2, 12, 0.3)
    matrix = columns.mT @ columns * (1 + 1e-7 * rng.normal(size=(2, 12, 12)))
    truth = rng.normal(size=(2, 12, 20)).clip(0)
    np.testing.assert_allclose(nonnegative(matrix, matrix @ truth), truth, atol=1e-8)
