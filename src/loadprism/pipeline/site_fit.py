"""Everything that `fit` finds at one site."""

from dataclasses import asdict, dataclass

import pandas as pd

from loadprism.calibration.gate import Gate
from loadprism.cards import generator, substation, support
from loadprism.cards.capacity import capacity_table, season_year_table
from loadprism.cards.line import Line, card_table, withheld
from loadprism.cards.planning import Planning, metered_extreme
from loadprism.cards.seasons import season_table
from loadprism.cards.sizing import METERED_PEAK, PEAK, SIZING
from loadprism.cards.standing import StandingSite
from loadprism.cards.support import device_quantities
from loadprism.convex.fit import effective_capacity_mw
from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split
from loadprism.devices import DISPATCHED_PART, net_of, part_columns
from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.arrays import Floats
from loadprism.network.grid import Grid
from loadprism.network.network import Cell, SiteData
from loadprism.network.ratings import monthly_limits
from loadprism.network.site import DISPATCHED, Kind, Site
from loadprism.pipeline.first_pass import FirstPass
from loadprism.pipeline.modelled import Modelled, modelled
from loadprism.prepare.flags import flag_names
from loadprism.prepare.weather import known_by

TABLES = ("cards", "capacity", "planning", "transfers")
"""Each is written as a CSV file."""


@dataclass(frozen=True)
class SiteFit:
    """One site's tables."""

    site: Site
    model: SiteModel | None
    """None if no reading could be fitted."""
    card: pd.DataFrame
    components: pd.DataFrame
    temperature_c: Floats
    """One value for each row of `components`."""
    capacity: pd.DataFrame
    planning: pd.DataFrame
    pv_by_season_year: pd.DataFrame
    transfers: pd.DataFrame
    """`site`, `start`, `end` (none for a lasting change), `step_mw` and `counterparts`."""
    flag_counts: dict[str, int]
    effective_capacity_mw: float
    notes: tuple[str, ...]
    grid: Grid
    limits_mw: Floats
    """As `monthly_limits` gives them."""
    metered_behind: tuple[Kind, ...]
    """The kinds of generator whose metered output `components` holds."""
    standing: StandingSite | None
    """None unless its planning figures hold."""
    cells: tuple[Cell, ...]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those of `TABLES`."""
        return dict(
            zip(TABLES, (self.card, self.capacity, self.planning, self.transfers), strict=True)
        )


def fit_site(
    data: SiteData,
    shared: FirstPass,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    told: FromNeighbours | None = None,
) -> SiteFit:
    """Fit one site. Too little data gives a withheld card; next to none is an error."""
    return site_fit(modelled(data, until, options, shared.pool, told), data, shared.gate, until)


def site_fit(site: Modelled, data: SiteData, gate: Gate, until: pd.Timestamp | None) -> SiteFit:
    split, history, parts = site.split, site.split.history, site.parts_mw
    has_weather = site.has_weather
    planning = Planning(site.standing) if site.standing else None
    cells = known_by(data.weather, until) if has_weather else None
    lines, sizes = _card(site, planning, gate, cells)
    lines += [metered_extreme(split, METERED_PEAK)] * (
        history.site.kind in ("substation", *DISPATCHED)
    )
    size_mw = 100 * split.fit.point_mw if split.fit else effective_capacity_mw(split.observed_mw)
    table = pd.DataFrame(
        {
            "site": history.site.name,
            "period_start": history.grid.times,
            "observed_mw": split.observed_mw,
            **part_columns(parts),
            f"{DISPATCHED_PART}_mw": parts[DISPATCHED_PART],
            "residual_mw": split.observed_mw - net_of(parts),
            **site.normal_mw,
            "flag": flag_names(split.flags),
        }
    )
    sizes_hold = has_weather and not support.why_nothing(split)
    capacity = capacity_table(history.site.name, split.fit, sizes)
    counts = table["flag"].value_counts()
    return SiteFit(
        site=history.site,
        model=site.model,
        card=card_table(history.site.name, lines, size_mw / 100),
        components=table,
        temperature_c=history.conditions.temperature_c,
        capacity=capacity,
        planning=season_table(split, planning if sizes_hold else None),
        pv_by_season_year=season_year_table(split.fit, capacity, data.register),
        transfers=_transfers(split),
        flag_counts={str(flag): count for flag, count in counts.items() if count},
        effective_capacity_mw=size_mw,
        notes=history.notes + split.notes,
        grid=history.grid,
        limits_mw=monthly_limits(history.site, apparent=history.unsigned, both_ways=False),
        metered_behind=tuple(history.behind_mw),
        standing=site.standing
        if any(x.quantity == PEAK and x.status != "withheld" for x in lines)
        else None,
        cells=cells or (),
    )


def _card(
    site: Modelled, planning: Planning | None, gate: Gate, cells: tuple[Cell, ...] | None
) -> tuple[list[Line], dict[str, Floats]]:
    """The card's lines, and each generator's sizes over time. `cells` is None without weather."""
    split, fit, kind = site.split, site.split.fit, site.split.history.site.kind
    if (reason := support.why_nothing(split)) or not (fit and site.model):
        quantities = [*device_quantities(kind), *SIZING * (kind == "substation")]
        return [withheld(quantity, str(reason)) for quantity in quantities], {}
    if planning is None:
        (spans,) = (sizes := generator.metered_sizes(fit)).values()
        return support.kept_current(generator.generator_lines(fit, spans[-1, 0]), split, fit), sizes
    card = substation.SubstationCard(split, site.model, planning, gate, cells)
    return card.lines(), card.sizes()


def _transfers(split: Split) -> pd.DataFrame:
    grid = split.history.grid
    table = pd.DataFrame(
        map(asdict, split.transfers), columns=["start", "stop", "step_mw"], dtype=float
    )
    start, end = (
        pd.to_datetime(grid.start_s + table[edge] * grid.step_s, unit="s", utc=True)
        for edge in ("start", "stop")
    )
    others = pd.array([";".join(transfer.counterparts) for transfer in split.transfers], "str")
    return pd.DataFrame(
        {
            "site": pd.array([split.history.site.name] * len(table), "str"),
            "start": start.dt.as_unit("us"),
            "end": end.dt.as_unit("us"),
            "step_mw": table["step_mw"],
            "counterparts": others,
        }
    )
