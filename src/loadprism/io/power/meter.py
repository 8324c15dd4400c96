"""One site's power from its series, with registers joined and export netted."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from loadprism.io.power.columns import called, header_unit
from loadprism.io.power.flows import flows_of
from loadprism.io.power.series import Channel, PowerSeries, in_turn, read_channels, site_frame
from loadprism.io.power.table import PowerFile
from loadprism.io.reading import Reading, several
from loadprism.io.tables.table import error_in, listing
from loadprism.network.errors import InputError


@dataclass
class Meter:
    """Everything that the files hold about one site."""

    file: PowerFile
    """The first that has it."""
    named: bool = True
    """False if the name is only that of its file."""
    parts: dict[str, list[Channel]] = field(default_factory=dict)
    fault: InputError | None = None

    def frame(self, reading: Reading, generator: bool) -> pd.DataFrame:
        """The site's power, with notes on how it was read in `attrs`."""
        if self.fault:
            raise InputError(*self.fault.args)
        notes: list[str] = []
        imports, exports = self._series(several(reading.options.get("export")), notes)
        turned = reading.options.get("import_negative") or self.file.export_positive
        if imports and exports:
            # The names give the direction, whichever sign the file writes.
            imports, exports = (
                [_towards(r, s) for r in f] for f, s in ((imports, 1), (exports, -1))
            )
            turned = generator
        frame = site_frame(in_turn(in_turn(imports) + in_turn(exports)), reading.flags, notes)
        # Where import is negative, a generator's output is usually positive already.
        if turned and "power_mw" in frame and not (generator and frame["power_mw"].sum() > 0):
            frame["power_mw"] = 0.0 - frame["power_mw"]
        frame.attrs["notes"] = tuple(dict.fromkeys(notes))
        return frame

    def _series(self, given: list[str], notes: list[str]) -> list[list[PowerSeries]]:
        """Those to add, and those to subtract."""
        flows = flows_of(self.parts)
        for pattern in given:
            if not (found := called(flows, pattern) or called(flows, header_unit(pattern)[0])):
                raise InputError(
                    f"--export: there is no {pattern!r}. Choose from {listing(flows)}."
                )
            flows |= {name: flows[name]._replace(sign=-1, is_output=False) for name in found}
        if 0 < len(doubtful := [name for name in flows if flows[name].is_output]) < len(flows):
            raise InputError(
                f"{listing(doubtful)} may flow the other way, so --sum does not add it. Subtract "
                "it with --export NAME, or leave it out with --column."
            )
        totals = {(flow.meter, flow.sign) for flow in flows.values() if not flow.register}
        series: list[list[PowerSeries]] = [[], []]
        for name, flow in flows.items():
            if flow.register and (flow.meter, flow.sign) in totals:
                notes.append(f"Left out {name!r}, which is part of a total that is there too.")
            elif readings := read_channels(self.parts[name], self.file.revises, notes):
                series[flow.sign < 0].append(readings)
            elif flow.register or flow.sign < 0:
                notes.append(f"Left out {name!r}, which is empty.")
            else:
                raise self._empty(name)
        if not any(series):
            raise self._empty(min(flows))
        if all(series):
            notes.append(f"Subtracted {listing(n for n in flows if flows[n].sign < 0)} as export.")
        return series

    def _empty(self, part: str) -> InputError:
        for channel in self.parts[part]:
            return error_in(
                channel.stamping.source,
                f"the power column {channel.column!r} is empty. Export it with its MW or MVA "
                "values; current alone is not enough.",
            )
        return InputError(self.file.note)


def _towards(readings: PowerSeries, sign: int) -> PowerSeries:
    """A channel that never goes above zero is written as negative, and counts the same."""
    factor = sign if np.nanmax(readings.values) > 0 else -sign
    return replace(readings, values=factor * readings.values, signed=True)
