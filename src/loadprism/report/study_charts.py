"""The study's five figures. Each is a row of panels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from loadprism.calibration.findings import matching
from loadprism.calibration.study import Study
from loadprism.devices import deciding_families, families
from loadprism.report.page import COLOURS
from loadprism.report.wording import card_quantities

_TWO = [COLOURS["accent"], COLOURS["warm"]]
_NOISE = alt.Color(
    "noise:N",
    title=None,
    legend={"labelExpr": "datum.label + ' noise'"},
    scale={"domain": ["real", "independent"], "range": _TWO},
)
_BAND = "#dff3e6"
_MOST_DOTS = 600
_COVERED = {
    "G-full, I1": ("G-full", "T-HD", "I1", "truth"),
    "…of the noise-free fit": ("G-full", "T-HD", "I1", "noise_free"),
    "G-full, I2": ("G-full", "T-HD", "I2", "truth"),
    "G-full-30, I1": ("G-full-30", "T-HD", "I1", "truth"),
    "default, card-noise": ("default", "T-HD", "card-noise", "truth"),
    "default, card": ("default", "T-HD", "card", "truth"),
    "T-fleet: G-full, I1": ("G-full", "T-fleet", "I1", "truth"),
    "T-fleet: default, card": ("default", "T-fleet", "card", "truth"),
}
_REMOVED = {"G-D": "harmonics", "G-H": "drift", "G-0": "both"}


class Figure(NamedTuple):
    title: str
    caption: str
    panels: list[Any]


def figures(study: Study) -> list[Figure]:
    """Those that the study has the numbers for."""
    drawn = [
        Figure(
            "How often each 80% interval holds the truth",
            "The green band is calibrated. Lines are 95% limits, clustered by site. The truth is "
            "T-HD unless it is named. The card's solar range allows for errors that T-HD lacks.",
            list(_coverage(study)),
        ),
        Figure(
            "Estimates against the truth",
            "Each dot is a synthetic substation with real noise, in points. On the line, the "
            "estimate is exact.",
            list(_scatter(study)),
        ),
        Figure(
            "What the seasonal terms cost in width",
            "I1's median width over the truth, on T-0, which needs neither harmonics nor drift.",
            list(_widths(study)),
        ),
        Figure(
            "Which term absorbs the information",
            "The share of a quantity's variance that is left once a term is removed. The smaller "
            "it is, the more that term had absorbed.",
            list(_absorption(study)),
        ),
        Figure(
            "The real sites",
            "In points, with I1 for G-full and the card interval for the default. Each site's "
            "earlier cut is the replicate. Where there is a register, its band is shaded.",
            list(_real(study)),
        ),
    ]
    return [figure for figure in drawn if figure.panels]


def _panel(title: str, *layers: alt.Chart, height: Any) -> Any:
    fitted = alt.AutoSizeParams(type="fit-x", contains="padding")
    return alt.layer(*layers, title=title, width="container", height=height, autosize=fitted)


def _rows(field: str) -> alt.Y:
    return alt.Y(f"{field}:N", title=None, sort=None, axis={"labelLimit": 150, "grid": True})


def _step(pixels: int) -> dict[str, Any]:
    return {"step": pixels, "for": "position"}


def _share(field: str, title: str, **scale: Any) -> alt.X:
    return alt.X(f"{field}:Q", title=title, axis={"format": "%", "tickCount": 5}, scale=scale)


def _coverage(study: Study) -> Iterator[Any]:
    keys = ("arm", "truth", "interval", "target")
    table = pd.concat(
        matching(study.coverage, dict(zip(keys, cell, strict=True))).assign(row=name)
        for name, cell in _COVERED.items()
    )
    limits = study.setting.plan.thresholds
    band = pd.DataFrame({"coverage": [limits.lowest_coverage], "to": [limits.highest_coverage]})
    x = _share("coverage", "Coverage", domain=[0, 1])
    for family in deciding_families():
        rows = table[table["family"] == family].filter(regex="^(row|noise|coverage.*)$")
        if len(rows):
            base = alt.Chart(rows).encode(y=_rows("row"), yOffset="noise:N", color=_NOISE)
            yield _panel(
                families()[family].label,
                alt.Chart(band).mark_rect(color=_BAND).encode(x=x, x2="to:Q"),
                base.mark_rule(strokeWidth=1.5).encode(x="coverage_low:Q", x2="coverage_high:Q"),
                base.mark_circle(size=60, opacity=1).encode(
                    x=x, tooltip=alt.Tooltip("coverage:Q", format=".1%")
                ),
                height=_step(34),
            )


def _scatter(study: Study) -> Iterator[Any]:
    scores = matching(study.scores, {"noise": "real", "interval": "card"})
    cells = [("G-full", "T-HD", name) for name in deciding_families()]
    for arm, truth, family in (*cells, ("default", "T-fleet", "capacity")):
        rows = matching(scores, {"arm": arm, "truth": truth, "family": family})
        if len(rows):
            dots = rows[["value", "estimate"]].sample(min(len(rows), _MOST_DOTS), random_state=0)
            ends = [0, dots["value"].max()]
            axes = alt.X("value:Q", title="Truth"), alt.Y("estimate:Q", title="Estimate")
            exact = alt.Chart(pd.DataFrame({"value": ends, "estimate": ends}))
            colour = COLOURS["accent"]
            yield _panel(
                f"{families()[family].label}: {arm} on {truth}",
                alt.Chart(dots.round(2)).mark_circle(size=16, color=colour).encode(*axes),
                exact.mark_line(color=COLOURS["observed"], strokeWidth=1).encode(*axes),
                height=260,
            )


def _widths(study: Study) -> Iterator[Any]:
    table = matching(study.coverage, {"truth": "T-0", "interval": "I1", "target": "truth"})
    for family in deciding_families():
        rows = table.loc[table["family"] == family, ["arm", "noise", "relative_width"]]
        if len(rows):
            bars = (
                alt.Chart(rows).mark_bar().encode(y=_rows("arm"), yOffset="noise:N", color=_NOISE)
            )
            x = _share("relative_width", "Relative width")
            yield _panel(families()[family].label, bars.encode(x=x), height=_step(32))


def _absorption(study: Study) -> Iterator[Any]:
    table = matching(study.figures, {"figure": "r"})
    colour = alt.Color(
        "removed:N",
        title=None,
        legend={"labelExpr": "'without ' + datum.label"},
        scale={"domain": [*_REMOVED.values()], "range": [*_TWO, COLOURS["observed"]]},
    )
    for suffix, step in (("", "3,000"), ("-30", "30")):
        removed = table["arm"].map({arm + suffix: term for arm, term in _REMOVED.items()})
        rows = pd.DataFrame({"quantity": _labels(table), "removed": removed, "r": table["value"]})
        dots = alt.Chart(rows.dropna()).mark_circle(size=80, opacity=0.85)
        x = _share("r", "Variance left (r)", domain=[0, 1])
        yield _panel(
            f"Drift step {step}",
            dots.encode(x=x, y=_rows("quantity"), color=colour),
            height={"step": 30},
        )


def _real(study: Study) -> Iterator[Any]:
    fits, band = study.real_fits, study.setting.plan.thresholds.register_band
    colour = alt.Color("arm:N", title=None, scale={"domain": ["G-full", "default"], "range": _TWO})
    for family in deciding_families():
        rows = fits[fits["family"] == family]
        by_band = rows["quantity"].nunique() > 1
        rows = rows[~rows["replicate"]] if by_band else rows
        rows = rows.assign(row=rows["site"] + ", " + (_labels(rows) if by_band else rows["cut"]))
        if len(rows):
            rows = rows.assign(
                least=rows["register"] * (1 - band), most=rows["register"] * (1 + band)
            )
            base = alt.Chart(rows[["row", "arm", "estimate", "low", "high", "least", "most"]])
            base = base.encode(y=_rows("row"))
            fitted = base.encode(yOffset="arm:N", color=colour)
            listed = base.mark_bar(color=_BAND).encode(x="least:Q", x2="most:Q")
            yield _panel(
                families()[family].label,
                *[listed] * bool(rows["register"].notna().any()),
                fitted.mark_rule(strokeWidth=1.5).encode(x="low:Q", x2="high:Q"),
                fitted.mark_circle(size=45, opacity=1).encode(
                    x=alt.X("estimate:Q", title="Points")
                ),
                height=_step(24 if by_band else 36),
            )


def _labels(table: pd.DataFrame) -> pd.Series[str]:
    return table["quantity"].map({name: q.label for name, q in card_quantities().items()})
