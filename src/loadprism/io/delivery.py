"""Forecasts as a Delta table, in the columns that National Grid Electricity Distribution takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import tenacity

from loadprism.io.atomic import check_writable
from loadprism.io.overwrite import Inputs, refuse_to_overwrite
from loadprism.network.errors import InputError, import_extra

_INSTANT = pa.timestamp("us", tz="UTC")
_KEY = ("time_series_id", "valid_time", "power_fcst_init_time", "power_fcst_model_name")
_ATTEMPTS, _FIRST_WAIT_S, _LONGEST_WAIT_S = 15, 0.05, 2.0  # enough for a dozen writers at once


@contextmanager
def delivery_table(
    folder: Path, model_name: str, model_version: int, inputs: Inputs = ()
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """A function that takes forecast rows. All of them are committed at once if the block succeeds.

    Rows that the table already has for that site, origin, period and model are replaced.
    Enter it before the work: a missing extra or an unusable folder is refused on entry.
    """
    deltalake = import_extra("deltalake", "delta")
    refuse_to_overwrite([folder], inputs)
    check_writable(folder)
    # A writer that is making the table puts its files there before the log.
    strangers = [path for path in folder.glob("[!.]*") if not path.match("part-*.parquet*")]
    if strangers and not (folder / "_delta_log").is_dir():
        raise InputError(
            f"{folder} holds files but is no Delta table. Name a table or a new folder."
        )
    parts: list[pa.Table] = []
    yield lambda rows: parts.append(_delivery_rows(rows, model_name, model_version))
    # Whoever loses a race to commit, or to make the table, reads the table again.
    patiently = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(deltalake.exceptions.DeltaError),
        wait=tenacity.wait_random_exponential(_FIRST_WAIT_S, _LONGEST_WAIT_S),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        reraise=True,
    )
    try:
        patiently(_upsert, deltalake, folder.resolve(), pa.concat_tables(parts))
    except (OSError, deltalake.exceptions.DeltaError) as error:
        raise InputError(f"Cannot append to {folder}, which is unchanged: {error}") from error


def _delivery_rows(rows: pd.DataFrame, model_name: str, model_version: int) -> pa.Table:
    starts = rows["period_start"]
    step = starts.groupby([rows["site"], rows["origin"]]).diff().bfill()
    columns = {
        "time_series_id": pa.array(rows["site"].astype(str), pa.string()),
        "valid_time": pa.array(starts + step, _INSTANT),
        "power_fcst_init_time": pa.array(rows["origin"], _INSTANT),
        "nwp_init_time": pa.array(rows.get("issue_time", [None] * len(rows)), _INSTANT),
        "power_fcst_model_name": pa.array([model_name] * len(rows), pa.string()),
        "power_fcst_model_version": pa.array([model_version] * len(rows), pa.int16()),
    }
    levels = rows.filter(regex=r"^p\d+$").astype("float32")
    return pa.table(columns | {name: pa.array(levels[name]) for name in levels})


def _upsert(deltalake: Any, folder: Path, rows: pa.Table) -> None:
    if not deltalake.DeltaTable.is_deltatable(str(folder)):
        deltalake.write_deltalake(folder, rows)
        return
    table = deltalake.DeltaTable(folder)
    theirs = [field.name for field in table.schema().fields]
    if set(theirs) != set(rows.schema.names):
        raise InputError(
            f"The Delta table {folder} has other columns ({', '.join(theirs)}). Name a new folder."
        )
    # A literal bound lets the merge skip the files of every earlier origin.
    earliest = rows["power_fcst_init_time"].to_pandas().min().isoformat()
    matches = [f"old.{name} = new.{name}" for name in _KEY]
    matches.append(f"old.power_fcst_init_time >= '{earliest}'")
    merge = table.merge(rows, " AND ".join(matches), source_alias="new", target_alias="old")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
