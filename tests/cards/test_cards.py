"""What a card prints, what it holds back, and why."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_site import SYDNEY, card_of, fitted, known_site

from loadprism.cards.spells import COLD_SEASON, HOT_SEASON, SeasonRecord
from loadprism.network.errors import InputError
from loadprism.network.network import Cell


def assert_withheld(card, pattern, reason):
    lines = card[card.index.str.contains(pattern)].drop("peak_metered", errors="ignore")
    assert set(lines.status) == {"withheld"}
    assert lines[["estimate", "low", "high", "estimate_points"]].isna().all(axis=None)
    assert lines.note.str.contains(reason).all()


@pytest.mark.parametrize("label", ["overconfident", "untested"])
def test_no_interval_is_printed_without_the_gates_leave(label):
    result = fitted(known_site(days=400).data(), label=label)
    assert set(result.card.status) == {"uncalibrated", "withheld"}
    assert result.card[["low", "high"]].isna().all(axis=None)
    assert result.pv_by_season_year.low.isna().all()


def test_status_follows_the_intervals_width():
    known = known_site()
    quiet, noisy = (card_of(known.data(known.power(noise=n, heating=0.5))) for n in (0.05, 0.6))
    assert (quiet.status.heating_slope_night, noisy.status.heating_slope_night) == (
        "precise",
        "weak",
    )


def test_a_short_history_is_withheld():
    assert_withheld(card_of(known_site(days=179).data()), "", "179 days")


def test_a_constant_series_is_withheld():
    known = known_site(days=400)
    assert_withheld(card_of(known.data(known.power() * 0 + 3)), "", "constant")


def test_a_summer_has_solar_but_no_heating():
    card = card_of(known_site(start="2022-04-01", days=190).data())
    assert_withheld(card, "heating|peak_demand_cold", "cold weather")
    assert card.estimate.pv_capacity > 1.7
    assert "not of a whole year" in card.note.pv_energy


def test_a_southern_july_is_winter():
    card = card_of(known_site(SYDNEY, start="2022-04-01", days=190).data())
    assert card.estimate.heating_slope_evening == pytest.approx(1.4, rel=0.15)


def test_a_part_without_its_weather_is_unknown_not_zero():
    known = known_site(days=400)
    for weather, pattern, part in (
        ("temperature_c", "pv", "pv"),
        ("ghi_w_m2", "heating", "heating"),
    ):
        result = fitted(known.data(weather=[weather]))
        assert_withheld(result.card.set_index("quantity"), pattern, "The weather has n")
        assert result.components[f"{part}_mw"].isna().all()
        assert result.components.residual_mw.notna().all()


def test_cloud_cover_stands_in_for_irradiance_with_a_wider_interval():
    known = known_site(days=400)
    measured = card_of(known.data()).loc["pv_capacity"]
    cloud = card_of(known.data(weather=["temperature_c", "cloud_cover_pct"])).loc["pv_capacity"]
    assert cloud.low < 2 * known.table.pv.max() < cloud.high
    assert cloud.high - cloud.low > 2 * (measured.high - measured.low)
    assert "Cloud cover" in cloud.note


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: replace(data, power=data.power[:5]), "only 5 readings"),
        (
            lambda data: replace(
                data, weather=known_site(start="2019-01-01", days=60).data().weather
            ),
            "do not overlap",
        ),
    ],
)
def test_next_to_no_data_is_an_error_that_names_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        fitted(change(known_site(days=60).data()))


@pytest.mark.parametrize(("kind", "part"), [("solar", "pv"), ("wind", "wind")])
def test_a_metered_generator_has_no_demand(kind, part):
    known = known_site(days=400)
    output = 5 * known.table[part]
    result = fitted(known.data(output, known.table.columns[:3], site={"kind": kind}))
    card = result.card.set_index("quantity").estimate
    assert card[f"{part}_capacity"] == pytest.approx(output.quantile(0.999), rel=0.01)
    assert card.index.str.startswith(part).all()
    assert (result.components[["base_mw", "heating_mw"]] == 0).all(axis=None)
    np.testing.assert_array_equal(result.components.observed_mw, -output)
    assert result.components[f"{part}_mw"].mean() == pytest.approx(output.mean(), rel=0.05)


def test_planning_figures_hold_the_scatter_and_leave_out_generation():
    known = known_site()
    card = card_of(known.data(known.power(pv=5, noise=0.4), site={"limit_mw": 9.0})).estimate
    last_year = known.table.index >= "2022-07-01"
    assert card.peak_demand == pytest.approx(known.power(0, noise=0.4)[last_year].max(), rel=0.01)
    assert card.peak_demand > known.power(0, noise=0)[last_year].max() + 0.1
    lowest = known.power(pv=5, noise=0.4)[last_year].min()
    assert card.minimum_net_load == pytest.approx(lowest, abs=0.5)
    assert card.peak_demand_cold > card.peak_demand
    assert (card.headroom, card.headroom_cold) == (9 - card.peak_demand, 9 - card.peak_demand_cold)


def test_the_cold_peak_says_how_short_the_weather_record_is():
    known = known_site(days=400, minutes=60)
    assert_withheld(card_of(known.data()), "cold", "1 whole winter.*too short")
    assert (
        "2 whole winters, too short" in card_of(known_site(minutes=60).data()).note.peak_demand_cold
    )
    (cell,) = known.data().weather
    days = pd.date_range("1999-07-01", "2021-06-30", freq="6h", tz="UTC")
    earlier = pd.DataFrame(
        {"period_start": days, "temperature_c": 4 + 5 * np.sin(np.arange(len(days)) / 40)}
    )
    data = replace(known.data(), weather=(Cell(0.0, pd.concat([earlier, cell.table])),))
    line = card_of(data).loc["peak_demand_cold"]
    assert line.low < line.estimate < line.high
    assert "too short" not in line.note


@pytest.mark.parametrize("season", [COLD_SEASON, HOT_SEASON])
def test_one_season_in_twenty_reaches_the_design_temperature(season):
    days = np.random.default_rng(0).normal(4, 3, (2000, 12)).repeat(8, axis=1)
    record = SeasonRecord(season, pd.Series(days.ravel()), pd.Series(np.arange(2000).repeat(96)))
    beyond = season.sign * (days - record.design_c(1)) > 0
    assert beyond.any(axis=1).mean() == pytest.approx(0.05, abs=0.015)


def test_a_band_that_is_never_read_has_no_slope():
    known = known_site(days=400, minutes=60)
    card = card_of(known.data(known.power().where(known.table.index.hour.isin(range(8, 22)))))
    assert_withheld(card, "night", "only 0 days")
    assert card.estimate.heating_slope_evening == pytest.approx(1.4, rel=0.1)
