"""A substation as it now stands: with today's customers, and today's generation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loadprism.cards.gross import gross_mw
from loadprism.cards.switched import as_switched, unexplained_rise
from loadprism.convex.fit import Fit, fit_terms
from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split, split_history
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import YEAR_DAYS, YEAR_S
from loadprism.prepare.flags import Flag
from loadprism.prepare.history import History
from loadprism.prepare.series import shifted

_GROWTH_NOISE, _MOST_GROWTH = 0.03, 0.3
"""One year's change in demand is about this large by chance, and then does not go on."""


@dataclass(frozen=True, eq=False)
class StandingSite:
    """Power is in MW, on the grid of the site's history."""

    split: Split
    past_fit: Fit
    parts_mw: Mapping[str, Floats]
    """As they were, with any metered generators."""

    @cached_property
    def past_mw(self) -> Floats:
        """Gross demand as it was."""
        return gross_mw(self.split, self.past_fit, self.parts_mw)

    @cached_property
    def _switched(self) -> tuple[Floats, int | None]:
        demand_mw = as_switched(self.split, self.past_fit, self.past_mw)
        at, rise = unexplained_rise(
            self.split, self.past_fit, np.nan_to_num(demand_mw - self.past_mw)
        )
        demand_mw[:at] *= 1 + rise
        lasting = [t.start for t in self.split.transfers if t.stop is None]
        return demand_mw, max([*lasting, *[at] * (rise > 0)], default=None)

    @property
    def switched_mw(self) -> Floats:
        """And as it would have been with the customers that the site now feeds."""
        return self._switched[0]

    @property
    def last_switch(self) -> int | None:
        """The period since which it has fed them."""
        return self._switched[1]

    @cached_property
    def fit(self) -> Fit:
        """Of the readings as they would have been."""
        fit = self.past_fit
        if self.last_switch is None:
            return fit
        terms = [
            t for t, name in zip(fit.terms, fit.design.columns, strict=True) if name != "steps"
        ]
        power_mw = self.split.hidden_mw + self.switched_mw - self.past_mw
        return fit_terms(fit.conditions, power_mw, terms, fit.layout, fit.point_mw)

    @cached_property
    def models(self) -> list[tuple[SiteModel, Fit]]:
        """The site's own, and that of each kind of solar or wind farm that is metered behind it."""
        history, found = self.split.history, [(SiteModel(self.split, self.fit), self.fit)]
        for kind, output_mw in history.behind_mw.items():
            conditions = replace(history.conditions, site=replace(history.site, kind=kind))
            flags = np.where(np.isnan(output_mw), Flag.MISSING, Flag.OK).astype(np.uint8)
            split = split_history(History(conditions, -output_mw, flags), ModelOptions())
            found += [(SiteModel(split, split.fit), split.fit)] if split.fit else []
        return found

    @cached_property
    def level_mw(self) -> Floats:
        """The slow change in demand that neither weather nor season explains."""
        return self.fit.power("drift") * self.fit.point_mw

    @cached_property
    def growth(self) -> float:
        """A year, as a share of demand. NaN without a year and a third of readings."""
        conditions, rows = self.fit.conditions, self.fit.design.rows
        level_mw = np.where(rows, self.level_mw, np.nan)
        year = round(YEAR_DAYS) * conditions.grid.per_day
        stop = np.flatnonzero(rows)[-1] + 1
        rises_mw = (level_mw - shifted(level_mw, year))[:stop][-year:]
        if 3 * np.sum(~np.isnan(rises_mw)) < year:
            return np.nan
        return float(np.nanmean(rises_mw) / np.nanmean(np.abs(self.switched_mw[:stop][-year:])))

    @cached_property
    def wander(self) -> float:
        """The level's standard deviation about its trend, as a share of demand."""
        rows = np.flatnonzero(self.fit.design.rows)[:: self.fit.conditions.grid.per_day + 1]
        trend_mw = np.polynomial.Polynomial.fit(rows, self.level_mw[rows], 1)(rows)
        return float(
            np.std(self.level_mw[rows] - trend_mw) / np.nanmean(np.abs(self.past_mw[rows]))
        )

    def grown(self, seconds: Ints) -> Floats:
        """What demand has been multiplied by since the last time that each date came round."""
        growth = float(np.clip(np.nan_to_num(self.growth), -_MOST_GROWTH, _MOST_GROWTH))
        growth *= growth**2 / (growth**2 + _GROWTH_NOISE**2)
        return np.asarray(1 + growth * ((self.fit.layout.cut_s - 1 - seconds) % YEAR_S) / YEAR_S)

    @cached_property
    def demand_mw(self) -> Floats:
        """The last year's gross demand as it would be now. A fall is not counted on."""
        return self.switched_mw * np.maximum(self.grown(self.fit.conditions.grid.seconds), 1)
