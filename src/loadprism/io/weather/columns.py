"""Which column of a weather table holds each variable, and in what unit."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from loadprism.io.tables.numbers import numbers, share
from loadprism.io.tables.table import Batch, Table, listing, words
from loadprism.io.units import Unit, bracketed_unit, known_unit
from loadprism.io.weather.providers import Provider
from loadprism.io.weather.variables import MEANINGS, WIND_PARTS, unit_of, variable_in
from loadprism.network.arrays import Floats

_NO_VALUE = (-999, -9999, -99999, -999.9, -99.9)
_HINTS = {
    "temperature_c": (
        r"\btemp",
        r"soil|dew|wet|apparent|feel|chill|module|panel|cell|water|sea|skin|ground|grass|oil"
        r"|winding|transformer|indoor|min|max|heat|index|boden|taupunkt",
    ),
    "ghi_w_m2": (
        r"irrad|\bghi\b|\bsolar\b",
        r"poa|plane|tilt|gti|inclin|direct|direkt|diffus|beam|normal|clear|\b(toa|net|uv|cs)\b|long"
        r"|thermal|terrestrial|reflect|instant|min|max|angle|zenith|azimuth|elevation|energy|[km]w\b",
    ),
}
"""For the two variables that a card needs: words that suggest one, and words that rule it out."""


@dataclass(frozen=True)
class Column:
    headers: tuple[str, ...]
    """Several are added, as beam and diffuse irradiance are."""
    unit: Unit
    stated: bool

    def values(self, table: Table, batch: Batch) -> Floats:
        return sum((_values(table, batch, header) for header in self.headers), np.zeros(1))

    def describe(self, variable: str) -> str:
        if self.headers == (variable,):
            return variable
        source = " + ".join(map(repr, self.headers))
        unit = f"in {self.unit.name}" if self.stated else f"taken as {self.unit.name}"
        return f"{variable} from {source} {unit}"


def weather_columns(
    table: Table, head: Batch, provider: Provider, times: Collection[str]
) -> dict[str, Column]:
    """Of two columns for one variable, the more plainly named of those that have values."""
    free = [name for name in provider.units or table.columns if name not in times]
    free = [name for name in free if share(table, name, r"\d") != 0]
    free.sort(key=lambda name: (head.cells[name].null_count == len(head), len(words(name))))
    found: dict[str, tuple[str, Unit | None]] = {}
    for header in free:
        if named := variable_in(header):
            found.setdefault(named[0], (header, named[1] or provider.units.get(header)))
    for variable in _HINTS.keys() - found.keys() if provider.name is None else ():
        found |= _hinted(table, [name for name in free if not variable_in(name)], variable)
    columns = {}
    for variable in (*MEANINGS, *WIND_PARTS):
        if variable == "ghi_w_m2" and provider.ghi_parts:
            columns[variable] = Column(provider.ghi_parts, known_unit("W/m²"), stated=True)
        elif variable in found and _is_whole(variable, found):
            header, stated = found[variable]
            where = f"{table.name}, column {header!r}"
            unit = unit_of(where, variable, stated, _values(table, head, header))
            columns[variable] = Column((header,), unit, bool(stated))
    if not columns:
        raise table.error(
            f"no column is a known weather variable (it has {listing(table.columns)}). "
            "Name them as in 'temperature (°C)' and 'ghi (W/m²)'; irradiance must be horizontal."
        )
    return columns


def _hinted(table: Table, headers: list[str], variable: str) -> dict[str, tuple[str, Unit | None]]:
    """A column under an unknown name, such as `Sonne (W/m²)`, if only one fits."""
    suggests, rules_out = _HINTS[variable]
    fitting = {}
    for header in headers:
        unit = bracketed_unit(header)[1]
        fits = (
            unit.quantity == MEANINGS[variable].quantity
            if unit
            else re.search(suggests, words(header))
        )
        if fits and not re.search(rules_out, words(bracketed_unit(header)[0])):
            fitting[header] = unit
    if len(fitting) > 1:
        raise table.error(
            f"several columns could be {variable}: {listing(fitting)}. Rename the one to use as "
            f"'{variable.partition('_')[0]}', with its unit."
        )
    return {variable: fitting.popitem()} if fitting else {}


def _is_whole(variable: str, found: Collection[str]) -> bool:
    """One component of the wind is of no use without the other."""
    height = variable.partition("_")[2]
    return variable not in WIND_PARTS or {f"east_{height}", f"north_{height}"} <= set(found)


def _values(table: Table, batch: Batch, header: str) -> Floats:
    values = numbers(table, batch, header)
    return np.where(np.isin(values, _NO_VALUE), np.nan, values) if (values < -99).any() else values
