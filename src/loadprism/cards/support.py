"""Why a site's data cannot fix a quantity."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from loadprism.cards.line import Line, withheld
from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.devices import devices_at
from loadprism.devices.device import Device
from loadprism.devices.quantity import Quantity
from loadprism.network.grid import DAY_S, YEAR_DAYS, instant_of
from loadprism.network.site import Kind
from loadprism.prepare.alignment import STALE_DAYS
from loadprism.prepare.flags import Flag
from loadprism.prepare.readings import LEAST_DAYS
from loadprism.prepare.series import distinct

NO_WEATHER = (
    "There is no weather for this site. Pass --weather FILE, add a weather table to the folder, "
    "or fetch one with 'loadprism weather'."
)
_LACKING = {
    "temperature_c": "The weather has no temperature for these readings.",
    "ghi_w_m2": "The weather has neither irradiance nor cloud cover for these readings.",
    "hub_wind_m_s": "The weather lacks wind speed for these readings.",
    "dew_point_c": "The weather has no humidity for these readings.",
}


def device_quantities(kind: Kind) -> list[Quantity]:
    """In the order of a card, which has generation first."""
    return [q for d in sorted(devices_at(kind), key=lambda d: d.sign) for q in d.quantities]


def why_nothing(split: Split) -> str | None:
    """The reason to withhold the whole card, if there is one."""
    if split.history.spoilt_by:
        return split.history.spoilt_by.text
    read = split.observed_mw[~np.isnan(split.observed_mw)]
    if np.ptp(read) == 0 or (split.flags == Flag.STUCK).sum() > 0.9 * len(read):
        return "The readings are constant, so there is nothing to split."
    days = split.rows.sum() / split.history.grid.per_day
    if days >= LEAST_DAYS:
        return None
    left_out = np.bincount(split.flags[split.flags > Flag.MISSING], minlength=1)
    cause = f" Most of the rest are flagged {Flag(int(left_out.argmax())).name.lower()}."
    cause = findings_of(split) or cause * bool(left_out.sum() > 0.1 * len(read))
    return f"Only {int(days)} days of readings can be used, and {LEAST_DAYS} are needed.{cause}"


def findings_of(split: Split) -> str:
    return "".join(f" {finding.text}" for finding in split.history.findings)


def why_stale(split: Split, fit: Fit) -> str | None:
    """The reason to withhold the figures of the present, if the fit ends long before it."""
    grid, flags = split.history.grid, split.flags
    last_s = grid.seconds[~np.isin(flags, (Flag.MISSING, Flag.STRAY, Flag.EXCLUDED))][-1]
    if last_s - fit.layout.cut_s <= STALE_DAYS * DAY_S:
        return None
    return (
        f"Nothing after {instant_of(fit.layout.cut_s):%Y-%m-%d} could be fitted, though the "
        f"readings run to {instant_of(last_s):%Y-%m-%d}.{findings_of(split)}"
    )


def kept_current(lines: Iterable[Line], split: Split, fit: Fit) -> list[Line]:
    """The lines with any findings, and without those that are stale."""
    stale = why_stale(split, fit)
    return [
        withheld(line.quantity, stale)
        if stale and line.quantity.is_latest
        else replace(line, note=line.note + findings_of(split))
        for line in lines
    ]


def why_no_device(split: Split, device: Device) -> str | None:
    """The reason to withhold a device's lines, if there is one."""
    conditions, rows = split.history.conditions, split.rows
    if device in split.sought:
        return device.why_withheld(conditions, rows)
    gaps = (name for name in device.needs if np.isnan(getattr(conditions, name)[rows]).any())
    reason = device.why_withheld(conditions, rows) if split.is_default else None
    return next(
        map(_LACKING.get, gaps), reason or f"The reference model has no {device.name} term."
    )


def why_no_band(fit: Fit, band: int) -> str | None:
    """Some meters are read for only part of the day."""
    design = fit.design
    days = len(distinct(fit.conditions.calendar.day[design.rows & (design.band == band)]))
    return f"This part of the day was read on only {days} days." if days < LEAST_DAYS / 2 else None


def part_year(fit: Fit) -> str:
    """A warning for a mean over less than a year."""
    days = (fit.layout.cut_s - fit.layout.start_s) / DAY_S
    return f"The mean of {days:.0f} days, not of a whole year." if days < YEAR_DAYS - 15 else ""
