"""One site's part of the report, and its line on the front page."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from loadprism.cards.sizing import METERED_PEAK
from loadprism.cards.whatif import WhatIf
from loadprism.devices.arrivals import PROFILES
from loadprism.devices.solar import Solar
from loadprism.io.changes import GROWTH
from loadprism.network.errors import InputError
from loadprism.network.units import Scale
from loadprism.pipeline.site_fit import SiteFit
from loadprism.prepare.flags import NORMAL_RUNNING, Flag
from loadprism.report import wording
from loadprism.report.page import render
from loadprism.report.parts import Cell, Row, Table, Tile, power_cell, share_cell
from loadprism.report.site_charts import SiteCharts
from loadprism.report.wording import DATE, DATE_TIME, CardLine, plain

_HEADLINES = (
    "peak_demand",
    "headroom",
    "pv_capacity",
    "heating_slope_seasonal",
    "minimum_net_load",
    "wind_capacity",
    "pv_energy",
    "peak_metered",
)
_TILES, _LATEST_SEASONS = 4, 5
_STATUSES = {
    "precise": Cell("Precise", tone="good"),
    "weak": Cell("Weak", tone="warn"),
    "uncalibrated": Cell("No tested range", tone="plain"),
}
_ARRIVALS_PER_MW = {Solar.name: 0.3, "heat_pump": 80, "ev": 130}
"""Of the site's size. Each is enough to matter."""
_GROWTH = 0.1
TRANSFER_HEADER = ("From", "To", "Other end", "Load gained")


def summary_of(fit: SiteFit) -> dict[str, str | float]:
    """What the front page needs beside the card. NaN is unknown."""
    site, years, counts = fit.site, fit.pv_by_season_year, fit.flag_counts
    before, latest = [math.nan, math.nan, *years["capacity_mw"]][-2:]
    wanted = sum(counts.values()) - counts.get("excluded", 0)
    sound = sum(counts.get(flag.name.lower(), 0) for flag in (*NORMAL_RUNNING, Flag.TRANSFER))
    limit_mw, export_limit_mw = np.fmin.reduce(fit.limits_mw, axis=1).tolist()
    return {
        **{name: getattr(site, name) for name in ("name", "kind", "latitude", "longitude")},
        "timezone": str(site.timezone),
        "start_s": fit.grid.start_s,
        "end_s": fit.grid.end_s,
        "size_mw": fit.effective_capacity_mw,
        "limit_mw": limit_mw,
        "export_limit_mw": export_limit_mw,
        "register_mw": [math.nan, *years["register_mw"]][-1],
        "pv_year_before_mw": before,
        "pv_latest_mw": latest,
        "unusable_pct": round(100 * (1 - sound / max(wanted, 1)), 1),
    }


def site_article(fit: SiteFit, is_group: bool, with_whatifs: bool) -> str:
    """The site's card and charts as HTML."""
    charts, site = SiteCharts(fit), fit.site
    rows = fit.card.assign(size_mw=fit.effective_capacity_mw).to_dict("records")
    lines = {row["quantity"]: wording.card_line(row) for row in rows}
    given = {name: line for name, line in lines.items() if line.status != "withheld"}
    withheld: dict[str, list[str]] = {}
    for line in (line for name, line in lines.items() if name not in given):
        withheld.setdefault(plain(line.note), []).append(line.label)
    first, last = fit.grid.times[[0, -1]].tz_convert(site.timezone)
    seasons, misses = _seasons(fit, charts.scale), charts.misses()
    return render(
        "site.html",
        name=site.name,
        kind="Group" if is_group else wording.KIND_LABELS[site.kind],
        lede=f"Readings from {first:{DATE}} to {last:{DATE}}, in local time"
        + f" · under {site.parent}" * bool(site.parent),
        answer=_in_words(given, site.kind == "substation") or next(iter(withheld), ""),
        headlines=[_tile(given[name]) for name in _HEADLINES if name in given][:_TILES],
        is_split=charts.is_split,
        history=charts.history(),
        history_caption="Demand is stacked above zero and generation below; the meter sees their "
        "difference." * charts.is_split,
        card=Table(("", "Estimate", "80% range", "How sure"), [*map(_card_row, given.values())]),
        withheld={reason: "; ".join(labels) for reason, labels in withheld.items()},
        card_notes=[
            f"{x.label}: {x.meaning} {plain(x.note) if x.note else ''}" for x in given.values()
        ],
        planning=seasons._replace(rows=seasons.rows[:_LATEST_SEASONS]),
        earlier=seasons._replace(rows=seasons.rows[_LATEST_SEASONS:]),
        whatifs=_whatifs(fit, charts) if with_whatifs else None,
        capacities=list(charts.capacities()),
        temperature=charts.temperature(),
        temperature_caption=(
            "With generation added back."
            if Solar.name in charts.known
            else "Any solar is netted off."
        )
        + " The gap between the lines is heating or cooling.",
        flags=_flags(fit),
        site_notes=[plain(note) for note in fit.notes],
        transfers=_transfers(fit, charts.scale) if charts.is_split or len(fit.transfers) else None,
        misses=misses,
        typical_miss=charts.scale.text(charts.typical_miss_mw()) if misses else "",
    )


def _in_words(lines: Mapping[str, CardLine], is_substation: bool) -> str:
    def amount(name: str) -> str:
        return f"{lines[name].estimate.lstrip('-')} {lines[name].unit}"

    def is_some(name: str) -> bool:
        low = (lines[name].interval or lines[name].estimate).split()[0]
        return float(low.replace(",", "")) > 0

    said = []
    if "peak_demand" in lines:
        said.append(f"Demand peaks at {amount('peak_demand')}.")
        if "headroom" in lines:
            side = "over" if lines["headroom"].estimate.startswith("-") else "under"
            said[-1] = f"{said[-1][:-1]}, which is {amount('headroom')} {side} the limit."
    for name, what in (("pv_capacity", "solar"), ("wind_capacity", "wind")):
        if name in lines and not is_substation:
            said.append(f"At its best it gives {amount(name)}.")
        elif name in lines and is_some(name):
            said.append(f"About {amount(name)} of {what} hides behind the meter.")
        elif name in lines and what == "solar":
            said.append("No solar can be told from none.")
    for name, day in (("heating_slope_seasonal", "colder"), ("cooling_slope", "hotter")):
        if name in lines and is_some(name):
            said.append(f"A day 10 °C {day} draws {amount(name).partition(' per')[0]} more.")
    return " ".join(said)


def _status(line: CardLine) -> Cell:
    return (
        Cell("As read", tone="plain")
        if line.label == METERED_PEAK.label
        else _STATUSES[line.status]
    )


def _tile(line: CardLine) -> Tile:
    return Tile(line.label, line.estimate, line.unit, line.interval, _status(line))


def _card_row(line: CardLine) -> Row:
    return line.label, f"{line.estimate} {line.unit}", line.interval, _status(line)


def _seasons(fit: SiteFit, scale: Scale) -> Table:
    """The latest first, without the columns that are unknown throughout."""
    table = fit.planning[::-1]
    columns: dict[str, list[Cell]] = {}
    for label, name in (
        ("Metered peak", "metered_peak"),
        ("Gross peak", "gross_peak"),
        ("In usual weather", "corrected_peak"),
        ("Minimum", "minimum"),
    ):
        figures = table.reindex(columns=[f"{name}_{end}" for end in ("mw", "low", "high")])
        cells = [power_cell(scale, *row) for row in figures.to_numpy().tolist()]
        if name in ("metered_peak", "minimum"):
            times = (
                table[f"{name}_time"].dt.tz_convert(fit.site.timezone).dt.strftime("%d %b %H:%M")
            )
            cells = [cell._replace(note=time) for cell, time in zip(cells, times, strict=True)]
        columns[label] = cells
    columns["Growth in a year"] = [share_cell(growth, "+z.1%") for growth in table["growth"]]
    shown = {k: cells for k, cells in columns.items() if any(math.isfinite(c.value) for c in cells)}
    turning = "winter" if fit.site.latitude >= 0 else "summer"
    names = [
        Cell(
            f"{season.capitalize()} {year}" + f"–{(year + 1) % 100:02}" * (season == turning),
            wording.counted(days, "day"),
        )
        for season, year, days in table[["season", "year", "days"]].to_numpy()
    ]
    return Table(("Season", *shown), list(zip(names, *shown.values(), strict=True)))


def _whatifs(fit: SiteFit, charts: SiteCharts) -> Table | None:
    """What `whatif` would give for a few changes, of those that the site has weather for."""
    if not fit.standing:
        return None
    sizes = {
        k: float(f"{per * fit.effective_capacity_mw:.1g}") for k, per in _ARRIVALS_PER_MW.items()
    }
    heat_pumps, cars = (max(round(sizes[name]), 1) for name in ("heat_pump", "ev"))
    changes: dict[str, dict[str, float]] = {
        "As it stands": {},
        f"{_GROWTH:.0%} more demand": {GROWTH: _GROWTH},
        f"{charts.scale.text(sizes[Solar.name])} more solar": {Solar.name: sizes[Solar.name]},
        wording.counted(heat_pumps, "more heat pump"): {"heat_pump": heat_pumps},
        wording.counted(cars, "more electric car"): {"ev": cars},
    }
    try:
        asked = WhatIf.of(fit.standing, fit.cells, None, PROFILES)
    except InputError:  # no year's weather is whole
        return None
    changes = {label: each for label, each in changes.items() if asked.can_add(each)}
    figures = asked.figures([*changes.values()]).tolist()
    rows: list[Row] = [
        (label, power_cell(charts.scale, *peak), power_cell(charts.scale, *low))
        + (Cell(f"{hours[0]:,.0f}", f"{hours[1]:,.0f} to {hours[2]:,.0f}"),)
        * math.isfinite(hours[0])
        for label, (peak, low, hours, _) in zip(changes, figures, strict=True)
    ]
    return Table(("", "Peak", "Minimum", "Hours over a limit")[: len(rows[0])], rows)


def _flags(fit: SiteFit) -> Table:
    rows = [
        (wording.FLAG_LABELS[flag], f"{count:,}", f"{count / fit.grid.size:.1%}")
        for flag, count in sorted(fit.flag_counts.items(), key=lambda item: -item[1])
    ]
    return Table(("Periods", "Number", "Share"), rows)


def _transfers(fit: SiteFit, scale: Scale) -> Table:
    rows = [transfer_row(row, str(fit.site.timezone), scale) for row in fit.transfers.to_numpy()]
    return Table(TRANSFER_HEADER, rows[::-1], labels=3)


def transfer_row(row: np.ndarray, zone: str, scale: Scale) -> Row:
    """A row of `transfers.csv`, under `TRANSFER_HEADER`."""
    _, start, end, step_mw, others = row

    def cell(time: pd.Timestamp) -> Cell:
        return Cell(f"{time.tz_convert(zone):{DATE_TIME}}", value=time.timestamp())

    return (
        cell(start),
        "Lasting" if pd.isna(end) else cell(end),
        others.replace(";", ", "),
        power_cell(scale, step_mw),
    )
