"""The study's figures. Each of the reference study's five is a row of panels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from loadprism.calibration.findings import matching
from loadprism.calibration.study import Study
from loadprism.devices import deciding_families, families
from loadprism.network.units import number
from loadprism.report.charts import ACCENT, INK, Layer, chart
from loadprism.report.parts import Cell, Drawn, Ranged, Ranges
from loadprism.report.study_words import answer, judged_rows
from loadprism.report.wording import card_quantities

_MOST_DOTS = 600
_COVERED = {
    "G-full, I1": ("G-full", "T-HD", "I1", "truth"),
    "G-full, I1, of the noise-free fit": ("G-full", "T-HD", "I1", "noise_free"),
    "G-full, I2": ("G-full", "T-HD", "I2", "truth"),
    "G-full-30, I1": ("G-full-30", "T-HD", "I1", "truth"),
    "default, card-noise": ("default", "T-HD", "card-noise", "truth"),
    "default, card": ("default", "T-HD", "card", "truth"),
    "T-fleet: G-full, I1": ("G-full", "T-fleet", "I1", "truth"),
    "T-fleet: default, card": ("default", "T-fleet", "card", "truth"),
}
_REMOVED = {"G-D": "harmonics", "G-H": "drift", "G-0": "both"}
type _Panels = Iterator[tuple[str, Ranges | Drawn]]


class Figure(NamedTuple):
    title: str
    caption: str
    panels: dict[str, Ranges | Drawn]


def held(study: Study) -> Ranges:
    """The coverage of each line that was tested."""
    rows = []
    for row in judged_rows(study):
        said = answer(row, study.setting.plan.thresholds)
        rows.append(_covered(study, said.family, row)._replace(tone=said.short.tone))
    return Ranges(rows, 1)


def figures(study: Study) -> list[Figure]:
    """Those that the study has the numbers for."""
    drawn = [
        Figure(
            "How often each 80% interval holds the truth",
            "The shaded part is calibrated. Lines are 95% limits, clustered by site. The truth is "
            "T-HD unless it is named. The card's solar range allows for errors that T-HD lacks.",
            dict(_coverage(study)),
        ),
        Figure(
            "Estimates against the truth",
            "Each dot is a synthetic substation with real noise, in points. On the line, the "
            "estimate is exact.",
            dict(_scatter(study)),
        ),
        Figure(
            "What the seasonal terms cost in width",
            "I1's median width over the truth, on T-0, which needs neither harmonics nor drift.",
            dict(_widths(study)),
        ),
        Figure(
            "Which term absorbs the information",
            "The share of a quantity's variance that is left once a term is removed. The smaller "
            "it is, the more that term had absorbed.",
            dict(_absorption(study)),
        ),
        Figure(
            "The real sites",
            "In points, with I1 for G-full and the card interval for the default. Each site's "
            "earlier cut is the replicate. Where there is a register, its band is shaded.",
            dict(_real(study)),
        ),
    ]
    return [figure for figure in drawn if figure.panels]


def _covered(study: Study, label: Cell | str, row: Any) -> Ranged:
    limits, ends = study.setting.plan.thresholds, (row["coverage_low"], row["coverage_high"])
    target = limits.lowest_coverage, limits.highest_coverage
    return Ranged(label, f"{row['coverage']:.0%}", row["coverage"], ends, target)


def _bar(label: Cell, share: float) -> Ranged:
    return Ranged(label, f"{share:.0%}", share, (0, share))


def _by_family(table: pd.DataFrame) -> Iterator[tuple[str, list[dict[Any, Any]]]]:
    for name in deciding_families():
        if rows := table[table["family"] == name].to_dict("records"):
            yield families()[name].label, rows


def _coverage(study: Study) -> _Panels:
    keys = ("arm", "truth", "interval", "target")
    table = pd.concat(
        matching(study.coverage, dict(zip(keys, cell, strict=True))).assign(row=name)
        for name, cell in _COVERED.items()
    )
    for title, rows in _by_family(table):
        yield (
            title,
            Ranges([_covered(study, Cell(x["row"], f"{x['noise']} noise"), x) for x in rows], 1),
        )


def _scatter(study: Study) -> _Panels:
    scores = matching(study.scores, {"noise": "real", "interval": "card"})
    cells = [("G-full", "T-HD", name) for name in deciding_families()]
    for arm, truth, family in (*cells, ("default", "T-fleet", "capacity")):
        rows = matching(scores, {"arm": arm, "truth": truth, "family": family})
        if len(rows):
            dots = rows.sample(min(len(rows), _MOST_DOTS), random_state=0).sort_values("value")
            layers = [
                Layer("dot", "Estimate", ACCENT, dots["estimate"], opacity=0.5),
                Layer("line", "Truth", INK, dots["value"]),
            ]
            drawn = chart(dots["value"], list(dots["site"]), layers, "points", 1, xLabel="Truth")
            yield f"{families()[family].label}: {arm} on {truth}", drawn


def _widths(study: Study) -> _Panels:
    table = matching(study.coverage, {"truth": "T-0", "interval": "I1", "target": "truth"})
    for title, rows in _by_family(table.dropna(subset="relative_width")):
        yield (
            title,
            Ranges(
                [_bar(Cell(x["arm"], f"{x['noise']} noise"), x["relative_width"]) for x in rows]
            ),
        )


def _absorption(study: Study) -> _Panels:
    found = matching(study.figures, {"figure": "r"}).sort_values("quantity", kind="stable")
    for suffix, step in (("", "3,000"), ("-30", "30")):
        terms = {arm + suffix: term for arm, term in _REMOVED.items()}
        rows = [
            _bar(Cell(_label(x), f"without {terms[x['arm']]}"), x["value"])
            for x in found.to_dict("records")
            if x["arm"] in terms and x["quantity"]
        ]
        yield f"Drift step {step}", Ranges(rows, 1)


def _real(study: Study) -> _Panels:
    band = study.setting.plan.thresholds.register_band
    for title, fits in _by_family(study.real_fits):
        by_band = len({x["quantity"] for x in fits}) > 1
        rows = [
            Ranged(
                Cell(x["site"], f"{_label(x) if by_band else x['cut']}, {x['arm']}"),
                number(x["estimate"]),
                x["estimate"],
                (x["low"], x["high"]),
                (x["register"] * (1 - band), x["register"] * (1 + band))
                if x["register"] > 0
                else None,
            )
            for x in fits
            if not (by_band and x["replicate"])
        ]
        yield title, Ranges(rows)


def _label(row: Any) -> str:
    return card_quantities()[row["quantity"]].label
