"""A backtest's scores, as a page and as lines for the terminal."""

from typing import Any

import altair as alt
import pandas as pd

from loadprism.forecasting.outages import VOCABULARY_VERSION
from loadprism.forecasting.protocol import LEVELS
from loadprism.forecasting.scores import ALL_SITES, BELOW, LEAD_BANDS
from loadprism.pipeline.backtest import Scores
from loadprism.report.page import render

_MEASURES = ("Day 1", "Days 2-7", "Days 8-14", "All", "MAE", "Bias", "p5-p95 covers")
SCORES_HEADER = ("Method", "Scenario", *_MEASURES, "Under p1", "Over p99", "Skill (90% range)")
DECISIONS_TITLE = "Passing a limit; energy in MWh a forecast"
DECISIONS_HEADER = ("Method", "Scenario", "Brier skill", "Over the limit", "Missed", "Over-bought")
_MOST_SITE_ROWS = 600
_WEATHER = {
    "forecast": "Weather was forecast: each origin had only the runs issued before it.",
    "observed": "Weather was observed, not forecast: no weather run precedes the origins, so "
    "observations stood in for them. That flatters every method that uses weather.",
    "none": "There was no weather, forecast or observed.",
}


def summary_rows(found: Scores) -> list[list[str]]:
    """Each method and scenario over all sites, under `SCORES_HEADER`."""
    return [row[1:] for row in _rows(found.scores[found.scores["site"] == ALL_SITES])]


def decision_rows(found: Scores) -> list[list[str]]:
    """Each method and scenario over all sites, under `DECISIONS_HEADER`."""
    return [
        [
            x["method"],
            x["scenario"],
            "" if pd.isna(x["brier_skill"]) else f"{x['brier_skill']:.0%}",
            *(f"{x[name]:,.3f}" for name in ("needed_mwh", "missed_mwh", "overbought_mwh")),
        ]
        for x in found.decisions[found.decisions["site"] == ALL_SITES].to_dict("records")
    ]


def score_cautions(found: Scores) -> list[str]:
    """What a reader must know to judge the scores."""
    notes = [_WEATHER[kind] for kind in found.summary["weather"].iloc[0].split(" and ")]
    if skipped := int((found.origins["skipped"] != "").sum()):
        notes.append(
            f"At {skipped:,} of {len(found.origins):,} origins, some scenario left no reading to "
            "forecast from. Those forecasts are left out."
        )
    return notes


def backtest_page(found: Scores) -> str:
    sites = found.scores[found.scores["site"] != ALL_SITES]
    site_rows = _rows(sites.head(_MOST_SITE_ROWS * len(LEAD_BANDS)))
    return render(
        "backtest.html",
        found=found,
        cautions=score_cautions(found),
        header=SCORES_HEADER,
        summary=summary_rows(found),
        sites=site_rows,
        all_sites_shown=len(sites) <= _MOST_SITE_ROWS * len(LEAD_BANDS),
        by_lead=_lines(found.by_lead_day, alt.Y("score:Q", title="Score, points")),
        widths=_lines(found.by_lead_day, alt.Y("width:Q", title="p5-p95, points")),
        reliability=_reliability(found.summary),
        vocabulary_version=VOCABULARY_VERSION,
    )


def _rows(scores: pd.DataFrame) -> list[list[str]]:
    rows = []
    for names, bands in scores.groupby(["site", "method", "scenario"], sort=False):
        by_lead = bands.set_index("lead").reindex(list(LEAD_BANDS))
        x = by_lead.loc["all"].to_dict()
        points = [*by_lead["score"], x["mae"], x["bias"]]
        bounds = f" ({x['skill_low']:.0%} to {x['skill_high']:.0%})" * pd.notna(x["skill_low"])
        is_reference = x["skill"] == 0 or pd.isna(x["skill"])
        rows.append(
            [
                *map(str, names),
                *("" if pd.isna(value) else f"{value:.2f}" for value in points),
                f"{x['coverage']:.0%}",
                f"{x['below_p1']:.1%}",
                f"{1 - x['below_p99']:.1%}",
                "" if is_reference else f"{x['skill']:.0%}{bounds}",
            ]
        )
    return rows


def _styled(chart: alt.Chart, table: pd.DataFrame) -> Any:
    """Colour tells methods apart, unless there are more scenarios; dashes tell the other."""
    colour, dash = sorted(("method", "scenario"), key=lambda name: -table[name].nunique())
    return chart.mark_line().encode(
        color=alt.Color(
            f"{colour}:N",
            title=None,
            scale={"scheme": "tableau20" if table[colour].nunique() > 10 else "tableau10"},
            sort=None,
        ),
        strokeDash=alt.StrokeDash(f"{dash}:N", title=None, sort=None),
        tooltip=["method:N", "scenario:N"],
    )


def _lines(by_day: pd.DataFrame, y: alt.Y) -> Any:
    table = by_day[["method", "scenario", "lead_day", "score", "width"]].round(3)
    x = alt.X(
        "lead_day:Q",
        title="Day of the forecast",
        axis={"tickMinStep": 1},
        scale={"nice": False, "zero": False},
    )
    return _styled(alt.Chart(table), table).encode(x, y).properties(width="container", height=260)


def _reliability(summary: pd.DataFrame) -> Any:
    table = summary.melt(["method", "scenario"], BELOW, "level", "below")
    table["level"] = table["level"].map(dict(zip(BELOW, LEVELS, strict=True)))
    table["excess"] = (table["below"] - table["level"]).round(4)
    x = alt.X("level:Q", title="Quantile", axis={"format": "%"})
    y = alt.Y("excess:Q", title="Excess of readings below it", axis={"format": "+%"})
    return _styled(alt.Chart(table), table).encode(x, y).properties(width="container", height=260)
