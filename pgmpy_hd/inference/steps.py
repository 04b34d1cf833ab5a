"""The two kinds of step in a plan. Each sums some variables out of many cases at once.

A plan works on one vector of logarithms: the tables, then the likelihood findings and messages.
A step adds entries of that vector into *cells*, an array of the eliminated states by the entries
of its messages. Going back, it adds each cell's expected count to the entries that fed it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.covariance import Gradients


@dataclass
class BucketStep:
    """Eliminates one variable, each case having a bucket of its own shape."""

    variable: int
    n_states: int
    cases: Array
    starts: Array  # of each case's entries in the message
    message: slice
    inputs: Array  # the entries of the vector that the matrix's columns stand for
    matrix: sparse.csr_array
    transposed: sparse.csc_array

    def cells(self, values: Array) -> Array:
        return (self.matrix @ values.take(self.inputs)).reshape(self.n_states, -1)

    def spread(self, counts: Array, flat_counts: Array) -> None:
        np.add.at(flat_counts, self.inputs, self.transposed @ counts.ravel())

    def beliefs(self, counts: Array) -> dict[int, Array]:
        return {self.variable: np.add.reduceat(counts, self.starts, axis=1).T}

    def carry(self, gradients: Gradients, chances: Array, totals: Array) -> None:
        """Give the message its gradients, and add the step's covariance."""
        of_inputs = gradients.of(self.inputs)
        gradients.reserve((self.matrix @ np.diff(of_inputs.indptr)).sum())
        means = _averaged(gradients, self.matrix @ of_inputs, chances, totals)
        gradients.keep(self.message.start, means)


@dataclass
class BankStep:
    """Eliminates a few latent variables together where everything around them is observed."""

    variables: list[int]
    cards: list[int]
    cases: Array
    message: slice
    # By layer. Each has the profiles of the one before it, once for each state of further variables.
    inputs: list[Array]  # responses by latent profiles: the cell of a table that each stands for
    responses: list[sparse.csr_array | Array]  # cases by responses, one-hot; dense if faster

    def cells(self, values: Array) -> Array:
        cells = np.zeros(0)
        for inputs, responses in zip(self.inputs, self.responses, strict=True):
            inner, cells = cells, np.ascontiguousarray(values.take(inputs).T @ responses.T)
            if inner.size:
                repeats = cells.reshape(-1, *inner.shape)
                repeats += inner
        return cells

    def spread(self, counts: Array, flat_counts: Array) -> None:
        for inputs, responses in zip(self.inputs[::-1], self.responses[::-1], strict=True):
            if len(counts) > inputs.shape[1]:
                counts = counts.reshape(-1, inputs.shape[1], len(self.cases)).sum(axis=0)
            np.add.at(flat_counts, inputs.ravel(), (responses.T @ counts.T).ravel())

    def beliefs(self, counts: Array) -> dict[int, Array]:
        joint = counts.reshape(*self.cards, -1)
        axes = set(range(len(self.cards)))
        return {v: joint.sum(axis=tuple(axes - {i})).T for i, v in enumerate(self.variables)}

    def carry(self, gradients: Gradients, chances: Array, totals: Array) -> None:
        """Add the step's covariance. No later step reads its message.

        For each profile of the first layer, the others are summed out in turn, as buckets are.
        """
        n_first, means = self.inputs[0].shape[1], None
        layers = [
            (inputs, sparse.block_diag([sparse.csr_array(r)] * (inputs.shape[1] // n_first), "csr"))
            for inputs, r in zip(self.inputs, self.responses, strict=True)
        ]
        for profile in range(n_first):
            chance, message = chances[profile::n_first], None
            for inputs, repeated in reversed(layers):
                inputs = inputs[:, profile::n_first].T
                if message is not None:
                    message, chance = _summed_out(gradients, message, chance, totals, len(inputs))
                of_inputs = gradients.of(inputs.ravel())
                gradients.reserve((repeated @ np.diff(of_inputs.indptr)).sum())
                of_cells = repeated @ of_inputs
                message = of_cells if message is None else of_cells + message
                gradients.reserve(message.nnz)
            gradients.add(message, chance[0] * totals)
            share = sparse.diags_array(chance[0]) @ message
            means = share if means is None else means + share
        gradients.add(means, totals, sign=-1)


def _summed_out(
    gradients: Gradients, of_cells: sparse.csr_array, chances: Array, totals: Array, n_left: int
) -> tuple[sparse.csr_array, Array]:
    """Add the covariance within each of ``n_left`` profiles; give their mean gradients and chances."""
    by_state = chances.reshape(-1, n_left * len(totals))
    left = by_state.sum(axis=0)
    shares = np.divide(by_state, left, out=np.zeros_like(by_state), where=left > 0)
    means = _averaged(gradients, of_cells, shares, left * np.tile(totals, n_left))
    return means, left.reshape(n_left, -1)


def _averaged(
    gradients: Gradients, of_cells: sparse.csr_array, chances: Array, totals: Array
) -> sparse.csr_array:
    """Give the gradients' means over the states, and add their covariance."""
    cells = np.arange(chances.size).reshape(chances.shape)
    pointers = np.arange(0, chances.size + 1, len(chances))
    means = sparse.csr_array((chances.T.ravel(), cells.T.ravel(), pointers)) @ of_cells
    gradients.add(of_cells, (chances * totals).ravel())
    gradients.add(means, totals, sign=-1)
    return means


PlanStep = BucketStep | BankStep
