"""The `exclusions`, `overrides` and `register` tables: what an operator knows about its sites."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from loadprism.io.instants import instants
from loadprism.io.names import Names, label
from loadprism.io.options import Source
from loadprism.io.reading import Reading
from loadprism.io.sites import SITE
from loadprism.io.tables.header import ABSENT
from loadprism.io.tables.numbers import matches, numbers
from loadprism.io.tables.open import read_small_table, required
from loadprism.io.tables.table import Batch, Table, listing, meaning
from loadprism.io.time.zones import utc_index

DC_AC_RATIO = 1.15
_START, _END = "(period )?start( date| time)?( utc)?|from", "(period )?end( date| time)?( utc)?|to"
_CAPACITY, _NAMEPLATE = "pv capacity mw", "pv nameplate mw"
_VERDICT = "verdict|action|override|kind|type|decision|ruling"
_TRANSFER = "(an? )?(load )?transfer"
_VERDICTS = {
    "keep": "(keep|kept)( .*)?|real|genuine|valid",
    "transfer": f"(is )?{_TRANSFER}",
    "not_transfer": f"(is ?)?(not?|non) ?{_TRANSFER}|isn t {_TRANSFER}",
    "sign_right": "sign ?(is )?(right|correct|ok)|(right|correct) sign",
    "sign_reversed": "(sign ?(is )?)?(reversed?|wrong|flip(ped)?|invert(ed)?)( sign)?(?<!^wrong)",
}


def read_exclusions(source: Source, reading: Reading, sites: Collection[str]) -> pd.DataFrame:
    """`site` (missing for all sites), `start`, `end` and `reason`."""
    table, rows = read_small_table(source, "exclusions", reading.options, f"{_START}|{_END}|{SITE}")
    return _spans(table, rows, sites, bounded=True)


def read_overrides(source: Source, reading: Reading, sites: Collection[str]) -> pd.DataFrame:
    """As exclusions, with a `verdict`; a missing `start` or `end` is no bound."""
    expected = f"{_START}|{_END}|{SITE}|{_VERDICT}"
    table, rows = read_small_table(source, "overrides", reading.options, expected)
    typed = rows.text(table.find("verdict") or required(table, "verdict", _VERDICT)).to_pylist()
    verdicts = [meaning(text, _VERDICTS) for text in typed]
    for at in np.flatnonzero(pd.isna(verdicts))[:1]:
        message = f"{typed[at]!r} is not a verdict. Use one of {listing(_VERDICTS)}."
        raise table.error(message, rows.rows[at])
    spans = _spans(table, rows, sites, bounded=False)
    spans.insert(3, "verdict", pd.Series(verdicts, dtype="str"))
    return spans


def _spans(table: Table, rows: Batch, sites: Collection[str], bounded: bool) -> pd.DataFrame:
    site, reason = table.find(SITE), table.find("reason|comment|notes?")
    names = _site_names(rows, site, sites) if site else [None] * len(rows)
    if strangers := [at for at, name in enumerate(names) if name and name not in sites]:
        message = f"{names[strangers[0]]!r} is not a site. Correct the name, or delete the row."
        raise table.error(message, rows.rows[strangers[0]])
    spans = pd.DataFrame({"site": pd.array(names, "str")})
    bounds = {"start": required(table, "start", _START), "end": required(table, "end", _END)}
    for bound, column in bounds.items():
        filled = np.flatnonzero(bounded | ~matches(rows.text(column), ABSENT))
        seconds = instants(table, rows.take(filled), column, None, *bounds.values())
        spans[bound] = pd.Series(utc_index(seconds), filled)
    for at in np.flatnonzero(spans["end"] <= spans["start"])[:1]:
        raise table.error(
            "the end is not after the start. A date means its midnight, so end a whole day "
            "on the next date.",
            rows.rows[at],
        )
    reasons = rows.text(reason).to_pylist() if reason else [""] * len(rows)
    return spans.assign(reason=pd.array(reasons, "str"))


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
