"""Attention over a set of tokens: the WeatherEncoder, and its twin for recent readings."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from loadprism.neural.tokens import PADDING, Token, Vocabulary

_HEADS = 4
_FAR_KM = 50.0


class TokenEncoder(eqx.Module):
    """Embeds a set of any size, in any order. An empty set gives zeros.

    A token is its value's embedding plus that of its variable, time, lead and place. The value's
    embedding depends on the last four too: a warm hour and a warm day mean different things.
    """

    vocabulary: Vocabulary = eqx.field(static=True)
    variable: Array
    time: eqx.nn.MLP
    source: Array
    asking: eqx.nn.Linear

    def __init__(self, vocabulary: Vocabulary, query_size: int, width: int, key: Array) -> None:
        keys = jax.random.split(key, 4)
        self.vocabulary = vocabulary
        self.variable = 0.5 * jax.random.normal(keys[0], (len(vocabulary.variables), 2 * width))
        self.time = eqx.nn.MLP(2, 2 * width, width, 1, jnp.sin, key=keys[1])
        self.source = 0.2 * jax.random.normal(keys[2], (2, 2 * width))
        self.asking = eqx.nn.Linear(query_size, width, key=keys[3])

    def __call__(self, tokens: Array, query: Array) -> Array:
        """The embedding of (tokens, fields), as seen by one period's query."""
        token = Token(*tokens.T[..., None])
        real = token.slot != PADDING
        times = jnp.arcsinh(self.vocabulary.hours)
        slots = self.variable[self.vocabulary.variable] + jax.vmap(self.time)(times)
        meaning = (
            slots[token.slot[:, 0].astype(jnp.int32)]
            + jnp.where(real, token.lead_days / (token.lead_days + 4), 0) * self.source[0]
            + jnp.where(real, jnp.tanh(token.distance_km / _FAR_KM), 0) * self.source[1]
        )
        identity, direction = jnp.split(meaning, 2, axis=1)
        value = jnp.where(real, token.value, 0) * direction
        keys = (identity + value) * self.asking(query)
        # Bounded logits keep the exponential finite, and stop a head from fixing on one token.
        logits = jnp.tanh(keys.reshape(len(tokens), _HEADS, -1).sum(axis=2) / 4) * 4
        weights = jnp.where(real, jnp.exp(logits), 0)
        # The 1 is attention paid to nothing, which is all that an empty set leaves.
        weights = weights / (1 + weights.sum(axis=0))
        content = (value + jax.nn.relu(identity + value) / 2).reshape(len(tokens), _HEADS, -1)
        return 3 * (weights[..., None] * content).sum(axis=0).ravel()
