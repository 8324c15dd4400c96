from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from simulated import SITE

from loadprism.neighbours.covariance import completed
from loadprism.neighbours.neighbourhood import SiteMap


def test_a_gap_is_filled_as_a_regression_on_the_sites_that_are_present_would():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, 2)) @ rng.normal(size=(2, 5)) + rng.normal(size=(20_000, 5))
    holed = true.copy()
    holed[:200, 0] = holed[100:200, 1] = np.nan
    found = completed(holed)
    for rows, present in ((slice(100), [1, 2, 3, 4]), (slice(100, 200), [2, 3, 4])):
        weights, squares = np.linalg.lstsq(true[200:, present], true[200:, 0])[:2]
        np.testing.assert_allclose(found.values[rows, 0], true[rows, present] @ weights, atol=0.08)
        np.testing.assert_allclose(found.variance[rows, 0], squares[0] / 19_800, rtol=0.05)


@given(st.integers(0, 99), st.sampled_from([0.0, 0.3, 20.0]))
def test_neighbourhoods_are_small_and_ignore_the_order_of_the_sites(seed, degrees):
    rng = np.random.default_rng(seed)
    places = enumerate(rng.uniform(0, degrees, (130, 2)))
    sites = {f"s{i}": replace(SITE, name=f"s{i}", latitude=a, longitude=b) for i, (a, b) in places}
    parts = list(SiteMap(sites).neighbourhoods(sites))
    own = [name for part in parts for name in part.own]
    assert len(own) == len(set(own))
    assert {name for name in sites if SiteMap(sites).nearest(name, 1)} <= set(own)
    assert all(len(part.members) <= 48 and set(part.own) <= set(part.members) for part in parts)
    assert list(SiteMap(dict(reversed(sites.items()))).neighbourhoods(sites)) == parts
