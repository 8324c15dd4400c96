"""One site's power from its series, with registers joined and export netted."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from loadprism.io.power.columns import called, header_unit
from loadprism.io.power.flows import Flow, flows_of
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
        flows = _flows(self.parts, several(reading.options.get("export")), notes)
        series = {}
        for name, flow in flows.items():
            if readings := read_channels(self.parts[name], self.file.revises, notes):
                series[name] = readings
            elif (flow.register or flow.sign < 0) and (series or name != list(flows)[-1]):
                notes.append(f"Left out {name!r}, which is empty.")
            else:
                raise _empty(self.parts[name]) if self.parts[name] else InputError(self.file.note)
        turned = reading.options.get("import_negative") or self.file.export_positive
        exports = [name for name in series if flows[name].sign < 0]
        if 0 < len(exports) < len(series):
            series = {name: _towards(series[name], flows[name].sign) for name in series}
            notes.append(f"Subtracted {listing(exports)} as export.")
            turned = generator
        exported = in_turn([series.pop(name) for name in exports])
        frame = site_frame(in_turn(in_turn([*series.values()]) + exported), reading.flags, notes)
        # Where import is negative, a generator's output is usually positive already.
        if turned and "power_mw" in frame and not (generator and frame["power_mw"].sum() > 0):
            frame["power_mw"] = 0.0 - frame["power_mw"]
        frame.attrs["notes"] = tuple(dict.fromkeys(notes))
        return frame


def _flows(parts: Collection[str], exports: list[str], notes: list[str]) -> dict[str, Flow]:
    """The parts to combine. Registers are left out where their total is there too."""
    flows = flows_of(parts)
    for pattern in exports:
        if not (found := called(parts, pattern) or called(parts, header_unit(pattern)[0])):
            raise InputError(f"--export: there is no {pattern!r}. Choose from {listing(parts)}.")
        flows |= {name: flows[name]._replace(sign=-1, is_output=False) for name in found}
    if 0 < len(doubtful := [name for name in flows if flows[name].is_output]) < len(flows):
        raise InputError(
            f"{listing(doubtful)} may flow the other way, so --sum does not add it. Subtract "
            "it with --export NAME, or leave it out with --column."
        )
    totals = {(flow.meter, flow.sign) for flow in flows.values() if not flow.register}
    if within := [n for n, flow in flows.items() if flow.register and flow[:2] in totals]:
        notes.append(f"Left out {listing(within)}, whose total is there too.")
    return {name: flow for name, flow in flows.items() if name not in within}


def _empty(channels: list[Channel]) -> InputError:
    return error_in(
        channels[0].stamping.source,
        f"the power column {channels[0].column!r} is empty. Export it with its MW or MVA values; "
        "current alone is not enough.",
    )


def _towards(readings: PowerSeries, sign: int) -> PowerSeries:
    """A name gives the direction, whichever sign the file writes its values with."""
    reverse = sign * np.nansum(readings.values) < 0
    return replace(readings, values=-readings.values if reverse else readings.values, signed=True)
