"""`model_v1` was trained on a synthetic site, and written by the release that defined format 1."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from loadprism.network.errors import InputError
from loadprism.neural.descent import corrections
from loadprism.neural.rows import Rows
from loadprism.neural.trained import DESCRIPTION, WEIGHTS, Trained, read_model

STORED = Path(__file__).parents[1] / "stored" / "model_v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "model")


def rewrite(folder, change):
    stored = json.loads((folder / DESCRIPTION).read_bytes())
    change(stored)
    (folder / DESCRIPTION).write_text(json.dumps(stored))


def test_a_format_1_model_opens_and_corrects_as_it_did():
    """The probe's devices have no size, as their shapes are not part of the format."""
    probe = safetensors.numpy.load_file(STORED / "probe.safetensors")
    correction = corrections(read_model(STORED).model(), Rows(*(probe[f] for f in Rows._fields)))
    assert np.abs(probe["shift"]).max() > 0.05
    for name, values in correction._asdict().items():
        np.testing.assert_allclose(values, probe[name], atol=1e-4)


def test_saving_loses_nothing(tmp_path):
    model = read_model(STORED)
    model.save(tmp_path)
    again = read_model(tmp_path)
    assert again.description == model.description
    np.testing.assert_equal(again.weights, model.weights)


def test_a_newer_format_asks_for_an_upgrade(folder):
    rewrite(folder, lambda stored: stored.update(format=2, model="anything"))
    with pytest.raises(InputError, match=r"version 2, which is newer.*Upgrade"):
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
