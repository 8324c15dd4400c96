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
DISPATCHED_PART = "dispatched"
"""The output of metered batteries and engines, which no weather drives."""


class PartStyle(NamedTuple):
    label: str
    colour: str
    sign: int


def devices_at(kind: Kind) -> list[Device]:
    """A substation may hide any device; a metered generator is just its own."""
    return [device for device in DEVICES if kind in ("substation", device.kind)]


def net_of(parts: Mapping[str, Array]) -> Array:
    """Import less generation, of the base and whichever devices are among the parts."""
    devices = sum(d.sign * parts[d.name] for d in DEVICES if d.name in parts)
    return parts["base"] + devices - parts.get(DISPATCHED_PART, 0)


def demand_of(parts: Mapping[str, Floats]) -> Floats:
    """The base and the devices that draw."""
    return parts["base"] + sum(parts[d.name] for d in DEVICES if d.sign > 0 and d.name in parts)


def generation_of(parts: Mapping[str, Floats]) -> Floats:
    return np.asarray(demand_of(parts) - net_of(parts))


def part_of(kind: Kind) -> str:
    """The part that a metered generator's output counts in."""
    return next((device.name for device in DEVICES if device.kind == kind), DISPATCHED_PART)


def revised(values: Mapping[str, Floats]) -> dict[str, Floats]:
    """A fit's linear figures, with each device's corrections."""
    return {**values, **{k: v for device in DEVICES for k, v in device.revised(values).items()}}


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
