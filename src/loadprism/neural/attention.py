"""Attention over sets of tokens: of the weather, and of the neighbours' readings."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from loadprism.neighbours.nearby import Link
from loadprism.neural.tokens import PADDING, Token, Vocabulary

_HEADS = 4
NEIGHBOUR_WIDTH = 8
_LARGEST_VALUE = 8.0


class TokenEncoder(eqx.Module):
    """Embeds a set of any size, in any order. An empty set gives zeros.

    A token is its value's embedding plus that of its variable, time and lead. The value's
    embedding depends on the last three too: a warm hour and a warm day mean different things.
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
        self.source = 0.2 * jax.random.normal(keys[2], (2 * width,))
        self.asking = eqx.nn.Linear(query_size, width, key=keys[3])

    def __call__(self, tokens: Array, query: Array) -> Array:
        """The embedding of (tokens, fields), as seen by one period's query."""
        token = Token(*tokens.T[..., None])
        real = token.slot != PADDING
        times = jnp.arcsinh(self.vocabulary.hours)
        slots = self.variable[self.vocabulary.variable] + jax.vmap(self.time)(times)
        meaning = (
            slots[token.slot[:, 0].astype(jnp.int32)]
            + jnp.where(real, token.lead_days / (token.lead_days + 4), 0) * self.source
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


class NeighbourEncoder(eqx.Module):
    """Sums the readings that there are, each under weights that its link to the site gives.

    The weights are not normalised, as they are in `TokenEncoder`: a regression adds its terms.
    """

    asking: eqx.nn.Linear

    def __init__(self, key: Array) -> None:
        self.asking = eqx.nn.Linear(len(Link._fields) + 3, NEIGHBOUR_WIDTH - 2, False, key=key)

    def __call__(self, values: Array, links: Array) -> tuple[Array, Array]:
        """What they say of the weather, and what of demand, on which a farm is silent."""
        link, real = Link(*links.T), ~jnp.isnan(values)
        near = link.weight * link.nearness, link.correlation**3, link.solar * link.nearness
        asked = jax.vmap(self.asking)(jnp.column_stack([*link, *near]))
        heard = jnp.column_stack([link.weight, asked / jnp.sqrt(1 + (link.nearness > 0).sum())])
        value = jnp.clip(jnp.where(real, values, 0), -_LARGEST_VALUE, _LARGEST_VALUE)
        told = jnp.column_stack([heard * value[:, None], real * link.weight * link.correlation])
        return told.sum(axis=0), jnp.dot(1 - link.is_farm, told)
