"""Batteries, engines and wind: taken out if they are metered, and named if they are not."""

import numpy as np
import pandas as pd
import pytest
from known_site import card_of, fitted, known_site

KNOWN = known_site(minutes=60)
TIMES, RNG = KNOWN.table.index, np.random.default_rng(0)
DAYS = RNG.random(730).repeat(24)
PEAKER_MW = pd.Series(1.5 * (DAYS < 0.3) * TIMES.hour.isin([17, 18, 19]), TIMES)
BATTERY_MW = pd.Series(
    (DAYS < 0.6) * (1.8 * TIMES.hour.isin([17, 18]) - 2.0 * TIMES.hour.isin([2, 3])), TIMES
)


@pytest.fixture(scope="module")
def plain():
    return card_of(KNOWN.data())


@pytest.mark.parametrize(("kind", "output_mw"), [("generator", PEAKER_MW), ("battery", BATTERY_MW)])
def test_metered_plant_behind_a_site_leaves_its_card_as_it_was(plain, kind, output_mw):
    plant = KNOWN.data(output_mw, site={"name": "plant", "kind": kind, "behind": "oxford"})
    result = fitted(KNOWN.data(KNOWN.power() - output_mw, generators=(plant,)))
    card, lines = (
        result.card.set_index("quantity"),
        ["pv_energy", "heating_slope_evening", "peak_demand"],
    )
    np.testing.assert_allclose(card.estimate[lines], plain.estimate[lines], rtol=0.01)
    assert not card.note.str.contains("Unmodelled").any()
    np.testing.assert_allclose(result.components.dispatched_mw, output_mw)
    own = fitted(plant)
    assert own.flag_counts == {"ok": len(TIMES)}
    assert own.card.estimate.tolist() == [output_mw.max()]


@pytest.mark.parametrize(
    ("output_mw", "words"),
    [(PEAKER_MW, "engine"), (BATTERY_MW, "battery"), (3 * KNOWN.table.wind, "wind turbines")],
)
def test_unmetered_plant_is_named_and_widens_the_ranges(plain, output_mw, words):
    card = card_of(KNOWN.data(KNOWN.power() - output_mw))
    assert not plain.note.str.contains("Unmodelled").any()
    for name in ("peak_demand", "pv_capacity", "heating_slope_evening"):
        line, before = card.loc[name], plain.loc[name]
        assert words in line.note
        assert line.low < before.estimate < line.high
        assert line.high - line.low > before.high - before.low


def test_an_export_limit_at_the_meter_is_named():
    card = card_of(KNOWN.data(KNOWN.power(pv=8).clip(lower=-1)))
    assert "export limit" in card.note.pv_capacity
    assert card.high.pv_capacity > 8 * KNOWN.table.pv.max()


def test_wind_that_dwarfs_demand_is_no_peak_and_no_change_of_sign(plain):
    local = known_site(minutes=60, seed=1).table.wind
    output_mw = 10 * (0.8 * KNOWN.table.wind + 0.2 * local)
    weather = ("temperature_c", "ghi_w_m2", "wind_speed_100m_m_s")
    result = fitted(KNOWN.data(KNOWN.power() - output_mw, weather))
    assert "meter_change" not in result.flag_counts
    peak = result.card.set_index("quantity").loc["peak_demand"]
    assert peak.estimate == pytest.approx(plain.estimate.peak_demand, rel=0.15)
