"""Providers' and people's names for weather variables, mapped to the vocabulary."""

import re
import unicodedata

import numpy as np

from loadprism.io.tables.table import words
from loadprism.io.units import Unit, bracketed_unit, known_unit, unit_named
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import HOUR_S

_AT_2M = "(at)?(2m)?"
_RADIATION = "(irradiance|irradiation|radiation|rad|insolation)"
_WIND = "(wind(speed|spd|velocity)?|ws|wspd|ff|windgeschwindigkeit)"
_WIND_PARTS = {
    "east": "(u|windu|uwind|wind(speed)?east|eastwardwind)",
    "north": "(v|windv|vwind|wind(speed)?north|northwardwind)",
}
_NAMES = {
    "temperature_c": "(2m)?(air|ambient|outdoor|outside|drybulb|luft)?"
    f"(temp|temperat(ure|ur|ura)|température)(air)?{_AT_2M}|t2m|t|ta|tair|tamb|tmp|tmpc|drybulb"
    "|oat|tttu",
    "ghi_w_m2": f"(surface)?(global|solar|shortwave|globalsolar)?(horizontal)?{_RADIATION}"
    "(surface)?|solar|ghi|ssrd|msdwswrf|avgsdswrf|allskysfcswdwn|swgdn|swdown|rsds|globalstrahlung",
    "dni_w_m2": f"dni|bni|directnormal{_RADIATION}?|allskysfcswdni",
    "dhi_w_m2": f"dhi|diffuse(horizontal)?{_RADIATION}?|allskysfcswdiff",
    "cloud_cover_pct": "(total)?clouds?(cover|amount|amt|iness)?(total)?|tcc",
    "wind_speed_2m_m_s": f"{_WIND}(at)?2m",
    "wind_speed_10m_m_s": f"(10m)?{_WIND}((at)?10m?)?|si10",
    "wind_speed_100m_m_s": f"{_WIND}(at)?100m?|100m{_WIND}|si100",
    "wind_direction_deg": "(wind(dir|direction)|wd|wdir)((at)?(2|10|100)m)?",
    "pressure_pa": "(surface|air|station)?(pressure|pres)|sp|ps",
    "dew_point_c": f"(2m)?dew(point)?(temp|temperature)?{_AT_2M}|d2m|t2mdew|dwpt|td|tempdew",
    "relative_humidity_pct": f"((relative|rel)?humidity|relhum|rh|rhum){_AT_2M}",
    "specific_humidity_kg_kg": f"(specific|spec)humidity{_AT_2M}|qv2m",
} | {
    f"{part}_{height}_m_s": names + suffix
    for part, names in _WIND_PARTS.items()
    for height, suffix in ((2, "2m"), (10, "(10m?)?"), (100, "100m?"))
}
"""Each matches a header's words, run together, without its unit."""
_SCALES = {
    "_c": (-90, 52, ("°C", "°F", "K")),
    "_w_m2": (8, 1600, ("W/m²", "J/m²", "kJ/m²", "MJ/m²")),
    "_m_s": (0, 15, ("m/s", "km/h")),
    "_deg": (0, 361, ("°",)),
    "_pct": (9.5, 115, ("%", "fraction", "oktas")),
    "_pa": (4e4, 1.2e5, ("Pa", "hPa", "kPa")),
    "_kg_kg": (0, 0.06, ("kg/kg", "g/kg")),
}
"""By a variable's suffix: the range of a column's typical high value, and units, usual first."""
_UNMISTAKABLE = ("share", "pressure", "moisture")
"""The values of these quantities show their unit."""
_QUALIFIED = r"(?i)\b(min|max|gust|\d+ ?c?m|0\.1|tenths)"
_GALE_M_S = 30


def variable_in(header: str) -> tuple[str, Unit | None] | None:
    """The variable that a header names, and the unit if it states one."""
    name, unit = bracketed_unit(header)
    if bare := _named(name):
        return bare, unit
    text = unicodedata.normalize("NFKC", name)
    for cut in re.finditer(r"[ _,/(\[]+|(?=[°%])|(?<=[a-z])(?=[A-Z])", text):
        variable, unit = _named(text[: cut.start()]), unit_named(text[cut.end() :])
        if variable and unit and unit.quantity == usual_unit(variable).quantity:
            return variable, unit
        if variable and cut[0].strip() in ("(", "[") and not re.search(_QUALIFIED, text):
            return variable, None
    return None


def _named(name: str) -> str | None:
    joined = words(name).replace(" ", "")
    return next((variable for variable, form in _NAMES.items() if re.fullmatch(form, joined)), None)


def _scale(variable: str) -> tuple[float, float, tuple[str, ...]]:
    return next(scale for suffix, scale in _SCALES.items() if variable.endswith(suffix))


def usual_unit(variable: str) -> Unit:
    return known_unit(_scale(variable)[2][0])


def unit_of(where: str, variable: str, stated: Unit | None, values: Floats) -> Unit:
    """The stated unit, or the usual one, provided that the values fit it."""
    (low, top, names), usual = _scale(variable), usual_unit(variable)
    if stated and stated.quantity != usual.quantity:
        raise InputError(f"{where}: {stated.name} is not a unit of {variable}. Correct the header.")
    known = values[~np.isnan(values) & (values != 0)]
    if not len(known) or (stated and stated != usual):
        return stated or usual
    high = np.quantile(abs(known) if usual.quantity == "speed" else known, [0.8])
    fitting = (u for u in map(known_unit, names) if low <= u.convert(high, HOUR_S) <= top)
    likely = next(fitting, usual)
    # Low values in a stated unit, or in a few rows, may be just a dull day.
    if likely == usual or (high < low and (stated or len(known) < 10)):
        return usual
    if usual.quantity in _UNMISTAKABLE and not stated:
        return likely
    if stated and usual.quantity == "speed" and high < _GALE_M_S:
        return stated
    raise InputError(
        f"{where}: values such as {high[0]:,.6g} are not {usual.name} and look like "
        f"{likely.name}. State the unit in the header."
    )
