from dataclasses import replace

import pandas as pd
import pytest
from known_site import OXFORD, SYDNEY

from loadprism.network.grid import Grid
from loadprism.network.site import Site
from loadprism.prepare.calendar import DAY_TYPES, calendar_of
from loadprism.prepare.locale import localised


def calendar_at(instant, site=OXFORD):
    return calendar_of(Grid(int(pd.Timestamp(instant).timestamp()), 1800, 1), site)


@pytest.mark.parametrize(("region", "day_type"), [("GB-ENG", "holiday"), ("GB-SCT", "weekday")])
def test_easter_monday_depends_on_the_region(region, day_type):
    calendar = calendar_at("2023-04-10 12:00Z", replace(OXFORD, holidays=region))
    assert DAY_TYPES[calendar.day_type[0]] == day_type


def test_the_calendar_follows_the_local_clock():
    calendar = calendar_at("2023-06-30 23:30Z")
    assert (calendar.minute[0], calendar.weekday[0], calendar.season_year[0]) == (30, 5, 2023)
    assert calendar_at("2023-06-30 22:30Z").season_year[0] == 2022


def test_southern_season_years_open_in_january():
    years = [
        calendar_at(f"{day} 00:00Z", SYDNEY).season_year[0]
        for day in ("2022-12-31", "2023-01-01", "2023-07-02")
    ]
    assert years == [2022, 2023, 2023]


@pytest.mark.parametrize(
    ("day", "name"),
    [("2023-05-19", "Bridge day"), ("2023-04-08", "Easter weekend"), ("2023-12-28", "28 December")],
)
def test_quiet_days_are_named_but_keep_their_day_type(day, name):
    calendar = calendar_at(f"{day} 12:00Z", replace(OXFORD, holidays="DE-NI"))
    assert calendar.special_names[calendar.special_day[0]] == name
    assert DAY_TYPES[calendar.day_type[0]] != "holiday"


@pytest.mark.parametrize(
    ("latitude", "longitude", "zone", "holidays"),
    [
        (50.37, -4.14, "Europe/London", "GB-ENG"),
        (54.89, -2.93, "Europe/London", "GB-ENG"),
        (55.41, -1.71, "Europe/London", "GB-ENG"),
        (55.95, -3.19, "Europe/London", "GB-SCT"),
        (55.07, -3.61, "Europe/London", "GB-SCT"),
        (54.60, -5.93, "Europe/London", "GB-NIR"),
        (-33.70, 151.10, "Australia/Sydney", "AU-NSW"),
        (40.71, -73.99, "America/New_York", "US"),
    ],
)
def test_zone_and_holidays_are_inferred_and_reported(latitude, longitude, zone, holidays):
    site, notes = localised(Site("a", latitude, longitude))
    assert (site.timezone, site.holidays) == (zone, holidays)
    assert zone in notes[0]
    assert holidays in notes[1]
    assert localised(site) == (site, ())


@pytest.mark.parametrize(
    ("region", "day", "day_type"),
    [
        ("IL", "2023-01-13", "saturday"),
        ("IL", "2023-01-15", "weekday"),
        ("AE", "2021-01-10", "weekday"),
        ("AE", "2023-01-08", "sunday"),
        ("CN", "2021-02-07", "weekday"),
        ("SE", "2023-01-15", "sunday"),
        (None, "2023-01-14", "saturday"),
    ],
)
def test_each_country_has_its_own_weekend_and_make_up_days(region, day, day_type):
    calendar = calendar_at(f"{day} 12:00Z", replace(OXFORD, holidays=region))
    assert (DAY_TYPES[calendar.day_type[0]], calendar.special_day[0]) == (day_type, -1)


@pytest.mark.parametrize(
    ("place", "region"),
    [((-37.8, 145.0), "AU-VIC"), ((43.7, -79.4), "CA-ON"), ((45.5, -73.6), "CA-QC")],
)
def test_a_state_is_inferred_where_the_national_calendar_is_thin(place, region):
    assert localised(Site("here", *place))[0].holidays == region
