"""`model_v1` was trained on a synthetic site, and written by the release that defined format 1."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from simulated import SimulatedSite, day, view

from loadprism.forecasting.structural.forecaster import Structural
from loadprism.network.errors import InputError
from loadprism.neural.forecaster import Encoder
from loadprism.neural.trained import DESCRIPTION, WEIGHTS, Trained, read_model

STORED = Path(__file__).parents[1] / "stored" / "model_v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "model")


def rewrite(folder, change):
    stored = json.loads((folder / DESCRIPTION).read_bytes())
    change(stored)
    (folder / DESCRIPTION).write_text(json.dumps(stored))


def test_a_format_1_model_keeps_its_weights_and_forecasts_much_as_it_did():
    """The probe holds what that release added to the structural forecast, and to its heating."""
    old, model = safetensors.numpy.load_file(STORED / WEIGHTS), read_model(STORED)
    for name in ("space.fact", "weather.time.layers.1.weight", "time.layer.bias"):
        np.testing.assert_array_equal(model.weights[name], old[name])
    data, probe = (
        SimulatedSite(days=230).data,
        safetensors.numpy.load_file(STORED / "probe.safetensors"),
    )
    known = view(data, day(210))
    forecast, plain_mw = (
        Encoder(Structural(), [(0, model)])(known),
        Structural()(known).quantiles_mw,
    )
    half_width_mw = (plain_mw[:, 9] - plain_mw[:, 3]).mean() / 2
    assert (
        np.abs(forecast.quantiles_mw - plain_mw - probe["change_mw"]).mean() < 0.04 * half_width_mw
    )
    assert (forecast.corrections_mw["heating"] != 0).tolist() == (probe["heating_mw"] != 0).tolist()


def test_under_observed_weather_a_format_1_model_moves_the_heating_roughly_as_it_did():
    """Format 1 varied that with the lead, which observed weather no longer has."""
    data = SimulatedSite(days=230).data
    forecast = Encoder(Structural(), [(0, read_model(STORED))])(view(data, day(210)))
    old_mw = safetensors.numpy.load_file(STORED / "probe.safetensors")["heating_mw"]
    assert np.corrcoef(forecast.corrections_mw["heating"], old_mw)[0, 1] > 0.6


def test_a_deeply_nested_description_is_refused(folder):
    (folder / DESCRIPTION).write_text("[" * 100_000)
    with pytest.raises(InputError, match=f"is damaged: {DESCRIPTION}"):
        read_model(folder)


def test_saving_loses_nothing(tmp_path):
    model = read_model(STORED)
    model.save(tmp_path)
    again = read_model(tmp_path)
    assert again.description == model.description
    np.testing.assert_equal(again.weights, model.weights)


def test_a_newer_format_asks_for_an_upgrade(folder):
    rewrite(folder, lambda stored: stored.update(format=3, model="anything"))
    with pytest.raises(InputError, match=r"version 3, which is newer.*Upgrade"):
        read_model(folder)


@pytest.mark.parametrize("name", [DESCRIPTION, WEIGHTS])
@pytest.mark.parametrize(
    "damage", [lambda b: b[:200], lambda b: b[:-9] + b"\xff" * 9, lambda b: b""]
)
def test_a_damaged_file_is_named(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=rf"is damaged: {name}.*train it again"):
        read_model(folder)


@pytest.mark.parametrize("name", [DESCRIPTION, WEIGHTS])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=rf"Cannot read the model file .*{name}"):
        read_model(folder)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [("trust", {"shift": [9, 9, 9]}, "trust.shift"), ("settings", {"width": 8}, "of shape")],
)
def test_an_edited_description_is_checked(folder, part, change, cause):
    rewrite(folder, lambda stored: stored["model"][part].update(change))
    with pytest.raises(InputError, match=cause):
        read_model(folder)


def test_weights_must_be_finite(tmp_path):
    model = read_model(STORED)
    weights = {name: values * np.nan for name, values in model.weights.items()}
    Trained(model.description, weights).save(tmp_path)
    with pytest.raises(InputError, match="no finite"):
        read_model(tmp_path)
