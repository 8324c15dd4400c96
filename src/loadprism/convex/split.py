"""Split one site's history: choose its terms and rows, restore its sign, find its transfers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from loadprism.convex.capacity_steps import borne_out, find_steps
from loadprism.convex.fit import Fit, effective_capacity_mw, fit_terms, known_rows
from loadprism.convex.models import is_rare, sought_devices, terms_for
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import POOLED_YEARS, Pool
from loadprism.convex.register import registered_mw
from loadprism.convex.sign import restore_sign
from loadprism.convex.terms.seasons import Steps
from loadprism.convex.transfers import SeenByNeighbours, Transfer, find_transfers
from loadprism.devices.device import Device
from loadprism.devices.layout import Layout, layout_of
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats, Mask
from loadprism.network.errors import InputError
from loadprism.network.grid import YEAR_S
from loadprism.network.site import DISPATCHED
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.history import History
from loadprism.prepare.series import within

_SEARCHES = 3


@dataclass(frozen=True)
class Split:
    """A site's fit, and what was done to its readings on the way."""

    history: History
    observed_mw: Floats
    """Import positive, also at an unsigned meter."""
    flags: Flags
    fit: Fit | None = None
    """Of the readings with metered generators taken out. None if no reading can be fitted."""
    transfers: tuple[Transfer, ...] = ()
    notes: tuple[str, ...] = ()
    is_default: bool = False
    """Whether this is a substation under the default model, which makes every correction."""
    sought: tuple[Device, ...] = ()
    """The devices that were looked for. The fit has terms only for those that showed."""

    @property
    def rows(self) -> Mask:
        return np.asarray(self.flags == Flag.OK)

    @property
    def metered_mw(self) -> Floats:
        """The output of the metered generators behind the substation."""
        return sum(self.history.behind_mw.values(), np.zeros(self.history.grid.size))

    @property
    def hidden_mw(self) -> Floats:
        """What is fitted: the rows' readings without those generators, and NaN elsewhere."""
        return np.where(self.rows, self.observed_mw + self.metered_mw, np.nan)

    def without(self, periods: Mask, why: Flag) -> Split:
        return replace(self, flags=np.where(self.rows & periods, np.uint8(why), self.flags))

    def noting(self, note: str) -> Split:
        return replace(self, notes=(*self.notes, note))


@dataclass(frozen=True)
class _Fitter:
    """Fits a split's rows with the user's options."""

    options: ModelOptions
    pool: Pool | None
    register: pd.DataFrame | None
    rare: tuple[Device, ...]
    steps_s: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def __call__(self, split: Split) -> Fit:
        conditions = split.history.conditions
        rows = split.rows & known_rows(conditions, self.rare)
        power_mw = np.where(rows, split.hidden_mw, np.nan)
        layout = replace(layout_of(conditions, rows), steps_s=self.steps_s)
        point_mw = effective_capacity_mw(power_mw) / 100
        pinned_mw = self._pinned_mw(conditions, layout)
        pins = None if pinned_mw is None else {Solar.name: pinned_mw / point_mw}
        terms = terms_for(conditions, rows, self.options, pins, self.rare)
        lasting = [int(conditions.grid.seconds[t.start]) for t in split.transfers if t.stop is None]
        if lasting:
            terms.append(Steps(tuple(lasting)))
        if self.pool and layout.covered_years < POOLED_YEARS:
            terms = self.pool.shrink(terms)
        return fit_terms(conditions, power_mw, terms, layout, point_mw)

    def _pinned_mw(self, conditions: Conditions, layout: Layout) -> Floats | None:
        if self.options.capacity == "fitted" or conditions.site.kind != "substation":
            return None
        if self.options.capacity != "register":
            return np.full(len(layout.season_years), self.options.capacity)
        capacity_mw = pd.Series(registered_mw(self.register, conditions, layout)).bfill()
        if capacity_mw.isna().any():
            raise InputError(
                f"The register has no entry for site {conditions.site.name!r} within or before its "
                "readings, so its capacity cannot be pinned. Add one, or fit the capacity."
            )
        return np.asarray(capacity_mw, np.float64)


def split_history(
    history: History,
    options: ModelOptions,
    pool: Pool | None = None,
    register: pd.DataFrame | None = None,
    seen: SeenByNeighbours | None = None,
) -> Split:
    """Fit a site as its card needs it."""
    split = Split(history, history.observed_mw, history.flags)
    if history.site.kind in DISPATCHED:
        return split
    split = _with_rows_chosen(split, options)
    if not split.rows.any():
        return split
    is_default = options.model == "default" and history.site.kind == "substation"
    sought = tuple(sought_devices(history.conditions, split.rows, options))
    split = replace(split, is_default=is_default, sought=sought)
    rare = tuple(device for device in sought if is_rare(device, history.site.kind))
    fitter = _Fitter(options, pool if is_default else None, register, rare)
    fit = fitter(split)
    if history.unsigned and history.site.kind == "substation":
        split, fit = _with_sign(split, fit, fitter)
    fitter, fit = _with_steps(split, fit, fitter)
    if is_default:
        split, fit = _without_transfers(split, fit, fitter, seen)
    split = replace(split.without(~fit.design.rows, Flag.NO_WEATHER), fit=fit)
    if fitter.pool and fit.layout.covered_years < POOLED_YEARS:
        split = split.noting(
            f"The history is short, so heating and seasonal terms lean on the network's "
            f"longer-running substations ({fitter.pool.sites} of them)."
        )
    return split


def _with_rows_chosen(split: Split, options: ModelOptions) -> Split:
    conditions, grid = split.history.conditions, split.history.grid
    if options.window_years:
        earliest_s = grid.end_s - options.window_years * YEAR_S
        split = split.without(grid.seconds < earliest_s, Flag.EXCLUDED)
    split = split.without(np.isnan(split.metered_mw), Flag.GENERATOR_MISSING)
    terms = terms_for(conditions, split.rows, options)
    return split.without(~known_rows(conditions, terms) | (not terms), Flag.NO_WEATHER)


def _with_sign(split: Split, fit: Fit, fitter: _Fitter) -> tuple[Split, Fit]:
    metered_mw = split.metered_mw

    def refit(signed_mw: Floats) -> Floats:
        moments = fit.design.moments((signed_mw + metered_mw)[:, None] / fit.point_mw)
        return fit.design.times(fit.problem.solve(moments)[0, :, 0]) * fit.point_mw - metered_mw

    magnitude = np.where(split.rows, split.observed_mw, np.nan)
    signed_mw = restore_sign(magnitude, fit.conditions, metered_mw, refit)
    if signed_mw is None:
        note = "The meter is unsigned. Nothing shows export, so all of it is import."
        return split.noting(note), fit
    split = replace(split, observed_mw=np.where(split.rows, signed_mw, split.observed_mw))
    share = (signed_mw[split.rows] < 0).mean()
    note = f"The meter is unsigned. {share:.0%} of its readings are taken as export."
    return split.noting(note), fitter(split)


def _with_steps(split: Split, fit: Fit, fitter: _Fitter) -> tuple[_Fitter, Fit]:
    """With the dated steps in each generator's capacity."""
    if fitter.options.model != "default":
        return fitter, fit
    columns = fit.design.columns
    free = [
        d for d in split.sought if d.name in fit.design.changes_s and columns[d.name].pinned is None
    ]
    for search in (find_steps, borne_out):
        steps_s = {device.name: found for device in free if (found := search(fit, device))}
        if steps_s != fitter.steps_s:
            fitter = replace(fitter, steps_s=steps_s)
            fit = fitter(split)
    return fitter, fit


def _without_transfers(
    whole: Split, fit: Fit, fitter: _Fitter, seen: SeenByNeighbours | None
) -> tuple[Split, Fit]:
    """A transfer distorts the fit that finds it, so the search is repeated on a fit without it."""
    split, grid = whole, whole.history.grid
    for _ in range(_SEARCHES):
        transfers = tuple(find_transfers(fit, whole.history, whole.hidden_mw, seen))
        spans = np.array([(t.start, t.stop or t.start) for t in transfers], np.int64).reshape(-1, 2)
        switched = within(spans[:, 0] - grid.per_hour, spans[:, 1] + grid.per_hour, grid.size)
        found = replace(whole.without(switched, Flag.TRANSFER), transfers=transfers)
        rare = tuple(d for d in fitter.rare if fit.size_of(d) >= d.least_points)
        same = (
            len(transfers) == len(split.transfers)
            and (found.rows != split.rows).sum() < grid.per_hour
        )
        if same and rare == fitter.rare:
            break
        split, fitter = found, replace(fitter, rare=rare)
        fit = fitter(split)
        if fitter.steps_s:
            fitter, fit = _with_steps(split, fit, fitter)
    return split, fit
