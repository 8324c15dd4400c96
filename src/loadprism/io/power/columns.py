"""Which columns of a power table hold readings, and which tell one series from another."""

import fnmatch
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from loadprism.io import limits
from loadprism.io.names import Names, label
from loadprism.io.options import ReadOptions
from loadprism.io.power.flows import flows_of, meters_of
from loadprism.io.reading import several
from loadprism.io.tables.numbers import counts, is_numeric, numbers, share
from loadprism.io.tables.partition import key_codes
from loadprism.io.tables.table import Table, listing, words
from loadprism.io.time.columns import TimeColumns
from loadprism.io.units import UNIT_HEADER, Unit, bracketed_unit, unit_named

_ID = "( ?(id|name|no|nr|number|code|ref))*"
_SITE = (
    "(site|(\\w+ )?substation|station|primary|bsp|gsp|location|region|zone|area|node|customer"
    f"|time ?series|series|plant){_ID}"
)
_PART = (
    "(tx|(\\w+ )?transformer|(\\w+ )?feeder|circuit|meter|mpan|nmi|asset|device|channel|tag|point)"
    f"{_ID}|(.* )?(id|name)"
)
_ACCOUNT = (
    r".*(number|nummer|num[eé]ro|\bnr|\bno|code)|(.* )?(account|konto|serial|mprn|ean|cups|pod|prm"
    r"|pdl|ptid|contador|compteur|zählpunkt|obis)( .*)?"
)
_ROW_NUMBER = r"column \d+|(\w+ )?(id|index|row|no)|index level 0|unnamed 0"
POWER = ("active", "apparent")
NOT_POWER = (
    r"\b(amps?|amperes?|current|volts?|voltage|pf|factor|frequency|hz|temp|\w*temp[eé]rat\w*|humidity"
    r"|latitude|longitude|flag|quality|status|count|postcode|position|weekday|notes?|comments?"
    r"|remarks?|version|duration|price|cost|rrp|lb?mp|eur|gbp|usd|aud|chf|\w*preis|\w*kosten|prix"
    r"|precio|preço|prezzo|prijs|cena|co2)\b|^(lat|lon|long|tap|year|month|week|tariff?)$"
)
_OTHER_QUANTITIES = {
    r"[€$£¢]|(/|\bper )[km]wh|\b(eur|gbp|usd|price|cost) [km]wh": Unit(
        "a price or a rate", "price"
    ),
    r"\b(r[eé]a[ck]tiv|blind(arb|leis|ener))|(?<![\d.])[3-8]\.(8|29)\.\d": Unit("VAr", "reactive"),
}
_MEASURES = (
    r"\b(power|load|demand|consumption|generation|gen|capacity|import|export|imported|exported"
    r"|forecast|actual|flow|net|gross|total|min|max|mean|avg|average|energy|active|value|reading"
    r"|pv|out|output|usage|production|\w+demand|\w*wert|valeur|valore?|waarde|\w*leistung|puissance"
    r"|\w*verbrauch|cons[ou]m\w+)\b"
)
_UNNAMED = r"(column|unnamed) \d+"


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
    asked = _asked_for(table, free, several(options.get("column")))
    exports = [name for each in several(options.get("export")) for name in called(free, each)]
    free = [n for n in free if n not in asked + exports and not _is_row_number(table, n)]
    named, numeric, texts = [], [], []
    for name in free:
        if _is_identifier(table, name) or _is_account(table, name):
            named.append(name)
        elif is_numeric(table, name):
            numeric.append(name)
        else:
            texts.append(name)
    chosen = time.slots[:1] or [*(asked or _evident(table, numeric, sites)), *exports]
    values = _series_names(list(dict.fromkeys(chosen)))
    unit = next((name for name in texts if _holds_units(table, name)), None)
    site = table.find("site") or next((n for n in named if re.fullmatch(_SITE, words(n))), None)
    others = [name for name in named + texts if name not in (site, unit) and words(name) != "flag"]
    # A column that says import or export matters even where no stamp repeats.
    ways = [name for name in others if _holds_directions(table, name)][:1]
    parts = _separating(table, [*time.used, *filter(None, (site, unit)), *ways], others) + ways
    if not site and not parts:
        repeating = [n for n in named if len(pc.unique(table.head[n])) < len(table.head) / 2]
        parts = [name for name in repeating if _is_identifier(table, name)][:1]
    unused = tuple(name for name in numeric if name not in values and words(name) != "flag")
    return PowerColumns(values, site, tuple(parts), unit, unused)


def _is_identifier(table: Table, name: str) -> bool:
    if not re.fullmatch(f"{_SITE}|{_PART}", words(name)):
        return False
    return not is_numeric(table, name) or not np.isnan(counts(table.sample, name)).all()


def _is_account(table: Table, name: str) -> bool:
    """A customer's or meter's number, by its header or as a long figure that stays the same."""
    if header_unit(name)[1] or share(table, name, r"^[-+]?\d+[.,]\d+$") > 0:
        return False
    steady = len(pc.unique(table.sample[name])) ** 2 < len(table.sample)
    named = re.fullmatch(_ACCOUNT, words(name))
    return bool(named or (steady and share(table, name, r"^\d{6,}$") == 1))


def _is_row_number(table: Table, name: str) -> bool:
    if not re.fullmatch(_ROW_NUMBER, words(name)):
        return False
    top = counts(table.head.take(np.arange(min(len(table.head), 50))), name)
    rises = len(top) > 2 and bool((np.diff(top) > 0).all())
    return rises and len(pc.unique(table.head[name])) == len(table.head)


def _holds_units(table: Table, name: str) -> bool:
    units = [unit_named(text) for text in pc.unique(table.sample.text(name)).to_pylist()[:50]]
    named = re.fullmatch(UNIT_HEADER, words(name))
    return bool(named) or any(u and u.quantity in POWER and len(u.name) > 1 for u in units)


def _holds_directions(table: Table, name: str) -> bool:
    cells = pc.unique(table.sample.text(name)).to_pylist()[:50]
    signs = {flow.sign for flow in flows_of(cells).values()}
    return {1, -1} <= signs and not re.search(NOT_POWER, words(name))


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


@lru_cache(maxsize=limits.COLUMNS)
def header_unit(header: str) -> tuple[str, Unit | None]:
    """A header's name without its unit, and the unit."""
    for sign, other in _OTHER_QUANTITIES.items():
        if re.search(sign, header.casefold().replace("_", " ")):
            return header, other
    name, unit = bracketed_unit(header)
    # `Feeder (C)` is a feeder.
    if unit and (unit.quantity != "temperature" or not re.search(r"[(\[][CFK][)\]]", header)):
        return name, unit
    tokens = words(header).split()
    # The W of `Bristol W` and the VA of `Richmond VA` are not units.
    is_measure = re.search(_MEASURES, words(header)) or tokens[:-1] in ([], ["p"], ["s"])
    for token in reversed(tokens):
        unit = unit_named(token) if is_measure or token not in ("w", "va") else None
        if unit and unit.quantity in (*POWER, "reactive"):
            return label(re.sub(rf"(?i)(.*){token}", r"\1", header)).strip(" _-/,.:"), unit
    return header, None


def called(names: Collection[str], pattern: str) -> list[str]:
    """The names that an option's value gives, with or without their units, or matches."""
    plain = None if "*" in pattern else words(pattern)
    return (
        [name for name in names if name == pattern]
        or [name for name in names if words(name) == plain]
        or [name for name in names if plain and words(header_unit(name)[0]) == plain]
        or [name for name in names if fnmatch.fnmatchcase(name.casefold(), pattern.casefold())]
    )


def _asked_for(table: Table, free: Sequence[str], patterns: Sequence[str]) -> list[str]:
    chosen: list[str] = []
    for pattern in patterns:
        found = [n for n in called(free, pattern) if "*" not in pattern or is_numeric(table, n)]
        if not found:
            raise table.error(
                f"it has no column {pattern!r}. Give --column one of {listing(free)}."
            )
        chosen += found
    return chosen


def _evident(table: Table, numeric: list[str], sites: Names) -> list[str]:
    """One column, or one for each site; never a choice between quantities.

    Apparent power comes along, to stand in where a site has no active power.
    """
    if own := [name for name in numeric if words(name) in ("power mw", "power mva")]:
        return own
    if listed := [name for name in numeric if header_unit(name)[0] in sites]:
        return listed
    units = {name: header_unit(name)[1] for name in numeric}
    active, apparent = ([n for n, u in units.items() if u and u.quantity == q] for q in POWER)
    candidates = active or apparent or _unitless(table, [n for n in numeric if not units[n]])
    if not candidates:
        raise table.error(
            f"no column holds power as plain numbers (it has {listing(table.columns)}). "
            "Export MW or MVA, or name the column with --column."
        )
    meters = meters_of(candidates)
    if len(meters) > 1 and _differ_in_quantity(table, [meter[0] for meter in meters]):
        raise table.error(
            f"several columns could be the power: {listing(candidates)}. Choose with "
            "--column NAME, add --export NAME to subtract one, or use --column '*' for a site each."
        )
    return candidates + (apparent if len(active) > 1 or len(apparent) == len(active) else [])


def _unitless(table: Table, names: list[str]) -> list[str]:
    names = [name for name in names if not re.search(NOT_POWER, words(name))]
    filled = {name for name in names if table.head.cells[name].null_count < len(table.head)}
    if len(filled) == 1 and re.search(_MEASURES, words(min(filled))):
        return list(filled)
    # An empty column among sites is a site too, which fails by name or fills further down.
    return [name for name in names if name in filled or not re.fullmatch(_UNNAMED, words(name))]


def _differ_in_quantity(table: Table, names: list[str]) -> bool:
    measures = {tuple(re.findall(_MEASURES, words(name))) for name in names}
    if len(measures) > 1 or len({header_unit(name)[0] for name in names}) < len(names):
        return True
    # Of two columns, one that is zero every night is a solar channel more often than a site.
    unitless = [name for name in names if len(names) == 2 and not header_unit(name)[1]]
    return any(0.3 < np.mean(numbers(table, table.sample, name) == 0) < 0.7 for name in unitless)


def _series_names(columns: list[str]) -> dict[str, str]:
    """The series that each column belongs to: empty if there is only one."""
    units = [header_unit(name)[1] for name in columns]
    quantities = [unit and unit.quantity for unit in units]
    if len(columns) < 2 or (len(columns) == 2 and set(quantities) == set(POWER)):
        return dict.fromkeys(columns, "")
    names = [
        re.sub(r"(?i)[ _]*(active|apparent)[ _]power", "", header_unit(name)[0]).strip() or name
        for name in columns
    ]
    distinct = len(set(zip(names, quantities, strict=True))) == len(names)
    return dict(zip(columns, names if distinct else columns, strict=True))
