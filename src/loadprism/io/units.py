"""Units as people spell them, and their conversion to the vocabulary's."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import HOUR_S


@dataclass(frozen=True)
class Unit:
    """value × factor + offset is in the vocabulary's unit for the quantity."""

    name: str
    quantity: str
    factor: float = 1.0
    offset: float = 0.0
    per_period: bool = False
    """An amount gathered over the period, which is divided by its seconds."""

    def convert(self, values: Floats, seconds: Ints | int) -> Floats:
        scaled = values * self.factor
        scaled += self.offset
        return scaled / seconds if self.per_period else scaled


def _electrical() -> dict[str, Unit]:
    units = {}
    for prefix, factor in {"": 1e-6, "k": 1e-3, "M": 1.0, "G": 1e3}.items():
        for base, quantity in {"W": "active", "VA": "apparent", "VAr": "reactive"}.items():
            name = prefix + base
            units[name] = Unit(name, quantity, factor)
            units[f"{name}h"] = Unit(f"{name}h", quantity, factor * HOUR_S, per_period=True)
    return {spelling.lower(): unit for spelling, unit in units.items()}


_AREA = "(/?m-?2|/sqm)"
_SPELLINGS = _electrical() | {
    "kilowatts?": Unit("kW", "active", 1e-3),
    "megawatts?": Unit("MW", "active"),
    "watts?": Unit("W", "active", 1e-6),
    "k?a|amps?|amperes?": Unit("A", "current"),
    "k?v|volts?": Unit("V", "voltage"),
    "(°|º|o|deg|degrees?|grad(en|os)?)?(c|celsius|centigrade)": Unit("°C", "temperature"),
    "(°|º|o|deg|degrees?)?(f|fahrenheit)": Unit("°F", "temperature", 5 / 9, -160 / 9),
    "(°|deg)?(k|kelvin)": Unit("K", "temperature", 1, -273.15),
    f"w{_AREA}": Unit("W/m²", "irradiance"),
    f"kw{_AREA}": Unit("kW/m²", "irradiance", 1e3),
    f"wh{_AREA}": Unit("Wh/m²", "irradiance", HOUR_S, per_period=True),
    f"kw-?hr?{_AREA}": Unit("kWh/m²", "irradiance", 3.6e6, per_period=True),
    f"j{_AREA}": Unit("J/m²", "irradiance", per_period=True),
    f"kj{_AREA}": Unit("kJ/m²", "irradiance", 1e3, per_period=True),
    f"mj{_AREA}?": Unit("MJ/m²", "irradiance", 1e6, per_period=True),
    "j/?cm-?2": Unit("J/cm²", "irradiance", 1e4, per_period=True),
    "m/?s(ec)?(-?1)?|mps|met(er|re)s?(/|per)second": Unit("m/s", "speed"),
    "km/?h(-?1|r)?|km?ph": Unit("km/h", "speed", 1 / 3.6),
    "mp/?h|milesperhour": Unit("mph", "speed", 0.44704),
    "kn|kts?|knots?": Unit("knots", "speed", 1852 / HOUR_S),
    "°|deg|degrees?": Unit("°", "angle"),
    "pa": Unit("Pa", "pressure"),
    "hpa|mb|mbar|millibars?": Unit("hPa", "pressure", 100),
    "kpa": Unit("kPa", "pressure", 1000),
    "inhg": Unit("inHg", "pressure", 3386.389),
    "%|pct|percent": Unit("%", "share"),
    "0-1|fraction": Unit("fraction", "share", 100),
    "oktas?|octas?": Unit("oktas", "share", 12.5),
    "kg/?kg(-1)?": Unit("kg/kg", "moisture"),
    "g/?kg(-1)?": Unit("g/kg", "moisture", 1e-3),
}
_ANY_UNIT = re.compile("|".join(f"(?P<u{i}>{form})" for i, form in enumerate(_SPELLINGS)))
_UNITS = list(_SPELLINGS.values())
_TENTHS = re.compile(r"\s*(0[.,]1|1/10|tenths?( of)?( a)?)")
_HOURLY = re.compile(r"(.+)(/|per) ?h(r|our)?")
UNIT_HEADER = r"(\w+ )?(units?|uom|(ma(ss|ß))?einheit|unit[éeà]|unidade?|eenheid|enhet|jednostka)"


@lru_cache(maxsize=1 << 12)
def unit_named(text: str) -> Unit | None:
    """The unit that `text` spells, and nothing else. It may be in tenths, or an hour's amount."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    if (tenths := _TENTHS.match(text)) and (unit := unit_named(text[tenths.end() :])):
        return replace(unit, name=f"0.1 {unit.name}", factor=unit.factor / 10)
    if (hourly := _HOURLY.fullmatch(text)) and (unit := unit_named(hourly[1])) and unit.per_period:
        return Unit(f"{unit.name}/h", unit.quantity, unit.factor / HOUR_S)
    found = _ANY_UNIT.fullmatch(re.sub(r"[\s_*^.·()\[\]]", "", text))
    return _UNITS[int(found.lastgroup[1:])] if found and found.lastgroup else None


def unit_within(text: str, quantity: str) -> Unit | None:
    """The unit of `quantity` in a sentence such as `temperature in 0.1 degrees Celsius`."""
    tokens = re.findall(r"[^\s,;:()\[\]]+", text)
    phrases = (tokens[at : at + size] for at in range(len(tokens)) for size in range(5, 0, -1))
    units = (unit_named(" ".join(phrase)) for phrase in phrases)
    return next((unit for unit in units if unit and unit.quantity == quantity), None)


def bracketed_unit(header: str) -> tuple[str, Unit | None]:
    """A header such as `Load (kW)` or `Load [kW]`, as its name and its unit."""
    for found in re.finditer(r"[(\[]+([^()\[\]]+)[)\]]+", unicodedata.normalize("NFKC", header)):
        if unit := unit_named(found[1]):
            return found.string.replace(found[0], " ").strip(), unit
    return header, None
