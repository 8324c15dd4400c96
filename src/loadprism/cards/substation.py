"""The card of a substation: its estimates, and the intervals that the gate allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from loadprism.calibration.gate import Gate
from loadprism.cards import support
from loadprism.cards.line import Line, Status, untested, withheld
from loadprism.cards.planning import Planning, Ranged, metered_extreme
from loadprism.cards.sizing import COLD_PEAK, HEADROOMS, HOT_PEAK, MINIMUM, PEAK, PLANNING, SIZING
from loadprism.cards.spells import (
    COLD_SEASON,
    HOT_SEASON,
    RETURN_YEARS,
    Season,
    daily_record,
    season_record,
)
from loadprism.cards.support import device_quantities
from loadprism.cards.unmodelled import Unmodelled, bent, unmodelled
from loadprism.convex.card_interval import card_intervals, widened
from loadprism.convex.fit import Fit
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split
from loadprism.devices import DEVICES
from loadprism.devices.cooling import Cooling
from loadprism.devices.device import Device
from loadprism.devices.heating import Heating
from loadprism.devices.quantity import ENERGY, Interval, Quantity
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats
from loadprism.network.network import Cell
from loadprism.network.ratings import monthly_limits
from loadprism.network.units import number, power_words
from loadprism.prepare.calendar import in_season

_ABSENT_INPUT_POINTS = 3.0
"""On each side of a planning figure. Without it, some real ranges narrowed by up to twice this."""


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
        return self.planning.site.past_fit

    @cached_property
    def _intervals(self) -> dict[str, Interval]:
        return card_intervals(self.fit.problem, self.fit.moments, slopes=True)

    @cached_property
    def unmodelled(self) -> list[Unmodelled]:
        return list(unmodelled(self.split, self.fit)) if self.split.is_default else []

    def _gated(self, quantity: Quantity, interval: Sequence[Floats], note: str = "") -> Line:
        estimate, low, high = (value.item() * self.fit.point_mw for value in interval)
        verdict = self.gate.verdict(quantity.name, self.fit.layout.covered_years)
        note = f"{verdict.sentence} {note}"
        if not (verdict.allows_interval and quantity.family):
            return Line(quantity, "uncalibrated", note, estimate)
        status: Status = "precise" if high - low < quantity.family.precise * estimate else "weak"
        return Line(quantity, status, note, estimate, low, high)

    def sizes(self) -> dict[str, Floats]:
        """By generator, (spans, 3): its capacity and interval between its changes, in MW."""
        found = {}
        for device in (d for d in DEVICES if d.name in self.fit.design.changes_s):
            spans = zip(*self._intervals[device.name], strict=True)
            lines = (self._gated(device.quantities[0], span) for span in spans)
            found[device.name] = np.array([(x.estimate, x.low, x.high) for x in lines])
        return found

    def lines(self) -> list[Line]:
        devices = (line for device in DEVICES for line in self._lines_of(device))
        found = support.kept_current((*devices, *self._sizing()), self.split, self.fit)
        by_quantity = {line.quantity: reduce(bent, self.unmodelled, line) for line in found}
        lines = [by_quantity[q] for q in (*device_quantities("substation"), *SIZING)]
        return lines + [x for q in HEADROOMS for x in self._headroom(by_quantity[q])]

    def _headroom(self, line: Line) -> Iterator[Line]:
        """To the lowest limit of its season; or, for a whole year, in the tightest month."""
        site, is_export = self.fit.conditions.site, line.quantity == MINIMUM
        limits_mw = monthly_limits(site, apparent=self.split.history.unsigned, both_ways=False)
        limits_mw, sign = limits_mw[int(is_export)], 1 if is_export else -1
        if season := {COLD_PEAK: COLD_SEASON, HOT_PEAK: HOT_SEASON}.get(line.quantity):
            limits_mw = limits_mw[in_season(np.arange(12), season.middle, site.latitude)]
        if np.isnan(limit_mw := np.fmin.reduce(limits_mw)):
            return
        note = f"From the limit of {number(limit_mw)} MW and the {line.quantity.label.lower()}."
        is_modelled = self.cells is not None and line.status != "withheld"
        if not season and is_modelled and (limits_mw != limit_mw).any():
            extremes = self.planning.extremes
            flows_mw = -extremes.lowest if is_export else extremes.demand
            spare_mw = np.fmin.reduce(limits_mw - flows_mw, axis=1)
            limit_mw = np.median(spare_mw + np.fmax.reduce(flows_mw, axis=1))
            note = "In the month that comes nearest to its own limit."
        estimate, *ends = (limit_mw + sign * mw for mw in (line.estimate, line.low, line.high))
        note = line.note if line.status == "withheld" else note
        yield Line(HEADROOMS[line.quantity], line.status, note, estimate, *ends[::sign])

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
                least = f"Under {power_words(device.least_points * fit.point_mw)} would not show."
                none = Interval(*np.zeros((3, 1)))
                interval = widened(none, device.allowance(quantity, {}, fit.conditions))
                yield self._gated(quantity, interval, f"None found. {least}")
            elif quantity.name not in self._intervals:
                yield withheld(quantity, quantity.otherwise)
            else:
                size = self.model.parameters[quantity.name] / quantity.unit.per_mw / fit.point_mw
                _, low, high = self._intervals[quantity.name]
                interval = Interval(np.array(size), np.fmin(low, size), np.fmax(high, size))
                yield self._gated(quantity, interval, note)

    def _sizing(self) -> Iterator[Line]:
        if self.cells is None:
            yield from (withheld(q, support.NO_WEATHER) for q in SIZING if q != MINIMUM)
            yield metered_extreme(self.split, MINIMUM)
            return
        yield self._spell_peak(COLD_PEAK, COLD_SEASON, Heating())
        yield self._spell_peak(HOT_PEAK, HOT_SEASON, Cooling())
        if reason := self.planning.why_not_all_year():
            yield from (withheld(quantity, reason) for quantity in (PEAK, MINIMUM))
            return
        yield self._planned(PEAK, *self.planning.peak_demand())
        yield self._planned(MINIMUM, self.planning.minimum_net_load())

    def _planned(self, quantity: Quantity, figure: Ranged, note: str = "") -> Line:
        """An input that is absent leaves more open, whatever the rest seem to show."""
        sought = {device.name for device in self.split.sought}
        lacking = [
            device for device in DEVICES if device.name not in sought and not device.least_points
        ]
        more_mw = (
            _ABSENT_INPUT_POINTS * len({device.needs for device in lacking}) * self.fit.point_mw
        )
        if Solar.name not in sought:
            note += " Solar could not be separated and is still netted off."
        verdict = self.gate.later_years
        note += f" {verdict.sentence}"
        if not verdict.allows_interval:
            return untested(quantity, figure.estimate, note)
        low, high = figure.low - more_mw, figure.high + more_mw
        is_precise = high - low < PLANNING.precise * max(figure.estimate, 100 * self.fit.point_mw)
        return Line(quantity, "precise" if is_precise else "weak", note, figure.estimate, low, high)

    @cached_property
    def _daily_c(self) -> pd.Series[float]:
        return daily_record(self.fit.conditions, self.cells or ())

    def _spell_peak(self, quantity: Quantity, season: Season, device: Device) -> Line:
        if reason := support.why_no_device(self.split, device):
            return withheld(quantity, reason)
        record = season_record(self._daily_c, season, self.fit.conditions.site.latitude)
        years = f"{record.years} whole {season.name}" + "s" * (record.years != 1)
        short = f"The weather record holds {years}, too short for a 1-in-20 figure"
        if record.years < 2:
            return withheld(quantity, f"{short}. Add earlier years of temperature.")
        peak = self.planning.spell_peak(record)
        if np.isnan(peak.estimate):
            return withheld(
                quantity, f"The last year of readings holds too little of a mid{season.name}."
            )
        note = f"For a day whose mean is {record.design_c(1):.1f} °C."
        if season == COLD_SEASON:
            note = f"For three days at {record.design_c(3):.1f} °C."
        note += f" {short}, so that is extrapolated." * (record.years < RETURN_YEARS)
        return self._planned(quantity, peak, note)
