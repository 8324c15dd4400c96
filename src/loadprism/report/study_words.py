"""A study's findings in sentences, for both of its reports and the terminal."""

from typing import Any, NamedTuple

from loadprism.calibration.plan import Thresholds
from loadprism.calibration.study import Study
from loadprism.convex.options import ModelOptions
from loadprism.devices import DEVICES, families
from loadprism.report.parts import Cell, Row, Table

_ANSWERS = {
    "calibrated": Cell("Yes", tone="good"),
    "too wide": Cell("Yes, with room to spare", tone="good"),
    "unsure": Cell("Not shown", tone="warn"),
    "overconfident": Cell("No", tone="bad"),
}
_SLACK = 0.05
"""How far below the least honest coverage the limits of a "Yes" may reach."""
_DECIDING_DRAWS = 200
"""With fewer, a true 80% is under 3.5 standard errors from a threshold."""


class Answer(NamedTuple):
    """Whether a planner can rely on one family's range."""

    family: str
    short: Cell
    found: str
    advice: str

    def __str__(self) -> str:
        return f"{self.family}: {self.short.text}. {self.found} {self.advice}"


def judged_rows(study: Study) -> list[dict[Any, Any]]:
    """For the cards; or, if the plan left their model out, for the plan's own decision."""
    return (study.cards if len(study.cards) else study.labels).to_dict("records")


def answers(study: Study) -> list[Answer]:
    return [answer(row, study.setting.plan.thresholds) for row in judged_rows(study)]


def line_table(study: Study) -> Table:
    """Every line of a card, tested here or not."""
    rows: list[Row] = [(a.family, a.short, a.found, a.advice) for a in answers(study)]
    tested = {row["family"] for row in judged_rows(study)}
    untested = Cell("Not tested here", tone="plain")
    if others := [family.label for name, family in families().items() if name not in tested]:
        advice = "A card tests these itself, where the site has them. Go by its word on each."
        rows.append(("; ".join(others), untested, "The study hides none of these.", advice))
    found = "These need real later years, not known answers."
    rows.append(
        (
            "Peaks, minimum and headroom",
            untested,
            found,
            "Each card's notes say how often they held.",
        )
    )
    return Table(
        ("Line of the card", "Can it be relied on?", "What was found", "What to do"), rows, 4
    )


def question(study: Study) -> str:
    decision = study.setting.plan.decision
    ranges = "the cards' ranges" if len(study.cards) else f"{decision.arm}'s {decision.interval}"
    return f"Can you rely on {ranges} on this network?"


def answer(row: dict[Any, Any], limits: Thresholds) -> Answer:
    found = (
        f"The 80% range held the true value {row['coverage']:.0%} of the time with noise like your "
        f"meters' (from {row['coverage_low']:.0%} to {row['coverage_high']:.0%}, allowing for "
        f"chance), and {row['independent_coverage']:.0%} with purely random noise."
    )
    least = min(row["coverage_low"], row["independent_coverage_low"])
    is_unsure = row["label"] != "overconfident" and least < limits.lowest_coverage - _SLACK
    label = "unsure" if is_unsure else row["label"]
    advice = {
        "overconfident": "That is too seldom: use the estimate alone, as a rough guide.",
        "unsure": "Leave a margin beyond the range, or run the study with more draws or sites.",
    }.get(
        label,
        f"Plan on the range. It typically reaches {row['relative_width'] / 2:.0%} either side, "
        f"which counts as {row['precision']}.",
    )
    return Answer(families()[row["family"]].label, _ANSWERS[label], found, advice)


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
    tested = {row["family"] for row in judged_rows(study)}
    hidden = (
        d.label.lower()
        for d in DEVICES
        if tested & {q.family.name for q in d.quantities if q.family}
    )
    return (
        f"The study built {setting.draws * count:,} synthetic substations on the calendar and "
        f"weather of {where}, hid known {' and '.join(hidden)} in them, and counted how often "
        f"each 80% range held the truth. {noise} Batteries, curtailment, snow and "
        "other forms of heating were not tried."
    )


def cautions(study: Study) -> list[str]:
    """What limits the answer."""
    words = []
    if not all(control.passed for control in study.controls):
        words.append("A control failed, so no figure here can be trusted until that is explained.")
    if study.setting.draws * len(study.setting.sites) < _DECIDING_DRAWS:
        words.append("With so few draws, chance alone can change an answer.")
    return words


def scope(study: Study) -> str:
    """Of the reference study."""
    is_other = study.setting.plan.decision.arm != "default"
    return "It judges a simpler model, which the cards do not use." * is_other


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
