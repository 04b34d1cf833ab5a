"""Each case's score, against differences of the log-likelihood."""

from dataclasses import replace

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dynamic_models import engine_of, generated
from helpers import cpd, latent_class, network, random_model, simulate, spoil
from numpy.testing import assert_allclose
from scipy import sparse

import pgmpy_hd as hd
from pgmpy_hd.estimators.answering import answers_for, sequence_answers_for
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.sequences.template import template_of
from pgmpy_hd.tables import shape

STEP = 1e-5


def entangled(rng):
    model = random_model(rng, zeros=True)
    data = spoil(model, simulate(model, 15, rng), rng, uncertain=0.2)
    return model, data.iloc[rng.integers(15, size=30)].reset_index(drop=True)


def items(rng, missing=0.2):
    names, model = [f"Q{i}" for i in range(12)], latent_class([f"Q{i}" for i in range(12)])
    model.add_cpds(cpd("L", [0.2, 0.3, 0.5]))
    model.add_cpds(*(cpd(q, rng.dirichlet([2, 2], 3), {"L": range(3)}) for q in names))
    return model, spoil(model, simulate(model, 30, rng), rng, missing, 0.02, n_latent=1)


def few_items(rng):
    return items(rng, missing=0.9)


def gate(rng):
    states = {"A": [0, 1], "B": [0, 1, 2], "C": [0, 1], "D": [0, 1]}
    tables = [cpd(cause, rng.dirichlet([3] * len(own))) for cause, own in states.items()]
    tables[3] = cpd("D", [[0.8, 0.2], [0.3, 0.7]], {"C": [0, 1]})
    tables.append(hd.NoisyMax().to_cpd("Y", [1, 2, 0], states))
    model = network([*((cause, "Y") for cause in states), "CD"], cpds=tables)
    data = pd.DataFrame(rng.integers([2, 3, 2, 2, 3], size=(40, 5)), columns=list("ABCDY"))
    data = data.astype(object).mask(rng.random(data.shape) < 0.15)
    data.loc[0, "A"], data.loc[1, "Y"] = (hd.Likelihood({0: 0.2, 1: 0.7}) for _ in "AY")
    return model, data


def sequences(rng):
    model, data, _, _ = generated(3)
    return model, data.sort_index()


def other_sequences(rng):
    model, data, _, _ = generated(4)
    return model, data.sort_index()


@pytest.fixture(params=[entangled, items, few_items, gate, sequences, other_sequences])
def problem(request, monkeypatch):
    if request.param is gate:
        monkeypatch.setattr(shape, "MAX_CELLS", 40)
    return request.param(np.random.default_rng(1))


def answers_of(model, data):
    if data.index.nlevels == 2:
        return sequence_answers_for(template_of(model), data, EngineOptions.checked())
    return answers_for(model, data, EngineOptions.checked())


def weights_of(data):
    return np.arange(data.index.get_level_values(0).nunique()) % 4 / 2


def softmax_jacobian(flat, log_tables, n_coordinates=3):
    """Give directions in which every row still sums to 1, and zeros stay."""
    rng, jacobian = np.random.default_rng(0), np.zeros((n_coordinates, flat.size))
    for direction in jacobian:
        direction[:] = rng.normal(size=flat.size) * (rng.random(flat.size) < 0.5)
        for node in range(len(flat.nodes)):
            rows, chances = flat.rows(direction, node), np.exp(flat.rows(log_tables, node))
            rows -= (rows * chances).sum(axis=1, keepdims=True)
    return jacobian.T


@pytest.mark.parametrize("in_chunks", [False, True])
def test_scores_are_each_cases_gradient_and_add_up_to_the_whole(problem, in_chunks):
    model, data = problem
    memory_limit = (5e4 if data.index.nlevels == 1 else 6e5) if in_chunks else 2**30
    weights, answers = weights_of(data), answers_of(model, data)
    engine, flat, log_tables = engine_of(model, data, weights, memory_limit=memory_limit)
    jacobian = softmax_jacobian(flat, log_tables)
    up, down = (
        np.column_stack(
            [replace(answers, log_tables=log_tables + s * d).log_likelihood() for d in jacobian.T]
        )
        for s in (STEP, -STEP)
    )
    scores = engine.case_scores(log_tables, sparse.csr_array(jacobian))
    assert_allclose(scores, ((up - down) / (2 * STEP))[weights > 0], atol=1e-7)
    assert_allclose(weights[weights > 0] @ scores, engine.expect(log_tables)[1] @ jacobian)
    if data.index.nlevels == 1:
        assert_allclose(answers.case_scores(sparse.csr_array(jacobian))[weights > 0], scores)


def test_partitions_give_the_scores_in_order():
    model, data = entangled(np.random.default_rng(1))
    data["NumCases"] = weights_of(data) * (data.index >= 10)  # the first partition has no case
    local, flat, log_tables = engine_of(model, data)
    jacobian = sparse.csr_array(softmax_jacobian(flat, log_tables))
    with dask.config.set({"dataframe.convert-string": False}):
        cluster = engine_of(model, dd.from_pandas(data, npartitions=3))[0]
        scores = cluster.case_scores(log_tables, jacobian)
    assert_allclose(scores, local.case_scores(log_tables, jacobian), atol=1e-12)
