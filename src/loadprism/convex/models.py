"""Which terms a site gets, given its kind and the weather that is known there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loadprism.convex.fit import known_rows
from loadprism.convex.options import ModelOptions
from loadprism.convex.terms.calendar import Christmas, Holidays, Lighting, NightLevels, Profile
from loadprism.convex.terms.seasons import Drift, Harmonics
from loadprism.devices import devices_at
from loadprism.devices.columns import Columns, Term
from loadprism.devices.device import Device
from loadprism.devices.layout import Layout
from loadprism.network.arrays import Floats, Mask
from loadprism.network.site import Kind
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.readings import LEAST_DAYS
from loadprism.prepare.series import covers

_DRIFT_STEPS = {"default": 30.0, "reference": 3000.0}
_NEARLY_ALL = 0.98
_STORAGE_HEATING_ZONES = ("Europe/London", "Europe/Dublin")


@dataclass(frozen=True)
class Varied:
    """A term with other bounds or penalties."""

    term: Term
    change: Callable[[Columns], Columns]

    @property
    def needs(self) -> tuple[str, ...]:
        return self.term.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        return self.change(self.term.columns(conditions, layout))


def sought_devices(conditions: Conditions, rows: Mask, options: ModelOptions) -> list[Device]:
    """The devices that the model has, and whose weather is known for enough of `rows`."""
    kind, enough = conditions.site.kind, LEAST_DAYS * conditions.grid.per_day
    devices = devices_at(kind)
    if kind == "substation" and options.model == "reference":
        devices = [device for device in devices if device.in_reference]
    known = {device: known_rows(conditions, [device]) for device in devices}
    others = np.any([k for d, k in known.items() if d.needs and not is_rare(d, kind)], axis=0)
    # A rare device must cost hardly any rows that have other weather.
    nearly_all = max(_NEARLY_ALL * ((rows & others).sum() or rows.sum()), 1)
    return [
        device
        for device in devices
        if (
            (rows & known[device]).sum() >= nearly_all
            if is_rare(device, kind)
            else all(covers(getattr(conditions, name), rows, enough) for name in device.needs)
        )
    ]


def is_rare(device: Device, kind: Kind) -> bool:
    return kind == "substation" and device.least_points > 0


def terms_for(
    conditions: Conditions,
    rows: Mask,
    options: ModelOptions,
    pins: Mapping[str, Floats] | None = None,
    rare: Sequence[Device] = (),
) -> list[Term]:
    """The model of a site whose usable readings are `rows`, with the `rare` devices to try.

    `pins` fix a device's capacity in each season-year, in points.
    """
    kind, reference = conditions.site.kind, options.model == "reference"
    terms = _demand(conditions, options) if kind == "substation" else []
    usual = [d for d in sought_devices(conditions, rows, options) if not is_rare(d, kind)]
    for device in (*usual, *rare):
        if device.can_show(conditions, rows):
            pinned = (pins or {}).get(device.name)
            terms += device.terms(conditions, reference=reference, pinned=pinned)
    return terms if options.bounds else [Varied(t, partial(replace, cone=None)) for t in terms]


def _demand(conditions: Conditions, options: ModelOptions) -> list[Term]:
    terms: list[Term] = [Profile(), Holidays(), Christmas(), Lighting()]
    if options.model == "default" and conditions.site.timezone in _STORAGE_HEATING_ZONES:
        terms.append(NightLevels())
    if options.harmonics:
        terms.append(Harmonics())
    if options.drift:
        terms.append(Drift(options.drift_step or _DRIFT_STEPS[options.model]))
    return terms
