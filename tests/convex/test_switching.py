"""Load transfers, and meters that do not show the direction of flow."""

import numpy as np
import pandas as pd
import pytest
from known_site import card_of, fitted, known_site


def during(known, start, days):
    start = pd.Timestamp(start, tz="UTC")
    return (known.table.index >= start) & (known.table.index < start + pd.Timedelta(days=days))


@pytest.mark.parametrize(
    ("start", "days", "factor"),
    [
        ("2022-02-03 10:00", 14, 1.6),
        ("2022-12-20 15:30", 14, 1.6),
        ("2022-05-11 08:00", 14, 0.4),
        ("2021-10-05 12:00", 90, 1.3),
        ("2023-06-15 09:00", 16, 1.6),
        ("2021-07-01 00:00", 12, 1.6),
    ],
)
def test_a_transfer_is_listed_and_moves_no_card(start, days, factor):
    known = known_site()
    switched = during(known, start, days)
    result = fitted(known.data(known.power() * np.where(switched, factor, 1)))
    (transfer,) = result.transfers.itertuples()
    assert abs(transfer.start - pd.Timestamp(start, tz="UTC")) < pd.Timedelta("3h")
    assert np.sign(transfer.step_mw) == np.sign(factor - 1)
    assert (result.components.flag[switched] != "ok").mean() > 0.99
    assert result.flag_counts["transfer"] < 1.05 * switched.sum()
    modelled = (result.card.quantity != "peak_metered").to_numpy()
    plain = card_of(known.data()).estimate
    np.testing.assert_allclose(
        result.card.estimate[modelled], plain[modelled], rtol=0.05, atol=0.02
    )


def test_a_heat_wave_that_the_model_cannot_follow_is_no_transfer():
    known = known_site()
    hours = (known.table.index - pd.Timestamp("2022-07-18", tz="UTC")) / pd.Timedelta("1h")
    afternoons = np.exp(-(((hours % 24 - 16) / 5) ** 2)) * during(known, "2022-07-18", 3)
    result = fitted(known.data(known.power() + 6 * np.asarray(afternoons)))
    assert (result.components.flag == "ok").all()


def test_a_lasting_change_gets_a_level_and_keeps_its_rows():
    known = known_site()
    result = fitted(known.data(known.power() + 2.0 * during(known, "2022-03-15", 9999)))
    (change,) = result.transfers.itertuples()
    assert pd.isna(change.end)
    assert change.step_mw == pytest.approx(2, rel=0.15)
    assert result.flag_counts["transfer"] < 10
    slopes = result.card.quantity.str.contains("slope").to_numpy()
    plain = card_of(known.data()).estimate
    np.testing.assert_allclose(result.card.estimate[slopes], plain[slopes], rtol=0.05)


@pytest.mark.parametrize("reactive", [0.0, 0.4])
def test_the_sign_of_an_exporting_site_is_restored(reactive):
    known = known_site(days=400)
    power = known.power(pv=7, noise=0.2)
    result = fitted(known.data(np.hypot(power, reactive), column="power_mva"))
    assert (power < 0).mean() > 0.05
    assert np.abs(result.components.observed_mw - power.to_numpy()).mean() < 0.03
    np.testing.assert_allclose(result.card.estimate, card_of(known.data(power)).estimate, rtol=0.05)


@pytest.mark.parametrize("pv", [2.0, 0.0, -2.0], ids=["solar", "none", "air conditioning"])
def test_no_export_is_invented(pv):
    known = known_site(days=400)
    result = fitted(known.data(known.power(pv=pv), column="power_mva"))
    assert (result.components.observed_mw > 0).all()
    assert any("Nothing shows export" in note for note in result.notes)


def test_export_by_hidden_wind_is_restored_and_is_no_transfer():
    known = known_site(days=400, minutes=60)
    result = fitted(known.data(known.power(wind=9).abs(), known.table.columns[:3], "power_mva"))
    assert result.components.wind_mw.mean() == pytest.approx(9 * known.table.wind.mean(), rel=0.1)
    assert result.transfers.empty
