"""Which columns of a power table hold readings, and which tell one series from another."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from loadprism.io.names import Names, label
from loadprism.io.options import ReadOptions
from loadprism.io.reading import several
from loadprism.io.tables.numbers import counts, is_numeric, numbers
from loadprism.io.tables.partition import key_codes
from loadprism.io.tables.table import Table, listing, words
from loadprism.io.time.columns import TimeColumns
from loadprism.io.units import Unit, bracketed_unit, unit_named

_ID = "( ?(id|name|no|nr|number|code|ref))*"
_SITE = (
    "(site|(\\w+ )?substation|station|primary|bsp|gsp|location|region|zone|area|node|customer"
    f"|time ?series|series|plant){_ID}"
)
_PART = (
    "(tx|(\\w+ )?transformer|(\\w+ )?feeder|circuit|meter|mpan|nmi|asset|device|channel|tag|point)"
    f"{_ID}|(.* )?(id|name)"
)
_NOT_POWER = (
    r"\b(amps?|amperes?|current|volts?|voltage|reactive|pf|factor|frequency|hz|temp|temperature"
    r"|lat|latitude|lon|long|longitude|flag|quality|status|count|postcode|price|tap|weekday"
    r"|notes?|comments?|remarks?)\b"
)
_MEASURES = (
    r"\b(power|load|demand|consumption|generation|gen|capacity|import|export|imported|exported"
    r"|forecast|actual|flow|net|gross|total|min|max|mean|avg|average|energy|active|value|reading"
    r"|pv|output|usage|production)\b"
)
_UNNAMED = r"(column|unnamed) \d+"
POWER = ("active", "apparent")


@dataclass(frozen=True)
class PowerColumns:
    values: dict[str, str]
    """Each column of readings, and the site that it names: empty where there is only one."""
    site: str | None
    parts: tuple[str, ...]
    """Further columns that tell series apart, such as the transformer."""
    unit: str | None

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.site, *self.parts, self.unit)))


def find_power_columns(
    table: Table, time: TimeColumns, options: ReadOptions, sites: Names
) -> PowerColumns:
    """`sites` are the names that the sites table lists."""
    spoken_for = {*time.used, *time.unused, *time.slots}
    free = [name for name in table.columns if name not in spoken_for]
    values = _asked_for(table, free, several(options.get("column")))
    free = [name for name in free if name not in values]
    named = [name for name in free if _is_identifier(table, name)]
    texts = [name for name in free if name not in named and not is_numeric(table, name)]
    if not values and not time.slots:
        numeric = [n for n in free if n not in named and n not in texts]
        values = _evident(table, [n for n in numeric if not _is_row_number(table, n)], sites)
    unit = next((name for name in texts if _holds_units(table, name)), None)
    named = [name for name in named if not _is_row_number(table, name)]
    site = table.find("site") or next((n for n in named if re.fullmatch(_SITE, words(n))), None)
    others = [n for n in named + texts if n not in (site, unit) and words(n) != "flag"]
    keys = [key for key in (site, unit) if key]
    parts = _separating(table, [*time.used, *keys], others)
    if not site and not parts:
        parts = [name for name in named if len(pc.unique(table.head[name])) < len(table.head) / 2][
            :1
        ]
    return PowerColumns(_site_names(values), site, tuple(parts), unit)


def header_unit(header: str) -> tuple[str, Unit | None]:
    """A header's name without its unit, and the unit."""
    name, unit = bracketed_unit(header)
    if unit and unit.quantity != "temperature":
        return name, unit
    tokens = words(header).split()
    for token in reversed(tokens):
        unit = unit_named(token)
        # The W of `Bristol W` and the VA of `Richmond VA` are not units.
        short = len(token) < 3 and token[0] not in "kmg" and len(tokens) > 1
        if unit and unit.quantity in (*POWER, "reactive"):
            if short and not re.search(_MEASURES, words(header)):
                continue
            name = re.sub(rf"(?i)(.*){token}", r"\1", header)
            return label(name).strip(" _-/,.:"), unit
    return header, None


def _asked_for(table: Table, free: Sequence[str], patterns: Sequence[str]) -> list[str]:
    chosen: list[str] = []
    for pattern in patterns:
        found = (
            [name for name in free if name == pattern]
            or [name for name in free if words(name) == words(pattern) and "*" not in pattern]
            or [name for name in free if words(header_unit(name)[0]) == words(pattern) != ""]
            or [
                name
                for name in free
                if fnmatch.fnmatchcase(name.casefold(), pattern.casefold())
                and is_numeric(table, name)
            ]
        )
        if not found:
            raise table.error(
                f"it has no column {pattern!r}. Give --column one of {listing(free)}."
            )
        chosen += [name for name in found if name not in chosen]
    return chosen


def _is_identifier(table: Table, name: str) -> bool:
    if not re.fullmatch(f"{_SITE}|{_PART}", words(name)):
        return False
    return not is_numeric(table, name) or not np.isnan(counts(table.sample, name)).all()


def _is_row_number(table: Table, name: str) -> bool:
    top = counts(table.head.take(np.arange(min(len(table.head), 50))), name)
    unnamed = re.fullmatch(
        r"column \d+|(\w+ )?(id|index|row|no)|index level 0|unnamed 0", words(name)
    )
    return bool(unnamed and len(top) > 2 and (np.diff(top) > 0).all())


def _holds_units(table: Table, name: str) -> bool:
    units = [unit_named(text) for text in pc.unique(table.sample.text(name)).to_pylist()[:50]]
    named = re.fullmatch(r"(\w+ )?(units?|uom)", words(name))
    return bool(named) or any(u and u.quantity in POWER and len(u.name) > 1 for u in units)


def _evident(table: Table, numeric: list[str], sites: Names) -> list[str]:
    """One column, or one for each site; never a choice between quantities."""
    if own := [name for name in numeric if words(name) in ("power mw", "power mva")]:
        return own
    if known := [name for name in numeric if header_unit(name)[0] in sites]:
        return known
    units = {name: header_unit(name)[1] for name in numeric}
    active, apparent = ([n for n, u in units.items() if u and u.quantity == q] for q in POWER)
    bare = [n for n in numeric if not units[n] and not re.search(_NOT_POWER, words(n))]
    filled = [name for name in bare if table.head.cells[name].null_count < len(table.head)]
    if len(filled) == 1 and re.search(_MEASURES, words(filled[0])):
        bare = filled
    # An empty column among sites is a site too, which fails by name or fills further down.
    bare = [name for name in bare if name in filled or not re.fullmatch(_UNNAMED, words(name))]
    candidates = active or apparent or bare
    if not candidates:
        raise table.error(
            f"no column holds power (it has {listing(table.columns)}). "
            "Export MW or MVA, or name the column with --column."
        )
    if len(candidates) == 1:
        return candidates + (apparent if len(apparent) == len(active) else [])
    if _differ_in_quantity(table, candidates):
        raise table.error(
            f"several columns could be the power: {listing(candidates)}. Choose with "
            "--column NAME, or use --column '*' if each is a site."
        )
    return candidates


def _differ_in_quantity(table: Table, names: list[str]) -> bool:
    measures = {tuple(re.findall(_MEASURES, words(name))) for name in names}
    if len(measures) > 1 or len({header_unit(name)[0] for name in names}) < len(names):
        return True
    # A column that is zero every night is a meter's solar channel more often than a site.
    unitless = [name for name in names[:10] if not header_unit(name)[1]]
    return len(names) == 2 and any(
        0.3 < np.mean(numbers(table, table.sample, name) == 0) < 0.7 for name in unitless
    )


def _site_names(values: list[str]) -> dict[str, str]:
    units = [header_unit(name)[1] for name in values]
    quantities = [unit.quantity for unit in units if unit]
    if len(values) < 2 or (len(values) == 2 and sorted(quantities) == list(POWER)):
        return dict.fromkeys(values, "")
    names = [header_unit(name)[0] or name for name in values]
    return dict(zip(values, names if len(set(names)) == len(names) else values, strict=True))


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
