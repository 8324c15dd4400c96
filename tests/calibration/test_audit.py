"""Each trigger fires on the result that it describes, and not on its sound twin."""

import pandas as pd
import pytest

from loadprism.calibration import audit
from loadprism.calibration.findings import Outcome

CELL = {"truth": "T-HD", "noise": "independent", "interval": "I1", "target": "truth"}


def table(*rows):
    return pd.DataFrame([CELL | {"family": "capacity"} | row for row in rows])


@pytest.mark.parametrize(
    ("result", "gap", "fired"), [("held", 0.19, False), ("failed", 0, True), ("held", -0.25, True)]
)
def test_contradiction(result, gap, fired):
    figures = table({"figure": "register_gap", "site": "a", "value": gap})
    assert audit.contradiction([Outcome("", result, ())], figures, 0.2).fired == fired


@pytest.mark.parametrize(("label", "fired"), [("too wide", False), ("overconfident", True)])
def test_consequence(label, fired):
    assert audit.consequence(table({"label": label})).fired == fired


@pytest.mark.parametrize(("coverage", "fired"), [(0.78, False), (0.4, True)])
def test_opposed_scores(coverage, fired):
    stiff = {"arm": "G-full", "bias_points": -0.24, "coverage": 0.52}
    loose = {"arm": "G-full-30", "bias_points": -0.02, "coverage": coverage}
    assert audit.opposed_scores(table(stiff, loose)).fired == fired
    assert audit.opposed_scores(table(stiff)).fired is None


@pytest.mark.parametrize(("label", "fired"), [("calibrated", False), ("overconfident", True)])
def test_fragile_label(label, fired):
    labels = table({"label": "calibrated", "precision": "weak"})
    without = labels.assign(without="a", absorption="large", label=label)
    assert audit.fragile_label(labels, "large", without).fired == fired


@pytest.mark.parametrize(("error", "fired"), [(0.05, False), (0.2, True)])
def test_nested_arm(error, fired):
    rows = table({"arm": "G-full", "relative_rmse": 0.1}, {"arm": "G-0", "relative_rmse": error})
    assert audit.nested_arm(rows.assign(truth="T-0")).fired == fired


@pytest.mark.parametrize(("width", "fired"), [(0.35, False), (0.7, True), (0.1, True)])
def test_sister_width(width, fired):
    sister = {"arm": "default", "interval": "card-noise", "relative_width": width}
    rows = table({"arm": "G-full", "relative_width": 0.3}, sister)
    assert audit.sister_width(rows.assign(noise="real")).fired == fired
