"""The `exclusions` and `register` tables: what an operator knows about its sites."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from loadprism.io.instants import instants
from loadprism.io.names import Names, label
from loadprism.io.options import Source
from loadprism.io.reading import Reading
from loadprism.io.sites import SITE
from loadprism.io.tables.numbers import numbers
from loadprism.io.tables.open import read_small_table, required
from loadprism.io.tables.table import Batch, listing
from loadprism.io.time.zones import utc_index

DC_AC_RATIO = 1.15
_START, _END = "(period )?start( date| time)?( utc)?|from", "(period )?end( date| time)?( utc)?|to"
_CAPACITY, _NAMEPLATE = "pv capacity mw", "pv nameplate mw"


def read_exclusions(source: Source, reading: Reading, sites: Collection[str]) -> pd.DataFrame:
    """`site` (missing for all sites), `start`, `end` and `reason`."""
    table, rows = read_small_table(source, "exclusions", reading.options, f"{_START}|{_END}|{SITE}")
    first, last = required(table, "start", _START), required(table, "end", _END)
    start, end = instants(table, rows, first, None, last), instants(table, rows, last, None, first)
    if (backwards := end <= start).any():
        raise table.error(
            "the end is not after the start. A date means its midnight, so end a whole day "
            "on the next date.",
            rows.rows[backwards.argmax()],
        )
    site, reason = table.find(SITE), table.find("reason")
    names = _site_names(rows, site, sites) if site else [None] * len(rows)
    if strangers := [at for at, name in enumerate(names) if name and name not in sites]:
        message = f"{names[strangers[0]]!r} is not a site. Correct the name, or delete the row."
        raise table.error(message, rows.rows[strangers[0]])
    reasons = rows.text(reason).to_pylist() if reason else [""] * len(rows)
    return pd.DataFrame(
        {
            "site": pd.array(names, "str"),
            "start": utc_index(start),
            "end": utc_index(end),
            "reason": pd.array(reasons, "str"),
        }
    )


def read_register(source: Source, reading: Reading, sites: Collection[str]) -> pd.DataFrame:
    """`site`, `date` and `pv_capacity_mw` (AC), sorted by date."""
    table, rows = read_small_table(source, "register", reading.options, f"{SITE}|date|{_CAPACITY}")
    required(table, "pv_capacity_mw", f"{_CAPACITY}|{_NAMEPLATE}")
    ac_mw, dc_mw = (
        numbers(table, rows, column) if column else np.full(len(rows), np.nan)
        for column in (table.find(_CAPACITY), table.find(_NAMEPLATE))
    )
    if (np.isnan(ac_mw) & ~np.isnan(dc_mw)).any():
        reading.notes.append(
            f"{table.name}: nameplate (DC) was divided by {DC_AC_RATIO} to give AC."
        )
    capacity_mw = np.where(np.isnan(ac_mw), dc_mw / DC_AC_RATIO, ac_mw)
    names = _site_names(rows, required(table, "site", SITE), sites)
    for at in np.flatnonzero((capacity_mw < 0) | pd.isna(names))[:1]:
        raise table.error("it needs a site, and a capacity of zero or more.", rows.rows[at])
    if strangers := sorted({name for name in names if name and name not in sites}):
        reading.notes.append(f"{table.name}: rows for {listing(strangers, 4)} belong to no site.")
    dates = utc_index(instants(table, rows, required(table, "date")))
    register = pd.DataFrame(
        {"site": pd.array(names, "str"), "date": dates, "pv_capacity_mw": capacity_mw}
    )
    return register.dropna().sort_values("date", kind="stable", ignore_index=True)


def _site_names(rows: Batch, column: str, sites: Collection[str]) -> list[str | None]:
    known = Names(sites)
    return [known.spelled(label(name)) or None for name in rows[column].to_pylist()]
