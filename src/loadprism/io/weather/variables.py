"""Providers' and people's names for weather variables, mapped to the vocabulary."""

import re
import unicodedata

import numpy as np

from loadprism.io.options import ReadOptions
from loadprism.io.reading import several
from loadprism.io.tables.table import listing, words
from loadprism.io.units import Unit, bracketed_unit, unit_named
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import HOUR_S
from loadprism.network.vocabulary import WEATHER

_AT_2M = "(at)?(2m)?"
_RADIATION = "(irradiance|irradiation|radiation|rad|insolation)"
_WIND = "(wind(speed|spd|velocity)?|ws|wspd|wdsp|ff|windgeschwindigkeit)"
_WIND_PARTS = {
    "east": "(u|windu|uwind|wind(speed)?east|eastwardwind)",
    "north": "(v|windv|vwind|wind(speed)?north|northwardwind)",
}
_NAMES = {
    "temperature_c": "(2m|hourly)?(air|ambient|outdoor|outside|drybulb|luft)?"
    f"(temp|temperat(ure|ur|ura)|température)(air)?{_AT_2M}|t2m|t|ta|tair|tamb|tmp|tmpc|drybulb"
    "|oat|tttu",
    "ghi_w_m2": f"(surface)?(global|solar|shortwave|globalsolar)?(horizontal)?{_RADIATION}"
    "(surface)?|solar|ghi|ssrd|msdwswrf|avgsdswrf|allskysfcswdwn|swgdn|swdown|rsds|globalstrahlung",
    "dni_w_m2": f"dni|bni|directnormal{_RADIATION}?|allskysfcswdni",
    "dhi_w_m2": f"dhi|diffuse(horizontal)?{_RADIATION}?|allskysfcswdiff",
    "cloud_cover_pct": "(total)?clouds?(cover|amount|amt|iness)?(total)?|tcc",
    "wind_speed_2m_m_s": f"{_WIND}(at)?2m",
    "wind_speed_10m_m_s": f"(10m|hourly)?{_WIND}((at)?10m?)?|si10",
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
    "_c": (-60, 52, ("°C", "°F", "K", "0.1 °C")),
    "_w_m2": (8, 1600, ("W/m²", "kW/m²", "J/m²", "kJ/m²", "MJ/m²")),
    "_m_s": (0, 30, ("m/s", "km/h", "0.1 m/s")),
    "_deg": (0, 361, ("°",)),
    "_pct": (9.5, 115, ("%", "fraction", "oktas")),
    "_pa": (4e4, 1.2e5, ("Pa", "hPa", "kPa")),
    "_kg_kg": (0, 0.06, ("kg/kg", "g/kg")),
}
"""By a variable's suffix: the range of a column's typical high value, and units, usual first."""
REMEDY = "State its unit with --weather-column 'NAME=VARIABLE:UNIT'."
_UNMISTAKABLE = ("share", "pressure", "moisture")
"""The values of these quantities show their unit."""
_QUALIFIED = r"(?i)\b(min|max|gust|\d+ ?c?m|0\.1|tenths|10s)"
_DARKEST_W_M2 = 2
"""Even a dull winter's day passes this, and irradiance in kW/m² never does."""


def variable_in(header: str) -> tuple[str, Unit | None] | None:
    """The variable that a header names, and the unit if it states one."""
    name, bracketed = bracketed_unit(header)
    if bare := _named(name):
        return bare, bracketed
    text = unicodedata.normalize("NFKC", name)
    for cut in re.finditer(r" in |[ _,/(\[]+|(?=[°%])|(?<=[a-z])(?=[A-Z])", text):
        variable, unit = _named(text[: cut.start()]), unit_named(text[cut.end() :])
        if variable and unit and unit.quantity == usual_unit(variable).quantity:
            return variable, bracketed or unit
        if variable and cut[0].strip() in ("(", "[") and not re.search(_QUALIFIED, text):
            return variable, bracketed
    return None


def _named(name: str) -> str | None:
    joined = words(name).replace(" ", "")
    return next((variable for variable, form in _NAMES.items() if re.fullmatch(form, joined)), None)


def _scale(variable: str) -> tuple[float, float, list[Unit]]:
    low, top, names = next(scale for end, scale in _SCALES.items() if variable.endswith(end))
    return low, top, [unit for unit in map(unit_named, names) if unit]


def usual_unit(variable: str) -> Unit:
    return _scale(variable)[2][0]


def unit_of(where: str, variable: str, stated: Unit | None, values: Floats) -> Unit:
    """The stated unit, or the usual one, provided that the values fit it."""
    low, top, units = _scale(variable)
    unit, quantity = stated or units[0], units[0].quantity
    if unit.quantity != quantity:
        raise InputError(f"{where}: {unit.name} is not a unit of {variable}. {REMEDY}")
    known = values[~np.isnan(values) & (values != 0)]
    if not len(known) or unit.per_period:
        return unit
    high = np.quantile(abs(known) if quantity == "speed" else known, [0.8])
    fitting = [each for each in (unit, *units) if low <= each.convert(high, HOUR_S) <= top]
    # Low values in a stated unit, or in a few rows, may be just a dull or a cloudless day.
    lit = quantity == "share" or unit.convert(known, 1).max() > _DARKEST_W_M2
    dull = 0 < unit.convert(high, 1) < low and (len(known) < 10 or (stated and lit))
    if not fitting or unit in fitting or dull:
        return unit
    if quantity in _UNMISTAKABLE and not stated:
        return fitting[0]
    likely = " or ".join(each.name.replace("0.1", "tenths of") for each in fitting[:2])
    raise InputError(
        f"{where}: values such as {high[0]:,.6g} are not {unit.name} and look like {likely}. "
        + REMEDY
    )


def mapped_columns(options: ReadOptions) -> dict[str, str]:
    """What `--weather-column` says, in the form of `Provider.columns`."""
    mapped = {}
    for text in several(options.get("weather_column")):
        column, _, held = text.rpartition("=")
        variable, _, unit = held.partition(":")
        mapped[words(column)] = f"{variable} ({unit})" if unit else variable
        if not (column and variable_in(mapped[words(column)])) or (unit and not unit_named(unit)):
            raise InputError(
                f"--weather-column: {text!r} is not NAME=VARIABLE:UNIT, as in 'TT=temperature:°F'. "
                f"The variables are {listing(WEATHER, 20)}."
            )
    return mapped
