"""The report's front page: totals, the sites to look at first, and a line for every site."""

from typing import Any, NamedTuple

import pandas as pd

from loadprism.devices import DEVICES
from loadprism.devices.layout import Bands
from loadprism.report.wording import card_line, card_quantities, number

TRUTH_HEADER = ("Site", "Quantity", "Unit", "Truth", "Estimate", "80% range")
_SHORTLIST = 5
_MATERIAL = 0.03  # of a site's size: less solar than this is not worth a visit
_SURE_SHARE = 0.75  # of an estimate that has no range
_FAST_GROWTH = 0.15
_NEARLY_FULL = 0.9
_BAD_DATA_PCT = 5
_COLUMNS = {
    "register_mw": "Registered solar, MW",
    "peak_demand": "Peak demand, MW",
    "headroom": "Headroom, MW",
    "minimum_net_load": "Minimum net load, MW",
    "unusable_pct": "Unusable readings, %",
}


class Concern(NamedTuple):
    """A reason to look at some sites first."""

    title: str
    tag: str
    sites: list[str]
    """Worst first."""
    shortlist: list[tuple[str, str]]
    """The first few, each with its evidence."""


def site_table(summaries: pd.DataFrame, cards: pd.DataFrame) -> pd.DataFrame:
    """A row for each site: its `summary_of`, and a column for each estimate."""
    estimates, lows = (
        cards.pivot(index="site", columns="quantity", values=name).reindex(
            columns=list(card_quantities())
        )
        for name in ("estimate", "low")
    )
    return summaries.set_index("name").join(estimates).assign(pv_low=lows["pv_capacity"])


def front_page(sites: pd.DataFrame) -> dict[str, Any]:
    """The context of `fit.html`, from `site_table`."""
    sizes = {q.name: f"{d.label}, {q.unit.text}" for d in DEVICES for q in d.quantities[:1]}
    columns = {name: sizes[name] for name in card_quantities() if name in sizes} | _COLUMNS
    shown = [name for name in columns if sites[name].notna().any()]
    typical_mw = min(float(sites["size_mw"].quantile(0.1)), 5.0)
    places = sites[["latitude", "longitude"]].assign(
        site=sites.index,
        size_mw=sites["size_mw"],
        solar_pct=100 * sites["pv_capacity"] / sites["size_mw"],
    )
    found = concerns(sites)
    return {
        "tagged": {concern.tag: set(concern.sites) for concern in found},
        "totals": _totals(sites),
        "concerns": found,
        "header": [columns[name] for name in shown],
        "rows": [
            (
                name,
                kind,
                [
                    *(number(mw, max(typical_mw, abs(mw) / 10)) for mw in values),
                    f"{unusable_pct:.1f}",
                ],
            )
            for name, kind, *values, unusable_pct in sites[["kind", *shown]].itertuples()
        ],
        "places": places.round(4).astype(object).where(places.notna(), None).to_dict("list"),
    }


def concerns(sites: pd.DataFrame) -> list[Concern]:
    """Only what is both material and beyond the estimate's own uncertainty."""
    numbers = sites.select_dtypes("number")

    def concern(title: str, tag: str, severity: pd.Series[float], evidence: str) -> Concern:
        names = severity.dropna().sort_values(ascending=False, kind="stable").index.tolist()
        worst = [(n, evidence.format_map(numbers.loc[n].map(number))) for n in names[:_SHORTLIST]]
        return Concern(title, tag, names, worst)

    material_mw = _MATERIAL * sites["size_mw"]
    surely_mw = sites["pv_low"].fillna(_SURE_SHARE * sites["pv_capacity"])
    before_mw = sites["pv_year_before_mw"]
    growth_mw = sites["pv_latest_mw"] - before_mw
    found = (
        concern(
            "More solar than is registered",
            "unregistered",
            (surely_mw - sites["register_mw"]).where(lambda excess: excess > material_mw),
            "{pv_capacity} MW found, {register_mw} MW registered",
        ),
        concern(
            "Solar growing fast",
            "growing",
            growth_mw.where((growth_mw > material_mw) & (growth_mw > _FAST_GROWTH * before_mw)),
            "from {pv_year_before_mw} to {pv_latest_mw} MW in a year",
        ),
        concern(
            "Near or over its limit",
            "limit",
            (sites["peak_demand"] / sites["limit_mw"]).where(lambda share: share > _NEARLY_FULL),
            "a peak of {peak_demand} MW against {limit_mw} MW",
        ),
        concern(
            "Bad data",
            "bad data",
            sites["unusable_pct"].where(lambda pct: pct > _BAD_DATA_PCT),
            "{unusable_pct}% of readings unusable",
        ),
    )
    return [each for each in found if each.sites]


def _totals(sites: pd.DataFrame) -> list[tuple[str, str, str, str]]:
    """Label, value, unit and the sites summed. A withheld estimate is not counted as zero."""
    substations = sites[(sites["kind"] == "substation") & ~sites["is_parent"]]
    sums = [(q.total, substations[k], q.unit.text) for k, q in card_quantities().items() if q.total]
    return [
        (
            label,
            number(values.sum()),
            unit,
            f"Sum over {values.count():,} of {len(values):,} substations",
        )
        for label, values, unit in sums
        if values.count()
    ]


def truth_rows(compared: pd.DataFrame) -> list[tuple[str, ...]]:
    """The main card rows, with their `truth` column, as text under `TRUTH_HEADER`."""
    rows: list[tuple[str, ...]] = []
    absent = (compared["truth"] == 0) & (compared["estimate"] == 0) & compared["high"].isna()
    last_band = (None, len(Bands()) - 1)
    shown = [name for name, quantity in card_quantities().items() if quantity.band in last_band]
    main = compared[compared["quantity"].isin(shown) & ~absent]
    for site, card in main.groupby("site", sort=False):
        for i, row in enumerate(card.to_dict("records")):
            line = card_line(row)
            values = (number(row["truth"]), line.estimate, line.interval)
            rows.append(("" if i else str(site), line.label, line.unit, *values))
    return rows
