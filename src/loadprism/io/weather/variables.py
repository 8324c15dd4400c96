"""Providers' and people's names for weather variables, mapped to the vocabulary."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from loadprism.io.tables.table import words
from loadprism.io.units import Unit, bracketed_unit, known_unit, unit_named
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError


@dataclass(frozen=True)
class Meaning:
    """How a variable is named, and which values betray which unit."""

    names: str
    """Matches a header's words, run together, without its unit."""
    quantity: str
    ranges: tuple[tuple[str, float, float], ...]
    """Units, the usual first, each with the range of the column's typical high value."""
    any_unit: bool = False
    """The ranges cannot be mistaken for one another, so no unit need be stated."""


_AT_2M = "(at)?(2m)?"
_RADIATION = "(irradiance|irradiation|radiation|rad|insolation)"
_IRRADIANCE = (("W/m²", 8, 1600), ("J/m²", 2e4, np.inf), ("kJ/m²", 1600, 2e4), ("MJ/m²", 0, 8))
_DIRECT = (("W/m²", 0, 1600), *_IRRADIANCE[1:])
_CELSIUS = (("°C", -80, 52), ("°F", 52, 135), ("K", 180, 345))
_SPEED = (("m/s", 0, 15), ("km/h", 15, 200))
_GALE_M_S = 30
_WIND = "(wind(speed|spd|velocity)?|ws|wspd|ff|windgeschwindigkeit)"
_EAST, _NORTH = (
    "(u|windu|uwind|wind(speed)?east|eastwardwind)",
    "(v|windv|vwind|wind(speed)?north|northwardwind)",
)

MEANINGS = {
    "temperature_c": Meaning(
        f"(2m)?(air|ambient|outdoor|outside|drybulb|luft)?(temp|temperat(ure|ur|ura)|température)(air)?{_AT_2M}"
        "|t2m|t|ta|tair|tamb|tmp|tmpc|drybulb|oat|tttu",
        "temperature",
        _CELSIUS,
    ),
    "ghi_w_m2": Meaning(
        f"(surface)?(global|solar|shortwave|globalsolar)?(horizontal)?{_RADIATION}(surface)?|solar"
        "|ghi|ssrd|msdwswrf|avgsdswrf|allskysfcswdwn|swgdn|swdown|rsds|globalstrahlung",
        "irradiance",
        _IRRADIANCE,
    ),
    "dni_w_m2": Meaning(f"dni|bni|directnormal{_RADIATION}?|allskysfcswdni", "irradiance", _DIRECT),
    "dhi_w_m2": Meaning(
        f"dhi|diffuse(horizontal)?{_RADIATION}?|allskysfcswdiff", "irradiance", _DIRECT
    ),
    "cloud_cover_pct": Meaning(
        "(total)?clouds?(cover|amount|amt|iness)?(total)?|tcc",
        "share",
        (("%", 9.5, 110), ("fraction", 0, 1.01), ("oktas", 1.01, 9.5)),
        any_unit=True,
    ),
    "wind_speed_2m_m_s": Meaning(f"{_WIND}(at)?2m", "speed", _SPEED),
    "wind_speed_10m_m_s": Meaning(f"(10m)?{_WIND}((at)?10m?)?|si10", "speed", _SPEED),
    "wind_speed_100m_m_s": Meaning(f"{_WIND}(at)?100m?|100m{_WIND}|si100", "speed", _SPEED),
    "wind_direction_deg": Meaning(
        "(wind(dir|direction)|wd|wdir)((at)?(2|10|100)m)?", "angle", (("°", 0, 361),)
    ),
    "pressure_pa": Meaning(
        "(surface|air|station)?(pressure|pres)|sp|ps",
        "pressure",
        (("Pa", 4e4, 1.2e5), ("hPa", 400, 1200), ("kPa", 40, 120)),
        any_unit=True,
    ),
    "dew_point_c": Meaning(
        f"(2m)?dew(point)?(temp|temperature)?{_AT_2M}|d2m|t2mdew|dwpt|td|tempdew",
        "temperature",
        (("°C", -90, 35), ("°F", 35, 135), _CELSIUS[2]),
    ),
    "relative_humidity_pct": Meaning(
        f"((relative|rel)?humidity|relhum|rh|rhum){_AT_2M}",
        "share",
        (("%", 1.2, 110), ("fraction", 0, 1.2)),
        any_unit=True,
    ),
    "specific_humidity_kg_kg": Meaning(
        f"(specific|spec)humidity{_AT_2M}|qv2m",
        "moisture",
        (("kg/kg", 0, 0.06), ("g/kg", 0.06, 50)),
        any_unit=True,
    ),
}
WIND_PARTS = {
    f"{part}_{height}": Meaning(f"{names}{suffix}", "speed", _SPEED)
    for part, names in (("east", _EAST), ("north", _NORTH))
    for height, suffix in ((2, "2m"), (10, "(10m?)?"), (100, "100m?"))
}
"""Wind as its two components, from which speed and direction follow."""
_ALL = MEANINGS | WIND_PARTS


def variable_in(header: str) -> tuple[str, Unit | None] | None:
    """The variable that a header names, and the unit if it states one."""
    name, unit = bracketed_unit(header)
    if bare := _named(name):
        return bare, unit
    text = unicodedata.normalize("NFKC", name)
    for cut in re.finditer(r"[ _,/(\[]+|(?=[°%])|(?<=[a-z])(?=[A-Z])", text):
        variable, unit = _named(text[: cut.start()]), unit_named(text[cut.end() :])
        if variable and unit and unit.quantity == _ALL[variable].quantity:
            return variable, unit
        if variable and cut[0].strip() in ("(", "[") and not re.search(_QUALIFIED, text):
            return variable, None
    return None


_QUALIFIED = r"(?i)\b(min|max|gust|\d+ ?c?m|0\.1|tenths)"


def _named(name: str) -> str | None:
    joined = words(name).replace(" ", "")
    return next((v for v, meaning in _ALL.items() if re.fullmatch(meaning.names, joined)), None)


def unit_of(where: str, variable: str, stated: Unit | None, values: Floats) -> Unit:
    """The stated unit, or the usual one, provided that the values fit it."""
    meaning = _ALL[variable]
    if stated and stated.quantity != meaning.quantity:
        raise InputError(f"{where}: {stated.name} is not a unit of {variable}. Correct the header.")
    usual = known_unit(meaning.ranges[0][0])
    known = values[~np.isnan(values) & (values != 0)]
    if not len(known) or (stated and stated != usual):
        return stated or usual
    high = np.quantile(abs(known) if variable in WIND_PARTS else known, 0.8)
    likely = next((name for name, low, top in meaning.ranges if low <= high <= top), usual.name)
    # Low values in a stated unit, or in a few rows, may be just a dull day.
    if likely == usual.name or (high < meaning.ranges[0][1] and (stated or len(known) < 10)):
        return usual
    if meaning.any_unit and not stated:
        return known_unit(likely)
    if stated and meaning.quantity == "speed" and high < _GALE_M_S:
        return stated
    raise InputError(
        f"{where}: values such as {high:,.6g} are not {usual.name} and look like {likely}. "
        f"State the unit in the header, as in '{variable.partition('_')[0]} ({likely})'."
    )
