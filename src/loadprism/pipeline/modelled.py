"""One site's history, split and model: what `fit` and `whatif` both start from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from loadprism.cards.standing import StandingSite
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Pool
from loadprism.convex.site_model import SiteModel
from loadprism.convex.split import Split
from loadprism.devices import DEVICES, DISPATCHED_PART, net_of, part_of
from loadprism.neighbours.survey import FromNeighbours
from loadprism.neighbours.told import normal_running, split_with, with_neighbours
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.network import Cell, SiteData
from loadprism.network.site import DISPATCHED
from loadprism.prepare.history import History, history_of

if TYPE_CHECKING:
    from loadprism.neural.reconstruction import Reconstruction
    from loadprism.neural.trained import Trained

_LEAST_DAYS_READ = 2


@dataclass(frozen=True)
class Modelled:
    split: Split
    told: FromNeighbours | None
    has_weather: bool
    """Of its own, and not only a sky that was read from its neighbours."""
    reconstruction: Reconstruction | None = None

    @cached_property
    def model(self) -> SiteModel | None:
        return SiteModel(self.split, self.split.fit) if self.split.fit else None

    @cached_property
    def parts_mw(self) -> dict[str, Floats]:
        """With the output of any metered generators."""
        history, fit = self.split.history, self.split.fit
        none, unknown = np.zeros(history.grid.size), np.full(history.grid.size, np.nan)
        if history.site.kind in DISPATCHED:
            idle = dict.fromkeys(["base", *(device.name for device in DEVICES)], none)
            return idle | {DISPATCHED_PART: -history.usable_mw}
        parts = self.model.fitted_parts(fit) if fit and self.model else {"base": unknown}
        parts[DISPATCHED_PART] = none
        for kind, output_mw in history.behind_mw.items():
            parts[part_of(kind)] = output_mw + parts.get(part_of(kind), 0.0)
        return parts

    @cached_property
    def normal_mw(self) -> dict[str, Floats]:
        split, models_mw = self.split, [net_of(self.parts_mw)]
        if self.reconstruction and split.rows.any():
            power_mw = np.where(split.rows, split.observed_mw, np.nan)
            models_mw.append(
                self.reconstruction.expected_mw(
                    power_mw, self.told.lent.power_mw if self.told else None
                )
            )
        return normal_running(split, models_mw, self.told)

    @cached_property
    def standing(self) -> StandingSite | None:
        """None unless it is a substation that was fitted."""
        fit, is_substation = self.split.fit, self.split.history.site.kind == "substation"
        return StandingSite(self.split, fit, self.parts_mw) if fit and is_substation else None


def modelled(
    data: SiteData,
    until: pd.Timestamp | None,
    options: ModelOptions,
    pool: Pool | None = None,
    told: FromNeighbours | None = None,
    encoder: Trained | None = None,
) -> Modelled:
    """Too little data gives no fit; next to none is an error."""
    history = history_of(data, until)
    _require_data(history, data.weather)
    told = told and told.on(history.grid)
    reported, reconstruction = history.conditions, None
    if options.model == "default":
        history = with_neighbours(history, told)
    if encoder and history.site.kind not in DISPATCHED:
        from loadprism.neural.reconstruction import Reconstruction  # it needs JAX

        nearby = told.nearby if told else None
        reconstruction = Reconstruction(encoder, reported, history.conditions, nearby)
        note = "The weather was corrected, and gaps were filled, with the encoder model."
        history = replace(
            history, conditions=reconstruction.effective(), notes=(*history.notes, note)
        )
    split = split_with(history, told, options, pool, data.register)
    return Modelled(split, told, bool(reported.weather), reconstruction)


def _require_data(history: History, cells: tuple[Cell, ...]) -> None:
    name, times, read = history.site.name, history.grid.times, ~np.isnan(history.observed_mw)
    if read.sum() < _LEAST_DAYS_READ * history.grid.per_day:
        raise InputError(
            f"Site {name!r} has only {read.sum()} readings, and a fit needs {_LEAST_DAYS_READ} "
            "days of them. Check its rows, or leave it out with --site."
        )
    if history.spoilt_by or any(
        (read & ~np.isnan(values)).any() for values in history.conditions.weather.values()
    ):
        return
    stamps = [cell.table["period_start"] for cell in cells if len(cell.table)]
    if not stamps:
        return
    first, last = min(s.iloc[0] for s in stamps), max(s.iloc[-1] for s in stamps)
    raise InputError(
        f"Power and weather do not overlap at site {name!r}: power runs from {times[0]:%Y-%m-%d} "
        f"to {times[-1]:%Y-%m-%d}, and weather from {first:%Y-%m-%d} to {last:%Y-%m-%d} with no "
        "usable value in that time. Supply weather for the dates of the readings."
    )
