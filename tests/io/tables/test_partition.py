"""Large tables, with the thresholds lowered so that small ones take the same routes."""

import pandas as pd
import pytest
from exports import assert_same, load_mw

from loadprism.io.open import open_network
from loadprism.io.tables import partition

SITES = {f"site {n}": load_mw(periods=3000, seed=n) for n in (3, 1, 2, 0)}
POWER = pd.concat(SITES, names=["site", "period_start"]).rename("power_mw").reset_index()
ORDERS = {
    "by site": POWER,
    "by time": POWER.sort_values("period_start"),
    "shuffled": POWER.sample(frac=1, random_state=0),
}


@pytest.fixture
def spilled(monkeypatch):
    """The sizes of whatever is put on a spill."""
    monkeypatch.setattr(partition, "_LARGE_ROWS", 6000)
    monkeypatch.setattr(partition, "_SPILL_MEMORY_BYTES", 1000)
    monkeypatch.setattr("loadprism.io.tables.delimited._BLOCK_BYTES", 50_000)
    monkeypatch.setattr("loadprism.io.tables.columnar._BATCH_CELLS", 5000)
    sizes, put = [], partition.SpillFile.put
    monkeypatch.setattr(partition.SpillFile, "put", lambda s, r: sizes.append(len(r)) or put(s, r))
    return sizes


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_any_order_reads_alike_and_only_grouped_parquet_stays_in_place(
    tmp_path, spilled, order, suffix
):
    path = tmp_path / f"power{suffix}"
    if suffix == ".csv":
        ORDERS[order].to_csv(path, index=False)
    else:
        ORDERS[order].to_parquet(path, index=False, row_group_size=4000)
    network = open_network(path)
    for name, series in SITES.items():
        assert_same(network.power[name].set_index("period_start")["power_mw"], series)
    in_place = (order, suffix) == ("by site", ".parquet")
    assert sum(spilled) == (0 if in_place else len(POWER))
    assert max(spilled, default=0) < 2000


def test_weather_cells_are_read_in_place_and_kept_while_there_is_room(
    tmp_path, spilled, monkeypatch
):
    monkeypatch.setattr("loadprism.io.weather.places._CACHE_BYTES", 100_000)
    cells = {(50.0 + n, -1.5): series for n, series in enumerate(SITES.values())}
    weather = pd.concat(cells, names=["latitude", "longitude", "period_start"])
    path = tmp_path / "weather.parquet"
    weather.rename("temperature_c").reset_index().to_parquet(path, row_group_size=4000)
    network = open_network(POWER[:10], weather=path)
    first = network.weather[50.0, -1.5]
    assert network.weather[50.0, -1.5] is first
    for place, series in cells.items():
        assert_same(network.weather[place].set_index("period_start")["temperature_c"], series)
    assert network.weather[50.0, -1.5] is not first
    assert sum(spilled) == 10
