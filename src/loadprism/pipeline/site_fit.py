"""Everything that `fit` finds at one site."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from loadprism.cards import generator, substation, support
from loadprism.cards.line import Line, card_table, withheld
from loadprism.cards.planning import METERED_PEAK, SIZING, Planning, metered_extreme
from loadprism.cards.support import device_quantities
from loadprism.convex.fit import Fit, effective_capacity_mw
from loadprism.convex.options import ModelOptions
from loadprism.convex.register import registered_mw
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split
from loadprism.devices import devices_at, net_of, part_columns
from loadprism.neighbours.survey import FromNeighbours
from loadprism.neighbours.told import normal_running, split_with
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.network import Cell, SiteData
from loadprism.network.site import Site
from loadprism.pipeline.first_pass import FirstPass
from loadprism.prepare.flags import flag_names
from loadprism.prepare.history import History, history_of
from loadprism.prepare.weather import known_by

_LEAST_DAYS_READ = 2
_NO_SOLAR = np.empty((0, 3))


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
    pv_by_season_year: pd.DataFrame
    transfers: pd.DataFrame
    """`site`, `start`, `end` (none for a lasting change), `step_mw` and `counterparts`."""
    flag_counts: dict[str, int]
    effective_capacity_mw: float
    notes: tuple[str, ...]


def fit_site(
    data: SiteData,
    shared: FirstPass,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    told: FromNeighbours | None = None,
) -> SiteFit:
    """Fit one site. Too little data gives a withheld card; next to none is an error."""
    history = history_of(data, until)
    cells = known_by(data.weather, until)
    _require_data(history, data.weather)
    has_weather, told = bool(history.conditions.weather), told and told.on(history.grid)
    split = split_with(history, told, options, shared.pool, data.register)
    history = split.history
    model, parts = None, {"base": np.full(history.grid.size, np.nan)}
    if split.fit:
        model = SiteModel(split, split.fit)
        parts = model.fitted_parts(split.fit)
        for kind, output_mw in history.behind_mw.items():
            (device,) = devices_at(kind)
            parts[device.name] = output_mw + parts.get(device.name, 0.0)
    lines, solar = _card(split, model, parts, shared, cells if has_weather else None)
    lines += [metered_extreme(split, METERED_PEAK)] * (history.site.kind == "substation")
    size_mw = 100 * split.fit.point_mw if split.fit else effective_capacity_mw(split.observed_mw)
    table = pd.DataFrame(
        {
            "site": history.site.name,
            "period_start": history.grid.times,
            "observed_mw": split.observed_mw,
            **part_columns(parts),
            "residual_mw": split.observed_mw - net_of(parts),
            **normal_running(split, net_of(parts), told),
            "flag": flag_names(split.flags),
        }
    )
    counts = table["flag"].value_counts()
    return SiteFit(
        site=history.site,
        model=model,
        card=card_table(history.site.name, lines, size_mw / 100),
        components=table,
        temperature_c=history.conditions.temperature_c,
        pv_by_season_year=_season_years(split.fit if len(solar) else None, solar, data.register),
        transfers=_transfers(split),
        flag_counts={str(flag): count for flag, count in counts.items() if count},
        effective_capacity_mw=size_mw,
        notes=history.notes + split.notes,
    )


def _require_data(history: History, cells: tuple[Cell, ...]) -> None:
    name, times, read = history.site.name, history.grid.times, ~np.isnan(history.observed_mw)
    if read.sum() < _LEAST_DAYS_READ * history.grid.per_day:
        raise InputError(
            f"Site {name!r} has only {read.sum()} readings, and a fit needs {_LEAST_DAYS_READ} "
            "days of them. Check its rows, or leave it out with --site."
        )
    if history.spoilt_by or any(
        (read & ~np.isnan(values)).any() for values in history.conditions.weather.values()
    ):
        return
    stamps = [cell.table["period_start"] for cell in cells if len(cell.table)]
    if not stamps:
        return
    first, last = min(s.iloc[0] for s in stamps), max(s.iloc[-1] for s in stamps)
    raise InputError(
        f"Power and weather do not overlap at site {name!r}: power runs from {times[0]:%Y-%m-%d} "
        f"to {times[-1]:%Y-%m-%d}, and weather from {first:%Y-%m-%d} to {last:%Y-%m-%d} with no "
        "usable value in that time. Supply weather for the dates of the readings."
    )


def _card(
    split: Split,
    model: SiteModel | None,
    parts: Mapping[str, Floats],
    shared: FirstPass,
    cells: tuple[Cell, ...] | None,
) -> tuple[list[Line], Floats]:
    """The card's lines, and solar capacity by season-year. `cells` is None without weather."""
    fit, kind = split.fit, split.history.site.kind
    if (reason := support.why_nothing(split)) or not (fit and model):
        quantities = [*device_quantities(kind), *SIZING * (kind == "substation")]
        return [withheld(quantity, str(reason)) for quantity in quantities], _NO_SOLAR
    if kind != "substation":
        metered = np.outer(generator.metered_by_season_year(fit), [1, np.nan, np.nan])
        lines = support.kept_current(generator.generator_lines(fit), split, fit)
        return lines, metered if kind == "solar" else _NO_SOLAR
    planning = Planning(split, fit, parts)
    card = substation.SubstationCard(split, model, planning, shared.gate, cells)
    return card.lines(), card.pv_by_season_year()


def _season_years(fit: Fit | None, solar: Floats, register: pd.DataFrame | None) -> pd.DataFrame:
    years = fit.layout.season_years if fit else ()
    month = 7 if fit and fit.conditions.site.latitude >= 0 else 1
    starts = pd.DatetimeIndex([pd.Timestamp(year, month, 1) for year in years], tz="UTC")
    return pd.DataFrame(
        {
            "season_year": np.array(years, np.int64),
            "start": starts,
            "end": starts + pd.DateOffset(years=1),
            **dict(zip(("capacity_mw", "low", "high"), solar.T, strict=True)),
            "register_mw": registered_mw(register, fit.conditions, fit.layout) if fit else np.nan,
        }
    )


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
