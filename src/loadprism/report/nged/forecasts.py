"""A forecast and its warnings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from loadprism.forecasting.protocol import QUANTILES
from loadprism.forecasting.rows import meaning_of
from loadprism.io.overwrite import Inputs
from loadprism.network.errors import InputError
from loadprism.network.grid import instant_of
from loadprism.network.network import Network
from loadprism.pipeline.forecast_tables import SiteForecast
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

_KEY = (ID, "valid_time", "power_fcst_init_time", "power_fcst_model_name")
_MODEL_VERSION = 2
_STALE_POWER, _STALE_NWP = "STALE POWER", "STALE NWP"
_WARNINGS = {
    "abnormal_running": [SWITCHED],
    "reduced_capacity": [REDUCED],
    "all_absent": [_STALE_POWER, _STALE_NWP],
    **{code: [_STALE_POWER] for code in ("power_late_6h", "power_stalled_3d", "power_absent")},
    **{code: [INVALID] for code in ("meter_change", "clock_offset")},
    **{code: [] for code in ("seen_by_model", "weather_short")},
}
"""Every other warning is of the weather."""


class ForecastDelivery:
    """`power_forecast`, and `power_forecast_warnings` if it is given a folder.

    Without the warnings, a table is keyed by name if it already is, or if no site has an id.
    """

    def __init__(
        self, network: Network, model: str, folder: Path, warnings: Path | None, inputs: Inputs
    ) -> None:
        self._model, self._forecasts = model, opened(folder, "power_forecast", inputs)
        self._warnings = warnings and opened(warnings, "power_forecast_warnings", inputs)
        schema = self._forecasts.schema()
        by_name = not warnings and all(site.id is None for site in network.sites.values())
        by_name = not pa.types.is_integer(schema.field(ID).type) if schema else by_name
        if by_name and warnings:
            raise InputError(
                f"{folder} is keyed by name. Append with --delta, or use a new folder."
            )
        self._ids = None if by_name else ids_of(network)
        self._rows, self._warned, self._origin = list[pa.Table](), list[tuple[object, ...]](), ""

    def add(self, each: SiteForecast) -> None:
        name, grid, inputs = each.site.name, each.forecast.grid, each.inputs
        if self._ids is not None and name not in self._ids:
            return
        key, origin = name if self._ids is None else self._ids[name], instant_of(each.origin_s)
        issued = None if np.isnan(inputs.issue_s) else instant_of(inputs.issue_s)
        same = key, None, origin, issued, self._model, _MODEL_VERSION
        types = SCHEMAS["power_forecast"] | ({ID: pa.string()} if self._ids is None else {})
        columns = {
            k: pa.repeat(pa.scalar(value, types[k]), grid.size)
            for k, value in zip(types, same, strict=False)
        }
        columns["valid_time"] = pa.array(grid.during(1, grid.size + 1).times)
        self._rows.append(pa.table(columns | {k: each.rows[k].to_numpy() for k in QUANTILES}))
        self._origin = origin.isoformat()
        found: list[tuple[str | None, ...]] = [
            (kind, "weather" if kind == _STALE_NWP else "NGED", meaning_of(code))
            for code in filter(None, inputs.warning.split(";"))
            for kind in _WARNINGS.get(code, [_STALE_NWP])
        ]
        read_until = instant_of(inputs.read_until_s)
        self._warned += [(key, origin, read_until, *w) for w in found or [("HEALTHY", None, None)]]

    def commit(self) -> None:
        # A literal time lets the merge skip the files of every other origin.
        at_origin = f"power_fcst_init_time = '{self._origin}'"
        self._forecasts.upsert(pa.concat_tables(self._rows), _KEY, f"old.{at_origin}")
        if self._warnings:
            name = "power_forecast_warnings"
            rows = pd.DataFrame(self._warned, columns=list(SCHEMAS[name]))
            where = f"{at_origin} AND {among(ID, rows[ID].unique())}"
            self._warnings.replace(lambda: table_of(name, rows), where)
