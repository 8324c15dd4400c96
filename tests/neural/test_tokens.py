import numpy as np
import pytest
from simulated import day, view

from loadprism.forecasting.structural.forecaster import chosen_drivers
from loadprism.forecasting.structural.outlook import weather_outlook
from loadprism.network.site import Site
from loadprism.network.vocabulary import WEATHER
from loadprism.neural.places import UNSEEN, Places
from loadprism.neural.rows import forecast_rows
from loadprism.neural.tokens import PADDING, Token, tokens_of
from loadprism.neural.weather_tokens import WEATHER_SLOTS
from loadprism.prepare.series import window_means


def by_variable(tokens, vocabulary):
    """One set's tokens, oldest first."""
    found = {}
    for token in map(Token._make, tokens[tokens[:, 0] != PADDING]):
        found.setdefault(vocabulary.slots[int(token.slot)].variable, []).append(token)
    return found


def weather_at(data, period, scenario="fresh", stand_in=True):
    known = view(data, day(100), scenario, stand_in)
    outlook = weather_outlook(known, chosen_drivers(known.history)[0])
    rows = forecast_rows(known, outlook, np.array([known.history.grid.size + period]))
    return by_variable(rows.weather[0], WEATHER_SLOTS)


def test_an_unknown_value_has_no_token_and_a_zero_has_one():
    tokens = tokens_of(np.array([[np.nan, 0.0, 2.0], [np.nan] * 3]), np.ones((2, 1)))
    assert tokens[0, :2, :2].tolist() == [[1, 0.0], [2, 2.0]]
    assert (tokens[0, 2:] == PADDING).all()
    assert (tokens[1] == PADDING).all()


def test_a_window_that_is_mostly_unknown_has_no_mean():
    series = np.array([1.0, 3.0, np.nan, np.nan, np.nan, 5.0])
    means = window_means(series, np.array([0, 0, 2, -9]), np.array([2, 6, 6, 1]))
    np.testing.assert_array_equal(means, [2.0, 3.0, np.nan, np.nan])


def test_every_weather_variable_has_slots():
    assert set(WEATHER) - set(WEATHER_SLOTS.variables) == {"wind_direction_deg"}


@pytest.mark.parametrize(
    ("scenario", "left"),
    [
        ("fresh", {"temperature_c", "ghi_w_m2", "wind_speed_100m_m_s"}),
        ("temperature_absent", {"ghi_w_m2", "wind_speed_100m_m_s"}),
        ("weather_absent", set()),
    ],
)
def test_an_outage_removes_tokens(site, scenario, left):
    assert set(weather_at(site.data, 48, scenario)) == left


def test_a_live_forecast_has_no_token_of_weather_observed_after_its_origin(site):
    assert weather_at(site.data, 48, stand_in=False) == {}


def test_a_runs_tokens_carry_its_lead(site):
    tokens = weather_at(site.with_runs([99]), 48)["temperature_c"]
    assert {token.lead_days for token in tokens} == {1.25 + 2}


def test_places_keep_their_positions_and_leave_out_what_a_site_lacks():
    coast = [Site(name, 50, -4, geography={"coast_km": km}) for name, km in (("a", 2), ("b", 8))]
    places = Places().including(coast)
    more = places.including([Site("c", 53, 0, altitude_m=300), coast[0]])
    assert [more.identity(site) for site in coast] == [places.identity(site) for site in coast]
    assert [fact.name for fact in more.facts] == ["latitude", "longitude", "coast_km", "altitude_m"]
    np.testing.assert_array_equal(more.describe(coast[1])[:4], [0, 0, 1, np.nan])
    assert places.identity(Site("c", 53, 0)) == UNSEEN
