"""From a study's numbers to its labels, its verdict and the fate of its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from loadprism.calibration.controls import Control
from loadprism.calibration.coverage import coverage_of
from loadprism.calibration.figures import across_sites
from loadprism.calibration.gate import label_of
from loadprism.calibration.plan import Plan, Prediction, Thresholds
from loadprism.devices import deciding_families, families


@dataclass(frozen=True)
class Outcome:
    """A prediction against what was found."""

    claim: str
    result: Literal["held", "failed", "not tested"]
    values: tuple[float, ...]


def labels_of(cells: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """One row for each family, from coverage rows of one truth and interval for each."""
    cells = cells[cells["target"] == "truth"]
    real, independent = (
        cells[cells["noise"] == noise].set_index("family") for noise in ("real", "independent")
    )
    table = real.drop(columns=["noise", "target"]).join(
        independent.filter(like="coverage").add_prefix("independent_")
    )
    limits = (thresholds.lowest_coverage, thresholds.highest_coverage)
    both = table[["coverage", "independent_coverage"]].to_numpy()
    precise = [thresholds.precise(family) for family in table.index]
    table["label"] = [label_of(pair.tolist(), *limits) for pair in both]
    table["precision"] = np.where(table["relative_width"] <= np.array(precise), "precise", "weak")
    return table.loc[[family for family in families() if family in table.index]].reset_index()


def decision_rows(table: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """The rows of scores or coverage that decide the verdict."""
    return matching(table, {**plan.decision.model_dump(), "family": deciding_families()})


def card_rows(coverage: pd.DataFrame) -> pd.DataFrame:
    """The rows that `fit`'s gate judges."""
    rows = matching(coverage, {"arm": "default", "interval": "card"})
    return rows[rows["truth"] == rows["family"].map({k: f.truth for k, f in families().items()})]


def verdict_of(labels: pd.DataFrame, controls: list[Control]) -> str:
    found = set(labels["label"])
    if not all(control.passed for control in controls) or found <= {"too wide"}:
        return "inconclusive"
    if "overconfident" in found:
        return "refuted"
    return "supported" if found == {"calibrated"} else "partly supported"


def absorption_of(measures: pd.DataFrame, thresholds: Thresholds, arm: str = "G-0") -> str:
    """Whether the seasonal terms absorb much of every family's information, some's or none's."""
    r = matching(across_sites(measures), {"figure": "r", "arm": arm})
    large = r["value"] <= r["family"].map(thresholds.absorption)
    return "large" if large.all() else "partial" if large.any() else "small"


def leave_one_site_out(
    scores: pd.DataFrame, measures: pd.DataFrame, plan: Plan, seed: int
) -> pd.DataFrame:
    """The decision's labels without each site in turn; empty for a lone site."""
    deciding, tables = decision_rows(scores, plan), []
    for site in deciding["site"].unique() if deciding["site"].nunique() > 1 else ():
        labels = labels_of(coverage_of(deciding[deciding["site"] != site], seed), plan.thresholds)
        absorption = absorption_of(measures[measures["site"] != site], plan.thresholds)
        tables.append(labels.assign(without=site, absorption=absorption))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def outcome_of(prediction: Prediction, figures: pd.DataFrame) -> Outcome:
    labels = prediction.model_dump(exclude={"claim", "at_least", "at_most"}, exclude_none=True)
    values = matching(figures, labels)["value"]
    if values.empty:
        return Outcome(prediction.claim, "not tested", ())
    held = values.clip(prediction.at_least, prediction.at_most).equals(values)
    return Outcome(prediction.claim, "held" if held else "failed", tuple(values))


def matching(table: pd.DataFrame, labels: Mapping[str, str | list[str]]) -> pd.DataFrame:
    """The rows that have each label, or one of each list."""
    keep = [table[key].isin(np.atleast_1d(wanted)) for key, wanted in labels.items()]
    return table[np.all(keep, axis=0)]
