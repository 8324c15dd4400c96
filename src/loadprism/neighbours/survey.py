"""All that a neighbourhood tells each of its sites: transfers, expected readings and the sky."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from loadprism.convex.transfers import Transfer
from loadprism.neighbours.clearness import TypicalFleet, under_sky
from loadprism.neighbours.covariance import completed, explained_share
from loadprism.neighbours.expected import Lent, lent_by
from loadprism.neighbours.nearby import Nearby, nearby_of
from loadprism.neighbours.neighbourhood import km_between
from loadprism.neighbours.panel import Panel, panel_of
from loadprism.neighbours.profile import UsualWeek
from loadprism.neighbours.sky import MeterSky
from loadprism.neighbours.switching import StepEvidence, Switched
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import HOUR_S, Grid, epoch_seconds, step_of
from loadprism.network.nearest import FARTHEST_KM
from loadprism.network.network import SiteData
from loadprism.prepare.alignment import too_dim
from loadprism.prepare.conditions import Conditions, conditions_of
from loadprism.prepare.locale import localised
from loadprism.prepare.power_faults import strays
from loadprism.prepare.series import regridded
from loadprism.prepare.weather import known_by

_LEAST_SWITCHING_SITES = 4
"""With fewer, a step at one site cannot be told from a step at the rest."""
_LEAST_SWITCHING_DAYS = 42
LARGE_STEP = 0.2
"""Of a site's mean load. The usual week follows a smaller lasting step well enough."""


@dataclass(frozen=True)
class SurveyData:
    """What a worker needs. Only the first member has weather, which serves for all."""

    members: tuple[SiteData, ...]
    own: tuple[str, ...]


@dataclass(frozen=True)
class FromNeighbours:
    """For one site. Arrays and transfers are on `grid`."""

    grid: Grid
    lent: Lent
    explained: float
    """The share of its anomalies' variance that the neighbours account for."""
    transfers: tuple[Transfer, ...] | None
    """None if too few sites are near to look for them."""
    clearness: np.ndarray | None
    all_spiked: Mask
    nearby: Nearby | None = None
    """Only if the survey was for the encoder model."""

    def on(self, grid: Grid) -> FromNeighbours:
        """The same on a site's own grid."""

        def moved(values: np.ndarray) -> Floats:
            return regridded(values.astype(np.float64), self.grid, grid)

        def row(period: int) -> int:
            return int(
                np.clip(grid.period_at(self.grid.start_s + period * self.grid.step_s), 0, grid.size)
            )

        power_mw = moved(self.lent.power_mw)
        share = np.nan_to_num(moved(self.lent.share))
        transfers = self.transfers and tuple(
            replace(t, start=row(t.start), stop=t.stop and row(t.stop)) for t in self.transfers
        )
        return replace(
            self,
            grid=grid,
            lent=Lent(np.nan_to_num(power_mw, nan=float(np.nanmean(power_mw))), share),
            transfers=transfers
            and tuple(t for t in transfers if t.start < (grid.size if t.stop is None else t.stop)),
            clearness=None if self.clearness is None else moved(self.clearness),
            all_spiked=moved(self.all_spiked) > 0,
            nearby=self.nearby
            and self.nearby._replace(values=np.column_stack([*map(moved, self.nearby.values.T)])),
        )


def survey(
    data: SurveyData, until: pd.Timestamp | None, one_by_one: bool = False
) -> dict[str, FromNeighbours]:
    """By own site, for those that have readings and a neighbour with some."""
    if (conditions := _conditions(data, until)) is None:
        return {}
    panel, usual, grid = (
        panel_of(data.members, conditions, until),
        UsualWeek(conditions),
        conditions.grid,
    )
    if len(panel.sites) < 2:
        return {}
    km, kinds = km_between(panel.sites), np.array([site.kind for site in panel.sites])
    anomalies = completed(panel.power - usual(panel.power))
    sky = MeterSky(
        TypicalFleet(conditions),
        usual,
        panel.power,
        anomalies.values,
        km,
        kinds == "solar",
    )
    switched = _switched(panel, anomalies.values, km, kinds == "substation", grid)
    normal = _normal_running(panel.power, switched or (), grid.per_hour)
    week = usual(normal)
    # A week's profile is of the weather that its known days had, so gaps are filled first.
    week = usual(week + completed(normal - week).values)
    anomalies = completed(normal - week)
    own, told = [i for i, site in enumerate(panel.sites) if site.name in data.own], {}
    for i, (power, share) in zip(own, lent_by(anomalies, week, own, grid.per_day), strict=True):
        clearness = sky.clearness(i) if kinds[i] in ("substation", "solar") else None
        nearby = None
        if one_by_one:
            lit = TypicalFleet(
                conditions if clearness is None else under_sky(conditions, clearness)
            ).reported
            nearby = nearby_of(
                i, anomalies.values, ~np.isnan(normal), lit - usual(lit), km, kinds == "solar"
            )
        told[panel.sites[i].name] = FromNeighbours(
            grid=grid,
            lent=Lent(power * np.float32(panel.size_mw[i]), share.astype(np.float16)),
            explained=explained_share(anomalies, i),
            transfers=None if switched is None else _transfers_of(i, switched, panel, grid),
            clearness=None if clearness is None else clearness.astype(np.float16),
            all_spiked=panel.all_spiked,
            nearby=nearby,
        )
    return told


def _conditions(data: SurveyData, until: pd.Timestamp | None) -> Conditions | None:
    """At the first member, through all the own sites' readings, from a whole hour."""
    stamps = [
        epoch_seconds(m.power["period_start"]) for m in data.members if m.site.name in data.own
    ]
    stamps = [s[s < (until.timestamp() if until else np.inf)] for s in stamps]
    if not (stamps := [s[~strays(s)] for s in stamps if len(s)]):
        return None
    step_s = min(map(step_of, stamps))
    start_s, end_s = min(int(s[0]) for s in stamps), max(int(s[-1]) for s in stamps) + HOUR_S
    grid = Grid(start_s, step_s, -((start_s - end_s) // HOUR_S) * (HOUR_S // step_s))
    first = data.members[0]
    cells = [cell for cell in known_by(first.weather, until) if cell.distance_km <= FARTHEST_KM]
    conditions = conditions_of(localised(replace(first.site, kind="substation"))[0], grid, cells)
    return (
        replace(conditions, weather={"temperature_c": conditions.temperature_c})
        if too_dim(conditions)
        else conditions
    )


def _switched(
    panel: Panel, anomalies: np.ndarray, km: Floats, can_switch: Mask, grid: Grid
) -> list[Switched] | None:
    if (
        can_switch.sum() < _LEAST_SWITCHING_SITES
        or grid.size < _LEAST_SWITCHING_DAYS * grid.per_day
    ):
        return None
    hourly = anomalies.reshape(-1, grid.per_hour, len(km)).mean(axis=1)
    evidence = StepEvidence(
        hourly,
        ~np.isnan(panel.power[:: grid.per_hour]),
        panel.size_mw,
        np.where(can_switch, km, np.inf),
    )
    return evidence.switched(np.flatnonzero(can_switch).tolist())


def _normal_running(power: np.ndarray, switched: Sequence[Switched], per_hour: int) -> np.ndarray:
    """The readings without those in a transfer, and without the steps that lasted."""
    normal = power.copy()
    for start, stop, gains in switched:
        for site, gain in gains.items():
            if stop is None:
                normal[start * per_hour :, site] -= gain * (abs(gain) > LARGE_STEP)
            else:
                normal[max(start - 1, 0) * per_hour : (stop + 1) * per_hour, site] = np.nan
    return normal


def _transfers_of(
    site: int, switched: Sequence[Switched], panel: Panel, grid: Grid
) -> tuple[Transfer, ...]:
    """One that was found from both of its ends is listed once, with all its counterparts."""
    found: dict[tuple[int, int | None], Transfer] = {}
    for start, stop, gains in (each for each in switched if site in each.gains):
        others = tuple(panel.sites[i].name for i, gain in gains.items() if gain * gains[site] < 0)
        same = (k for k in found if abs(k[0] - start) < 24 and abs((k[1] or 0) - (stop or 0)) < 24)
        if (key := next(same, None)) is not None:
            named = dict.fromkeys(found[key].counterparts + others)
            found[key] = replace(found[key], counterparts=tuple(named))
        else:
            step_mw = gains[site] * panel.size_mw[site]
            found[start, stop] = Transfer(
                start * grid.per_hour, stop and stop * grid.per_hour, step_mw, others
            )
    return tuple(sorted(found.values(), key=lambda transfer: transfer.start))
