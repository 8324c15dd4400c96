"""What each provider's export says above its header, or leaves to its documentation."""

import contextlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo

from loadprism.io.options import Stamp
from loadprism.io.tables.table import Table, words
from loadprism.io.time.zones import fixed_offset
from loadprism.network.grid import DAY_S, HALF_HOUR_S, HOUR_S

_Position = tuple[float, float]
_OPEN_METEO_PLACE = ("latitude", "longitude", "utc offset seconds")


@dataclass(frozen=True)
class Provider:
    """Conventions that the user need not state. None leaves one to the table or the user."""

    name: str | None = None
    zone: tzinfo | None = None
    stamp: Stamp | None = None
    """Whether the stamp of irradiance opens or closes its period."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """By the words of a header, the header that would have said what it holds."""
    cells: Mapping[str, _Position] = field(default_factory=dict)
    """The place, or with several, each under its `location_id`."""
    shift_s: int = 0
    centred: bool = False
    """Irradiance is an instant at its stamp, or a mean around it."""


def _in(unit: str, *headers: str) -> dict[str, str]:
    return {header: f"{header} ({unit})" for header in headers}


_ERA5 = _in("K", "t2m", "d2m") | _in("m/s", "si10", "si100") | _in("J/m²", "ssrd")
_PVGIS = dict.fromkeys(["g i", "gb i", "gd i", "gr i"], "ghi (W/m²)") | _in("m/s", "ws10m")
_KNMI = _in("0.1 °C", "t", "td") | _in("0.1 m/s", "ff") | {"q": "ghi (J/cm²)", "u": "rh (%)"}
_DWD = {
    **dict.fromkeys(["f", "ff 10"], "wind (m/s)"),
    **dict.fromkeys(["gs 10", "fg lberg"], "ghi (J/cm²)"),
    **dict.fromkeys(["ds 10", "fd lberg"], "dhi (J/cm²)"),
    **dict.fromkeys(["tt tu", "tt 10"], "temperature (°C)"),
}
_FRANCE = {"ff": "wind (m/s)", "glo": "ghi (J/cm²)"}
_LCD = _in("°F", "hourly dry bulb temperature") | _in("mph", "hourly wind speed")
_NSRDB = _in("°C", "temperature") | {"wind speed": "wind speed 2m (m/s)"}
_PROVIDERS = {
    "observation period": Provider("CAMS", UTC, "start", _in("Wh/m²", "ghi", "dhi", "bni")),
    # Every value is the mean of the hour that its stamp opens.
    "nasa power": Provider("NASA POWER", None, "start", shift_s=HALF_HOUR_S, centred=True),
    ",g[bdr]? i,": Provider("PVGIS", UTC, "start", _PVGIS, centred=True),
    "(?=.*,valid time,).*,(t2m|d2m|ssrd|[uv]100?|sp|tcc),": Provider("ERA5", UTC, "end", _ERA5),
    r",swgdn,.*\n.*[ T]\d?\d:30": Provider("MERRA-2", None, "start", _in("K", "t2m"), centred=True),
    r"^[^,]*\bnsrdb": Provider("NSRDB", None, "start", _NSRDB, centred=True),
    ",stn,yyyymmdd,hh?,": Provider("KNMI", UTC, "end", _KNMI),
    ",stations id,mess datum,": Provider("DWD", UTC, "end", _DWD),
    ",ob hour count,": Provider("MIDAS", UTC, "end", {"glbl irad amt": "ghi (kJ/m²)"}),
    ",wspd,(.*,)?coco,": Provider("Meteostat", columns=_in("km/h", "wspd") | _in("°C", "temp")),
    ",numer sta,": Provider("Météo-France", UTC, None, _in("m/s", "ff") | _in("K", "t", "td")),
    ",aaaammjjhh,": Provider("Météo-France", None, "end", _FRANCE),
    ",tmpf,": Provider("ASOS", columns={"tmpf": "temp (°F)", "sknt": "wind (knots)"}),
    # The second version, whose stations have letters, is metric.
    r",hourly dry bulb temperature,.*\n\d{11} ": Provider("NOAA", columns=_LCD),
}
"""Each under words of the lines above its header, of its header, or of its first row."""
_REFUSALS = {
    "time reference true solar": "it is stamped in true solar time. Ask CAMS for universal time.",
    ",observation period,(?!(.*,)?(ghi|dhi|bni),)": "it has no all-sky GHI. "
    "Ask CAMS for cloud-free and actual weather.",
    ",time utc,.*,g h,": "it is a typical year, not real dates. Ask PVGIS for hourly data.",
    "^(?!.*slope 0 deg).*,g[bdr]? i,": "its irradiance is on a tilted plane, and horizontal "
    "irradiance is needed. Ask PVGIS for hourly data with a fixed slope of 0°.",
}


def provider_of(table: Table) -> Provider:
    above = "\n".join(" ".join(row) for row in table.preamble)
    first = " ".join(str(table.head.cells[name][0]) for name in table.columns[:4])
    text = ",".join(map(words, [above, *table.columns, ""])) + f"\n{first}"
    if "utc offset seconds" in text.partition(",")[0]:
        return _open_meteo(table)
    for sign, reason in _REFUSALS.items():
        if re.search(sign, text):
            raise table.error(reason)
    known = next((p for sign, p in _PROVIDERS.items() if re.search(sign, text)), Provider())
    provider = replace(known, cells=_place(above)) if known.name else known
    if provider.name == "NASA POWER" and " in lst " in text and provider.cells:
        # Local solar time is that of the nearest 15° meridian.
        return replace(provider, zone=fixed_offset(HOUR_S * round(provider.cells[""][1] / 15)))
    return replace(provider, zone=UTC) if re.search("nasa power.* in utc ", text) else provider


def number_in(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _place(above: str) -> dict[str, _Position]:
    north, east = (
        re.search(rf"(?i){name}\b[ :]*(?:\(.*?\))?[ :]*([-−]?\d+[.,]?\d*)", above)
        for name in ("latitude", "longitude")
    )
    return {"": (number_in(north[1]), number_in(east[1]))} if north and east else {}


def _open_meteo(table: Table) -> Provider:
    names: list[str] = []
    cells, offsets = {}, set()
    for row in table.preamble:
        names = names if "utc offset seconds" in names else list(map(words, row))
        place = dict(zip(names, row, strict=False))
        with contextlib.suppress(KeyError, ValueError):
            north, east, offset = (number_in(place[key]) for key in _OPEN_METEO_PLACE)
            cells[place.get("location id", "")] = north, east
            offsets.add(offset)
    if len(offsets) != 1 or not abs(min(offsets)) < DAY_S:
        raise table.error(
            "the rows above the header do not give one UTC offset and a position for each place. "
            "Download it from Open-Meteo again, in GMT."
        )
    return open_meteo_provider(offsets.pop(), cells)


def open_meteo_provider(offset_s: float, cells: Mapping[str, _Position]) -> Provider:
    """Stamps keep one offset, whatever the zone's name; radiation is the preceding hour's.

    Values are taken at the offset cut to whole hours, and then labelled with the full one.
    """
    shift_s = int(math.fmod(offset_s, HOUR_S))
    return Provider("Open-Meteo", fixed_offset(offset_s), "end", cells=cells, shift_s=shift_s)
