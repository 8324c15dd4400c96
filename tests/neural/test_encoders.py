import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadprism.neural.attention import NeighbourEncoder, TokenEncoder
from loadprism.neural.dense import DenseEncoder
from loadprism.neural.nodes import LocalTime
from loadprism.neural.places import MOST_FACTS
from loadprism.neural.time_and_space import SpaceEncoder, TimeEncoder
from loadprism.neural.tokens import PADDING, padded_to, tokens_of
from loadprism.neural.weather_tokens import WEATHER_SLOTS

KEY = jax.random.key(0, impl="unsafe_rbg")
QUERY = np.array([0.5, -1.0, 0.2], np.float32)
SLOTS = len(WEATHER_SLOTS.slots)
sets = st.dictionaries(st.integers(0, SLOTS - 1), st.floats(-3, 3), max_size=15)


@eqx.filter_jit
def call(encoder, *arguments):
    return encoder(*arguments)


@pytest.fixture(scope="module")
def encoders():
    size = WEATHER_SLOTS, len(QUERY), 8, KEY
    return eqx.filter_jit(
        lambda: {
            "tokens": TokenEncoder(*size),
            "gru_d": DenseEncoder(*size, masked=True),
            "zero_fill": DenseEncoder(*size, masked=False),
        }
    )()


def tokens(values, lead_days=1.0):
    table = np.full((1, SLOTS), np.nan)
    table[0, list(values)] = list(values.values())
    return tokens_of(table, lead_days)[0]


def differ(first, second):
    return np.abs(first - second).max() > 1e-3


@pytest.mark.parametrize("name", ["tokens", "gru_d"])
@given(values=sets, order=st.permutations(range(30)))
def test_order_and_padding_change_nothing(encoders, name, values, order):
    shuffled = padded_to(tokens(values)[None], 30)[0, order]
    shuffled[shuffled[:, 0] == PADDING, 1:] = np.nan
    first, second = (call(encoders[name], each, QUERY) for each in (tokens(values), shuffled))
    np.testing.assert_allclose(first, second, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize(
    ("name", "can_tell"), [("tokens", True), ("gru_d", True), ("zero_fill", False)]
)
def test_a_true_zero_differs_from_an_absent_value(encoders, name, can_tell):
    zero, absent = (call(encoders[name], tokens(v), QUERY) for v in ({2: 0.0, 6: 1.0}, {6: 1.0}))
    assert differ(zero, absent) == can_tell


@pytest.mark.parametrize("name", ["tokens", "gru_d"])
def test_an_empty_set_has_finite_output_and_gradients(encoders, name):
    total = eqx.filter_value_and_grad(lambda encoder: encoder(tokens({}), QUERY).sum())
    leaves = jax.tree.leaves(eqx.filter_jit(total)(encoders[name]))
    assert len(leaves) > 5
    assert all(np.isfinite(leaf).all() for leaf in leaves)


@pytest.mark.parametrize(
    "other",
    [
        tokens({2: 2.0}),
        tokens({6: 1.0}),
        tokens({1: 1.0}),
        tokens({2: 1.0}, 9),
    ],
    ids=["value", "variable", "time", "lead"],
)
def test_each_part_of_a_token_counts(encoders, other):
    assert differ(*(call(encoders["tokens"], each, QUERY) for each in (tokens({2: 1.0}), other)))


@pytest.mark.parametrize("field", LocalTime._fields)
def test_time_is_embedded_in_all_its_parts(field):
    encoder, clock = eqx.filter_jit(TimeEncoder)(8, KEY), LocalTime(0.5, 2, 0.3, 0, 0, 100, -60)
    other = clock._replace(**{field: 1})
    assert differ(*(call(encoder, np.array(c, np.float32)) for c in (clock, other)))


def test_an_unknown_fact_is_not_an_average_one():
    encoder = eqx.filter_jit(SpaceEncoder)(8, 1, KEY)
    unknown = np.full(MOST_FACTS, np.nan, np.float32)
    average = np.where(np.arange(MOST_FACTS) == 2, 0, unknown)
    first, second = (call(encoder, jnp.zeros(()), jnp.zeros(()), f) for f in (unknown, average))
    assert np.isfinite(first).all()
    assert differ(first, second)


def test_a_silent_neighbour_is_not_one_that_reads_as_usual_and_a_farm_says_nothing_of_demand():
    encoder = eqx.filter_jit(NeighbourEncoder)(KEY)
    links = np.array([[0.5, 0.8, 0.3, 0.9, 0], [0.2, 0.4, 0.9, 0.9, 1]], np.float32)
    silent, usual, cloudy = (
        call(encoder, np.array(values, np.float32), links)
        for values in ([np.nan, 0], [0, 0], [0, 2])
    )
    assert differ(silent[1], usual[1])
    assert differ(cloudy[0], usual[0])
    assert not differ(cloudy[1], usual[1])
