"""The audit triggers: reasons to look again before relying on a study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.calibration.controls import Control
from loadprism.calibration.findings import Outcome, matching

_CLEARLY_BETTER = 0.9
_CLEARLY_LOWER = 0.05


@dataclass(frozen=True)
class Trigger:
    name: str
    fired: bool | None
    """None if this study cannot check it."""
    evidence: str = ""


def contradiction(outcomes: list[Outcome], figures: pd.DataFrame, band: float) -> Trigger:
    failed = sum(outcome.result == "failed" for outcome in outcomes)
    gaps = matching(figures, {"figure": "register_gap"})
    outside = gaps.loc[gaps["value"].abs() > band, "site"].unique()
    evidence = f"{failed} of {len(outcomes)} predictions failed." if outcomes else ""
    if len(outside):
        evidence += f" Capacity is over {band:.0%} from the register at {', '.join(outside)}."
    name = "A result contradicts a prediction or the register"
    return Trigger(name, bool(failed or len(outside)), evidence.strip())


def consequence(cards: pd.DataFrame) -> Trigger:
    lost = cards.loc[cards["label"] == "overconfident", "family"]
    evidence = f"Cards lose their interval for: {', '.join(lost)}." if len(lost) else ""
    return Trigger("The result changes the cards", bool(evidence) if len(cards) else None, evidence)


def failed_control(controls: list[Control]) -> Trigger:
    failed = [control.name for control in controls if not control.passed]
    return Trigger("A control failed", bool(failed), "; ".join(failed))


def opposed_scores(coverage: pd.DataFrame) -> Trigger:
    """Between the two drift steps, the less biased fit should not cover clearly less."""
    name = "Coverage and bias point different ways"
    where = {"truth": "T-HD", "noise": "independent", "interval": "I1", "target": "truth"}
    stiff, loose = (
        matching(coverage, {**where, "arm": arm}).set_index("family")
        for arm in ("G-full", "G-full-30")
    )
    if loose.empty:
        return Trigger(name, None, "G-full-30 was not run.")
    less_biased = np.sign(stiff["bias_points"].abs() - loose["bias_points"].abs())
    opposed = stiff.index[less_biased * (stiff["coverage"] - loose["coverage"]) > _CLEARLY_LOWER]
    evidence = f"The less biased drift step covers less for: {', '.join(opposed)}."
    return Trigger(name, bool(len(opposed)), evidence if len(opposed) else "")


def fragile_label(labels: pd.DataFrame, absorption: str, without: pd.DataFrame) -> Trigger:
    name = "Leaving one site out changes a label"
    if without.empty:
        return Trigger(name, None, "There is only one site.")
    overall = labels.assign(absorption=absorption).set_index("family")
    words = ["label", "precision", "absorption"]
    changed = (without[words] != overall.loc[without["family"], words].to_numpy()).any(axis=1)
    sites = without.loc[changed, "without"].unique()
    return Trigger(name, bool(len(sites)), f"Without {' or '.join(sites)}." if len(sites) else "")


def nested_arm(coverage: pd.DataFrame) -> Trigger:
    """An arm that is told part of the truth should not be clearly beaten by G-full."""
    name = "G-full beats a smaller arm that is true"
    rows = matching(coverage, {"interval": "I1", "target": "truth"})
    error = rows.pivot_table("relative_rmse", ["truth", "noise", "family"], "arm")
    pairs = [pair for pair in (("G-0", "T-0"), ("G-full-pinned", "T-HD")) if pair[0] in error]
    beaten = [
        f"{arm} on {truth}"
        for arm, truth in pairs
        if error.xs(truth)["G-full"].lt(_CLEARLY_BETTER * error.xs(truth)[arm]).any()
    ]
    return Trigger(name, bool(beaten) if pairs else None, "; ".join(beaten))


def sister_width(coverage: pd.DataFrame) -> Trigger:
    """The sister of the reference model's bootstrap is the noise part of the card's interval."""
    name = "A headline interval is over twice, or under half, as wide as its sister's"
    where = {"truth": "T-HD", "noise": "real", "target": "truth"}
    headline, sister = (
        matching(coverage, {**where, "arm": arm, "interval": interval}).set_index("family")
        for arm, interval in (("G-full", "I1"), ("default", "card-noise"))
    )
    ratio = (sister["relative_width"] / headline["relative_width"]).dropna()
    if ratio.empty:
        return Trigger(name, None, "The default arm was not run.")
    widths = ", ".join(f"{value:.2f} ({family})" for family, value in ratio.items())
    return Trigger(name, not ratio.between(0.5, 2).all(), f"card-noise over G-full's I1: {widths}.")
