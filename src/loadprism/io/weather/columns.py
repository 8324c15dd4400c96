"""Which column of a weather table holds each variable, and in what unit."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from loadprism.io.reading import Reading
from loadprism.io.tables.numbers import numbers, share
from loadprism.io.tables.table import Batch, Table, listing, words
from loadprism.io.units import Unit, bracketed_unit, unit_within
from loadprism.io.weather.providers import Provider
from loadprism.io.weather.variables import REMEDY, mapped_columns, unit_of, usual_unit, variable_in
from loadprism.network.arrays import Floats
from loadprism.network.vocabulary import WIND_HEIGHTS_M

_Found = dict[str, tuple[list[str], Unit | None]]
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
    table: Table, head: Batch, provider: Provider, times: Collection[str], reading: Reading
) -> dict[str, Column]:
    """Of two columns for one variable, the more plainly named of those that have values."""
    mapped = mapped_columns(reading.options)
    free = [name for name in table.columns if name not in times and share(table, name, r"\d") != 0]
    free.sort(key=lambda name: (head.cells[name].null_count == len(head), len(words(name))))
    found: _Found = {}
    for aliases in (mapped, provider.columns, {words(name): name for name in free}):
        earlier = {*found, *(header for headers, _ in found.values() for header in headers)}
        for header in free:
            named = variable_in(aliases.get(words(header), ""))
            if named and named[0] not in earlier and header not in earlier:
                variable, unit = named[0], named[1] or _stated_unit(table, header, named[0])
                headers, _ = found.setdefault(variable, ([], unit))
                if not headers or (variable == "ghi_w_m2" and aliases[words(header)] != header):
                    headers.append(header)
    free = [name for name in free if words(name) not in mapped]
    for variable in _HINTS.keys() - found.keys() if provider.name is None else ():
        found |= _hinted(table, [name for name in free if not variable_in(name)], variable)
    columns = {}
    for variable, (headers, stated) in found.items():
        where = f"{table.name}, column {headers[0]!r}"
        if variable in WIND_HEIGHTS_M and not stated:
            # Light winds look alike in m/s, knots and km/h.
            reading.notes.append(f"{where}: left out, as it names no unit. {REMEDY}")
        # One component of the wind is of no use without the other.
        elif all(re.sub("^(east|north)", part, variable) in found for part in ("east", "north")):
            unit = unit_of(where, variable, stated, _values(table, head, headers[0]))
            columns[variable] = Column(tuple(headers), unit, bool(stated))
    if not columns:
        raise table.error(
            f"no column is a known weather variable in a known unit (it has "
            f"{listing(table.columns)}). Name one, as in --weather-column 'TT=temperature:°C'."
        )
    return columns


def _stated_unit(table: Table, header: str, variable: str) -> Unit | None:
    """A unit that the file gives elsewhere: in a column, or in the lines above the header."""
    key = f"{re.escape(words(header))} units?"
    beside = table.sample.text(column)[0].as_py() if (column := table.find(key)) else ""
    lines = [" ".join(row) for row in table.preamble]
    own = rf"(?i)^\W*(long_name )?{re.escape(header)}(?!\w)"
    described = [re.sub(own, "", line) for line in lines if re.search(own, line)]
    general = [x for x in lines if re.search(f"(?i)unit|einheit|{variable.partition('_')[0]}", x)]
    texts = [*re.findall(r"[(\[].*", header), beside, table.stated(key), *described, *general]
    return next(filter(None, (unit_within(t, usual_unit(variable).quantity) for t in texts)), None)


def _hinted(table: Table, headers: list[str], variable: str) -> _Found:
    """A column under an unknown name, such as `Sonne (W/m²)`, if only one fits."""
    (suggests, rules_out), quantity = _HINTS[variable], usual_unit(variable).quantity
    fitting = {}
    for header in headers:
        name, unit = bracketed_unit(header)
        fits = unit.quantity == quantity if unit else re.search(suggests, words(header))
        if fits and not re.search(rules_out, words(name)):
            fitting[header] = unit or _stated_unit(table, header, variable)
    if len(fitting) > 1:
        raise table.error(
            f"several columns could be {variable}: {listing(fitting)}. Choose one, as in "
            f"--weather-column '{min(fitting)}={variable.partition('_')[0]}'"
        )
    return {variable: (list(fitting), fitting[min(fitting)])} if fitting else {}


def _values(table: Table, batch: Batch, header: str) -> Floats:
    values = numbers(table, batch, header)
    return np.where(np.isin(values, _NO_VALUE), np.nan, values) if (values < -99).any() else values
