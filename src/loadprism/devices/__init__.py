"""What may lie behind a meter. The rest of the product iterates over `DEVICES`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from loadprism.devices.cooling import Cooling
from loadprism.devices.device import Device
from loadprism.devices.heating import Heating
from loadprism.devices.quantity import Family
from loadprism.devices.solar import Solar
from loadprism.devices.wind import Wind
from loadprism.network.arrays import Floats
from loadprism.network.site import Kind
from loadprism.physics.array import Array

DEVICES: list[Device] = [Heating(), Cooling(), Solar(), Wind()]
"""In the order of the components."""


class PartStyle(NamedTuple):
    label: str
    colour: str
    sign: int


def devices_at(kind: Kind) -> list[Device]:
    """A substation may hide any device; a metered generator is just its own."""
    return [device for device in DEVICES if kind in ("substation", device.kind)]


def net_of(parts: Mapping[str, Array]) -> Array:
    """Import less generation, of the base and whichever devices are among the parts."""
    return parts["base"] + sum(d.sign * parts[d.name] for d in DEVICES if d.name in parts)


def families() -> dict[str, Family]:
    """The families of quantities whose intervals are tested, by name."""
    return {q.family.name: q.family for d in DEVICES for q in d.quantities if q.family}


def family_of(quantity: str) -> Family | None:
    return next((q.family for d in DEVICES for q in d.quantities if q.name == quantity), None)


def part_columns(parts: Mapping[str, Floats]) -> dict[str, Floats | float]:
    """`base_mw` and every device's column. A device that is not among the parts is unknown."""
    return {f"{name}_mw": parts.get(name, np.nan) for name in part_styles()}


def part_styles() -> dict[str, PartStyle]:
    """How the base and each device are drawn, in the order of the components."""
    devices = {d.name: PartStyle(d.label, d.colour, d.sign) for d in DEVICES}
    return {"base": PartStyle("Base demand", "#a9b4c2", 1), **devices}


def deciding_families() -> list[str]:
    return [name for name, family in families().items() if family.decides]
