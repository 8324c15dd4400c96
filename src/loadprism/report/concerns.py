"""Which sites of a network to look at first, and which could not be checked."""

from typing import Any, NamedTuple

import pandas as pd

from loadprism.network.units import Scale
from loadprism.report.wording import card_quantities, counted

NEARLY_FULL = 0.9
_SHORTLIST = 5
_MATERIAL = 0.03  # of a site's size: less solar than this is not worth a visit
_SURE_SHARE = 0.75  # of an estimate that has no range
_FAST_GROWTH = 0.15
_BAD_DATA_PCT = 5


class Concern(NamedTuple):
    title: str
    tag: str
    sites: list[str]
    """Worst first."""
    shortlist: list[tuple[str, str]]
    """The first few, each with its evidence."""
    scope: str
    """How many sites could be checked."""


def site_table(summaries: pd.DataFrame, cards: pd.DataFrame) -> pd.DataFrame:
    """A row for each site: its `summary_of`, each estimate with its range, and its `loading`."""
    sites = summaries.set_index("name")
    for figure, suffix in (("estimate", ""), ("low", "_low"), ("high", "_high")):
        wide = cards.pivot(index="site", columns="quantity", values=figure)
        sites = sites.join(wide.reindex(columns=list(card_quantities())).add_suffix(suffix))
    for end, other in (("", ""), ("_low", "_high"), ("_high", "_low")):
        sites[f"import{end}"] = 1 - sites[f"headroom{other}"] / sites["limit_mw"]
        sites[f"export{end}"] = 1 - sites[f"headroom_export{other}"] / sites["export_limit_mw"]
    # Where the model gives no peak, the meter's own is the least that it can be.
    sites["is_metered_loading"] = sites["import"].isna() & (sites["kind"] == "substation")
    metered = (sites["peak_metered"] / sites["limit_mw"]).where(sites["is_metered_loading"])
    sites["import"] = sites["import"].fillna(metered)
    sites["exports"] = sites["export"] > sites["import"].fillna(-float("inf"))
    ends = ("", "_low", "_high")
    loading = {
        f"loading{e}": sites[f"export{e}"].where(sites["exports"], sites[f"import{e}"])
        for e in ends
    }
    return sites.assign(**loading)


def concerns(sites: pd.DataFrame) -> list[Concern]:
    """Only what is both material and beyond the estimate's own uncertainty."""

    def concern(
        title: str,
        tag: str,
        needs: str,
        severity: pd.Series[float],
        least: pd.Series[float] | float,
        evidence: str,
    ) -> Concern:
        names = (
            severity[severity > least].sort_values(ascending=False, kind="stable").index.tolist()
        )
        worst = [
            (name, evidence.format_map(_in_words(sites.loc[name]))) for name in names[:_SHORTLIST]
        ]
        checked = int(severity.count())
        if not checked:
            return Concern(title, tag, names, worst, f"Not checked: no site has {needs}.")
        scope = f"{len(names):,} of" if names else "None of"
        scope += f" {counted(checked, 'site')}" + f" with {needs}" * (checked < len(sites))
        return Concern(title, tag, names, worst, f"{scope}.")

    material_mw = _MATERIAL * sites["size_mw"]
    surely_mw = sites["pv_capacity_low"].fillna(_SURE_SHARE * sites["pv_capacity"])
    before_mw = sites["pv_year_before_mw"].where(sites["pv_capacity"].notna())
    return [
        concern(
            "Near or over its limit",
            "near its limit",
            "a limit",
            sites["loading"],
            NEARLY_FULL,
            "at {loading} of its limit",
        ),
        concern(
            "More solar than is registered",
            "unregistered solar",
            "both an estimate and a register",
            surely_mw - sites["register_mw"],
            material_mw,
            "{pv_capacity} found, {register_mw} registered",
        ),
        concern(
            "Solar growing fast",
            "growing solar",
            "solar estimates a year apart",
            sites["pv_latest_mw"] - before_mw,
            material_mw.clip(lower=_FAST_GROWTH * before_mw),
            "from {pv_year_before_mw} to {pv_latest_mw} in a year",
        ),
        concern(
            "Bad data",
            "bad data",
            "readings",
            sites["unusable_pct"],
            _BAD_DATA_PCT,
            "{unusable_pct} of readings missing or faulty",
        ),
    ]


def _in_words(site: Any) -> dict[str, str]:
    powers = "pv_capacity", "register_mw", "pv_year_before_mw", "pv_latest_mw"
    words = {name: Scale.of(site["size_mw"]).text(site[name]) for name in powers}
    return words | {
        "loading": f"{site['loading']:.0%}",
        "unusable_pct": f"{site['unusable_pct']:.0f}%",
    }
