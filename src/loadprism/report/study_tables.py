"""Every number of a study as tables of text, for both of its reports."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from loadprism.calibration.arms import ARMS, INTERVALS, TRUTHS
from loadprism.calibration.figures import COVERAGE_FIGURES, FIGURES, LABELS
from loadprism.calibration.scores import CELL
from loadprism.calibration.study import Study
from loadprism.network.units import number
from loadprism.report.parts import Table
from loadprism.report.wording import card_quantities

_Cell = Callable[[Any], str]


def findings(study: Study) -> Iterator[Table]:
    """The labels, and how far they can be trusted."""
    labels = pd.concat([study.labels, study.cards])
    yield _table("Labels", _marked(labels), ["arm", "truth", "interval"], _LABELLED, _CLUSTERED)
    controls = [[c.name, "passed" if c.passed else "failed", c.finding] for c in study.controls]
    yield Table(["control", "result", "finding"], controls, 3, "Controls")
    results = {True: "fired", False: "did not fire", None: "cannot be checked"}
    triggers = [[t.name, results[t.fired], t.evidence] for t in study.triggers]
    yield Table(["trigger", "result", "evidence"], triggers, 3, "Audit triggers")
    if study.predictions:
        rows = [[p.claim, p.result, _span(p.values)] for p in study.predictions]
        yield Table(["prediction", "result", "found"], rows, 2, "Predictions")


def details(study: Study) -> Iterator[Table]:
    """All the other numbers."""
    coverage = _marked(study.coverage)
    for target, words in (("truth", "the truth"), ("noise_free", "the noise-free fit")):
        rows = coverage[coverage["target"] == target]
        yield _table(f"Coverage of {words}", rows, CELL, _COVERAGE, _CLUSTERED)
    if len(without := study.without_each_site):
        yield _table("Leaving one site out", without, ["without", "absorption"], _LABELLED)
    labels = ["site", "cut", "arm", "interval", "quantity"]
    yield _table("Real fits", _with_register(study), labels, _REAL, _REAL_NOTE)
    figures = _marked(study.figures)
    for name, meaning in FIGURES.items():
        if name not in COVERAGE_FIGURES and len(rows := figures[figures["figure"] == name]):
            yield _figure(f"{name}: {meaning}", rows)


def glossary() -> Table:
    arms = {name: arm.description for name, arm in ARMS.items()}
    points = {"point": "1% of a site's effective capacity; slopes are in points per 10 °C of cold"}
    rows = [list(pair) for pair in (points | arms | TRUTHS | INTERVALS).items()]
    return Table(["term", "meaning"], rows, 2, "Terms")


def _share(name: str, style: str = ".1%") -> _Cell:
    return lambda row: format(row[name], f"z{style}") if pd.notna(row[name]) else "–"


def _number(name: str) -> _Cell:
    return lambda row: number(row[name])


def _covered(name: str) -> _Cell:
    return lambda row: (
        f"{row[name]:.1%} ({100 * row[f'{name}_low']:.0f}–{100 * row[f'{name}_high']:.0f})"
    )


_CLUSTERED = "In brackets: 95% limits, from resampling sites and then draws within them."
_LABELLED: Mapping[str, _Cell] = {
    "family": lambda row: row["family"],
    "label": lambda row: row["label"],
    "precision": lambda row: row["precision"],
    "real noise": _covered("coverage"),
    "independent noise": _covered("independent_coverage"),
    "relative width": _share("relative_width"),
}
_COVERAGE: Mapping[str, _Cell] = {
    "coverage": _covered("coverage"),
    "relative width": _share("relative_width"),
    "width": _number("width_points"),
    "bias": _share("bias_points", ".3f"),
    "relative error": _share("relative_error"),
    "relative RMSE": _share("relative_rmse"),
    "draws": _share("draws", ",.0f"),
}
_REAL: Mapping[str, _Cell] = {
    **{name: _number(name) for name in ("estimate", "low", "high")},
    "width over I2's": _number("width_over_I2"),
    "register": _number("register"),
    "gap": _share("gap"),
    "meets its band": lambda row: row["meets"],
    "MW a point": _number("point_mw"),
}
_REAL_NOTE = "In points. A site's earlier cut is the replicate, where its history allows one."


def _with_register(study: Study) -> pd.DataFrame:
    fits, band = study.real_fits, study.setting.plan.thresholds.register_band
    listed = fits["register"]
    meets = (fits["low"] <= (1 + band) * listed) & (fits["high"] >= (1 - band) * listed)
    words = meets.map({True: "yes", False: "no"}).where(listed.notna(), "–")
    return fits.assign(gap=fits["estimate"] / listed.where(listed > 0) - 1, meets=words)


def _marked(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(arm=table["arm"].mask(table["post_hoc"], table["arm"] + " (post hoc)"))


def _table(
    title: str, frame: pd.DataFrame, words: list[str], cells: Mapping[str, _Cell], note: str = ""
) -> Table:
    rows = [
        [*(row[word] for word in words), *(cell(row) for cell in cells.values())]
        for row in frame.to_dict("records")
    ]
    labels = len(words) + len(cells.keys() & {"family", "label", "precision"})
    return Table([*words, *cells], rows, labels, title, note)


def _figure(title: str, rows: pd.DataFrame) -> Table:
    """Quantities, or else families, run across the page."""
    used = [label for label in LABELS if (rows[label] != "").any()]
    across = next((label for label in ("quantity", "family") if label in used), "figure")
    words = [label for label in used if label not in ("quantity", "family")] or ["figure"]
    columns = (
        rows[across].replace({k: q.label for k, q in card_quantities().items()}).rename("column")
    )
    wide = rows.pivot_table("value", words, columns, sort=False)
    return _table(title, wide.reset_index(), words, {str(c): _number(str(c)) for c in wide})


def _span(values: tuple[float, ...]) -> str:
    ends = (min(values), max(values)) if values else ()
    return " to ".join(dict.fromkeys(map(number, ends)))
