"""One site's forecast, made on a worker and sent back as tables."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from loadprism.devices import part_columns
from loadprism.forecasting.components import median_parts
from loadprism.forecasting.outages import Outage
from loadprism.forecasting.protocol import Abnormal, AsOfView
from loadprism.forecasting.record import Record
from loadprism.forecasting.rows import joined, warning_of
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.forecasting.trajectories import Joint
from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.arrays import Floats
from loadprism.network.grid import Grid
from loadprism.network.network import SiteData
from loadprism.pipeline.groups import summed
from loadprism.pipeline.methods import Method
from loadprism.pipeline.resume import Tables, as_arrays, as_table
from loadprism.pipeline.state import restored, stored

_RECENT_DAYS = 7


class Inputs(NamedTuple):
    """What a forecast had to go on."""

    timezone: str
    apparent: bool
    """The meter reads MVA."""
    warning: str
    findings: list[str]
    """What is wrong with the site's input, and the remedy."""
    issue_s: float
    """Of the newest weather run; NaN if there was none."""
    read_until_s: float
    """The end of the last usable reading."""
    recent: tuple[Grid, Floats]
    """The last week's import, but for the meter's faults."""
    left_out_mw: Floats
    """On that grid, the readings that the forecast did not use."""

    def plus(self, other: Self) -> Inputs:
        """Those of a group, which is as late as its latest member."""
        return Inputs(
            self.timezone,
            self.apparent and other.apparent,
            joined(self.warning, other.warning),
            [],
            float(np.fmin(self.issue_s, other.issue_s)),
            min(self.read_until_s, other.read_until_s),
            recent := summed(self.recent, other.recent),
            np.full(recent[0].size, np.nan),
        )


@dataclass(frozen=True)
class SiteWork:
    method: Method
    origin_s: int
    outage: Outage
    components: bool

    def __call__(self, task: tuple[SiteData, FromNeighbours | None, bytes | None]) -> Tables:
        """The task ends in the site's state, if one is kept."""
        data, told, state = task
        refits, earlier = restored(state or b"")
        record = Record(data, self.origin_s - self.outage.power_lost_s, self.origin_s)
        known = record.known_at(self.origin_s, self.outage, refusing=True)
        result = self.method(Structural(refits))(known)
        joint = Joint.of(known, result)
        parts = part_columns(median_parts(known, result, told)) if self.components else {}
        periods = {"normal": joint.normal_mw, "bounds": joint.bounds_mw, "scatter": joint.scatter.T}
        periods |= {"offset": joint.abnormal.offset_mw} if joint.abnormal else {}
        inputs = _inputs(known, warning_of(known, result))
        about = {
            "name": joint.name,
            "grid": [joint.grid.start_s, joint.grid.step_s, joint.grid.size],
            "abnormal": joint.abnormal and list(map(float, joint.abnormal[1:])),
            **inputs._replace(recent=inputs.recent[1])._asdict(),  # type: ignore[arg-type]
        }
        columns = {name: np.broadcast_to(mw, joint.grid.size) for name, mw in parts.items()}
        kept = {"state": [b"" if state is None else stored(refits, earlier)]}
        return pa.Table.from_pylist([about]), as_table(periods | columns), pa.table(kept)


def received(tables: Tables) -> tuple[Joint, Inputs, dict[str, Floats]]:
    """What `SiteWork` made, with the columns of the parts of its median in normal running."""
    (about,), periods = tables[0].to_pylist(), as_arrays(tables[1])
    grid, abnormal = Grid(*about.pop("grid")), about.pop("abnormal")
    joint = Joint(
        about.pop("name"),
        grid,
        periods.pop("normal"),
        periods.pop("bounds"),
        periods.pop("scatter").T,
        abnormal and Abnormal(periods.pop("offset"), *abnormal),
    )
    recent_mw, about["left_out_mw"] = np.array(about.pop("recent")), np.array(about["left_out_mw"])
    return joint, Inputs(**about, recent=(grid.during(-len(recent_mw), 0), recent_mw)), periods


def _inputs(known: AsOfView, warning: str) -> Inputs:
    history, grid = known.history, known.history.grid
    start = max(grid.size - _RECENT_DAYS * grid.per_day, 0)
    return Inputs(
        str(history.site.timezone),
        history.unsigned,
        warning,
        [finding.text for finding in history.findings],
        float(known.runs.issue_s[-1]) if len(known.runs.issue_s) else math.nan,
        float(grid.during(0, history.read_until).end_s),
        (
            grid.during(start, grid.size),
            np.where(history.flowed, history.observed_mw, np.nan)[start:],
        ),
        np.where(history.usable, np.nan, history.observed_mw)[start:],
    )
