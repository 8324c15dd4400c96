import hashlib

import pandas as pd
import pytest

from loadprism.calibration.findings import outcome_of, verdict_of
from loadprism.calibration.gate import label_of
from loadprism.calibration.plan import Prediction, read_plan
from loadprism.network.errors import InputError

PREDICTION = '[[predictions]]\nclaim = "x"\nfigure = "tau"\n'


@pytest.mark.parametrize(
    ("coverages", "label"),
    [
        ([0.84, 0.83], "calibrated"),
        ([0.7, 0.9], "calibrated"),
        ([0.84, 0.52], "overconfident"),
        ([0.95, 0.69], "overconfident"),
        ([0.8, 0.91], "too wide"),
    ],
)
def test_the_worse_noise_cell_decides_the_label(coverages, label):
    assert label_of(coverages) == label


@pytest.mark.parametrize(
    ("labels", "verdict"),
    [
        (["calibrated", "calibrated"], "supported"),
        (["calibrated", "overconfident"], "refuted"),
        (["calibrated", "too wide"], "partly supported"),
        (["too wide", "too wide"], "inconclusive"),
    ],
)
def test_the_verdict_follows_the_labels(labels, verdict):
    assert verdict_of(pd.DataFrame({"label": labels}), []) == verdict


@pytest.mark.parametrize(
    ("terms", "result"),
    [
        ({"at_least": 3, "at_most": 30}, "held"),
        ({"at_least": 10}, "failed"),
        ({"at_least": 10, "family": "capacity"}, "held"),
        ({"at_most": 10, "family": ["heating", "capacity"]}, "failed"),
        ({"at_most": 10, "family": "energy"}, "not tested"),
    ],
)
def test_a_prediction_holds_only_if_every_matching_value_does(terms, result):
    figures = pd.DataFrame({"figure": "tau", "family": ["heating", "capacity"], "value": [3.0, 25]})
    assert outcome_of(Prediction(claim="", figure="tau", **terms), figures).result == result


def test_the_built_in_plan_is_the_reference_studys():
    plan, _ = read_plan(None)
    assert not plan.is_post_hoc("G-0", "T-0", "I2")
    for labels in (("G-full-30",), ("default",), ("G-full", "T-fleet"), ("G-full", "T-HD", "card")):
        assert plan.is_post_hoc(*labels)
    assert {"G-full-30", "default"} < set(plan.arms_run)


def test_a_plan_saved_by_notepad_is_read_and_hashed_as_it_is(tmp_path):
    content = '\ufeffarms = ["G-full", "G-0"]\r\npost_hoc_arms = []\r\n'.encode()
    (tmp_path / "plan.toml").write_bytes(content)
    plan, digest = read_plan(tmp_path / "plan.toml")
    assert plan.arms_run == ["G-full", "G-0"]
    assert digest == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "Cannot read the plan"),
        ("arms = [", "should be TOML"),
        ('arms = ["G-ful"]', "at arms 1: 'G-ful' should be one of G-full, G-H"),
        ("treshold = 1", "at treshold"),
        ('arms = ["G-0"]', "should be among the plan's arms"),
        ('arms = ["G-0"]\n[decision]\narm = "G-0"\ntruth = "T-fleet"', "is fitted only to"),
        ('arms = ["pooled-6m"]\n[decision]\narm = "pooled-6m"', "has only the card's intervals"),
        ("[thresholds]\nlowest_coverage = 70", "at thresholds lowest_coverage"),
        ("[thresholds]\nlowest_coverage = 0.95", "should not be above"),
        (PREDICTION, "at predictions 1: a prediction needs at_least"),
        (PREDICTION + 'at_most = 1\nfamily = ["heat"]', "at predictions 1 family: 'heat' should"),
    ],
)
def test_a_bad_plan_is_refused_with_its_place_and_cause(tmp_path, text, message):
    if text:
        (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        read_plan(tmp_path / "plan.toml")
    assert "plan.toml" in str(raised.value)
