"""A site's readings on a regular grid, with their flags. This needs no place and no weather."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import YEAR_S, Grid, epoch_seconds, step_of
from loadprism.network.network import SiteData
from loadprism.prepare.flags import Finding, Flag, Flags, flags_named
from loadprism.prepare.meter_changes import changed_stretches
from loadprism.prepare.power_faults import flags_of
from loadprism.prepare.series import regridded, within
from loadprism.prepare.spans import overridden, touched

LEAST_DAYS = 180
"""Usable days that a card needs. Fits on fewer are wild."""
_LONGEST_RECORD_YEARS = 60
_LONGEST_GAP_YEARS = 10


@dataclass(frozen=True)
class Readings:
    """What a meter recorded. A flagged reading keeps its value."""

    grid: Grid
    power_mw: Floats
    """As in the power table: a generator's output is positive. NaN if absent."""
    flags: Flags
    unsigned: bool
    findings: tuple[Finding, ...] = ()
    sign_is_given: bool = False
    """The user has vouched for the sign of most readings."""

    @property
    def usable_mw(self) -> Floats:
        return np.where(self.flags == Flag.OK, self.power_mw, np.nan)

    def usable_on(self, grid: Grid) -> Floats:
        """Mean usable power in another grid's periods; NaN unless all of a period is known."""
        return regridded(self.usable_mw, self.grid, grid)


def grid_of(data: SiteData, until: pd.Timestamp | None = None) -> Grid:
    """From the first reading to the last that had ended by `until`."""
    return _placed(data, until)[0]


def _placed(data: SiteData, until: pd.Timestamp | None) -> tuple[Grid, Ints, Floats]:
    seconds, step_s = _ended(epoch_seconds(data.power["period_start"]), until)
    values = data.power["power_mw" if "power_mw" in data.power else "power_mva"]
    if values.iloc[: len(seconds)].isna().all():
        raise NoReadingsError(_why_none(data, until))
    _refuse_stray_stamps(data.site.name, seconds)
    grid = Grid(int(seconds[0]), step_s, int(seconds[-1] - seconds[0]) // step_s + 1)
    return grid, seconds, grid.place(seconds, values.to_numpy(np.float64)[: len(seconds)])


def readings_of(data: SiteData, until: pd.Timestamp | None = None) -> Readings:
    """Flag the periods that had ended by `until`, without a look at any later reading."""
    (grid, seconds, power_mw), unsigned = _placed(data, until), "power_mw" not in data.power

    power_mw[overridden(data.overrides, grid, "sign_reversed")] *= 1 if unsigned else -1
    kept = overridden(data.overrides, grid, "keep") & np.isfinite(power_mw)
    vouched = overridden(data.overrides, grid, "sign_right", "sign_reversed")
    stretches = changed_stretches(power_mw, grid.per_day, data.site.kind, vouched)
    stretches = [each for each in stretches if kept[each.start : each.stop].mean() < 0.5]
    edges = np.array([(each.start, each.stop) for each in stretches], np.int64).reshape(-1, 2)
    changed = within(edges[:, 0], edges[:, 1], grid.size)
    flags = flags_of(power_mw, grid.per_day, data.site.kind, unsigned=unsigned, changed=changed)
    if "flag" in data.power:
        given = flags_named(data.power["flag"].iloc[: len(seconds)])
        given[given == Flag.METER_CHANGE] = Flag.OK  # found again, unless it has been put right
        flags[(seconds[given > 0] - grid.start_s) // grid.step_s] = given[given > 0]
    flags[kept] = Flag.OK
    flags[touched(data.exclusions, grid) & (flags == Flag.OK)] = Flag.EXCLUDED
    findings = tuple(stretch.finding(grid) for stretch in stretches)
    return Readings(grid, power_mw, flags, unsigned, findings, bool(vouched.mean() > 0.5))


def _ended(seconds: Ints, until: pd.Timestamp | None) -> tuple[Ints, int]:
    """The stamps of the periods that had ended, and their step."""
    until_s = np.inf if until is None else until.timestamp()
    begun = seconds[: np.searchsorted(seconds, until_s)]
    step_s = step_of(begun)
    return begun[: np.searchsorted(begun, until_s - step_s, side="right")], step_s


def _why_none(data: SiteData, until: pd.Timestamp | None) -> str:
    read = data.power.dropna(subset=data.power.columns.intersection(["power_mw", "power_mva"]))
    if until is None or read.empty:
        return f"Site {data.site.name!r} has no readings. Check its rows in the power table."
    return (
        f"Site {data.site.name!r} has no readings before {until:%Y-%m-%d %H:%M} UTC; its first is "
        f"at {read['period_start'].iloc[0]:%Y-%m-%d %H:%M} UTC. Choose a later time."
    )


def _refuse_stray_stamps(name: str, seconds: Ints) -> None:
    gaps_s = np.diff(seconds, prepend=seconds[0])
    widest = int(gaps_s.argmax())
    if gaps_s[widest] > _LONGEST_GAP_YEARS * YEAR_S:
        stray = seconds[widest if 2 * widest >= len(seconds) else widest - 1]
        raise InputError(
            f"Site {name!r} has a reading at {np.datetime64(int(stray), 's')} UTC, "
            f"{gaps_s[widest] / YEAR_S:,.0f} years from the rest; the limit is "
            f"{_LONGEST_GAP_YEARS}. Correct or remove that row."
        )
    if seconds[-1] - seconds[0] > _LONGEST_RECORD_YEARS * YEAR_S:
        raise InputError(
            f"Site {name!r} has readings over {(seconds[-1] - seconds[0]) / YEAR_S:,.0f} years; "
            f"the limit is {_LONGEST_RECORD_YEARS}. Check its dates, or leave out the oldest."
        )
