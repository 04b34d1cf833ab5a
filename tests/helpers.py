"""Small models, generated ones, and inference by enumeration of the joint table."""

import itertools

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd


def network(edges=(), nodes=(), latents=(), cpds=()):
    model = DiscreteBayesianNetwork(list(edges))
    model.add_nodes_from(nodes)
    model.latents = set(latents)
    model.add_cpds(*cpds)
    return model


def cpd(node, rows, parents=None, states=None, experience=None):
    """Build a table from its rows. ``parents`` maps each to its states."""
    rows = np.atleast_2d(rows)
    parents = {parent: list(names) for parent, names in (parents or {}).items()}
    arguments = (node, rows.shape[1], rows.T, list(parents) or None)
    cards = [len(names) for names in parents.values()] or None
    names = {node: list(states or range(rows.shape[1])), **parents}
    if experience is None:
        return TabularCPD(*arguments, cards, names)
    return hd.DirichletCPD(*arguments, cards, names, experience)


def rows(model, node):
    return model.get_cpds(node).get_values().T


def fit(model, data, sample_weight=None, estimator=hd.HyperDirichletEstimator, **options):
    estimator = estimator(**options)
    model.fit(data, estimator=estimator, sample_weight=sample_weight)
    return estimator


def latent_class(items, latent="L"):
    return network([(latent, item) for item in items], latents=[latent])


def random_model(rng, n_nodes=7, zeros=False):
    nodes = [f"N{i}" for i in range(n_nodes)]
    states = {node: [f"s{k}" for k in range(rng.choice([1, 2, 2, 2, 3, 3, 4]))] for node in nodes}
    cpds, edges = [], []
    for i, node in enumerate(nodes):
        parents = {nodes[j]: states[nodes[j]] for j in rng.permutation(i)[: rng.integers(4)]}
        n_rows = int(np.prod([len(names) for names in parents.values()]))
        values = rng.dirichlet(np.ones(len(states[node])), n_rows)
        if zeros:
            values[(values < 0.25) & (rng.random(values.shape) < 0.5)] = 0
        cpds.append(cpd(node, values / values.sum(1, keepdims=True), parents, states[node]))
        edges += [(parent, node) for parent in parents]
    model = network(nodes=rng.permutation(nodes).tolist())
    model.add_edges_from(edges)
    model.add_cpds(*cpds)
    return model


def simulate(model, n, rng):
    """Draw complete cases."""
    codes, tables = {}, {table.variable: table for table in model.cpds}
    while len(codes) < len(tables):
        for node, table in tables.items():
            if node not in codes and all(parent in codes for parent in table.variables[1:]):
                chances = table.values[(slice(None), *(codes[p] for p in table.variables[1:]))]
                edges = np.cumsum(chances.reshape(len(chances), -1), axis=0)[:-1]
                codes[node] = (rng.random(n) >= edges).sum(axis=0)
    return pd.DataFrame(
        {
            node: np.array(table.state_names[node], dtype=object)[codes[node]]
            for node, table in tables.items()
        }
    )


def spoil(model, data, rng, missing=0.3, uncertain=0.1, n_latent=2):
    """Hide some cells, blur others and drop some columns, which become latent."""
    data = data.astype(object)
    for node, row in itertools.product(data.columns, data.index):
        chance = rng.random()
        if chance < missing:
            data.at[row, node] = None
        elif chance < missing + uncertain:
            states = model.get_cpds(node).state_names[node]
            weights = {s: rng.uniform(0.1, 3) for s in states if rng.random() < 0.7}
            data.at[row, node] = hd.Likelihood({**weights, data.at[row, node]: rng.uniform(0.1, 3)})
    model.latents = set(data.columns[:n_latent])
    return data.iloc[:, n_latent:]


class Enumeration:
    """Answers from the whole joint table."""

    def __init__(self, model):
        self.model, self.nodes = model, list(model.nodes)
        operands = [x for t in model.cpds for x in (t.values, self._axes(t.variables))]
        self.joint = np.einsum(*operands, range(len(self.nodes)))

    def _axes(self, nodes):
        return [self.nodes.index(node) for node in nodes]

    def _vector(self, node, cell):
        states = self.model.get_cpds(node).state_names[node]
        if isinstance(cell, hd.Likelihood):
            return np.array([cell.weights.get(state, 0) for state in states])
        return np.array([pd.isna(cell) or cell == state for state in states], dtype=float)

    def _given(self, case):
        operands = [x for n, cell in case.items() for x in (self._vector(n, cell), self._axes([n]))]
        return np.einsum(self.joint, range(len(self.nodes)), *operands, range(len(self.nodes)))

    def log_likelihood(self, case):
        return np.log(self._given(case).sum())

    def belief(self, case, nodes):
        given = self._given(case)
        return np.einsum(given, range(len(self.nodes)), self._axes(nodes)) / given.sum()

    def _informs(self, case, node):
        if node in case:
            vector = self._vector(node, case[node])
            if np.ptp(vector) > 0 or (len(vector) == 1 and not pd.isna(case[node])):
                return True
        return any(self._informs(case, child) for child in self.model.successors(node))

    def counts(self, data, node, weights):
        table = self.model.get_cpds(node)
        total = np.zeros(table.get_values().T.shape)
        for (_, case), weight in zip(data.iterrows(), weights, strict=True):
            if self._informs(case, node):
                belief = self.belief(case, [*table.variables[1:], node])
                total += weight * belief.reshape(total.shape)
        return total


def assert_same_network(first, second):
    assert list(first.nodes) == list(second.nodes)
    assert set(first.edges) == set(second.edges)
    assert first.latents == second.latents
    for node in first:
        ours, theirs = first.get_cpds(node), second.get_cpds(node)
        assert ours.variables == theirs.variables
        assert repr(ours.state_names) == repr(theirs.state_names)
        assert np.array_equal(ours.values, theirs.values)
        experience = [getattr(table, "experience", None) for table in (ours, theirs)]
        assert np.array_equal(*experience)
        assert getattr(ours, "family", None) == getattr(theirs, "family", None)
