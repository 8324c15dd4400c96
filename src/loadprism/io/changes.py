"""What a user would add to a network: typed as options, or as a table by site and year."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadprism.io.names import Names, label
from loadprism.io.options import Source
from loadprism.io.sites import SITE
from loadprism.io.tables.numbers import matches, numbers
from loadprism.io.tables.open import read_small_table, required
from loadprism.io.tables.table import listing, meaning, words
from loadprism.network.errors import InputError

GROWTH = "growth"
_ALIASES = {
    "pv": "(pv|solar)( capacity)?( mw)?",
    "wind": "wind( capacity)?( mw)?",
    "heat_pump": "heat ?pumps?|hp|ashp",
    "ev": "evs?|(electric )?(cars?|vehicles?)",
}
_MW_PER_UNIT = {"": 1.0, "mw": 1.0, "kw": 1e-3}
_MOST_YEARS = 100


class Change(NamedTuple):
    """From how a site now stands."""

    site: str | None
    """None for every site."""
    year: int | None
    amounts: Mapping[str, float]
    """MW of a generator, the number of any other device, and `growth` as a share of demand."""


def device_named(text: str, known: Collection[str] | None, where: str = "") -> str:
    """Without `known`, it may be a new one."""
    name = meaning(text, _ALIASES) or words(text).replace(" ", "_")
    if known is not None and name not in known:
        raise InputError(
            f"{where}: {text!r} is not a device. Use {listing(known)}, or give it a --profile."
        )
    return name


def pairs(
    given: str | Iterable[str] | Mapping[str, Source] | None, flag: str
) -> list[tuple[str, Source]]:
    """From a mapping, or from texts such as `pv=2`."""
    if isinstance(given, Mapping):
        return list(given.items())
    texts = [given] if isinstance(given, str) else list(given or ())
    if bad := [text for text in texts if "=" not in text]:
        raise InputError(f"{flag} is {bad[0]!r}, but should be NAME=VALUE.")
    return [(name.strip(), value.strip()) for name, _, value in (t.partition("=") for t in texts)]


def typed_change(
    add: Iterable[tuple[str, object]], growth: str | float | None, known: Collection[str]
) -> Change:
    amounts = {} if growth is None else {GROWTH: _share(str(growth), "--growth")}
    for text, amount in add:
        name = device_named(text, known, "--add")
        typed = re.fullmatch(r"(.*?)\s*([mk]w)?", str(amount).lower())
        assert typed
        if typed[2] and name not in ("pv", "wind"):
            raise InputError(f"--add {text} is a number of devices, so it takes no unit.")
        size = _number(typed[1], f"--add {text}") * _MW_PER_UNIT[typed[2] or ""]
        amounts[name] = amounts.get(name, 0.0) + size
    return Change(None, None, amounts)


def read_changes(source: Source, sites: Collection[str], known: Collection[str]) -> list[Change]:
    """A column for `growth` and for each device. `site` and `year` may be left out."""
    expected = "|".join([SITE, "year", f"{GROWTH}.*", *_ALIASES.values()])
    table, rows = read_small_table(source, "changes", {}, expected)
    site, year, growth = (
        table.find(pattern) for pattern in (SITE, "year", f"{GROWTH}( pct| percent)?")
    )
    others = [
        c
        for c in table.columns
        if c not in (site, year, growth, table.find("notes?|comments?|remarks?"))
    ]
    amounts = {device_named(c, known, table.name): numbers(table, rows, c) for c in others}
    if not len(rows):
        raise table.error("it has no rows. Add a change, or leave out --changes.")
    for column, values in zip(others, amounts.values(), strict=False):
        for at in np.flatnonzero(np.isnan(values) & ~matches(rows.text(column), "^(-|)$"))[
            :1
        ].tolist():
            raise table.error(f"{column!r} is unknown. Empty it for no change.", rows.rows[at])
    if growth:
        sign = "%" * (words(growth) != GROWTH or "%" in growth)
        texts = (label(cell) for cell in rows[growth].to_pylist())
        shares = [
            _share(t.rstrip("% ") + sign if sign else t, table.name) if t else 0.0 for t in texts
        ]
        amounts[GROWTH] = np.array(shares)
    spellings, changes = Names(sites), {}
    names = (
        [spellings.spelled(label(n)) for n in rows[site].to_pylist()] if site else [""] * len(rows)
    )
    years = numbers(table, rows, year) if year else np.zeros(len(rows))
    for at, (name, when) in enumerate(zip(names, years, strict=True)):
        if name and name not in sites:
            raise table.error(f"{name!r} is not a site. Correct the name.", rows.rows[at])
        if not when.is_integer():
            raise table.error("it needs a year, such as 2030.", rows.rows[at])
        if (name, when) in changes:
            raise table.error("its site and year are listed twice. Keep one row.", rows.rows[at])
        own = {key: float(np.nan_to_num(values[at])) for key, values in amounts.items()}
        changes[name, when] = Change(name or None, int(when) if year else None, own)
    if len(set(years)) > _MOST_YEARS:
        raise table.error(f"it has {len(set(years))} years, and the limit is {_MOST_YEARS}.")
    return list(changes.values())


def read_profile(source: Source) -> pd.DataFrame:
    """kW of one device: a row for each temperature, and a column for each hour."""
    hour, power, air = "hour|time( of day)?", "(power )?kw", "temp(erature)?( c)?"
    table, rows = read_small_table(source, "profile", {}, f"{hour}|{power}|{air}")
    clock = rows.text(required(table, "hour", hour)).to_pylist()
    hours = [
        sum(_number(p, table.name) / 60**i for i, p in enumerate(t.replace(",", ".").split(":")))
        for t in clock
    ]
    column = table.find(air)
    cells = pd.DataFrame(
        {
            "hour": hours,
            "air_c": numbers(table, rows, column) if column else 0.0,
            "kw": numbers(table, rows, required(table, "kw", power)),
        }
    )
    grid = cells.groupby(["air_c", "hour"])["kw"].mean().unstack()
    if grid.empty or grid.size != len(cells) or grid.isna().any(axis=None):
        raise table.error("it needs one value for each hour, at each temperature that it has.")
    if not 0 <= min(hours) <= max(hours) < 24:
        raise table.error("its hours should run from 0 to under 24, each the start of its step.")
    return grid


def _number(text: str, where: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise InputError(f"{where}: {text!r} is not a number. Write it as 1500 or 2.5.")


def _share(text: str, where: str) -> float:
    is_percent = text.strip().endswith("%")
    share = _number(text.strip().removesuffix("%").replace(",", "."), where) / (
        100 if is_percent else 1
    )
    if share < -1 or (share >= 1 and not is_percent):
        raise InputError(f"{where}: growth of {text!r} is unclear. Write it as 5% or as 0.05.")
    return share
