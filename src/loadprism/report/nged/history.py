"""What a fit found of the past: health, capacity and switching."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from loadprism.convex.fit import effective_capacity_mw
from loadprism.io.overwrite import Inputs
from loadprism.network.network import Network
from loadprism.report.nged.tables import (
    ID,
    INVALID,
    REDUCED,
    SCHEMAS,
    SWITCHED,
    among,
    ids_of,
    opened,
    table_of,
)

_HEALTH = {
    **dict.fromkeys(["ok", "no_weather", "generator_missing", "commissioning"], "HEALTHY"),
    **dict.fromkeys(["missing", "straight_line", "copied"], "MISSING VALUE"),
    "stuck": "STUCK TIMESERIES",
    "transfer": SWITCHED,
}
"""By flag. Any other is an invalid value, or a generator's fault if it is a false zero."""
_REDUCED_SHARE = 0.9
"""Of a generator's earlier capacity."""


class FitDelivery:
    """The three tables of the past. A fit replaces its sites' rows from its first period on."""

    def __init__(self, network: Network, folder: Path, inputs: Inputs) -> None:
        self._network, self._ids = network, ids_of(network)
        self._tables = {name: opened(folder / name, name, inputs) for name in list(SCHEMAS)[2:]}

    def commit(self, components: Path, tables: Mapping[str, pd.DataFrame]) -> None:
        capacity, transfers = tables["capacity"], tables["transfers"]
        sizes, switched, spans = [], list[pa.Table](), {}
        for name, rows in self._sites(components):
            sizes.append(self._capacity(name, rows, capacity))
            switched += self._switched(name, rows, transfers[transfers["site"] == name])
            spans[self._ids[name]] = rows["time"].iloc[0], rows["time"].iloc[-1]

        def within(*columns: str) -> str:
            first, last = (f(f(span) for span in spans.values()).isoformat() for f in (min, max))
            sites = " OR ".join(f"({c} IS NOT NULL AND {among(c, spans)})" for c in columns)
            return f"({sites}) AND time >= '{first}' AND time <= '{last}'"

        def health() -> pa.RecordBatchReader:
            tables = (self._health(name, rows, capacity) for name, rows in self._sites(components))
            batches = (batch for table in tables for batch in table.to_batches())
            return pa.RecordBatchReader.from_batches(
                pa.schema(SCHEMAS["asset_health_history"]), batches
            )

        sides = list(SCHEMAS["substation_switching"])[:2]
        pairs = pa.concat_tables([table_of("substation_switching", {}), *switched]).to_pandas()
        # Both sides tell of one transfer, and the surer account stands.
        pairs = pairs.sort_values("switched_power_MW_std").drop_duplicates([*sides, "time"])
        self._tables["asset_health_history"].replace(health, within(ID))
        self._tables["effective_capacity"].replace(lambda: pa.concat_tables(sizes), within(ID))
        self._tables["substation_switching"].replace(
            lambda: table_of("substation_switching", pairs.sort_values([*sides, "time"])),
            within(*sides),
        )

    def _sites(self, components: Path) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each site's rows, with `time` at the end of their periods."""
        wanted = ["site", "period_start", "observed_mw", "normal_mw", "residual_mw", "flag"]
        with pq.ParquetFile(components) as file:
            groups = (
                file.read_row_group(i, wanted).to_pandas() for i in range(file.num_row_groups)
            )
            for name, parts in groupby(groups, lambda rows: rows["site"].iloc[0]):
                if name in self._ids:
                    starts = (rows := pd.concat(parts, ignore_index=True))["period_start"]
                    yield name, rows.assign(time=starts + starts.diff().min())

    def _own_capacity(self, name: str, rows: pd.DataFrame, capacity: pd.DataFrame) -> pd.DataFrame:
        """A farm's fitted sizes; elsewhere, the 99th percentile of the size of the readings."""
        site = self._network.sites.get(name)
        own = capacity[capacity["site"] == name].dropna(subset="capacity_mw")
        if site is None or site.kind == "substation" or own.empty:
            size_mw = effective_capacity_mw(rows["normal_mw"].to_numpy())
            own = pd.DataFrame({"from": rows["period_start"][:1], "capacity_mw": size_mw})
        at = rows["period_start"].searchsorted(own["from"]).clip(max=len(rows) - 1)
        return own.assign(time=rows["time"].array[at])

    def _capacity(self, name: str, rows: pd.DataFrame, capacity: pd.DataFrame) -> pa.Table:
        own = self._own_capacity(name, rows, capacity)
        columns = {"time": own["time"], "effective_capacity_mw": own["capacity_mw"]}
        return table_of("effective_capacity", columns | {ID: self._ids[name]})

    def _health(self, name: str, rows: pd.DataFrame, capacity: pd.DataFrame) -> pa.Table:
        health = rows["flag"].astype(str).map(_HEALTH).fillna(INVALID)
        if (site := self._network.sites.get(name)) and site.kind != "substation":
            own = self._own_capacity(name, rows, capacity)
            is_reduced = own["capacity_mw"] < _REDUCED_SHARE * own["capacity_mw"].cummax()
            span = (own["time"].searchsorted(rows["time"], "right") - 1).clip(0)
            health[is_reduced.to_numpy()[span] & (health == "HEALTHY")] = REDUCED
            health[rows["flag"] == "false_zero"] = "GENERATOR OR CIRCUIT FAULT"
        columns = {ID: self._ids[name], "time": rows["time"], "warning_type": health}
        return table_of("asset_health_history", columns)

    def _switched(
        self, name: str, rows: pd.DataFrame, transfers: pd.DataFrame
    ) -> Iterator[pa.Table]:
        """Counterparts share a transfer evenly. One that was not found has no id."""
        for start, end, step_mw, names in transfers.iloc[:, 1:].dropna(subset="step_mw").to_numpy():
            inside = rows[(rows["period_start"] >= start) & ~(rows["period_start"] >= end)]
            moved_mw = (inside["observed_mw"] - inside["normal_mw"]) * np.sign(step_mw)
            moved_mw = moved_mw.where(inside["flag"] == "transfer", abs(step_mw)).clip(lower=0)
            others = [self._ids.get(other) for other in names.split(";")]
            noise_mw = rows.loc[rows["flag"] == "ok", "residual_mw"].std()
            share = 1 / len(others)
            for other in others:
                sides = (other, self._ids[name]) if step_mw > 0 else (self._ids[name], other)
                std_mw = np.hypot(share * noise_mw, moved_mw * share * np.sqrt(1 - share))
                values = *sides, inside["time"], share * moved_mw, std_mw
                columns = dict(zip(SCHEMAS["substation_switching"], values, strict=True))
                yield table_of("substation_switching", columns)
