"""The options that commands share. A command takes a whole group as one parameter."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, cast

import typer

from loadprism.cli.console import say
from loadprism.io.options import DateOrder, ReadOptions, Stamp
from loadprism.network.site import Kind

if TYPE_CHECKING:
    from loadprism.network.network import Network


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


@dataclass(frozen=True)
class Input:
    """INPUT, and how to read it."""

    source: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", help="A network folder, or one or more power files."),
    ]
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this site. Repeatable.")
    ] = None
    weather: Annotated[
        list[Path] | None, _option("--weather", "FILE", "Weather for a power file. Repeatable.")
    ] = None
    lat: Annotated[float | None, _option("--lat", "DEGREES", "Latitude, north positive.")] = None
    lon: Annotated[float | None, _option("--lon", "DEGREES", "Longitude, east positive.")] = None
    timezone: Annotated[
        str | None,
        _option("--timezone", "ZONE", "The clock of stamps with no offset: UTC, Europe/London."),
    ] = None
    unit: Annotated[
        str | None, _option("--unit", "UNIT", "W, kW, MW, kVA, MVA, or kWh or MWh per period.")
    ] = None
    column: Annotated[
        list[str] | None, _option("--column", "NAME", "The column that holds power. Repeatable.")
    ] = None
    stamp: Annotated[
        Stamp | None,
        _option("--stamp", None, "Whether a stamp opens its period (the default) or closes it."),
    ] = None
    import_negative: Annotated[
        bool, _option("--import-negative", None, "The file shows import as negative.")
    ] = False
    sum: Annotated[
        bool, _option("--sum", None, "Add the series, such as transformers, into one site.")
    ] = False
    weather_timezone: Annotated[
        str | None, _option("--weather-timezone", "ZONE", "Default: as the power file.")
    ] = None
    weather_stamp: Annotated[
        Stamp | None, _option("--weather-stamp", None, "Default: as the power file.")
    ] = None
    date_order: Annotated[
        DateOrder | None, _option("--date-order", None, "How to read dates such as 01/02/2024.")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, _option("--decimal", None, "The decimal mark in 1,234.")
    ] = None
    sheet: Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook.")] = None
    kind: Annotated[Kind | None, _option("--kind", None, "Default: substation.")] = None
    holidays: Annotated[
        str | None,
        _option("--holidays", "REGION", "GB-ENG, US-NY, DE. Default: from the site's place."),
    ] = None

    @property
    def paths(self) -> Path | list[Path]:
        """INPUT, as the `source` of a Python function."""
        return self.source[0] if len(self.source) == 1 else self.source

    @property
    def options(self) -> ReadOptions:
        """The rest, as its keywords."""
        return cast(ReadOptions, {k: v for k, v in asdict(self).items() if k != "source"})

    def open(self) -> "Network":
        """Open the network, and say how it was understood."""
        from loadprism.io.open import open_network

        network = open_network(self.paths, **self.options)
        for note in network.notes:
            say(note, style="dim")
        return network


OutFolder: TypeAlias = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")
]
Until: TypeAlias = Annotated[
    str | None,
    typer.Option(
        "--until",
        metavar="TIME",
        help="Use only periods that had ended by then: 2024-07-01T00:00 (UTC without an offset).",
    ),
]
Seed: TypeAlias = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="Fixes every random draw.")
]
Workers: TypeAlias = Annotated[
    int | None,
    typer.Option(
        "--workers", metavar="N", min=1, help="Local processes. Default: as many as pay off."
    ),
]
Scheduler: TypeAlias = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."),
]
