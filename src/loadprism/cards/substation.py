"""The card of a substation: its estimates, and the intervals that the gate allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadprism.calibration.gate import Gate
from loadprism.cards import support
from loadprism.cards.cold_spell import RETURN_WINTERS, winter_record
from loadprism.cards.line import Line, Status, untested, withheld
from loadprism.cards.planning import COLD_DAY_C, Planning
from loadprism.convex.card_interval import Interval, noise_intervals, with_shape_error
from loadprism.convex.fit import Fit
from loadprism.convex.layout import Bands
from loadprism.convex.split import LEAST_WIND_POINTS
from loadprism.network.arrays import Floats
from loadprism.network.network import Cell

_BAND_SLOPES = tuple(f"heating_slope_{band}" for band in Bands().names)
_SOLAR = ("pv_capacity", "pv_energy")
QUANTITIES = (
    *_SOLAR,
    "wind_capacity",
    "heating_slope_seasonal",
    *_BAND_SLOPES,
    "peak_demand",
    "peak_demand_cold",
    "minimum_net_load",
)
_PRECISE_SLOPE, _PRECISE_SOLAR = 0.3, 0.2
"""The widest interval that counts as precise, as a share of the estimate."""
_NO_TEST = "No known-answer test covers it, so it has no interval."


@dataclass(frozen=True)
class SubstationCard:
    planning: Planning
    gate: Gate
    cells: Sequence[Cell]
    """All the weather that is known near the site, also from before its readings."""
    sought_wind: bool

    @property
    def fit(self) -> Fit:
        return self.planning.fit

    @cached_property
    def _noise(self) -> dict[str, Interval]:
        """The card's quantities and each season-year's capacity, from one pass over the months."""
        design = self.fit.design
        quantities = dict(design.quantities)
        if "pv" in design.columns and (by_year := design.columns["pv"].by_season_year) is not None:
            for year, weights in zip(self.fit.layout.season_years, by_year, strict=True):
                quantities[str(year)] = np.zeros(design.size)
                quantities[str(year)][design.slices["pv"]] = weights
        return noise_intervals(self.fit.problem, self.fit.moments, quantities)

    def _gated(self, quantity: str, key: str | None = None, note: str = "") -> Line:
        interval = with_shape_error(self.fit.problem, quantity, self._noise[key or quantity])
        estimate, low, high = (float(value[0]) * self.fit.point_mw for value in interval)
        verdict = self.gate.verdict(quantity, self.fit.layout.years)
        note = f"{verdict.sentence} {note}"
        if not verdict.allows_interval:
            return Line(quantity, "uncalibrated", note, estimate)
        widest = _PRECISE_SOLAR if quantity in _SOLAR else _PRECISE_SLOPE
        status: Status = "precise" if high - low < widest * estimate else "weak"
        return Line(quantity, status, note, estimate, low, high)

    def pv_by_season_year(self) -> Floats:
        """(season-years, 3): capacity and its interval, in MW."""
        lines = (self._gated("pv_capacity", str(year)) for year in self.fit.layout.season_years)
        return np.array([(line.estimate, line.low, line.high) for line in lines])

    def lines(self) -> list[Line]:
        sizing = list(self._sizing())
        return [*self._generation(), *self._temperature(), *sizing, *self._headroom(sizing)]

    def _generation(self) -> Iterator[Line]:
        fit = self.fit
        if reason := support.why_no_solar(fit):
            yield from (withheld(quantity, reason) for quantity in _SOLAR)
        else:
            note = ""
            if fit.conditions.ghi_is_from_cloud:
                note = "Cloud cover stood in for irradiance, which triples the allowance for error."
            yield self._gated("pv_capacity", note=note)
            yield self._gated("pv_energy", note=f"{note} {support.part_year(fit)}".strip())
        yield self._wind()

    def _wind(self) -> Line:
        fit = self.fit
        if "wind" in fit.design.columns:
            return untested(
                "wind_capacity", fit.estimates["wind_capacity"] * fit.point_mw, _NO_TEST
            )
        if self.sought_wind:
            least_mw = LEAST_WIND_POINTS * fit.point_mw
            return untested(
                "wind_capacity", 0.0, f"None found. Under {least_mw:.2g} MW would not show."
            )
        if np.isnan(fit.conditions.hub_wind_m_s[fit.design.rows]).any():
            return withheld("wind_capacity", "The weather lacks wind speed for these readings.")
        return withheld("wind_capacity", "The reference model has no wind term.")

    def _temperature(self) -> Iterator[Line]:
        if reason := support.why_no_heating(self.fit):
            yield from (withheld(q, reason) for q in ("heating_slope_seasonal", *_BAND_SLOPES))
            return
        yield untested(
            "heating_slope_seasonal",
            self.planning.heating_slope_seasonal(),
            f"It counts any rise in winter demand as heating. {_NO_TEST}",
            otherwise=f"Too few days were below {COLD_DAY_C:g} °C.",
        )
        for band, quantity in enumerate(_BAND_SLOPES):
            reason = support.why_no_band(self.fit, band)
            yield withheld(quantity, reason) if reason else self._gated(quantity)

    def _sizing(self) -> Iterator[Line]:
        fit, planning = self.fit, self.planning
        hidden = "Solar could not be separated and is still netted off." * (
            "pv" not in fit.design.columns
        )
        if reason := support.why_no_winter(fit):
            yield withheld("peak_demand", reason)
        else:
            yield untested("peak_demand", planning.peak_demand(), f"{_NO_TEST} {hidden}")
        yield self._cold_peak()
        yield untested(
            "minimum_net_load",
            planning.minimum_net_load(),
            f"{_NO_TEST} {hidden}",
            otherwise="The last year of readings holds too little of a summer.",
        )

    def _cold_peak(self) -> Line:
        if reason := support.why_no_heating(self.fit):
            return withheld("peak_demand_cold", reason)
        record = winter_record(self.fit.conditions, self.cells)
        winters = f"{record.winters} whole winter" + "s" * (record.winters != 1)
        short = f"The weather record holds {winters}, too short for a 1-in-20 figure"
        if record.winters < 2:
            return withheld("peak_demand_cold", f"{short}. Add earlier years of temperature.")
        note = f"For three days at {record.design_c(3):.1f} °C. "
        note += f"{short}, so that is extrapolated. " * (record.winters < RETURN_WINTERS)
        return untested(
            "peak_demand_cold",
            self.planning.peak_demand_cold(record),
            note + _NO_TEST,
            otherwise="The last year of readings holds too little of a midwinter.",
        )

    def _headroom(self, sizing: list[Line]) -> Iterator[Line]:
        limit_mw = self.fit.conditions.site.limit_mw
        if limit_mw is None:
            return
        names = {"headroom": "peak demand", "headroom_cold": "peak in severe cold"}
        for (name, words), peak in zip(names.items(), sizing, strict=False):
            note = f"The limit of {limit_mw:g} MW, less the {words}."
            yield untested(name, limit_mw - peak.estimate, note, otherwise=peak.note)
