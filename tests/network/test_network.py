from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import GRID, SITE, demand_mw, site_data, weather_table

from loadprism.network.errors import InputError
from loadprism.network.network import Network
from loadprism.prepare.history import history_of

TABLE = weather_table(GRID.seconds[:480], temperature_c=np.arange(480) / 50)
POWER = site_data(demand_mw()[:480]).power


def network(weather, **fields):
    return Network({SITE.name: SITE}, {SITE.name: POWER}, weather, **fields)


def northwards(count):
    return {(51.0 + k / 10, 0.0): TABLE for k in range(1, count + 1)}


def test_a_site_carries_only_the_cells_and_columns_that_it_can_use():
    cells = northwards(10)
    cells[51.7, 0.0] = TABLE.assign(dew_point_c=1.0)
    carried = network(cells).site_data("here").weather
    assert [round(cell.distance_km) for cell in carried] == [11, 22, 33, 44, 78]
    assert list(carried[-1].table) == ["period_start", "dew_point_c"]


def test_a_further_cell_is_carried_for_the_time_that_a_nearer_one_lacks():
    cells = northwards(10) | {(51.1, 0.0): TABLE[:200]}
    assert len(network(cells).site_data("here").weather) == 5


def test_distance_is_measured_across_the_date_line():
    sites = {"here": replace(SITE, latitude=0.0, longitude=179.95)}
    (cell,) = Network(sites, {"here": POWER}, {(0.0, -179.95): TABLE}).site_data("here").weather
    assert cell.distance_km == pytest.approx(11.1, abs=0.1)


def test_weather_far_away_is_refused_with_its_distance():
    with pytest.raises(InputError, match="1,112 km away"):
        history_of(network({(41.0, 0.0): TABLE}).site_data("here"))


def test_exclusions_apply_to_the_site_that_they_name_or_to_all():
    exclusions = pd.DataFrame({"site": ["there", None, "here"], "reason": ["a", "b", "c"]})
    assert network({}, exclusions=exclusions).site_data("here").exclusions["reason"].tolist() == [
        "b",
        "c",
    ]
