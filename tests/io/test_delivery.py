from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake

from loadprism import InputError
from loadprism.io.delivery import delivery_table

LEVELS = [f"p{level}" for level in (1, 2, 5, 10, 20, 35, 50, 65, 80, 90, 95, 98, 99)]
ORIGIN = pd.Timestamp("2025-01-01T12:00Z")


def rows(site, origin=ORIGIN, mw=1.0, step="30min"):
    starts = pd.date_range(origin, periods=4, freq=step)
    table = pd.DataFrame({"site": site, "origin": origin, "period_start": starts, "warning": ""})
    return table.assign(**dict.fromkeys(LEVELS, mw))


def deliver(folder, *parts):
    with delivery_table(folder, "structural", 1) as append:
        for part in parts:
            append(part)
    return (
        DeltaTable(folder)
        .to_pyarrow_table()
        .to_pandas()
        .sort_values(["time_series_id", "valid_time"])
    )


def test_columns_and_types_are_the_delivery_format_with_periods_stamped_at_their_end(tmp_path):
    issued = ORIGIN - pd.Timedelta(hours=6)
    table = deliver(tmp_path / "t", rows("a").assign(issue_time=issued), rows("b", step="1h"))
    assert table.columns.tolist()[:6] == [
        "time_series_id",
        "valid_time",
        "power_fcst_init_time",
        "nwp_init_time",
        "power_fcst_model_name",
        "power_fcst_model_version",
    ]
    assert table.dtypes[6:].to_dict() == dict.fromkeys(LEVELS, np.float32)
    assert table["power_fcst_model_version"].dtype == np.int16
    first = table.drop_duplicates("time_series_id")
    assert (first["valid_time"] - ORIGIN).dt.seconds.tolist() == [1800, 3600]
    assert first["nwp_init_time"].tolist() == [issued, pd.NaT]


def test_a_repeated_origin_replaces_only_the_sites_that_it_forecasts(tmp_path):
    quoted = "x' OR '1'='1"
    deliver(tmp_path, rows("a"), rows(quoted))
    deliver(tmp_path, rows("a", ORIGIN + pd.Timedelta(hours=1), mw=3.0))
    table = deliver(tmp_path, rows(quoted, mw=2.0))
    counts = table.groupby(["time_series_id", "p50"]).size().to_dict()
    assert counts == {("a", 1.0): 4, ("a", 3.0): 4, (quoted, 2.0): 4}


def test_a_failed_run_commits_nothing(tmp_path):
    def parts():
        with delivery_table(tmp_path, "structural", 1) as append:
            append(rows("b"))
            raise KeyboardInterrupt

    deliver(tmp_path, rows("a"))
    with pytest.raises(KeyboardInterrupt):
        parts()
    assert set(DeltaTable(tmp_path).to_pyarrow_table().to_pandas()["time_series_id"]) == {"a"}


def test_other_folders_and_other_tables_are_refused(tmp_path):
    write_deltalake(tmp_path / "other", pd.DataFrame({"x": [1]}))
    with pytest.raises(InputError, match="no Delta table"):
        deliver(tmp_path, rows("a"))
    with pytest.raises(InputError, match="other columns"):
        deliver(tmp_path / "other", rows("a"))


def test_writers_that_race_all_deliver_once(tmp_path):
    sites = [f"site {i}" for i in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda site: deliver(tmp_path / "t", rows(site)), sites * 2))
    table = DeltaTable(tmp_path / "t").to_pyarrow_table().to_pandas()
    assert table["time_series_id"].value_counts().to_dict() == dict.fromkeys(sites, 4)
