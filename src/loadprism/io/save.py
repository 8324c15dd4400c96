"""Write a network folder as Parquet, holding one site or place in memory at a time."""

import math
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from loadprism.io.folder import FOLDER_FORMAT, FORMAT_FILE
from loadprism.io.ratings import ratings_table
from loadprism.io.sites import other_columns
from loadprism.io.writers import table_stream, write_csv
from loadprism.network.nearest import Place
from loadprism.network.network import Network
from loadprism.network.site import Site
from loadprism.network.vocabulary import WEATHER

ANNOTATIONS = ("exclusions", "register", "overrides")
WEATHER_TABLES = {"weather": "period_start", "weather_forecasts": "issue_time"}
"""Each with the column that says when a row was known."""
_POWER = ["power_mw", "power_mva"]
_SITE_TYPES = {
    **dict.fromkeys(["timezone", "holidays", "behind", "parent"], "str"),
    **dict.fromkeys(["altitude_m", "limit_mw", "export_limit_mw", "limit_mva"], "float64"),
    "id": "Int64",
}


def save_network(
    network: Network,
    power: Iterable[tuple[str, pd.DataFrame]],
    folder: Path,
    until: pd.Timestamp | None = None,
    old: Network | None = None,
) -> dict[str, Site]:
    """Save the sites that `power` yields, with all else that `network` knew of them by `until`.

    What is unchanged from `old` is not written, and nor is the sites table: its rows are returned.
    """
    names = {*_save_power(power, folder), *(old.sites if old else ())}
    sites = {name: site for name, site in network.sites.items() if name in names}
    for name in ANNOTATIONS:
        if (table := getattr(network, name)) is not getattr(old, name, None):
            kept = (
                table["site"].isna() | table["site"].isin(sites) if "site" in table else slice(None)
            )
            table[kept].to_parquet(folder / f"{name}.parquet", index=False)
    for name, known_from in WEATHER_TABLES.items():
        if (weather := getattr(network, name)) is not getattr(old, name, None):
            places = [place for place in weather if not isinstance(place, str) or place in sites]
            save_weather(weather, places, folder / f"{name}.parquet", known_from, until)
    ratings = ratings_table({**sites, **network.groups})
    if not ratings.equals(ratings_table({**old.sites, **old.groups} if old else {})):
        ratings.to_parquet(folder / "limits.parquet", index=False)
    (folder / FORMAT_FILE).write_text(f"format = {FOLDER_FORMAT}\n", encoding="utf-8")
    return sites | listed_groups(network)


def listed_groups(network: Network) -> dict[str, Site]:
    """The groups of which more is known than their members' rows say."""
    return {n: g for n, g in network.groups.items() if repr(g) != repr(Site(n, math.nan, math.nan))}


def _save_power(power: Iterable[tuple[str, pd.DataFrame]], folder: Path) -> list[str]:
    """A file has both power columns only if it needs both, which is known only at the end."""
    names, streams = [], {}
    with ExitStack() as stack:
        for name, rows in power:
            (column,) = rows.columns.intersection(_POWER)
            if column not in streams:
                streams[column] = stack.enter_context(table_stream(folder / f"{column}.parquet"))
            streams[column](rows)
            names.append(name)
    parts = [folder / f"{column}.parquet" for column in streams]
    if not parts:
        return names
    if len(parts) == 1:
        parts[0].rename(folder / "power.parquet")
        return names
    with table_stream(folder / "power.parquet") as append:
        for part in parts:
            with pq.ParquetFile(part) as file:
                for group in range(file.num_row_groups):
                    rows = file.read_row_group(group).to_pandas()
                    append(rows.reindex(columns=["site", "period_start", *_POWER, "flag"]))
            part.unlink()
    return names


def save_sites(sites: Mapping[str, Site], folder: Path, earlier: Path | None = None) -> None:
    """The `earlier` table's other columns are kept, and a CSV file stays one."""
    rows = []
    for name, site in sites.items():
        row = {"site": name, **asdict(site), **site.geography}
        rows.append(row | {"behind": site.behind if site.behind in sites else None})
    table = pd.DataFrame(rows).drop(columns=["name", "geography", "ratings"]).astype(_SITE_TYPES)
    if earlier:
        others = other_columns(earlier)
        table = table.join(others[others.columns.difference(table.columns, sort=False)], on="site")
    if earlier and earlier.suffix.lower() == ".csv":
        write_csv(table, folder / "sites.csv")
    else:
        table.to_parquet(folder / "sites.parquet", index=False)


def save_weather(
    weather: Mapping[Place, pd.DataFrame],
    places: list[Place],
    path: Path,
    known_from: str = "period_start",
    until: pd.Timestamp | None = None,
) -> None:
    """Write one table of `places`, with the rows whose `known_from` is no later than `until`."""
    present = {column for place in places for column in (*place_columns(place), *weather[place])}
    order = ["site", "latitude", "longitude", "issue_time", "member", "period_start", *WEATHER]
    columns = [column for column in order if column in present]
    types = {"site": "str", "member": "Int64"}
    with table_stream(path) as append:
        for place in places:
            rows = weather[place]
            if until is not None:
                rows = rows[rows[known_from] <= until]
            if len(rows):
                rows = rows.assign(**place_columns(place)).reindex(columns=columns)
                append(rows.astype({name: types[name] for name in types.keys() & present}))


def place_columns(place: Place) -> Mapping[str, str | float]:
    """How a weather table names a place."""
    if isinstance(place, tuple):
        return {"latitude": place[0], "longitude": place[1]}
    return {} if place is None else {"site": place}
