"""One site's part of the report, and its line on the front page."""

import math

import numpy as np
import pandas as pd

from loadprism.devices import part_styles
from loadprism.pipeline.site_fit import SiteFit
from loadprism.report import wording
from loadprism.report.page import render
from loadprism.report.site_series import SiteSeries, solar_by_year

_HEADLINES = ("pv_capacity", "heating_slope_seasonal", "peak_demand", "minimum_net_load")


def summary_of(fit: SiteFit) -> dict[str, str | float]:
    """What the front page needs beside the card. NaN is unknown."""
    site, years, counts = fit.site, fit.pv_by_season_year, fit.flag_counts
    before, latest = [math.nan, math.nan, *years["capacity_mw"]][-2:]
    wanted = sum(counts.values()) - counts.get("excluded", 0)
    return {
        **{name: getattr(site, name) for name in ("name", "kind", "latitude", "longitude")},
        "size_mw": fit.effective_capacity_mw,
        "limit_mw": site.limit_mw or math.nan,
        "register_mw": [math.nan, *years["register_mw"]][-1],
        "pv_year_before_mw": before,
        "pv_latest_mw": latest,
        "unusable_pct": round(100 * (1 - counts.get("ok", 0) / max(wanted, 1)), 1),
    }


def site_article(fit: SiteFit, most_points: int) -> str:
    """The site's card and charts as HTML, with at most `most_points` in its zoomable history."""
    series, styles = SiteSeries(fit), part_styles()
    labels = {"observed": "Meter"} | {name: style.label for name, style in styles.items()}
    by_name = {row["quantity"]: wording.card_line(row) for row in fit.card.to_dict("records")}
    order = dict.fromkeys([*_HEADLINES, *by_name])
    lines = [by_name[name] for name in order if name in by_name]
    tables = series.temperature_response() | series.residuals()
    if fit.pv_by_season_year["capacity_mw"].notna().any():
        tables["solar"] = solar_by_year(fit)
    return render(
        "site.html",
        site=fit.site,
        kind=wording.KIND_LABELS[fit.site.kind],
        period=fit.components["period_start"]
        .iloc[[0, -1]]
        .dt.tz_convert(fit.site.timezone)
        .tolist(),
        headlines=lines[: len(_HEADLINES)],
        lines=lines[len(_HEADLINES) :],
        footnotes=list(dict.fromkeys(x.note for x in lines if x.note and x.status != "withheld")),
        legend=[(styles[name].label, styles[name].colour) for name in series.parts],
        weeks=series.weeks(),
        data={"history": series.history(most_points), "labels": labels, "tables": tables},
        typical_miss=wording.number(_typical_miss_mw(fit)),
        transfers=_transfer_rows(fit),
        flags=[
            (
                wording.FLAG_LABELS.get(flag, flag),
                f"{count:,}",
                f"{count / len(fit.components):.1%}",
            )
            for flag, count in sorted(fit.flag_counts.items(), key=lambda item: -item[1])
        ],
        notes=fit.notes,
    )


def _typical_miss_mw(fit: SiteFit) -> float:
    residual = fit.components["residual_mw"][fit.components["flag"] == "ok"]
    return float(np.sqrt((residual**2).mean()))


def _transfer_rows(fit: SiteFit) -> list[tuple[str, ...]]:
    def clock(time: pd.Timestamp) -> str:
        return f"{time.tz_convert(fit.site.timezone):%d %b %Y %H:%M}"

    return [
        (
            clock(start),
            "lasting" if pd.isna(end) else clock(end),
            wording.number(step_mw),
            others.replace(";", ", "),
        )
        for _, start, end, step_mw, others in fit.transfers.to_numpy()
    ]
