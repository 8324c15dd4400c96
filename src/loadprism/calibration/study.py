"""A whole study: the evidence from each site, and what it adds up to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from loadprism.calibration import audit, information
from loadprism.calibration.arms import ARMS, INTERVALS, TRUTHS
from loadprism.calibration.controls import Control, control_measures, controls_of, rows_past_cut
from loadprism.calibration.coverage import coverage_of
from loadprism.calibration.draws import NOISES, Draws
from loadprism.calibration.figures import figures_of
from loadprism.calibration.findings import (
    Outcome,
    absorption_of,
    card_rows,
    decision_rows,
    labels_of,
    leave_one_site_out,
    outcome_of,
    verdict_of,
)
from loadprism.calibration.plan import Plan
from loadprism.calibration.real_fits import real_fits
from loadprism.calibration.template import TemplateSite
from loadprism.convex.options import ModelOptions
from loadprism.devices import families
from loadprism.network.display import Displayed

_ORDER: Mapping[str, Iterable[str]] = {
    "arm": ARMS,
    "truth": TRUTHS,
    "noise": NOISES,
    "interval": INTERVALS,
}


@dataclass(frozen=True)
class Evidence:
    """What a site shows apart from its draws' scores."""

    measures: pd.DataFrame
    real_fits: pd.DataFrame


@dataclass(frozen=True)
class Setting:
    """What was asked for, and on which sites."""

    plan: Plan
    plan_name: str
    plan_sha256: str
    options: ModelOptions
    draws: int
    seed: int
    sites: tuple[str, ...]
    substations: int
    """In the whole network."""
    own_noise: bool
    """No site had another to borrow residuals from."""


@dataclass(frozen=True, repr=False)
class Study(Displayed):
    """The result of `study`. Power is in points: hundredths of a site's effective capacity."""

    setting: Setting
    verdict: str
    """On the plan's decision cells: supported, partly supported, refuted or inconclusive."""
    labels: pd.DataFrame
    """Each family in the decision cells."""
    cards: pd.DataFrame
    """The same for the interval that cards print, on the truths that the gate uses."""
    absorption: dict[str, str]
    """At each drift step."""
    coverage: pd.DataFrame
    figures: pd.DataFrame
    """Every number, in one long table."""
    scores: pd.DataFrame
    """Every draw's estimate and interval."""
    real_fits: pd.DataFrame
    without_each_site: pd.DataFrame
    controls: list[Control]
    predictions: list[Outcome]
    triggers: list[audit.Trigger]
    failures: dict[str, str]

    def shown(self) -> list[str | pd.DataFrame]:
        shown = ["arm", "interval", "truth", "family", "coverage", "independent_coverage", "label"]
        return [f"Verdict: {self.verdict}", pd.concat([self.labels, self.cards])[shown]]


def evidence_of(
    draws: Draws, cuts: Sequence[tuple[pd.Timestamp, TemplateSite]], register: pd.DataFrame | None
) -> Evidence:
    """`cuts` holds the site at the study's cut, and then at any replicate cut."""
    template = draws.template
    measures = chain(
        [information.Measure("rows", float(template.reference.design.rows.sum()))],
        information.absorption(template),
        information.collinearity(template),
        information.penalty_bias(draws),
        information.noise_alone(draws),
        control_measures(draws),
        (rows_past_cut(fit, cut) for cut, at in cuts for fit in (at.fit, at.reference)),
    )
    fits = (
        real_fits(at, register, draws.rng("real")).assign(cut=f"{cut:%Y-%m-%d}", replicate=i > 0)
        for i, (cut, at) in enumerate(cuts)
    )
    return Evidence(pd.DataFrame(measures).assign(site=template.name), pd.concat(fits))


def conclude(
    setting: Setting, scores: pd.DataFrame, evidence: Sequence[Evidence], failures: dict[str, str]
) -> Study:
    """Judge all sites' scores and evidence by the plan."""
    plan, limits = setting.plan, setting.plan.thresholds
    measures = pd.concat([site.measures for site in evidence], ignore_index=True)
    real = pd.concat([site.real_fits for site in evidence], ignore_index=True)
    coverage = _presented(coverage_of(scores, setting.seed), plan)
    figures = _presented(figures_of(scores, coverage, measures, real), plan)
    controls = controls_of(measures, coverage)
    labels = labels_of(decision_rows(coverage, plan), limits)
    cards = labels_of(card_rows(coverage), limits)
    absorption = {
        step: absorption_of(measures, limits, arm)
        for step, arm in (("3,000", "G-0"), ("30", "G-0-30"))
    }
    without = leave_one_site_out(scores, measures, plan, setting.seed)
    predictions = [outcome_of(prediction, figures) for prediction in plan.predictions]
    triggers = [
        audit.contradiction(predictions, figures, limits.register_band),
        audit.consequence(cards),
        audit.failed_control(controls),
        audit.opposed_scores(coverage),
        audit.fragile_label(labels, absorption["3,000"], without),
        audit.nested_arm(coverage),
        audit.sister_width(coverage),
    ]
    return Study(
        *(setting, verdict_of(labels, controls), labels, cards, absorption, coverage, figures),
        *(scores, real, without, controls, predictions, triggers, failures),
    )


def _presented(table: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """In the order in which the labels are explained, and marked where the plan is silent."""
    order = {**_ORDER, "family": families(), "target": ("truth", "noise_free")}
    table = table.sort_values(
        [name for name in order if name in table],
        key=lambda labels: labels.map({v: i for i, v in enumerate(order[str(labels.name)])}),
        ignore_index=True,
    )
    post_hoc = map(plan.is_post_hoc, table["arm"], table["truth"], table["interval"], strict=True)
    return table.assign(post_hoc=list(post_hoc))
