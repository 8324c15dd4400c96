"""A device that is defined here, and nowhere else, shows throughout the product."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from running import run, shorten_gate

import loadprism
from loadprism.devices import DEVICES
from loadprism.devices.device import Device
from loadprism.devices.quantity import Family, Quantity
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.neural.forecaster import Encoder
from loadprism.neural.trained import read_model
from loadprism.physics.array import namespace
from loadprism.simulate.network import END, SyntheticNetwork

FAMILY = Family("chargers", "Overnight charging", "charging on a timer", "smart charging")


class Charging(Device):
    name, label, colour, sign = "ev", "Charging", "#7048e8", 1
    needs = ("temperature_c",)
    quantities = (
        Quantity("ev_peak", "Charging peak", "On a cold night.", family=FAMILY, total="Chargers"),
    )

    def shapes(self, drivers):
        """On a timer for three hours of the night, and harder in the cold."""
        xp = namespace(drivers.mean("temperature_c"))
        timer = xp.abs(drivers.mean("minute") - 165) < 90
        return [timer * xp.exp(-drivers.mean("temperature_c") / 12)]


@pytest.fixture(scope="module")
def synthetic():
    with pytest.MonkeyPatch.context() as patch:
        shorten_gate(patch)
        patch.setattr("loky.cpu_count", lambda: 1)
        DEVICES.append(Charging())
        try:
            yield SyntheticNetwork(size=2, years=1.5)
        finally:
            DEVICES.pop()


@pytest.fixture(scope="module")
def fitted(synthetic):
    return loadprism.fit(synthetic.network())


def test_the_card_and_components_recover_it_and_the_gate_tests_it(synthetic, fitted):
    line = fitted.cards.merge(synthetic.truth()).query("quantity == 'ev_peak'").iloc[0]
    assert line.estimate == pytest.approx(line.truth, rel=0.2)
    assert "with charging on a timer" in line.note
    found = fitted.components.query("site == 'ashford'")["ev_mw"]
    assert found.sum() == pytest.approx(synthetic.components("ashford")["ev"].sum(), rel=0.2)
    assert fitted.models["ashford"].parameters["ev_peak"] == pytest.approx(line.estimate)


def test_the_study_scores_it(synthetic):
    study = loadprism.study(synthetic.network(), site="ashford", draws=4)
    assert "chargers" in set(study.cards["family"]) & set(study.labels["family"])
    assert all(control.passed for control in study.controls[:2])


def test_the_forecast_fits_it_and_shows_it(synthetic):
    data = synthetic.network().site_data("ashford")
    known = Record(data, int(END.timestamp()), int(END.timestamp())).known_at(int(END.timestamp()))
    assert Structural().details(known).parts_mw["ev"].max() > 0.1
    rows = loadprism.forecast(synthetic.network(), site="ashford", components=True).forecasts
    assert 0.1 < rows["ev_mw"].max() < 0.7
    assert (rows["ev_mw"] > 0).mean() == pytest.approx(3 / 24, abs=0.03)


def test_the_encoder_has_a_node_for_it(synthetic):
    data = synthetic.network().site_data("ashford")
    known = Record(data, int(END.timestamp()), int(END.timestamp())).known_at(int(END.timestamp()))
    model = read_model(Path(__file__).parents[1] / "stored" / "model_v1")
    # The model never met the device, so the site's own fit has to size it.
    change_mw = Encoder(Structural(), [(0, model)])(known).corrections_mw["ev"]
    assert (change_mw != 0).mean() == pytest.approx(3 / 24, abs=0.03)


def test_the_demo_and_its_pages_show_it(synthetic, tmp_path, monkeypatch):
    monkeypatch.setattr("loadprism.simulate.network.SyntheticNetwork", lambda size, seed: synthetic)
    assert run("demo", "--out", tmp_path).exit_code == 0
    assert "ev_peak" in set(pd.read_csv(tmp_path / "truth.csv")["quantity"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Chargers</h3>" in page
    assert "Charging peak" in page
    history = json.loads(re.findall(r'"application/json">(\{"start".*?)</script>', page)[0])
    assert re.search(
        r'"label": "Charging", "colour": "#7048e8", [^}]*"stack": 1', json.dumps(history)
    )
