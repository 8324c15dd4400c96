"""Their columns, their warnings and their keys."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from loadprism.forecasting.protocol import QUANTILES
from loadprism.io.delivery import DeltaFolder
from loadprism.io.overwrite import Inputs
from loadprism.io.tables.table import listing
from loadprism.network.errors import InputError
from loadprism.network.network import Network

ID = "time_series_id"
_INT, _TIME, _TEXT, _MW = pa.int32(), pa.timestamp("us", tz="UTC"), pa.string(), pa.float32()
SCHEMAS = {
    "power_forecast": {
        ID: _INT,
        "valid_time": _TIME,
        "power_fcst_init_time": _TIME,
        "nwp_init_time": _TIME,
        "power_fcst_model_name": _TEXT,
        "power_fcst_model_version": pa.int16(),
        **dict.fromkeys(QUANTILES, _MW),
    },
    "power_forecast_warnings": {
        ID: _INT,
        "power_fcst_init_time": _TIME,
        "last_observation_time": _TIME,
        **dict.fromkeys(["warning_type", "warning_source", "warning_description"], _TEXT),
    },
    "asset_health_history": {ID: _INT, "time": _TIME, "warning_type": _TEXT},
    "effective_capacity": {ID: _INT, "time": _TIME, "effective_capacity_mw": _MW},
    "substation_switching": {
        "donor_time_series_id": _INT,
        "recipient_time_series_id": _INT,
        "time": _TIME,
        "switched_power_MW_mean": _MW,
        "switched_power_MW_std": _MW,
    },
}
SWITCHED, REDUCED = "SUBSTATION ABNORMAL RUNNING ARRANGEMENT", "GENERATOR REDUCED CAPACITY"
INVALID = "INVALID TIMESERIES VALUE"


def table_of(name: str, columns: Mapping[str, object] | pd.DataFrame) -> pa.Table:
    frame = pd.DataFrame(columns, columns=list(SCHEMAS[name]))
    return pa.Table.from_pandas(frame, pa.schema(SCHEMAS[name]), False).replace_schema_metadata()


def opened(folder: Path, name: str, inputs: Inputs) -> DeltaFolder:
    table = DeltaFolder(folder, inputs)
    table.require_columns(list(SCHEMAS[name]))
    return table


def ids_of(network: Network) -> dict[str, int]:
    """Of every site, and of the groups that have one."""
    if lacking := [name for name, site in network.sites.items() if site.id is None]:
        raise InputError(
            f"NGED's tables need the integer id of each site, and {listing(lacking, 4)} has none. "
            "Add it in the column 'id' of the sites table."
        )
    every = {**network.all_sites, **network.groups}
    ids = {name: site.id for name, site in every.items() if site.id is not None}
    for number, count in Counter(ids.values()).most_common(1):
        if count > 1:
            twins = listing(name for name in ids if ids[name] == number)
            raise InputError(f"{twins} have the same id, {number}. Give each its own.")
    return ids


def among(column: str, ids: Iterable[int]) -> str:
    return f"{column} IN ({', '.join(map(str, ids))})"
