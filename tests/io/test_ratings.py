import numpy as np
import pandas as pd
import pytest
from running import run
from simulated import SimulatedSite

import loadprism
from loadprism.network.ratings import monthly_limits

SITE = SimulatedSite(days=30)
WINTER = np.isin(np.arange(1, 13), (11, 12, 1, 2))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "network"
    folder.mkdir()
    (folder / "sites.csv").write_text("site,latitude,longitude,limit_mw,parent\n007,51,0,5,top\n")
    SITE.data.power.assign(site="007").to_parquet(folder / "power.parquet")
    return folder


def limits(folder, text, name="007", **how):
    (folder / "limits.csv").write_text(text, encoding="utf-8")
    network = loadprism.open_network(folder)
    return monthly_limits({**network.sites, **network.groups}[name], **how)


@pytest.mark.parametrize(
    "text",
    [
        "site,months,import_mw\n007,11-2,8",
        "Ratings\n\nSubstation;Months;Import limit (kW)\n007;Nov – February;8000\n;;",
        'site,months,limit_mw\n007,"11, 12, 1 and 2",8',
        "site,from_month,to_month,import\n007,November,2,8",
        "site,month,import_mw\n007,11,8\n007,12,8\n007,1,8\n007,2,8\n007,2,9",
    ],
)
def test_a_seasons_rating_stands_in_for_the_sites_own(folder, text):
    np.testing.assert_array_equal(limits(folder, text), [np.where(WINTER, 8, 5), [5] * 12])


def test_mva_binds_both_ways_at_a_power_factor_unless_the_meter_reads_mva(folder):
    text = "site,export_mw,mva,power_factor\n007,-3,10,\ntop,,20,0.9"
    assert limits(folder, text)[:, 0].tolist() == [9.5, 3]
    assert limits(folder, text, apparent=True)[:, 0].tolist() == [10, 3]
    assert limits(folder, text, "top")[:, 0].tolist() == [18, 18]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site,season,mva\n007,winter,8", "row 2: 'winter' names no months"),
        ("site,months,mva\n007,11-13,8", "names no months"),
        ("site,mva\n8,8", "'8' is not a site"),
        ("site,import_mw\n007,-8", "zero or more"),
        ("site,amps\n007,8", "no column 'import_mw'"),
    ],
)
def test_what_cannot_be_understood_is_named(folder, text, cause):
    with pytest.raises(loadprism.InputError, match=cause):
        limits(folder, text)


def test_ratings_are_saved_and_outlive_an_addition(folder, tmp_path):
    given = limits(folder, "site,months,mva\n007,Nov-Feb,8\ntop,,20")
    saved, more = tmp_path / "saved", tmp_path / "more.csv"
    later = SITE.data.power["period_start"] + pd.Timedelta(days=30)
    SITE.data.power.assign(site="007", period_start=later).to_csv(more, index=False)
    for source in (folder, more):
        assert run("check", source, "--out", saved).exit_code == 0
        network = loadprism.open_network(saved)
        np.testing.assert_array_equal(monthly_limits(network.sites["007"]), given)
        assert network.groups["top"].ratings[0].mva == 20
