"""The card of a substation: its estimates, and the intervals that the gate allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.calibration.gate import Gate
from loadprism.cards import support
from loadprism.cards.line import Line, Status, untested, withheld
from loadprism.cards.planning import (
    COLD_PEAK,
    HEADROOMS,
    HOT_PEAK,
    MINIMUM,
    PEAK,
    SIZING,
    Planning,
    metered_extreme,
)
from loadprism.cards.spells import (
    COLD_SEASON,
    HOT_SEASON,
    RETURN_YEARS,
    Season,
    daily_record,
    season_record,
)
from loadprism.cards.support import device_quantities
from loadprism.convex.card_interval import Interval, noise_intervals, with_shape_error
from loadprism.convex.fit import Fit
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split
from loadprism.devices import DEVICES
from loadprism.devices.cooling import Cooling
from loadprism.devices.device import Device
from loadprism.devices.heating import Heating
from loadprism.devices.quantity import ENERGY, Quantity
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats
from loadprism.network.network import Cell

_NO_TEST = "No known-answer test covers it, so it has no interval."


@dataclass(frozen=True)
class SubstationCard:
    split: Split
    model: SiteModel
    planning: Planning
    gate: Gate
    cells: Sequence[Cell] | None
    """All the weather near the site, also from before its readings. None if there is none."""

    @property
    def fit(self) -> Fit:
        return self.planning.fit

    @cached_property
    def _noise(self) -> dict[str, Interval]:
        """The card's quantities and each season-year's capacity, from one pass over the months."""
        design = self.fit.design
        quantities = dict(design.quantities)
        if (solar := design.columns.get(Solar.name)) and solar.by_season_year is not None:
            for year, weights in zip(
                self.fit.layout.season_years, solar.by_season_year, strict=True
            ):
                quantities[str(year)] = np.zeros(design.size)
                quantities[str(year)][design.slices[Solar.name]] = weights
        return noise_intervals(self.fit.problem, self.fit.moments, quantities)

    def _gated(self, quantity: Quantity, key: str | None = None, note: str = "") -> Line:
        noise = self._noise[key or quantity.name]
        interval = with_shape_error(self.fit.problem, quantity.name, noise)
        estimate, low, high = (float(value[0]) * self.fit.point_mw for value in interval)
        verdict = self.gate.verdict(quantity.name, self.fit.layout.years)
        note = f"{verdict.sentence} {note}"
        if not (verdict.allows_interval and quantity.family):
            return Line(quantity, "uncalibrated", note, estimate)
        status: Status = "precise" if high - low < quantity.family.precise * estimate else "weak"
        return Line(quantity, status, note, estimate, low, high)

    def pv_by_season_year(self) -> Floats:
        """(season-years, 3): capacity and its interval, in MW."""
        years = self.fit.layout.season_years if Solar.name in self.model.devices else ()
        lines = (self._gated(Solar.quantities[0], str(year)) for year in years)
        return np.reshape([(line.estimate, line.low, line.high) for line in lines], (-1, 3))

    def lines(self) -> list[Line]:
        devices = (line for device in DEVICES for line in self._lines_of(device))
        found = support.kept_current((*devices, *self._sizing()), self.split, self.fit)
        by_quantity = {line.quantity: line for line in found}
        lines = [by_quantity[q] for q in (*device_quantities("substation"), *SIZING)]
        if (limit_mw := self.fit.conditions.site.limit_mw) is not None:
            for quantity, headroom in HEADROOMS.items():
                peak = by_quantity[quantity]
                note = f"The limit of {limit_mw:g} MW, less the {quantity.label.lower()}."
                lines.append(untested(headroom, limit_mw - peak.estimate, note, peak.note))
        return lines

    def _lines_of(self, device: Device) -> Iterator[Line]:
        fit, why_none = self.fit, support.why_no_device(self.split, device)
        for quantity in device.quantities:
            note = f"{quantity.note} {device.note(fit.conditions)} "
            note += support.part_year(fit) * (quantity.unit == ENERGY)
            if reason := why_none or (
                quantity.band is not None and support.why_no_band(fit, quantity.band)
            ):
                yield withheld(quantity, reason)
            elif device.name not in self.model.devices:
                least = f"Under {device.least_points * fit.point_mw:.2g} MW would not show."
                yield untested(quantity, 0.0, "None found. " + least * (device.least_points > 0))
            elif quantity.family:
                yield self._gated(quantity, note=note)
            else:
                size_mw = self.model.parameters[quantity.name] / quantity.unit.per_mw
                yield untested(quantity, size_mw, f"{note} {_NO_TEST}", quantity.otherwise)

    def _sizing(self) -> Iterator[Line]:
        planning, note = self.planning, _NO_TEST
        if self.cells is None:
            yield from (withheld(quantity, support.NO_WEATHER) for quantity in HEADROOMS)
            yield metered_extreme(self.split, MINIMUM)
            return
        if Solar.name not in self.model.devices:
            note += " Solar could not be separated and is still netted off."
        yield self._spell_peak(COLD_PEAK, COLD_SEASON, Heating())
        yield self._spell_peak(HOT_PEAK, HOT_SEASON, Cooling())
        if reason := planning.why_not_all_year():
            yield from (withheld(quantity, reason) for quantity in (PEAK, MINIMUM))
            return
        peak_mw, when = planning.peak_demand()
        yield untested(PEAK, peak_mw, f"{when} {note}")
        yield untested(MINIMUM, planning.minimum_net_load(), note)

    @cached_property
    def _daily_c(self) -> "pd.Series[float]":
        return daily_record(self.fit.conditions, self.cells or ())

    def _spell_peak(self, quantity: Quantity, season: Season, device: Device) -> Line:
        if reason := support.why_no_device(self.split, device):
            return withheld(quantity, reason)
        record = season_record(self._daily_c, season, self.fit.conditions.site.latitude)
        years = f"{record.years} whole {season.name}" + "s" * (record.years != 1)
        short = f"The weather record holds {years}, too short for a 1-in-20 figure"
        if record.years < 2:
            return withheld(quantity, f"{short}. Add earlier years of temperature.")
        if season == COLD_SEASON:
            peak_mw = self.planning.peak_demand_cold(record)
            note = f"For three days at {record.design_c(3):.1f} °C. "
        else:
            peak_mw = self.planning.peak_demand_hot(record)
            note = f"For a day whose mean is {record.design_c(1):.1f} °C. "
        note += f"{short}, so that is extrapolated. " * (record.years < RETURN_YEARS)
        otherwise = f"The last year of readings holds too little of a mid{season.name}."
        return untested(quantity, peak_mw, note + _NO_TEST, otherwise)
