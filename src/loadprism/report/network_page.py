"""The report's front page: who is nearest a limit, a map, the hierarchy and every site."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from loadprism.devices import DEVICES
from loadprism.devices.layout import Bands
from loadprism.devices.solar import Solar
from loadprism.network.grid import instant_of
from loadprism.network.network import Network
from loadprism.network.units import Scale, number
from loadprism.report.concerns import NEARLY_FULL, Concern, concerns
from loadprism.report.network_map import network_map
from loadprism.report.page import made_now
from loadprism.report.parts import (
    Cell,
    Drawn,
    Ranged,
    Ranges,
    Table,
    Tile,
    listing,
    power_cell,
    share_cell,
)
from loadprism.report.site_page import TRANSFER_HEADER, transfer_row
from loadprism.report.wording import DATE, KIND_LABELS, card_line, card_quantities, counted

_NEAREST, _MOST_TRANSFERS = 7, 2000
type _Tree = list[tuple[Cell, _Tree]]


class FrontPage:
    """Of a `site_table`."""

    def __init__(self, network: Network, sites: pd.DataFrame, links: Mapping[str, str]) -> None:
        self._network, self._sites, self._links = network, sites, links
        self._rows: dict[Any, dict[Any, Any]] = sites.to_dict("index")
        self._scales = {name: Scale.of(row["size_mw"]) for name, row in self._rows.items()}

    def context(self, transfers: pd.DataFrame, failures: Collection[str]) -> dict[str, Any]:
        """That of `fit.html`."""
        sites, groups, found = self._sites, self._network.groups, concerns(self._sites)
        first, last = instant_of(sites["start_s"].min()), instant_of(sites["end_s"].max() - 1)
        count = counted(len(self._network.sites), "site")
        count += f" in {counted(len(groups), 'group')}" * bool(groups)
        count += f", of which {len(failures):,} failed" * bool(failures)
        return {
            "lede": f"{count} · readings from {first:{DATE}} to {last:{DATE}} · {made_now()}",
            **self._nearest(found[0]),
            "concerns": found[1:],
            "totals": self._totals(),
            **self._map(transfers),
            "sites": self._listing(found),
            "tree": self._tree(),
            "transfers": self._transfers(transfers) if len(transfers) else None,
        }

    def _site(self, name: str, note: str = "") -> Cell:
        return Cell(name, note, link=self._links.get(name, ""))

    def _power(self, name: str, quantity: str, unit: str = "MW") -> Cell:
        figures = (self._rows[name].get(quantity + end, math.nan) for end in ("", "_low", "_high"))
        return power_cell(self._scales[name], *figures, unit=unit)

    def _nearest(self, full: Concern) -> dict[str, Any]:
        loading = self._sites["loading"].dropna().sort_values(ascending=False, kind="stable")
        if loading.empty:
            has_limit = self._sites[["limit_mw", "export_limit_mw"]].notna().any(axis=None)
            peaks = self._sites["peak_metered"].dropna().nlargest(_NEAREST)
            rows = [
                Ranged(self._site(str(name)), self._scales[name].text(mw), mw, (0, mw))
                for name, mw in peaks.items()
            ]
            lacking = "both a limit and a peak" if has_limit else "a limit"
            return {
                "answer": f"No site has {lacking}, so it is not known which is nearest one.",
                "nearest_title": "The largest peaks",
                "nearest_caption": "The highest reading of each site's last year.",
                "nearest": Ranges(rows),
            }
        over, name = int((loading > 1).sum()), loading.index[0]
        answer = (
            f"{name} is {'furthest over' if over else 'nearest'} its limit, at {loading[name]:.0%}."
        )
        answer += f" Of {counted(len(loading), 'site')} with a limit, {len(full.sites):,} "
        answer += f"{'is' if len(full.sites) == 1 else 'are'} above {NEARLY_FULL:.0%} of it"
        return {
            "answer": answer + f", and {over:,} over it" * bool(over) + ".",
            "nearest_title": "Nearest their limits",
            "nearest_caption": "Peak demand or export as a share of the limit, with its range.",
            "nearest": Ranges([self._loading(name) for name in loading.index[:_NEAREST]], 1.1),
        }

    def _loading(self, name: str) -> Ranged:
        row, scale = self._rows[name], self._scales[name]
        way = (
            "export"
            if row["exports"]
            else "metered peak"
            if row["is_metered_loading"]
            else "demand"
        )
        limit = scale.text(row["export_limit_mw" if row["exports"] else "limit_mw"])
        ends = (
            (row["loading_low"], row["loading_high"]) if math.isfinite(row["loading_low"]) else None
        )
        label, share = self._site(name, f"{way}, limit {limit}"), row["loading"]
        return Ranged(label, f"{share:.0%}", share, ends, (1, 1), _tone(share))

    def _totals(self) -> list[Tile]:
        """A site that failed, or whose estimate is withheld, is not counted as zero."""
        network, tiles = self._network, []
        kinds = {n: s.kind for n, s in network.sites.items() if network.hierarchy.leaves(n) == [n]}
        sums = [
            (q.total, k, "substation", q.unit.text) for k, q in card_quantities().items() if q.total
        ]
        sums += [
            (f"Metered {d.label.lower()}", d.quantities[0].name, d.kind, "MW")
            for d in DEVICES
            if d.kind
        ]
        for label, quantity, kind, unit in sums:
            values = self._sites[quantity].reindex([name for name in kinds if kinds[name] == kind])
            if values.sum() or (values.count() and quantity == Solar().quantities[0].name):
                scale = (
                    Scale.of(values.sum())
                    if unit == "MW"
                    else Scale.of(self._sites["size_mw"].sum())
                )
                among = counted(len(values), "substation" if kind == "substation" else "farm")
                total = number(scale.per_mw * values.sum())
                tiles.append(
                    Tile(label, total, scale.named(unit), f"At {values.count():,} of {among}")
                )
        return tiles

    def _map(self, transfers: pd.DataFrame) -> dict[str, Any]:
        sites = self._sites.drop(index=[*self._network.groups], errors="ignore")
        sites = sites.sort_values(["loading", "size_mw"], ascending=False, kind="stable")
        has_limits = sites["loading"].notna().any()
        sites = sites.assign(
            tone=sites["loading"].map(_tone) if has_limits else "",
            title=[
                name + f": {share:.0%} of its limit" * math.isfinite(share)
                for name, share in zip(sites.index, sites["loading"], strict=True)
            ],
        )
        ends = zip(transfers["site"], transfers["counterparts"].fillna(""), strict=True)
        pairs = [(name, other) for name, others in ends for other in others.split(";")]
        caption = f"Red is over its limit, amber above {NEARLY_FULL:.0%} of it, and grey has none."
        drawn = network_map(sites, self._links, pairs) if len(sites) else None
        return {"map": drawn, "map_caption": caption if has_limits else ""}

    def _listing(self, found: list[Concern]) -> Drawn:
        tagged = {concern.tag: set(concern.sites) for concern in found}
        solar = Solar().quantities[0].name
        farms: dict[str, list[str]] = {}
        for name, site in self._network.sites.items():
            if site.kind == Solar.kind and site.behind:
                farms.setdefault(site.behind, []).append(name)
        rows = []
        for name, row in self._rows.items():
            is_substation, none = row["kind"] == "substation", Cell("")
            kind = "Group" if name in self._network.groups else KIND_LABELS[row["kind"]]
            tags = [kind] * (kind != "Substation") + [t for t in tagged if name in tagged[t]]
            behind_mw = [
                self._rows.get(farm, {}).get(solar, math.nan) for farm in farms.get(name, ())
            ]
            metered = power_cell(self._scales[name], sum(behind_mw)) if behind_mw else none
            own = {
                "Peak demand": self._power(name, "peak_demand"),
                "Headroom": self._power(name, "headroom"),
                "Minimum": self._power(name, "minimum_net_load"),
                "Hidden solar": self._power(name, solar),
                "Registered solar": self._power(name, "register_mw"),
                "Heating, per 10\N{NO-BREAK SPACE}°C": self._power(name, "heating_slope_seasonal"),
                "Cooling, per 10\N{NO-BREAK SPACE}°C": self._power(name, "cooling_slope"),
            }
            rows.append(
                {
                    "Site": self._site(name, ", ".join(tags)),
                    "Share of limit": share_cell(row["loading"]),
                    "Metered peak": self._power(name, "peak_metered"),
                    **(own if is_substation else dict.fromkeys(own, none)),
                    "Metered solar": self._power(name, solar)
                    if row["kind"] == Solar.kind
                    else metered,
                    "Wind": self._power(name, "wind_capacity"),
                    "Bad data": share_cell(row["unusable_pct"] / 100, ".1%"),
                }
            )
        shown = ["Site", *(k for k in rows[0] if any(abs(row[k].value) > 0 for row in rows))]
        return listing("sites", "sites", shown, ([row[k] for k in shown] for row in rows))

    def _tree(self) -> _Tree:
        everyone, under = {**self._network.groups, **self._network.sites}, dict[str, list[str]]()
        for name, site in everyone.items():
            above = site.behind or site.parent
            under.setdefault(above if above in everyone else "", []).append(name)

        def branch(name: str) -> tuple[Cell, _Tree]:
            row, said = self._rows.get(name), ["failed"]
            if row:
                figures = {"peak": "peak_demand", "headroom": "headroom"}
                said = [
                    f"{k} {self._power(name, q).text}"
                    for k, q in figures.items()
                    if math.isfinite(row[q])
                ]
            return self._site(name, ", ".join(said)), [*map(branch, under.get(name, ()))]

        return [branch(name) for name in under.get("", ()) if name in under]

    def _transfers(self, transfers: pd.DataFrame) -> Drawn:
        latest = transfers.nlargest(_MOST_TRANSFERS, "start").to_numpy()
        rows = [
            (
                self._site(row[0]),
                *transfer_row(row, self._rows[row[0]]["timezone"], self._scales[row[0]]),
            )
            for row in latest
        ]
        noun = "transfers" if len(transfers) == len(latest) else "latest transfers"
        return listing("transfers", noun, ("Site", *TRANSFER_HEADER), rows, labels=4)


def _tone(loading: float) -> str:
    if math.isnan(loading):
        return "unknown"
    return "bad" if loading > 1 else "warn" if loading > NEARLY_FULL else ""


def truth_table(compared: pd.DataFrame) -> Table:
    """The main card rows, with their `truth` column."""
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
    return Table(("Site", "Quantity", "Unit", "Truth", "Estimate", "80% range"), rows, labels=3)
