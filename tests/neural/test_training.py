from dataclasses import replace

import jax
import numpy as np
import pytest
from running import shorten_gate
from simulated import SimulatedSite, day, view
from town import PLACE, TIMES, flows, net_mw, town

import loadprism
from loadprism.forecasting.outages import SCENARIOS
from loadprism.forecasting.protocol import LEVELS
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.neighbours.told import with_neighbours
from loadprism.neural.blend import (
    Blend,
    Changes,
    best_shares,
    blend_of,
    relative_scores,
    scores_by_share,
)
from loadprism.neural.descent import untrained
from loadprism.neural.examples import Views, examples_of
from loadprism.neural.forecaster import Encoder
from loadprism.neural.places import Places
from loadprism.neural.reconstruction import Reconstruction
from loadprism.neural.rows import whereabouts
from loadprism.neural.settings import Settings
from loadprism.neural.trained import Trained
from loadprism.neural.training import Trainer
from loadprism.pipeline.executor import Workers
from loadprism.pipeline.surveys import Surveys
from loadprism.prepare.history import history_of

UNTIL_S = day(150)
HALF = Blend(model=(0.5, 0.5, 0.5))


class Interrupted(Exception):
    pass


@pytest.fixture(scope="module")
def examples(site):
    return {site.data.site: examples_of(site.data, None, UNTIL_S, Views(0, True), 9999, 4)}


def fit(examples, rounds=10, earlier=None, **options):
    trainer = Trainer(Settings(rounds=rounds), 0, **options)
    return trainer.fit(dict(examples), day(120), UNTIL_S, lambda _: HALF, earlier)


@pytest.fixture(scope="module")
def trained(examples):
    errors = []
    return fit(examples, on_round=lambda _, error: errors.append(error)), errors


@pytest.fixture(scope="module")
def fitted(trained):
    return trained[0]


def test_training_lowers_the_error_and_moves_the_devices(examples, trained):
    model, errors = trained
    (own,) = examples.values()
    assert errors[-1] < 0.5 * errors[0]
    assert model.weights["sites.adjustments.heating"][1] != 0
    assert 0 < np.abs(model.weights["sites.sizes.pv"][1] - own.sizes["pv"]).max() < 0.5


def test_an_interrupted_training_resumes_to_the_same_weights(examples, fitted, tmp_path):
    def interrupt(number, _error):
        if number == 8:
            raise Interrupted

    with pytest.raises(Interrupted):
        fit(examples, on_round=interrupt, checkpoints=tmp_path)
    rounds = []
    resumed = fit(examples, on_round=lambda n, _: rounds.append(n), checkpoints=tmp_path)
    assert rounds == [9, 10]
    np.testing.assert_equal(resumed.weights, fitted.weights)


def test_fine_tuning_starts_from_the_earlier_model(examples, fitted):
    errors = []
    for earlier in (None, fitted):
        fit(examples, 1, earlier, on_round=lambda _, error: errors.append(error))
    assert errors[1] < 0.6 * errors[0]


def scored(changes_are_right, rng):
    """A fortnight's scores, under a change that foretells the miss or points away from it."""
    quantiles_mw = np.tile(np.log(LEVELS / (1 - LEVELS)), (336, 1))
    miss_mw = 1.5 * np.sin(np.arange(336) / 20)
    change_mw = miss_mw * (1 if changes_are_right else -1)
    return scores_by_share(
        miss_mw + rng.logistic(0, 0.5, 336), quantiles_mw, Changes(0 * miss_mw, change_mw)
    )


def test_the_blend_takes_only_what_helped_and_its_score_can_show_harm():
    rng = np.random.default_rng(0)
    good, bad = ([scored(is_right, rng) for _ in range(4)] for is_right in (True, False))
    blend = blend_of(best_shares(good, sites=2))
    assert min(blend.model) >= 0.5
    assert blend_of(best_shares(bad, sites=2)) == Blend()
    assert blend_of(best_shares(good, sites=1)) == Blend()
    assert relative_scores(sum(good), blend)["relative_score"] < 0.9
    assert relative_scores(sum(bad), blend)["relative_score"] > 1.3


def test_with_no_share_it_is_the_structural_forecast_and_says_if_it_saw_the_answer(site, fitted):
    none = Trained(fitted.description.model_copy(update={"blend": Blend()}), fitted.weights)
    encoder = Encoder(Structural(), [(0, none)])
    for number, warnings in ((140, ("seen_by_model",)), (155, ())):
        known = view(site.data, day(number))
        np.testing.assert_allclose(
            encoder(known).quantiles_mw, Structural()(known).quantiles_mw, atol=1e-5
        )
        assert encoder(known).warnings == warnings


def test_a_new_site_is_forecast_in_any_outage_without_retraining(fitted):
    unseen = SimulatedSite(days=130, name="elsewhere", latitude=-34.0, step_s=1800)
    encoder = Encoder(Structural(), [(0, fitted)])
    for scenario in SCENARIOS:
        known = view(unseen.data, day(110), scenario)
        ours, plain = encoder(known).quantiles_mw, Structural()(known).quantiles_mw
        errors = [np.abs(mw[:, 6] - unseen.actual_mw(known)).mean() for mw in (ours, plain)]
        assert (np.diff(ours) >= 0).all()
        assert errors[0] != errors[1]
        assert errors[0] < 1.3 * errors[1]


@pytest.mark.parametrize(
    "change",
    [{"encoder": "gru_d"}, {"encoder": "zero_fill"}, {"physics": False}, {"time_and_space": False}],
)
def test_each_alternative_takes_the_same_rows(examples, change):
    ((site, own),) = examples.items()

    def curves(rows):
        model = untrained(Settings(**change), 1, {}, 0)
        return jax.vmap(model, (0, None))(rows, whereabouts(site, Places())).curves

    assert jax.eval_shape(curves, own.rows.at(slice(5))).shape == (5, 48)


@pytest.fixture(scope="module")
def town_model(tmp_path_factory):
    """Of sites whose reported sky is half another day's."""
    network, folder = town(net_mw().iloc[:, :6]), tmp_path_factory.mktemp("model")
    ghi = PLACE.weather["ghi_w_m2"]
    network.weather[None]["ghi_w_m2"] = (ghi + ghi.shift(48 * 3).bfill()) / 2
    result = loadprism.train(network, settings=Settings(rounds=8, origins=1), workers=1)
    result.save(folder)
    return network, result.model, folder


def test_hidden_solar_does_not_leak_into_demand(town_model):
    network, model, _ = town_model
    data, told = Surveys(network, Workers(), None, one_by_one=True).load("site 3")
    history = history_of(data)
    under_sky = with_neighbours(history, told := told.on(history.grid)).conditions
    parts = Reconstruction(model, history.conditions, under_sky, told.nearby).parts_mw(
        history.usable_mw
    )
    solar_mw = flows()[1]["site 3"]
    cloud_mw = solar_mw - solar_mw.groupby([TIMES.month, TIMES.time]).transform("mean")
    response = {name: np.polyfit(cloud_mw, mw, 1)[0] for name, mw in parts.items()}
    assert response["pv"] > 0.7
    assert abs(response["base"]) < 0.12


def test_fit_takes_its_weather_and_its_expected_readings(town_model, monkeypatch):
    shorten_gate(monkeypatch)
    network, _, folder = town_model
    power = network.power["site 3"]
    lost = (power.index // 48 // 7) == 20
    gappy = replace(network, power={**network.power, "site 3": power[~lost]})
    plain, helped = (
        loadprism.fit(gappy, site="site 3", workers=1, encoder=e) for e in (None, folder)
    )
    errors = [(r.components.normal_mw - power.power_mw)[lost].abs().mean() for r in (plain, helped)]
    assert errors[0] != errors[1] < 1.2 * errors[0]
    assert (plain.components.pv_mw != helped.components.pv_mw).any()
    assert helped.components.pv_mw.sum() == pytest.approx(plain.components.pv_mw.sum(), rel=0.1)
