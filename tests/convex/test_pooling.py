import numpy as np
import pandas as pd
from known_site import SLOPES, card_of, fitted, known_site

from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import contribution_of, pool_of
from loadprism.convex.split import split_history
from loadprism.prepare.history import history_of


def fit_of(known, pool=None, until=None):
    history = history_of(known.data(known.power(noise=0.3)), until)
    return split_history(history, ModelOptions(), pool).fit


def network_pool():
    return pool_of([contribution_of(fit_of(known_site(minutes=60, seed=s))) for s in (1, 2)])


def test_pooling_brings_a_new_sites_slopes_nearer_the_truth():
    pool, errors = network_pool(), []
    for seed in range(3, 8):
        known = known_site(start="2022-04-01", days=60, minutes=60, seed=seed)
        for fit in (fit_of(known), fit_of(known, pool)):
            slopes = [fit.estimates[f"heating_slope_{band}"] * fit.point_mw for band in SLOPES]
            errors.append(np.mean((np.array(slopes) - list(SLOPES.values())) ** 2))
    alone, pooled = np.reshape(errors, (-1, 2)).mean(axis=0)
    assert pooled < 0.85 * alone


def test_only_a_short_history_is_pooled_and_it_says_so():
    known, pool = known_site(minutes=60), network_pool()
    pd.testing.assert_frame_equal(card_of(known.data(), pool=pool), card_of(known.data()))
    until = pd.Timestamp("2022-02-01", tz="UTC")
    assert any("(2 of them)" in note for note in fitted(known.data(), until, pool=pool).notes)
    assert contribution_of(fit_of(known, until=until)) is None
