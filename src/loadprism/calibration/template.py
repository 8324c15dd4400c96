"""The real site on whose calendar, weather and demand synthetic substations are built."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.convex.fit import Fit, fit_terms
from loadprism.convex.models import sought_devices, terms_for
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Pool
from loadprism.convex.split import Split, split_history
from loadprism.devices import DEVICES, family_of
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, YEAR_DAYS
from loadprism.network.network import Cell, SiteData
from loadprism.prepare.history import history_of
from loadprism.prepare.readings import LEAST_DAYS
from loadprism.prepare.weather import weather_at

REFERENCE_MODEL = ModelOptions(model="reference")
_NEIGHBOURS = 2
_LEAST_FARM_OVERLAP = 0.8


@dataclass(frozen=True)
class TemplateSite:
    """A site's own fit, and what known answers are made from."""

    fit: Fit
    """The model under test, as `fit` ran it."""
    options: ModelOptions = field(default_factory=ModelOptions)
    pool: Pool | None = None
    """Of the other sites only: a prior that had seen this one would flatter its test."""
    cells: tuple[Cell, ...] = ()
    farms: tuple[SiteData, ...] = ()
    """Metered solar farms that are near enough to share the site's sky."""

    @property
    def name(self) -> str:
        return self.fit.conditions.site.name

    @property
    def has_solar(self) -> bool:
        return Solar.name in self.fit.design.columns

    @cached_property
    def reference(self) -> Fit:
        """The reference model on the same rows, in the same points.

        Truths take their demand from it, and noise its residuals, so that neither bends to the
        model under test.
        """
        return self.refit(REFERENCE_MODEL)

    @cached_property
    def searching(self) -> Fit:
        """The fit with the rare devices that it looked for and dropped, for the gate to test."""
        fit = self.fit
        sought = sought_devices(fit.conditions, fit.design.rows, self.options)
        dropped = [d for d in sought if d.least_points and d.name not in fit.design.columns]
        if not dropped:
            return fit
        terms = [*fit.terms, *(term for d in dropped for term in d.terms(fit.conditions))]
        power_mw = np.where(fit.design.rows, fit.target * fit.point_mw, np.nan)
        return fit_terms(fit.conditions, power_mw, terms, fit.layout, fit.point_mw)

    def refit(self, options: ModelOptions, last_days: float = np.inf, pooled: bool = False) -> Fit:
        """Another model on the same rows, or on those of the last days.

        Lasting transfers, and the devices that the reference model lacks, are taken out first.
        It would lend them out as noise.
        """
        fit = self.fit
        recent = fit.conditions.grid.seconds >= fit.layout.cut_s - last_days * DAY_S
        rows = fit.design.rows & recent
        lacking = {device.name for device in DEVICES if not device.in_reference}
        beyond = (term.name for term in fit.design.columns.values() if term.device in lacking)
        power = fit.target - fit.power(*beyond, "steps")
        power_mw = np.where(rows, power * fit.point_mw, np.nan)
        terms = terms_for(fit.conditions, rows, options)
        terms = self.pool.shrink(terms) if pooled and self.pool else terms
        return fit_terms(fit.conditions, power_mw, terms, point_mw=fit.point_mw)

    def neighbouring_ghi(self) -> list[Floats]:
        """The irradiance of the next nearest cells, with the site's own in their gaps."""
        c = self.fit.conditions
        lit = [cell for cell in self.cells if "ghi_w_m2" in cell.table][1 : 1 + _NEIGHBOURS]
        alone = (Cell(0, cell.table[["period_start", "ghi_w_m2"]]) for cell in lit)
        skies = (weather_at([cell], c.site, c.grid, c.sun).series.get("ghi_w_m2") for cell in alone)
        return [np.where(np.isnan(ghi), c.ghi_w_m2, ghi) for ghi in skies if ghi is not None]

    def farms_mw(self) -> list[Floats]:
        """The output of each farm that was metered for most of the rows; NaN where unknown."""
        grid, rows = self.fit.conditions.grid, self.fit.design.rows
        outputs = []
        for farm in self.farms:
            try:
                metered = history_of(replace(farm, weather=()))
            except InputError:
                continue  # the farm's own card reports it
            output = grid.place(metered.grid.seconds, -metered.usable_mw)
            if np.isfinite(output[rows]).mean() >= _LEAST_FARM_OVERLAP and (output[rows] > 0).any():
                outputs.append(output.clip(0))
        return outputs


def template_of(
    data: SiteData,
    until: pd.Timestamp | None,
    options: ModelOptions,
    farms: Sequence[SiteData] = (),
    pool: Pool | None = None,
) -> TemplateSite:
    """Fit a site as `fit` does, but with no pin: a real capacity is no synthetic site's."""
    split = template_split(data, until, options, pool)
    assert split.fit
    return TemplateSite(
        split.fit, replace(options, capacity="fitted"), pool, data.weather, (*farms,)
    )


def template_split(
    data: SiteData, until: pd.Timestamp | None, options: ModelOptions, pool: Pool | None = None
) -> Split:
    """Refuses a site that cannot be a template."""
    split = split_history(history_of(data, until), replace(options, capacity="fitted"), pool)
    fit = split.fit
    if fit is None or fit.layout.years * YEAR_DAYS < LEAST_DAYS:
        raise InputError(
            f"Site {data.site.name!r} has under {LEAST_DAYS} days of usable readings with weather, "
            "which is too few to test intervals on. Give a longer history, or a later --until."
        )
    if not any(map(family_of, fit.design.quantities)):
        raise InputError(
            f"Site {data.site.name!r} has neither temperature nor sunshine, so there is no heating "
            "or solar to test. Give --weather, or fetch it with 'loadprism weather'."
        )
    return split
