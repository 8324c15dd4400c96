"""The tables of a network folder, as people type them."""

import pandas as pd
import pytest
from exports import assert_same, load_mw, power_of, written

from loadprism.io.open import open_network
from loadprism.network.errors import InputError
from loadprism.network.site import Site

SERIES = load_mw()
SITES = "site,latitude,longitude,kind,behind\n007,51,-1,,\nFarm,51,-1,solar,007\n"


def utc(text):
    return pd.Timestamp(text, tz="UTC")


@pytest.fixture
def folder(tmp_path):
    power = pd.concat({"007": SERIES, "farm": 2 * SERIES}, names=["site", "period_start"])
    power.rename("power_mw").to_csv(tmp_path / "power.csv")
    written(tmp_path / "sites.csv", SITES)
    return tmp_path


def test_sites_as_a_spreadsheet_saves_them(folder):
    (folder / "sites.csv").unlink()
    text = (
        "Our sites\r\n\r\nSite;Lat;Lon;Time zone;Holidays;Kind;Limit (MW);Behind;coast_km;Owner\r\n"
        " 007 ;51,5;-1;europe/london;gb-sct;;12,5;;3;Ann\r\n;;;;;;;;;\r\n"
        "Farm;51,25;-1;;;Solar ;;007;;Bo\r\n"
    )
    written(folder / "Sites.CSV", text)
    network = open_network(folder)
    assert list(network.sites.values()) == [
        Site("007", 51.5, -1, "Europe/London", "GB-SCT", limit_mw=12.5, geography={"coast_km": 3}),
        Site("Farm", 51.25, -1, kind="solar", behind="007"),
    ]
    assert_same(network.power["Farm"].set_index("period_start")["power_mw"], 2 * SERIES)


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("timezone", "51,-1,London", "row 2: 'London' is not a time zone"),
        ("holidays", "51,-1,GB-XYZ", "row 2: GB has no holidays 'XYZ'"),
        ("holidays", "51,-1,Narnia", "row 2: holidays 'Narnia' are unknown"),
        ("kind", "51,-1,windmill", "row 2: kind 'windmill' is unknown"),
        ("kind", "151,-1,", "row 2: latitude 151.0.*not on the globe"),
        ("kind", "51°N,-1,", "row 2: '51°N' in column 'latitude' is not a number"),
        ("kind", "51,-1,\n007,52,-1,", "row 3: '007' is listed twice"),
        ("kind,behind", "51,-1,solar,nowhere", "behind 'nowhere', which is not a substation"),
        ("behind", "51,-1,007", "Set its kind"),
    ],
)
def test_a_bad_entry_in_sites_says_where_and_why(folder, columns, cells, message):
    written(folder / "sites.csv", f"site,latitude,longitude,{columns}\n007,{cells}\n")
    with pytest.raises(InputError, match=message):
        open_network(folder)


def test_a_site_without_rows_or_with_a_stray_stamp_fails_alone(folder):
    written(folder / "sites.csv", SITES + "empty,51,-1,,\nstray,,,,\n")
    with (folder / "power.csv").open("a") as file:
        file.write("stray,9999-01-01 00:00:00+00:00,1\nunlisted,2024-01-01 00:00:00+00:00,1\n")
    network = open_network(folder)
    assert len(network.site_data("007").generators) == 1
    assert "Left out 'unlisted': not in the sites table." in network.notes
    for name, message in (("empty", "has no rows"), ("stray", "row 290: the stamp 9999")):
        with pytest.raises(InputError, match=message):
            network.power[name]


def test_narrowing_keeps_the_generators_behind_a_site(folder):
    assert list(open_network(folder, site="007").sites) == ["007", "Farm"]
    assert list(open_network(open_network(folder), site=["FARM"]).sites) == ["Farm"]


def test_times_are_utc_unless_they_show_a_clock_change(folder):
    series = load_mw("2024-03-30").rename("power_mw").rename_axis("period_start")
    series.tz_localize(None).to_frame().assign(site="007").to_csv(folder / "power.csv")
    assert list(open_network(folder).power["007"]["period_start"]) == list(series.index)
    local = series.tz_convert("Europe/London").tz_localize(None)
    local.to_frame().assign(site="007").to_csv(folder / "power.csv")
    with pytest.raises(InputError, match="--timezone Europe/London"):
        open_network(folder)


def test_exclusions_and_a_register_of_nameplates(folder):
    text = "Start,End,Site\n01/02/2024,14/02/2024,FARM\n03/02/2024 10:00,04/02/2024,\n"
    written(folder / "exclusions.csv", text)
    text = "site,date,pv_capacity_mw,pv_nameplate_mw\n007,2024-01-01,,2.3\n007,2023-01-01,1,\n"
    written(folder / "register.csv", text)
    network = open_network(folder)
    assert list(network.site_data("Farm").exclusions["start"]) == [
        utc("2024-02-01"),
        utc("2024-02-03 10:00"),
    ]
    assert len(network.site_data("007").exclusions) == 1
    assert list(network.register["pv_capacity_mw"]) == pytest.approx([1, 2])
    assert any("divided by 1.15" in note for note in network.notes)


def test_overrides_reach_their_site_and_the_generators_behind_it(folder):
    text = (
        "Site;From;To;Action;Reason\n007;14/02/2024;15/02/2024 06:00;Keep;heat wave\n"
        "FARM;;;Sign reversed;\n;01/03/2024;;not a transfer;\n"
    )
    written(folder / "overrides.csv", text)
    data = open_network(folder).site_data("007")
    expected = {
        "site": pd.array(["007", None], "str"),
        "start": [utc("2024-02-14"), utc("2024-03-01")],
        "end": [utc("2024-02-15 06:00"), pd.NaT],
        "verdict": ["keep", "not_transfer"],
        "reason": ["heat wave", ""],
    }
    pd.testing.assert_frame_equal(data.overrides, pd.DataFrame(expected, [0, 2]))
    assert list(data.generators[0].overrides["verdict"]) == ["sign_reversed", "not_transfer"]


@pytest.mark.parametrize(
    ("verdict", "spellings"),
    [
        ("keep", ["KEEP", "keep readings"]),
        ("transfer", ["Transfer", "is a load transfer"]),
        ("not_transfer", ["not_transfer", "Not-Transfer", "no transfer", "NotTransfer"]),
        ("sign_right", ["sign_right", "sign is right", "Correct sign"]),
        ("sign_reversed", ["SIGN_REVERSED", "reversed", "wrong sign", "flip sign"]),
    ],
)
def test_verdicts_as_people_type_them_in_a_frame_without_bounds(folder, verdict, spellings):
    table = pd.DataFrame({"start": None, "end": pd.NaT, "verdict": spellings})
    overrides = open_network({"power": folder / "power.csv", "overrides": table}).overrides
    assert set(overrides["verdict"]) == {verdict}
    assert overrides["start"].isna().all()
    assert str(overrides["start"].dtype) == str(overrides["end"].dtype) == "datetime64[us, UTC]"


def test_tables_with_only_a_header_are_empty(folder):
    written(folder / "exclusions.csv", "start,end\n")
    written(folder / "register.csv", "site,date,pv_capacity_mw")
    written(folder / "overrides.csv", "site,start,end,verdict")
    data = open_network(folder).site_data("007")
    assert data.overrides.empty
    assert data.exclusions.empty
    assert data.register.empty


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("exclusions.csv", "start,end\n2024-02-01,2024-02-01\n", "row 2: the end is not after"),
        ("exclusions.csv", "site,start,end\n008,2024-02-01,2024-02-02\n", "'008' is not a site"),
        ("exclusions.csv", "start,end\n2024-02-01,\n", "row 2: 'end' is '', not a date"),
        ("overrides.csv", "start,end,verdict\n,,wrong\n", "row 2: 'wrong' is not a verdict"),
        ("overrides.csv", "start,end,verdict\nsoon,,keep\n", "row 2: 'start' is 'soon'"),
        ("register.csv", "site,date,mw\n007,2024-02-01,1\n", "no column 'pv_capacity_mw'"),
        ("weather_forecasts.csv", "period_start,temperature_c\n2024-02-01,1\n", "'issue_time'"),
        ("power.parquet", "", "both the power table"),
        ("sites.csv", "site,latitude,longitude\nother,51,-1\n", "same name in both"),
        ("sites.csv", "site,latitude\n007,51\n", "no column 'longitude'"),
        ("loadprism.toml", "format = 2", "needs a newer loadprism"),
    ],
)
def test_a_bad_table_says_why(folder, name, text, message):
    written(folder / name, text)
    with pytest.raises(InputError, match=message):
        open_network(folder)


def test_a_mapping_of_frames_with_weather_for_each_site(folder):
    weather = pd.concat({"007": SERIES, "FARM": SERIES + 1}, names=["site", "period_start"])
    tables = {name: pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("sites", "power")}
    network = open_network(tables | {"weather": weather.rename("temperature_c")})
    assert list(network.weather["Farm"]["temperature_c"]) == list(SERIES + 1)
    with pytest.raises(InputError, match="'wether' is not a table"):
        open_network(tables | {"wether": weather})
    with pytest.raises(TypeError, match="timzone"):
        open_network(tables, timzone="UTC")


def test_more_sites_than_the_limit(folder, monkeypatch):
    monkeypatch.setattr("loadprism.io.limits.SITES", 1)
    for source in (folder, folder / "power.csv"):
        with pytest.raises(InputError, match="2 sites"):
            open_network(source)


def test_power_files_beside_a_sites_table_and_the_weather(folder):
    (folder / "power.csv").unlink()
    for name, header in (("007", "MW"), ("farm", "MW"), ("met", "temperature")):
        SERIES.rename(header).tz_localize(None).to_csv(folder / f"{name}.csv")
    with pytest.raises(InputError, match="--timezone"):
        open_network(folder, weather=folder / "met.csv")
    network = open_network(folder, weather=folder / "met.csv", timezone="UTC")
    assert [len(network.site_data(name).power) for name in network.sites] == [len(SERIES)] * 2
    assert not any("Left out" in note for note in network.notes)
    with pytest.raises(InputError, match="'unit' cannot change a Network"):
        open_network(network, unit="kW")


def test_every_file_of_a_table_is_read_and_the_later_one_revises(folder):
    def save(name, series, column, **more):
        table = series.rename(column).rename_axis("period_start").to_frame()
        table.assign(site="007", **more).to_csv(folder / name)

    later = load_mw("2024-01-15")
    save("power_9.csv", pd.concat([SERIES[-4:] + 1, later + 1]), "power_mw")
    save("power_10.csv", later.mask(later.index == later.index[0]), "power_mw")
    save("weather.csv", SERIES, "temperature_c")
    save("weather_2024-01-14.csv", SERIES[-4:] + 1, "temperature_c")
    save("weather_forecasts_1.csv", later, "temperature_c", issue_time=later.index[0])
    for name in ("notes.csv", "old.zip", "_draft.csv", ".hidden.csv", "power_forecast.csv"):
        written(folder / name, "")
    network = open_network(folder)
    revised = pd.concat([SERIES[:-4], SERIES[-4:] + 1])
    assert_same(power_of(network, "007"), pd.concat([revised, later[:1] + 1, later[1:]]))
    assert "flag" not in network.power["007"]
    assert_same(network.weather["007"].set_index("period_start")["temperature_c"], revised)
    assert len(network.weather_forecasts["007"]) == len(later)
    assert "Not read: 'notes.csv', 'old.zip', 'power_forecast.csv'." in network.notes[0]
    written(folder / "power_11.csv", "")
    with pytest.raises(InputError, match=r"power_11\.csv: it is empty"):
        open_network(folder)


def test_a_revision_that_names_no_site(tmp_path):
    SERIES.rename("MW").to_csv(tmp_path / "power.csv")
    (SERIES[48:96] + 1).rename("MW").to_csv(tmp_path / "power_2024-01-13.csv")
    assert_same(power_of(tmp_path), SERIES + (SERIES.index.day == 13))


def test_sites_are_named_by_their_name_and_not_their_number(folder):
    text = "Substation Number,Substation Name,Latitude,Longitude\n1,007,51,-1\n2,Farm,52,-1\n"
    written(folder / "sites.csv", text)
    assert list(open_network(folder).sites.values()) == [Site("007", 51, -1), Site("Farm", 52, -1)]
