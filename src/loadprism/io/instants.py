"""Instants that a user types: an option's value, or a table of forecast origins."""

from datetime import datetime

import pandas as pd

from loadprism.io.options import Source


def parse_instant(value: str | datetime | None, option: str) -> pd.Timestamp | None:
    """A user's time as a UTC instant."""
    return None if value is None else pd.to_datetime(value, utc=True)


def read_origins(source: Source) -> pd.DataFrame:
    """`site` and `origin` (UTC) from a file or frame."""
    table = source if isinstance(source, pd.DataFrame) else pd.read_csv(source, dtype=str)
    return table.assign(origin=pd.to_datetime(table["origin"], utc=True))
