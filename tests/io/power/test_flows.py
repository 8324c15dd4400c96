"""Import, export and tariff registers, under the names that utilities give them."""

import numpy as np
import pandas as pd
import pytest
from exports import assert_same, iso, load_mw, power_of, rows, written

from loadprism.io.open import open_network
from loadprism.network.errors import InputError

NET = load_mw() - 3
IMPORT, EXPORT = NET.clip(lower=0), (-NET).clip(lower=0)
BY_DAY = (NET.index.hour >= 7) & (NET.index.hour < 23)
PAIRS = [
    ("Import (MW)", "Export (MW)"),
    ("Delivered", "Received"),
    ("Netzbezug", "Einspeisung"),
    ("Soutirage", "Injection"),
    ("Levering", "Teruglevering"),
    ("Consumo registado, Ativa", "Injeção registada, Ativa"),
    ("Energia pobrana", "Energia oddana"),
    ("energyFromGrid", "energyToGrid"),
    ("1.8.0", "2.8.0"),
    ("1-1:1.29.0*255", "1-1:2.29.0*255"),
    ("A+", "A-"),
    ("E1", "B1"),
    ("AI", "AE"),
    ("AE", "AS"),
    ("Del", "Rec"),
    ("Consumption", "Surplus Generation"),
]


def wide(columns):
    return pd.DataFrame(columns).rename_axis("time")


@pytest.mark.parametrize(("taken", "given"), PAIRS)
@pytest.mark.parametrize("summed", [False, True])
def test_export_is_netted_in_columns_and_in_rows(tmp_path, taken, given, summed):
    channels = {given: EXPORT, taken: IMPORT}
    wide(channels).to_csv(tmp_path / "wide.csv", sep=";")
    header = "OBIS" if taken[0] == "1" else "Read type"
    pd.concat(channels, names=[header, "time"]).rename("value").to_csv(tmp_path / "long.csv")
    for name in ("wide", "long"):
        assert_same(power_of(tmp_path / f"{name}.csv", name, unit="MW", sum=summed), NET)


def test_export_written_as_negative_or_left_blank_counts_the_same():
    assert_same(power_of(wide({"import MW": IMPORT, "export MW": -EXPORT})), NET)
    in_turn = {"import MW": NET[NET >= 0], "export MW": -NET[NET < 0]}
    assert_same(power_of(wide(in_turn)), NET)


def test_a_missing_channel_makes_the_net_missing_and_an_empty_export_does_not():
    found = power_of(wide({"import MW": IMPORT, "export MW": EXPORT.drop(NET.index[4])}))
    assert_same(found, NET.mask(NET.index == NET.index[4]))
    assert_same(power_of(wide({"import MW": IMPORT, "export MW": np.nan})), IMPORT)


def test_a_generators_net_output_is_positive_and_export_alone_keeps_its_sign():
    table = wide({"import MW": EXPORT, "export MW": IMPORT})
    assert_same(power_of(table, kind="solar"), NET)
    assert_same(power_of(table, column="export"), IMPORT)


def test_each_site_nets_its_own_channels():
    table = wide({"Ash import": IMPORT, "Ash export": EXPORT, "Elm import": NET + 3})
    table["Elm export"] = 3.0
    assert list(open_network(table, unit="MW").sites) == ["Ash", "Elm"]
    for name in ("Ash", "Elm"):
        assert_same(power_of(table, name, unit="MW"), NET)


def test_files_of_import_and_export_are_netted_by_a_sum(tmp_path):
    for name, series in (("home import", IMPORT), ("home export", EXPORT)):
        written(tmp_path / f"{name}.csv", rows("time,MW", iso(NET.index), series))
    assert_same(power_of(tmp_path, sum=True), NET)


@pytest.mark.parametrize("idle", [0.0, np.nan])
@pytest.mark.parametrize(
    ("day", "night"),
    [("Import day", "Import night"), ("Bezug HT", "Bezug NT"), ("1.8.1", "1.8.2")],
)
def test_registers_are_joined_and_not_added_to_their_total(day, night, idle):
    table = wide({day: IMPORT.where(BY_DAY, idle), night: IMPORT.mask(BY_DAY, idle)})
    assert_same(power_of(table, unit="MW"), IMPORT)
    assert_same(power_of(table.assign(Export=EXPORT), unit="MW"), NET)
    assert_same(power_of(table.assign(Import=IMPORT, Export=EXPORT), unit="MW"), NET)


def test_registers_that_change_within_a_half_hour():
    fine = load_mw(periods=192, freq="15min")
    by_day = np.arange(192) % 96 > 28
    table = wide({"Day MW": fine.where(by_day), "Night MW": fine.mask(by_day)})
    assert_same(power_of(table), fine.resample("30min").mean())


def test_a_doubtful_direction_is_asked_for():
    table = wide({"Bezug": IMPORT, "Lieferung": EXPORT})
    with pytest.raises(InputError, match=r"'Lieferung' may flow the other way.*--export"):
        open_network(table, unit="MW", column="*", sum=True)
    assert_same(power_of(table, unit="MW", export="lieferung"), NET)
    with pytest.raises(InputError, match="--export: there is no 'x'"):
        open_network(table, unit="MW", column="Bezug", export="x")


def test_feeders_with_the_names_of_codes_are_added():
    assert_same(
        power_of(wide(dict.fromkeys(["B1", "C1", "E1"], NET)), unit="MW", sum=True), 3 * NET
    )


def test_a_sum_of_series_that_never_overlap_is_refused():
    with pytest.raises(InputError, match="never overlap"):
        open_network(wide({"T1 MW": NET[:50], "T2 MW": NET[50:]}), sum=True)


def test_other_quantities_among_the_channels_are_left_out():
    channels = {"Import (kW)": 1e3 * IMPORT, "Export (kW)": 1e3 * EXPORT, "Voltage": NET + 230}
    channels |= {"Reactive import": NET, "Price (€/MWh)": NET}
    assert_same(power_of(pd.concat(channels, names=["type", "time"]).rename("value")), NET)


def test_cells_that_repeat_their_unit_are_still_a_channel():
    table = wide({"Import (MW)": IMPORT.astype(str) + " MW", "Export (MW)": EXPORT})
    assert_same(power_of(table), NET)
    with pytest.raises(InputError, match="is not a number"):
        open_network(table.replace(" MW", " kW", regex=True))


def test_reactive_channels_under_their_codes_are_left_out():
    channels = {"AI": IMPORT, "AE": EXPORT, "RI": IMPORT, "RE": IMPORT}
    table = pd.concat(channels, names=["Channel", "time"]).rename("value")
    assert_same(power_of(table, unit="MW", sum=True), NET)


def test_rows_that_name_direction_and_register_between_two_dates(tmp_path):
    ends = (NET.index + pd.Timedelta("30min")).strftime("%d-%m-%Y;%T")
    names = np.char.add(np.where(NET > 0, "Afname ", "Injectie "), np.where(BY_DAY, "Dag", "Nacht"))
    header = "Van datum;Van tijdstip;Tot datum;Tot tijdstip;Register;Volume;Eenheid"
    cells = (NET.index.strftime("%d-%m-%Y;%T"), ends, names, NET.abs().round(3), ["MW"] * len(NET))
    path = written(tmp_path / "a.csv", rows(header, *cells, separator=";"))
    assert_same(power_of(path, timezone="UTC"), NET)
