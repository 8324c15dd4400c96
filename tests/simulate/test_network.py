import numpy as np
import pandas as pd
import pytest

import loadprism
from loadprism import open_network
from loadprism.simulate.network import END, LABEL, SyntheticNetwork


@pytest.fixture(scope="module")
def synthetic():
    return SyntheticNetwork(size=7, years=2)


def test_the_saved_folder_is_the_network_in_memory(synthetic, tmp_path):
    synthetic.save(tmp_path)
    saved, made = open_network(tmp_path), synthetic.network()
    assert saved.sites == made.sites
    for name in made.sites:
        np.testing.assert_array_equal(saved.power[name]["power_mw"], made.power[name]["power_mw"])
    assert set(saved.weather) == set(made.weather)


def test_readings_are_the_true_components_but_for_a_few_faults(synthetic):
    for name in ("ashford", "brookside", "cliffe", "dunmore"):
        true = synthetic.components(name)
        net_mw = true["base"] + true["heating"] - true["pv"] - true["wind"]
        faulty = ~np.isclose(synthetic.power(name)["power_mw"], net_mw, atol=1e-3)
        assert 0 < faulty.mean() < 0.03 + 14 / 730  # and a fortnight's transfer


def test_the_weather_is_like_southern_englands(synthetic):
    weather = next(iter(synthetic.network().weather.values())).set_index("period_start")
    daily_c = weather["temperature_c"].resample("D").mean()
    assert 9 < daily_c.mean() < 12
    assert daily_c.diff().std() < 0.5 * daily_c.std()
    assert 950 < weather["ghi_w_m2"].mean() * 8.766 < 1250  # kWh/m² a year


def test_the_run_is_issued_before_the_last_reading_and_covers_the_next_14_days(synthetic):
    network = synthetic.network()
    run = next(iter(network.weather_forecasts.values()))
    assert (run["issue_time"] < END).all()
    assert run["period_start"].max() >= END + pd.Timedelta(days=14)
    assert all(table["period_start"].max() < END for table in network.weather.values())


def test_a_saved_network_still_says_that_it_is_synthetic(tmp_path):
    SyntheticNetwork(1, 0.1).save(tmp_path)
    assert LABEL in loadprism.open_network(tmp_path).notes
