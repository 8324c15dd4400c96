"""What a user can say, described once for the command and the docstrings. Cheap to import."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from loadprism.network.site import Kind

type Source = Any
"""A network folder, a power file or a folder or list of them, a pandas or Polars frame,
a mapping from table name to frame or file, or a `Network`."""

Stamp = Literal["start", "end"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Mark = Literal[".", ","]


class Help(NamedTuple):
    """An option's description, as an annotation."""

    text: str
    metavar: str | None = None
    typed_as: Any = None
    """Its type on the command line, if that is another."""


class ReadOptions(TypedDict, total=False):
    """Each option applies where the files do not say. None is the same as leaving it out."""

    site: Annotated[str | Sequence[str] | None, Help("Only these sites.", "NAME", list[str])]
    weather: Annotated[Source, Help("Weather for a power file; several merge.", "FILE", list[Path])]
    lat: Annotated[float | None, Help("Latitude, north positive.", "DEGREES")]
    lon: Annotated[float | None, Help("Longitude, east positive.", "DEGREES")]
    timezone: Annotated[
        str | None, Help("The clock of stamps with no offset: UTC, Europe/London, +10:00.", "ZONE")
    ]
    unit: Annotated[str | None, Help("W, kW, MW, kVA, MVA, or kWh or MWh per period.", "UNIT")]
    column: Annotated[
        str | Sequence[str] | None, Help("The columns that hold power.", "NAME", list[str])
    ]
    stamp: Annotated[
        Stamp | None, Help("Whether a stamp opens its period (the default) or closes it.")
    ]
    import_negative: Annotated[bool, Help("The file shows import as negative.")]
    sum: Annotated[bool, Help("Add the series, such as transformers, into one site.")]
    export: Annotated[
        str | Sequence[str] | None, Help("Series to subtract. Implies --sum.", "NAME", list[str])
    ]
    weather_column: Annotated[
        str | Sequence[str] | None,
        Help("What a weather column holds: 'FF=wind_speed:knots'.", "NAME=VAR:UNIT", list[str]),
    ]
    weather_timezone: Annotated[str | None, Help("Default: as the power file.", "ZONE")]
    weather_stamp: Annotated[Stamp | None, Help("Default: as the power file.")]
    date_order: Annotated[DateOrder | None, Help("How to read dates such as 01/02/2024.")]
    decimal: Annotated[Mark | None, Help("The decimal mark in 1,234.")]
    sheet: Annotated[str | None, Help("The sheet of a workbook.", "NAME")]
    encoding: Annotated[str | None, Help("Of text that is not Unicode: cp1250.", "NAME")]
    kind: Annotated[Kind | None, Help("Default: substation.")]
    holidays: Annotated[
        str | None, Help("GB-ENG, US-NY, DE. Default: from the site's place.", "REGION")
    ]


SHARED_HELP = {
    "source": "A network folder, power files, a frame of power, a mapping of tables or a Network.",
    "until": "Use only periods that had ended by then: 2024-07-01T00:00 (UTC without an offset).",
    "seed": "Fixes every random draw.",
    "workers": "Local processes. Default: as many as pay off.",
    "scheduler": "The address of a Dask cluster to run on instead.",
    "progress": "Called with the number of sites done and their total.",
}


def documented[Function: Callable[..., Any]](function: Function) -> Function:
    """Add the shared parameters and the reading options to a docstring that ends in its `Args`."""
    own, names = inspect.getdoc(function) or "", inspect.signature(function).parameters
    texts = {name: text for name, text in SHARED_HELP.items() if name in names}
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in names.values()):
        texts |= {k: hint.__metadata__[0].text for k, hint in ReadOptions.__annotations__.items()}
    added = (f"\n    {name}: {text}" for name, text in texts.items() if f" {name}: " not in own)
    function.__doc__ = own + "\n\nArgs:" * ("Args:" not in own) + "".join(added)
    return function
