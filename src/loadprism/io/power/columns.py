"""Which columns of a power table tell one series from another."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from loadprism.io.names import Names
from loadprism.io.options import ReadOptions
from loadprism.io.power.values import POWER, asked_for, evident, series_names
from loadprism.io.reading import several
from loadprism.io.tables.numbers import counts, is_numeric
from loadprism.io.tables.partition import key_codes
from loadprism.io.tables.table import Table, words
from loadprism.io.time.columns import TimeColumns
from loadprism.io.units import unit_named

_ID = "( ?(id|name|no|nr|number|code|ref))*"
_SITE = (
    "(site|(\\w+ )?substation|station|primary|bsp|gsp|location|region|zone|area|node|customer"
    f"|time ?series|series|plant){_ID}"
)
_PART = (
    "(tx|(\\w+ )?transformer|(\\w+ )?feeder|circuit|meter|mpan|nmi|asset|device|channel|tag|point)"
    f"{_ID}|(.* )?(id|name)"
)
_ROW_NUMBER = r"column \d+|(\w+ )?(id|index|row|no)|index level 0|unnamed 0"


@dataclass(frozen=True)
class PowerColumns:
    values: dict[str, str]
    """Each column of readings, and the site that it names: empty where there is only one."""
    site: str | None
    parts: tuple[str, ...]
    """Further columns that tell series apart, such as the transformer."""
    unit: str | None
    unused: tuple[str, ...]
    """Other columns of numbers."""

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.site, *self.parts, self.unit)))


def find_power_columns(
    table: Table, time: TimeColumns, options: ReadOptions, sites: Names
) -> PowerColumns:
    """`sites` are the names that the sites table lists."""
    spoken_for = {*time.used, *time.unused, *time.slots}
    free = [name for name in table.columns if name not in spoken_for]
    values = series_names(asked_for(table, free, several(options.get("column"))))
    free = [name for name in free if name not in values and not _is_row_number(table, name)]
    named, numeric, texts = [], [], []
    for name in free:
        if _is_identifier(table, name):
            named.append(name)
        elif is_numeric(table, name):
            numeric.append(name)
        else:
            texts.append(name)
    if time.slots:
        values = {time.slots[0]: ""}
    elif not values:
        values = series_names(evident(table, numeric, sites))
    unit = next((name for name in texts if _holds_units(table, name)), None)
    site = table.find("site") or next((n for n in named if re.fullmatch(_SITE, words(n))), None)
    others = [name for name in named + texts if name not in (site, unit) and words(name) != "flag"]
    parts = _separating(table, [*time.used, *filter(None, (site, unit))], others)
    if not site and not parts:
        repeating = [n for n in named if len(pc.unique(table.head[n])) < len(table.head) / 2]
        parts = repeating[:1]
    unused = tuple(name for name in numeric if name not in values and words(name) != "flag")
    return PowerColumns(values, site, tuple(parts), unit, unused)


def _is_identifier(table: Table, name: str) -> bool:
    if not re.fullmatch(f"{_SITE}|{_PART}", words(name)):
        return False
    return not is_numeric(table, name) or not np.isnan(counts(table.sample, name)).all()


def _is_row_number(table: Table, name: str) -> bool:
    if not re.fullmatch(_ROW_NUMBER, words(name)):
        return False
    top = counts(table.head.take(np.arange(min(len(table.head), 50))), name)
    return bool(
        len(top) > 2
        and (np.diff(top) > 0).all()
        and len(pc.unique(table.head[name])) == len(table.head)
    )


def _holds_units(table: Table, name: str) -> bool:
    units = [unit_named(text) for text in pc.unique(table.sample.text(name)).to_pylist()[:50]]
    named = re.fullmatch(r"(\w+ )?(units?|uom)", words(name))
    return bool(named) or any(u and u.quantity in POWER and len(u.name) > 1 for u in units)


def _separating(table: Table, keys: list[str], candidates: list[str]) -> list[str]:
    """The columns that explain why stamps repeat. A status or a comment does not."""
    head = table.head
    parts: list[str] = []

    def distinct(columns: list[str]) -> int:
        return len(np.unique(key_codes([head[name] for name in columns])))

    count = distinct(keys) if candidates else 0
    for name in candidates:
        if count < len(head) and len(pc.unique(head[name])) < len(head):
            more = distinct([*keys, *parts, name])
            if more - count > (0.002 if _is_identifier(table, name) else 0.1) * len(head):
                parts, count = [*parts, name], more
    return parts
