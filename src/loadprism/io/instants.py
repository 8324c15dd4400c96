"""Instants that a user types: an option's value, or a column of a small table."""

import re
from datetime import date, tzinfo
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from loadprism.io.names import label
from loadprism.io.options import DateOrder, ReadOptions, Source
from loadprism.io.tables.open import read_small_table, required
from loadprism.io.tables.table import Batch, Table
from loadprism.io.time.spelling import date_order, stamps
from loadprism.io.time.zones import in_zone, utc_index
from loadprism.network.arrays import Ints
from loadprism.network.errors import InputError

_EXAMPLE = "Write it as 2024-01-31 or 2024-01-31T13:30Z."
_LAST_S = 253_402_300_800


def parse_instant(value: str | date | np.datetime64 | None, option: str) -> pd.Timestamp | None:
    """A user's time as a UTC instant. Without an offset, it is UTC."""
    if value is None:
        return None

    def order() -> DateOrder:
        first, second = map(int, re.findall(r"\d+", str(value))[:2])
        if max(first, second) <= 12 and first != second:
            raise InputError(f"{option}: {value!r} may have the day or the month first. {_EXAMPLE}")
        return "dmy" if first > 12 else "mdy"

    seconds, _ = stamps(pa.array([str(value)]), order)
    if not abs(seconds[0]) < _LAST_S:
        raise InputError(f"{option}: {value!r} is not a date or time. {_EXAMPLE}")
    return utc_index(seconds.astype(np.int64))[0]


def instants(
    table: Table, batch: Batch, column: str, zone: tzinfo | None = None, *peers: str
) -> Ints:
    """UTC seconds. Stamps without an offset are in `zone`, or UTC; `peers` share their spelling."""
    seconds, utc = stamps(batch[column], cache(lambda: date_order(table, column, *peers)))
    if (unread := ~(abs(seconds) < _LAST_S)).any():
        at = unread.argmax()
        text = batch.text(column)[at].as_py()
        raise table.error(f"{column!r} is {text!r}, not a date or time. {_EXAMPLE}", batch.rows[at])
    whole = seconds.astype(np.int64)
    return whole if zone is None or utc.all() else np.where(utc, whole, in_zone(whole, zone, True))


def read_origins(source: Source, options: ReadOptions | None = None) -> pd.DataFrame:
    """`site` and `origin` (UTC) from a file or frame."""
    table, rows = read_small_table(source, "origins", options or {}, "site|origin")
    site, origin = required(table, "site"), required(table, "origin")
    names = [label(name) for name in rows[site].to_pylist()]
    if "" in names:
        raise table.error(f"{site!r} is empty. Fill it in every row.", rows.rows[names.index("")])
    origins = utc_index(instants(table, rows, origin))
    return pd.DataFrame({"site": pd.array(names, "str"), "origin": origins})
