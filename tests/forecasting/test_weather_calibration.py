import numpy as np
import pandas as pd
import pytest
from simulated import SimulatedSite, day, view

from loadprism.forecasting.structural.drivers import drivers_of
from loadprism.forecasting.structural.outlook import weather_outlook

SITE = SimulatedSite(days=420)
ARCHIVE, LATEST = range(100, 401), [400]


def temperatures(data):
    """Members over the horizon, as departures from normal."""
    known = view(data, day(400), stand_in=False)
    outlook = weather_outlook(known, drivers_of(known.history.conditions))
    return outlook.members["temperature_c"] - outlook.normals["temperature_c"][-336:]


def warmed(degrees):
    return lambda run: run.assign(temperature_c=run["temperature_c"] + degrees)


def test_with_no_archive_a_run_is_believed_less_and_less():
    plain, warm = (temperatures(SITE.with_runs(LATEST, warmed(d))) for d in (0, 5))
    runs = (warm - plain).mean(axis=0) / 5
    assert runs[0] > 0.9 > runs[24 * 5] > 0.5 > runs[24 * 10] > runs[-1] > 0
    spread = plain.std(axis=0)
    assert 0.5 < spread[:24].mean() < 0.5 * spread[-24:].mean()


def test_an_archive_teaches_a_runs_bias_and_its_skill():
    known = view(SITE.data, day(400))
    truth = weather_outlook(known, drivers_of(known.history.conditions))
    actual = (truth.members["temperature_c"] - truth.normals["temperature_c"][-336:])[0]
    taught, untaught = (temperatures(SITE.with_runs(d, warmed(3))) for d in (ARCHIVE, LATEST))
    assert (untaught.mean(axis=0) - actual)[:48].mean() > 2
    assert abs((taught.mean(axis=0) - actual)[:48].mean()) < 0.7
    assert taught[:, -48:].std(axis=0).mean() < 0.6 * untaught[:, -48:].std(axis=0).mean()


def test_an_archive_of_useless_runs_leaves_the_climate():
    rng = np.random.default_rng(0)

    def useless(run):
        return run.assign(temperature_c=8 + rng.normal(0, 4) + rng.normal(0, 1, len(run)))

    doubted, none = temperatures(SITE.with_runs(ARCHIVE, useless)), temperatures(SITE.data)
    assert doubted[:, 72:].std(axis=0).mean() == pytest.approx(
        none[:, 72:].std(axis=0).mean(), rel=0.15
    )


def test_an_ensemble_that_splits_gives_two_humps_not_their_mean():
    def split(run):
        return pd.concat(warmed(d)(run).assign(member=i) for i, d in enumerate([-6, 6] * 5))

    members = temperatures(SITE.with_runs(LATEST, split))[:, 30]
    assert np.abs(members - members.mean()).min() > 3


def test_without_a_run_todays_weather_fades_to_normal():
    known = view(SITE.data, day(400), stand_in=False)
    outlook = weather_outlook(known, drivers_of(known.history.conditions))
    today = (outlook.past["temperature_c"] - outlook.normals["temperature_c"][:-336])[-12:].mean()
    mean = temperatures(SITE.data).mean(axis=0)
    assert 0.8 < mean[0] / today < 1
    assert abs(mean[-1] / today) < 0.02
