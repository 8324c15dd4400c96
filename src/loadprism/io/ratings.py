"""The `limits` table: ratings by site and months of the year."""

import calendar
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from loadprism.io.names import Names, label
from loadprism.io.options import ReadOptions, Source
from loadprism.io.sites import SITE
from loadprism.io.tables.numbers import numbers
from loadprism.io.tables.open import read_small_table, required
from loadprism.io.tables.table import Batch, Table, listing, words
from loadprism.network.site import Rating, Site

_LIMIT = "( ?(limit|rating|capacity|firm|max(imum)?) ?)*"
_FIGURES = {
    "import_mw": f"{_LIMIT}import{_LIMIT}( [km]w)?|{_LIMIT}[km]w",
    "export_mw": f"{_LIMIT}(export|reverse){_LIMIT}( [km]w)?",
    "mva": f"{_LIMIT}[km]va{_LIMIT}",
    "power_factor": "power factor|pf",
}
_MONTHS = "months?( of (the )?year)?"
_FIRST, _LAST = (
    f"({word})( month)?|month ({word})" for word in ("from|start|first", "to|end|last|until")
)
_NAMES = [name.lower() for name in calendar.month_name]
_ALL_YEAR = r"|all( year)?( round)?|annual|year"


def read_ratings(
    source: Source, options: ReadOptions, sites: Collection[str]
) -> dict[str, tuple[Rating, ...]]:
    """Each site's or group's ratings. Months may be lists or ranges, of numbers or of names."""
    table, rows = read_small_table(source, "limits", options, "|".join([SITE, *_FIGURES.values()]))
    known, figures = Names(sites), _figures(table, rows)
    names = [known.spelled(label(n)) for n in rows[required(table, "site", SITE)].to_pylist()]
    ratings: dict[str, tuple[Rating, ...]] = {}
    for at, (name, typed) in enumerate(zip(names, _typed_months(table, rows), strict=True)):
        given = {k: float(v[at]) for k, v in figures.items() if not np.isnan(v[at])}
        months = _months(typed)
        if name not in sites:
            fault = f"{name!r} is not a site or a group. Correct the name, or delete the row."
        elif months is None:
            fault = f"{typed!r} names no months. Write them as in 'Nov-Mar' or '6, 7, 8'."
        elif min(given.values(), default=0) < 0 or not 0 < given.get("power_factor", 1) <= 1:
            fault = "a limit is a size of zero or more, and a power factor lies between 0 and 1."
        else:
            ratings[name] = (*ratings.get(name, ()), Rating(months, **given))
            continue
        raise table.error(fault, rows.rows[at])
    return ratings


def ratings_table(sites: Mapping[str, Site]) -> pd.DataFrame:
    """As `read_ratings` reads it."""
    rows = [
        {"site": name, **asdict(rating), "months": " ".join(map(str, rating.months))}
        for name, site in sites.items()
        for rating in site.ratings or ()
    ]
    table = pd.DataFrame(rows, columns=["site", "months", *_FIGURES])
    return table.astype(dict.fromkeys(_FIGURES, "float64"))


def _figures(table: Table, rows: Batch) -> dict[str, np.ndarray]:
    columns = {field: table.find(pattern) for field, pattern in _FIGURES.items()}
    if not any(columns[field] for field in ("import_mw", "export_mw", "mva")):
        raise table.error(
            f"it has no column 'import_mw', 'export_mw' or 'mva' (it has {listing(table.columns)})."
            " Add one."
        )
    figures = {
        field: numbers(table, rows, name) / (1000 if re.search(r"\bk(w|va)", words(name)) else 1)
        for field, name in columns.items()
        if name
    }
    # Export is often written as negative import.
    return {field: np.abs(mw) if field == "export_mw" else mw for field, mw in figures.items()}


def _typed_months(table: Table, rows: Batch) -> list[str]:
    if table.find(_FIRST) or table.find(_LAST):
        ends = required(table, "from_month", _FIRST), required(table, "to_month", _LAST)
        pairs = zip(*(map(label, rows[end].to_pylist()) for end in ends), strict=True)
        return ["-".join(pair) if any(pair) else "" for pair in pairs]
    column = table.find(_MONTHS) or table.find("season|period")
    return list(map(label, rows[column].to_pylist())) if column else [""] * len(rows)


def _months(typed: str) -> tuple[int, ...] | None:
    if re.fullmatch(_ALL_YEAR, words(typed)) and "-" not in typed:
        return Rating.months
    text = re.sub(r"\s*(-|–|—|\.\.|\bto\b|\bthrough\b)\s*", "-", typed.lower())
    months = set()
    for part in re.findall(r"[^\s,;/|&+.\[\]]+", re.sub(r"\band\b", " ", text)):
        ends = [_month(end) for end in part.split("-")]
        if len(ends) > 2 or not all(ends):
            return None
        months |= {(ends[0] + i - 1) % 12 + 1 for i in range((ends[-1] - ends[0]) % 12 + 1)}
    return tuple(sorted(months)) or None


def _month(text: str) -> int:
    """0 if it is none."""
    if text.isdecimal():
        return int(text) if len(text) <= 2 and int(text) <= 12 else 0
    return next((i for i, name in enumerate(_NAMES) if len(text) > 2 and name.startswith(text)), 0)
