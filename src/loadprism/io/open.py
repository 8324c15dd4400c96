"""Open a user's input as a network."""

from pathlib import Path
from typing import Unpack

import pandas as pd

from loadprism.io.options import ReadOptions, Source
from loadprism.network.network import Network, Place
from loadprism.network.site import Site


def open_network(source: Source, **options: Unpack[ReadOptions]) -> Network:
    """Read a network folder."""
    if isinstance(source, Network):
        return source
    folder = Path(source)
    sites = {row.pop("site"): row for row in pd.read_csv(folder / "sites.csv").to_dict("records")}
    if wanted := options.get("site"):
        sites = {name: sites[name] for name in ([wanted] if isinstance(wanted, str) else wanted)}
    power = pd.read_parquet(folder / "power.parquet")
    return Network(
        {name: Site(name, **row) for name, row in sites.items()},
        {str(name): rows.drop(columns="site") for name, rows in power.groupby("site")},
        _places(folder / "weather.parquet"),
        _places(folder / "weather_forecasts.parquet"),
    )


def _places(path: Path) -> dict[Place, pd.DataFrame]:
    if not path.exists():
        return {}
    table = pd.read_parquet(path)
    keys = [key for key in ("latitude", "longitude") if key in table]
    if not keys:
        return {None: table}
    return {
        place: rows.drop(columns=keys).dropna(axis=1, how="all").sort_values("period_start")
        for place, rows in table.groupby(keys)
    }
