"""A study's findings in sentences, for both of its reports and the terminal."""

from typing import Any, NamedTuple

from loadprism.calibration.plan import Thresholds
from loadprism.calibration.study import Study
from loadprism.convex.options import ModelOptions
from loadprism.devices import families

_ANSWERS = {"calibrated": "Yes", "too wide": "Yes, with room to spare", "overconfident": "No"}
_DECIDING_DRAWS = 200
"""With fewer, a true 80% is under 3.5 standard errors from a threshold."""


class Answer(NamedTuple):
    """Whether a planner can rely on one family's range."""

    family: str
    label: str
    short: str
    sentence: str


def answers(study: Study) -> list[Answer]:
    """For the cards; or, if the plan left their model out, for the plan's own decision."""
    rows = study.cards if len(study.cards) else study.labels
    return [_answer(row, study.setting.plan.thresholds) for row in rows.to_dict("records")]


def question(study: Study) -> str:
    decision = study.setting.plan.decision
    ranges = "the cards' ranges" if len(study.cards) else f"{decision.arm}'s {decision.interval}"
    return f"Can you rely on {ranges} on this network?"


def _answer(row: dict[Any, Any], limits: Thresholds) -> Answer:
    sentence = (
        f"The 80% range held the true value {row['coverage']:.0%} of the time with noise like your "
        f"meters', and {row['independent_coverage']:.0%} with purely random noise. "
    )
    if row["label"] == "overconfident":
        sentence += "That is too seldom: use the estimate alone, as a rough guide."
    else:
        precise = limits.precise(row["family"])
        sentence += (
            f"It typically reaches {row['relative_width'] / 2:.0%} either side, which counts as "
            f"{row['precision']} (precise is up to {precise / 2:.0%})."
        )
    return Answer(families()[row["family"]].label, row["label"], _ANSWERS[row["label"]], sentence)


def method(study: Study) -> str:
    setting = study.setting
    count = len(setting.sites)
    where = ", ".join(setting.sites)
    if count + len(study.failures) < setting.substations:
        where += f" (a sample of your {setting.substations:,} substations)"
    noise = (
        "A lone site has no other to borrow noise from, so it borrows its own other months."
        if setting.own_noise
        else "Their noise is whole months of the other sites' residuals."
    )
    return (
        f"The study built {setting.draws * count:,} synthetic substations on the calendar and "
        f"weather of {where}, hid known heating and solar in them, and counted how often each 80% "
        f"range held the truth. {noise}"
    )


def cautions(study: Study) -> list[str]:
    """What limits the answer."""
    words = []
    if not all(control.passed for control in study.controls):
        words.append("A control failed, so no figure here can be trusted until that is explained.")
    if study.setting.draws * len(study.setting.sites) < _DECIDING_DRAWS:
        words.append("With so few draws, chance alone can change an answer. Raise --draws.")
    return [
        *words,
        "Not tested: heating of another form than the model's, the seasonal slope, cooling, wind, "
        "trackers, batteries, curtailment and snow.",
    ]


def verdict(study: Study) -> str:
    decision = study.setting.plan.decision
    labels = study.labels.to_dict("records")
    found = "; ".join(f"{row['family']} is {row['label']}" for row in labels)
    failed = "" if all(control.passed for control in study.controls) else ", but a control failed"
    absorption = ", and ".join(f"{v} at drift step {step}" for step, v in study.absorption.items())
    return (
        f"The plan asks whether {decision.interval} is calibrated for {decision.arm} on "
        f"{decision.truth}: {found}{failed}. The verdict is {study.verdict}. Absorption by the "
        f"seasonal terms is {absorption}."
    )


def provenance(study: Study) -> str:
    setting = study.setting
    usual = vars(ModelOptions(capacity=setting.options.capacity))
    changed = {key: value for key, value in vars(setting.options).items() if value != usual[key]}
    options = "".join(f" The default arm has {key} = {value}." for key, value in changed.items())
    return (
        f"Plan: {setting.plan_name}, SHA-256 {setting.plan_sha256}. Seed {setting.seed}; "
        f"{setting.draws} draws a site. What the plan does not name is marked post hoc.{options}"
    )
