"""A stalled meter's forecast leans on its neighbours' past, and never on their future."""

import numpy as np
import pandas as pd
from town import TIMES, days, net_mw, town

import loadprism

ORIGIN = TIMES[48 * 240]
RISE = np.interp(np.arange(len(TIMES)) / 48, [218, 228], [1, 1.25])


def stalled():
    """Every site's load rose by a quarter while site 0 was silent."""
    power = net_mw().mul(RISE, axis=0)
    return power["site 0"][days(240, 254)].to_numpy().copy(), power.assign(
        **{"site 0": power["site 0"].mask(TIMES[48 * 212] <= TIMES)}
    )


def forecast(power, **options):
    return loadprism.forecast(town(power), origin=ORIGIN, site="site 0", **options).forecasts


def test_it_follows_what_its_neighbours_did_and_still_warns():
    true, power = stalled()
    borrowing, alone = forecast(power), forecast(power[["site 0"]])
    assert np.abs(borrowing["p50"] - true).mean() < 0.7 * np.abs(alone["p50"] - true).mean()
    assert set(borrowing["warning"]) == set(alone["warning"]) == {"all_absent"}


def test_no_reading_after_the_origin_or_the_cut_is_seen():
    _, power = stalled()
    for cut, options in ((ORIGIN, {}), (TIMES[48 * 230], {"until": TIMES[48 * 230]})):
        changed = power.mul(np.where(cut <= TIMES, 3, 1), axis=0)
        pd.testing.assert_frame_equal(forecast(changed, **options), forecast(power, **options))


def test_a_backtest_loses_the_site_alone_or_the_whole_feed():
    power = net_mw().mul(RISE, axis=0)
    origins = pd.DataFrame({"site": ["site 0"], "origin": [ORIGIN]})

    def scores(sites):
        asked = {"method": "structural", "scenario": ["fresh", "power_absent", "feed_absent"]}
        summary = loadprism.backtest(town(power[sites]), origins=origins, **asked).summary
        return summary.query("method == 'structural'").set_index("scenario")["score"]

    together, alone = scores(list(power)), scores(["site 0"])
    assert together["power_absent"] < 0.7 * alone["power_absent"]
    assert together[["fresh", "feed_absent"]].tolist() == alone[["fresh", "power_absent"]].tolist()
