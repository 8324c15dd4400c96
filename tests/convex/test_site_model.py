import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from running import shorten_gate

import loadprism
from loadprism.devices import part_columns
from loadprism.forecasting.components import median_parts
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.io.instants import read_origins
from loadprism.network.grid import epoch_seconds, instant_of
from loadprism.pipeline.executor import Workers
from loadprism.pipeline.surveys import Surveys
from loadprism.simulate.network import SyntheticNetwork

PARTS = ["base_mw", "heating_mw", "cooling_mw", "pv_mw", "wind_mw"]


@pytest.fixture(scope="module")
def network():
    return SyntheticNetwork(size=5, years=1.5).network()


@pytest.fixture(scope="module")
def result(network):
    with pytest.MonkeyPatch.context() as patch:
        shorten_gate(patch)
        return loadprism.fit(network, site=["cliffe", "eastfield"], workers=1)


@pytest.fixture(scope="module")
def weather(network):
    return network.site_data("cliffe").weather[0].table


def test_parameters_are_the_cards_figures(result):
    card = result.cards.query("site == 'cliffe'").set_index("quantity")["estimate"]
    parameters = result.models["cliffe"].parameters
    assert {"pv_capacity", "pv_energy", "wind_capacity", "heating_slope_seasonal"} < set(parameters)
    assert parameters == pytest.approx(card[list(parameters)].to_dict(), nan_ok=True)


@pytest.mark.parametrize("site", ["cliffe", "eastfield"])
@pytest.mark.parametrize("hours", [slice(None), slice(24 * 300, 24 * 303 + 1)])
def test_the_fits_own_weather_gives_its_components(result, weather, site, hours):
    model = pickle.loads(pickle.dumps(result.models[site]))
    found = model.predict(weather[hours]).set_index("period_start")
    assert len(found) == 2 * len(weather[hours])
    found = found[:-48]  # a bright day is judged whole, and the last state is held
    expected = result.components.query("site == @site").set_index("period_start").loc[found.index]
    np.testing.assert_allclose(found[PARTS], expected[PARTS], atol=1e-4)
    net_mw = expected["observed_mw"] - expected["residual_mw"]
    np.testing.assert_allclose(found["net_mw"], net_mw, atol=1e-4)


def test_a_steady_frost_in_a_later_year_draws_the_cards_slope(result):
    model, times = (
        result.models["cliffe"],
        pd.date_range("2027-01-11", periods=72, freq="h", tz="UTC"),
    )
    steady = pd.DataFrame({"period_start": times, "ghi_w_m2": 0.0, "wind_speed_100m_m_s": 0.0})
    cool, frost = (model.predict(steady.assign(temperature_c=c)) for c in (5.0, -5.0))
    at_night = (frost - cool)["heating_mw"][2]
    assert at_night == pytest.approx(model.parameters["heating_slope_night"])
    np.testing.assert_allclose(frost[["pv_mw", "wind_mw"]], 0, atol=1e-9)
    assert frost["base_mw"].between(1, 6).all()


def test_weather_is_read_as_fit_reads_it(result, weather, tmp_path):
    model, week = result.models["cliffe"], weather[24 * 100 : 24 * 107]
    typed = week.assign(period_start=week["period_start"].dt.tz_localize(None))
    typed.to_csv(tmp_path / "weather.csv", index=False, sep=";")
    found = model.predict(tmp_path / "weather.csv", weather_timezone="UTC")
    pd.testing.assert_frame_equal(found, model.predict(week.set_index("period_start")))
    with pytest.raises(loadprism.InputError, match="timezone"):
        model.predict(typed)


def test_a_part_without_its_weather_is_unknown_and_not_zero(result, weather):
    found = result.models["cliffe"].predict(weather[:48].drop(columns="ghi_w_m2"))
    assert found[["pv_mw", "net_mw"]].isna().all(axis=None)
    assert found["heating_mw"].notna().all()


def test_wind_is_unknown_without_wind_speed_and_zero_where_none_was_found(network, monkeypatch):
    shorten_gate(monkeypatch)
    calm = {p: t.drop(columns="wind_speed_100m_m_s") for p, t in network.weather.items()}
    for source, is_known in ((network, True), (replace(network, weather=calm), False)):
        fitted = loadprism.fit(source, site="dunmore", workers=1).components
        ahead = loadprism.forecast(source, site="dunmore", components=True).forecasts
        for wind_mw in (fitted["wind_mw"], ahead["wind_mw"]):
            assert (wind_mw == 0).all() if is_known else wind_mw.isna().all()


def test_plot_stacks_the_parts_that_the_site_has(result, weather):
    for chart in (result.models["cliffe"].plot(), result.models["cliffe"].plot(weather[:96])):
        stack = pd.DataFrame(next(iter(chart.to_dict()["datasets"].values())))
        means = stack.groupby("part")["mw"].mean()
        assert means["Wind"] < 0 < means["Heating"] < means["Base demand"]


@pytest.mark.parametrize("site", ["stentaway", "geevor"])
def test_a_real_forecasts_components_agree_with_the_card(shared, site, monkeypatch):
    shorten_gate(monkeypatch)
    network = loadprism.open_network(shared / "data" / "wpd", site=site)
    card = loadprism.fit(network, workers=1).components.set_index("period_start")
    origins = read_origins(shared / "data" / "wpd" / "origins.csv").query("site == @site")
    data, ahead = network.site_data(site), []
    for origin_s in epoch_seconds(origins["origin"])[::3].tolist():
        known = Record(data, origin_s, origin_s, observed_stands_in=True).known_at(origin_s)
        told = Surveys(network, Workers(), instant_of(origin_s)).told(site)
        parts = part_columns(median_parts(known, Structural()(known), told))
        ahead.append(pd.DataFrame(parts, known.horizon.times)[:96])
    found = pd.concat(ahead)[["heating_mw", "pv_mw"]]
    np.testing.assert_allclose(found.mean(), card.loc[found.index, found.columns].mean(), rtol=0.08)


def test_a_forecasts_components_are_those_of_the_card_of_its_day(shared, monkeypatch):
    shorten_gate(monkeypatch)
    network = loadprism.open_network(shared / "data" / "wpd", site="staplegrove")
    origin = pd.Timestamp("2021-03-10 12:00", tz="UTC")
    model = loadprism.fit(network, until=origin, workers=1).models["staplegrove"]
    data, origin_s = network.site_data("staplegrove"), int(origin.timestamp())
    known = Record(data, origin_s, origin_s, observed_stands_in=True).known_at(origin_s)
    told = Surveys(network, Workers(), origin).told("staplegrove")
    found = median_parts(known, Structural()(known), told)
    past = known.history.conditions.weather
    came = {k: np.append(past[k], rows[0, :672]) for k, rows in known.runs.variables.items()}
    card = model.parts(replace(known.conditions, weather=came))
    for name in ("heating", "pv"):
        assert found[name][:96].mean() == pytest.approx(card[name][-672:][:96].mean(), rel=0.03)
