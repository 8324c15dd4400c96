"""The fixed-width alternatives to attention, behind the same interface."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from loadprism.network.arrays import Ints
from loadprism.neural.tokens import PADDING, Token, Vocabulary


class DenseEncoder(eqx.Module):
    """A recurrent network over each variable's slots, oldest first.

    With `masked`, it is GRU-D (Che and others, 2018): a mask channel tells unknown from zero, and
    a missing value and the state both decay, at learned rates, from the last known value towards
    the mean. Without, a missing value is simply zero, which is the design to avoid.
    """

    vocabulary: Vocabulary = eqx.field(static=True)
    masked: bool = eqx.field(static=True)
    start: eqx.nn.Linear
    cell: eqx.nn.GRUCell
    value_decay: Array
    state_decay: eqx.nn.Linear

    def __init__(
        self, vocabulary: Vocabulary, query_size: int, width: int, key: Array, *, masked: bool
    ) -> None:
        keys, variables = jax.random.split(key, 3), len(vocabulary.variables)
        self.vocabulary, self.masked = vocabulary, masked
        self.start = eqx.nn.Linear(query_size, width, key=keys[0])
        self.cell = eqx.nn.GRUCell((1 + masked) * variables, width, key=keys[1])
        self.value_decay = jnp.zeros(variables)
        self.state_decay = eqx.nn.Linear(variables, width, key=keys[2])

    def __call__(self, tokens: Array, query: Array) -> Array:
        """The embedding of (tokens, fields), as seen by one period's query."""
        token = Token(*tokens.T)
        fills = token.slot[:, None] == jnp.arange(len(self.vocabulary.slots))
        table = self._table()
        known = fills.any(axis=0)[table] & (table != PADDING)
        values = jnp.where(known, jnp.where(fills, token.value[:, None], 0).sum(axis=0)[table], 0)
        start = jnp.tanh(self.start(query)), jnp.zeros(table.shape[1]), jnp.zeros(table.shape[1])
        (state, _, _), _ = jax.lax.scan(lambda *each: self._step(*each), start, (values, known))
        return state

    def _step(
        self, carried: tuple[Array, Array, Array], step: tuple[Array, Array]
    ) -> tuple[tuple[Array, Array, Array], None]:
        (state, last, age), (value, known) = carried, step
        if not self.masked:
            return (self.cell(value, state), last, age), None
        last, age = jnp.where(known, value, last), jnp.where(known, 0, age + 1)
        # Values are centred, so the mean that they decay towards is zero.
        guess = last * jnp.exp(-jax.nn.softplus(self.value_decay) * age)
        state = state * jnp.exp(-jax.nn.relu(self.state_decay(age / 4)))
        return (self.cell(jnp.concatenate([guess, known]), state), last, age), None

    def _table(self) -> Ints:
        """(steps, variables): the slots, with each variable's newest in the last step."""
        variable = self.vocabulary.variable
        table = np.full((np.bincount(variable).max(), variable.max() + 1), PADDING)
        for i, column in enumerate(table.T):
            slots = np.flatnonzero(variable == i)
            column[-len(slots) :] = slots
        return table
