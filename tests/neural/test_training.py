import math
from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import pytest
from simulated import SimulatedSite, day, view

from loadprism.forecasting.outages import SCENARIOS
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.neural.correction import Correction
from loadprism.neural.descent import corrections, untrained
from loadprism.neural.forecaster import Encoder
from loadprism.neural.nodes import Air, LocalTime, unit_power
from loadprism.neural.places import UNSEEN, Places
from loadprism.neural.settings import Settings
from loadprism.neural.shrinkage import Shrinkage, validated_shrinkage
from loadprism.neural.tokens import Token
from loadprism.neural.trained import Trained, arrays_of
from loadprism.neural.training import Trainer
from loadprism.neural.weather_tokens import WEATHER_SLOTS
from loadprism.physics.sky import Sun

WHOLE = Shrinkage(shift=(1, 1, 1), stretch=(1, 1, 1), familiar_c=(-50, 50))
UNTIL_S = day(165)


class Interrupted(Exception):
    pass


def with_target(examples, target):
    return examples._replace(outcomes=examples.outcomes._replace(target=target))


def fit(site, examples, rounds, earlier=None, **options):
    places = Places().including([site.data.site])
    located = examples._replace(rows=examples.rows.located(site.data.site, places))
    return Trainer(Settings(rounds=rounds), 0, **options).fit(located, places, UNTIL_S, earlier)


def with_trust(model, trust):
    return Trained(model.description.model_copy(update={"trust": trust}), model.weights)


@pytest.fixture(scope="module")
def hidden_heating(examples):
    """The power of a known bias: in a wind, the site feels colder than its weather says."""
    rows = examples.rows
    token = Token(*np.moveaxis(rows.weather.astype(float), 2, 0))
    now = WEATHER_SLOTS.slots.index(("wind_speed_100m_m_s", 0, 0.5))
    air = Air(*rows.air.T)
    felt = air._replace(
        temperature_c=air.temperature_c - (token.value * (token.slot == now)).sum(1)
    )
    sun, time = Sun(*rows.sun.T), LocalTime(*rows.clock.T)
    given, true = (unit_power(a, sun, 51.0, time)[:, 0] for a in (air, felt))
    return rows.sizes[:, 0] * (true - given)


@pytest.fixture(scope="module")
def biased(examples, hidden_heating):
    noise = np.random.default_rng(0).normal(0, 0.4, len(hidden_heating))
    return with_target(examples, hidden_heating + noise)


@pytest.fixture(scope="module")
def fitted(site, biased):
    return fit(site, biased, rounds=6)


def test_the_untrained_model_is_the_structural_forecast(site, fitted):
    model = replace(with_trust(fitted.model, WHOLE), weights=arrays_of(untrained(Settings(), 3)))
    for data in (site.data, SimulatedSite(days=120, kind="solar").data):
        known = view(data, day(100))
        ours, structural = Encoder(data, [(0, model)])(known), Structural()(known)
        np.testing.assert_allclose(ours.quantiles_mw, structural.quantiles_mw, atol=1e-5)
        np.testing.assert_allclose(list(ours.corrections_mw.values()), 0, atol=1e-5)


def test_a_weather_bias_is_learned_through_the_heating_node(biased, hidden_heating, fitted):
    correction = corrections(fitted.model.model(), biased.rows)
    assert np.corrcoef(correction.devices[:, 0], hidden_heating)[0, 1] > 0.8
    assert min(fitted.scores) < 0.9
    assert min(fitted.model.description.trust.shift) >= 0.5


def test_training_stops_early_and_trusts_no_shift_that_the_later_period_denies(site, examples):
    later = examples.outcomes.origin_s > day(120)
    reversing = with_target(examples, np.where(later, examples.outcomes.target - 0.5, 1.0))
    model, scores = fit(site, reversing, rounds=30)
    assert model.description.trust.shift == (0, 0, 0)
    assert len(scores) < 12


def test_trust_is_the_share_of_a_correction_that_was_right(examples):
    rng, size = np.random.default_rng(0), len(examples.outcomes.target)
    shift, first_day = rng.normal(0, 1, size), examples.outcomes.lead_days < 1
    target = np.where(first_day, 1, 0.5) * shift + rng.normal(0, 0.3, size)
    correction = Correction(shift, np.zeros((size, 12)), np.zeros((size, 4)))
    trust = validated_shrinkage(correction, with_target(examples, target), examples.rows)
    assert trust.shift == pytest.approx((0.9, 0.45, 0.45), abs=0.16)
    assert trust.stretch == (0, 0, 0)


def test_trust_fades_in_unfamiliar_weather_and_at_an_unseen_site(examples):
    rows = examples.rows.at(slice(3))
    rows = rows._replace(identity=np.array([1, 1, UNSEEN]), air=np.outer([10, 59, 10], [1, 0, 0]))
    whole = Correction(np.ones(3), np.ones((3, 12)), np.ones((3, 4)))
    assert WHOLE.applied(whole, rows, np.zeros(3)).shift == pytest.approx([1, 0.05, 0.5], abs=0.01)


def test_an_interrupted_training_resumes_to_the_same_weights(site, biased, fitted, tmp_path):
    def interrupt(number, _score):
        if number == 4:
            raise Interrupted

    with pytest.raises(Interrupted):
        fit(site, biased, rounds=6, on_round=interrupt, checkpoints=tmp_path)
    rounds = []
    resumed = fit(site, biased, 6, on_round=lambda n, _: rounds.append(n), checkpoints=tmp_path)
    assert rounds == [5, 6]
    np.testing.assert_equal(resumed.model.weights, fitted.model.weights)


def test_fine_tuning_starts_from_the_earlier_model_and_is_not_flattered_by_it(site, biased, fitted):
    modest = Shrinkage(shift=(0.2, 0.2, 0.2), stretch=(0, 0, 0), familiar_c=(0, 1))
    tuned = fit(site, biased, rounds=1, earlier=with_trust(fitted.model, modest))
    assert tuned.scores[0] < 0.9 < fitted.scores[0]
    assert tuned.model.description.trust.shift == modest.shift


def test_examples_from_a_few_days_train_nothing(site, examples):
    few = examples.at(np.flatnonzero(examples.outcomes.origin_s < day(58)))
    assert fit(site, few, rounds=1) is None


def test_any_outage_at_an_unseen_site_gets_an_ordered_forecast(fitted):
    unseen = SimulatedSite(days=130, name="elsewhere", latitude=-34.0, step_s=1800).data
    encoder, moved = Encoder(unseen, [(-math.inf, with_trust(fitted.model, WHOLE))]), 0
    for scenario in SCENARIOS:
        known = view(unseen, day(110), scenario)
        forecast = encoder(known)
        assert (np.diff(forecast.quantiles_mw) >= 0).all()
        moved += np.abs(forecast.quantiles_mw - Structural()(known).quantiles_mw).max() > 1e-3
    assert moved == len(SCENARIOS)


@pytest.mark.parametrize(
    "change",
    [{"encoder": "gru_d"}, {"encoder": "zero_fill"}, {"physics": False}, {"time_and_space": False}],
)
def test_each_alternative_takes_the_same_rows(examples, change):
    def corrected(rows):
        return jax.vmap(untrained(Settings(**change), 0))(rows)

    shapes = eqx.filter_eval_shape(corrected, examples.rows.at(slice(5)))
    assert [each.shape for each in shapes] == [(5,), (5, 12), (5, 4)]
