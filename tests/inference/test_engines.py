"""One contract for every engine, and users' own inference classes."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import Enumeration, cpd, fit, network, random_model, simulate, spoil
from numpy.testing import assert_allclose
from pgmpy.inference import VariableElimination

import pgmpy_hd as hd
from pgmpy_hd.arrays import safe_log
from pgmpy_hd.estimators.reading import read
from pgmpy_hd.networks.flat import flat_rows

Batch = hd.BatchVariableElimination


class Reversed(Batch):
    def expected_counts(self, data, sample_weight=None):
        counts = super().expected_counts(data, sample_weight)
        return {node: counts[node].iloc[::-1, ::-1] for node in reversed(counts)}


class Queried(Batch):
    def query(self, *args, **kwargs):
        return super().query(*args, **kwargs)


def reading(model, data, weights=None, inference=Batch):
    options = hd.HyperDirichletEstimator(inference=inference, laws={})._read_options()
    return read(model, data, weights, options)


def coin():
    model = network(nodes=["Coin"], cpds=[cpd("Coin", [0.5, 0.5], states=["heads", "tails"])])
    return model, pd.DataFrame({"Coin": ["heads", "heads", "tails", None]})


@pytest.mark.parametrize("inference", [Batch, VariableElimination, Reversed, Queried])
@pytest.mark.parametrize("seed", range(2))
def test_every_engine_gives_the_exact_likelihood_and_the_same_counts(inference, seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, n_nodes=5, zeros=seed == 1)
    data = spoil(model, simulate(model, 6, rng), rng, uncertain=0.3, n_latent=1)
    weights = np.array([1, 0, 2.5, 1, 3, 0.5])
    cases = reading(model, data, weights, inference)
    log_tables = safe_log(flat_rows(cases.network.tables_of(model)))
    exact = Enumeration(model)
    total = weights @ [exact.log_likelihood(case) for _, case in data.iterrows()]
    by_node = Batch(model).expected_counts(data, weights)
    counts = np.concatenate([by_node[node].to_numpy().ravel() for node in model])
    for engine in (cases.engine, cases.engine.unplanned()):
        assert (engine.tally.n_rows, engine.tally.total_weight) == (5, 8)
        assert engine.expect(log_tables)[0] == pytest.approx(total, abs=1e-9)
        assert_allclose(engine.expect(log_tables)[1], counts, rtol=0, atol=1e-9)


def test_a_subclass_that_leaves_the_e_step_alone_is_the_default():
    class Extended(Batch):
        def __init__(self, model, label):
            raise AssertionError("never built")

        def beliefs(self, data):
            raise AssertionError("never asked")

    assert_allclose(fit(*coin(), inference=Extended).counts_["Coin"], [[2, 1]])
    reading(*coin(), inference=Extended).engine.check_can_draw()


def test_a_subclass_gives_the_counts():
    class Loaded(Batch):
        def expected_counts(self, data, sample_weight=None):
            counts = super().expected_counts(data, sample_weight)
            counts["Coin"]["tails"] += 10
            return counts

    estimator = hd.HyperDirichletEstimator(inference=Loaded).fit(*coin())
    assert_allclose(estimator.counts_["Coin"], [[2, 11]])


def test_a_subclass_gives_the_log_likelihood():
    class Shifted(Batch):
        def log_likelihood(self, data):
            return super().log_likelihood(data) - 1

    plain, shifted = (
        hd.HyperDirichletEstimator(inference=c).fit(*coin()) for c in (Batch, Shifted)
    )
    assert shifted.log_likelihood_ == pytest.approx(plain.log_likelihood_ - 4)


def test_a_subclass_is_queried():
    class Failing(Batch):
        def query(self, *args, **kwargs):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fit(*coin(), inference=Failing)


@pytest.mark.parametrize(
    ("method", "override"),
    [
        ("expected_counts", lambda self, data, weights: {}),
        ("expected_counts", lambda self, data, weights: None),
        ("expected_counts", lambda self, data, weights: {"Coin": pd.DataFrame([[1, 2]])}),
        ("log_likelihood", lambda self, data: 0.0),
        ("log_likelihood", lambda self, data: np.full(len(data), np.nan)),
    ],
)
def test_an_unusable_answer_is_refused_by_its_method(method, override):
    with pytest.raises(hd.InputError, match=f"Mine.{method} must give"):
        fit(*coin(), inference=type("Mine", (Batch,), {method: override}))


def test_a_class_that_needs_more_than_a_model_is_refused():
    class Needy(Reversed):
        def __init__(self, model, label):
            super().__init__(model)

    with pytest.raises(hd.InputError, match=r"inference=Needy must work with a model alone.*label"):
        fit(*coin(), inference=Needy)


@pytest.mark.parametrize(
    ("inference", "message"),
    [(Reversed, "expected_counts or log_likelihood of Reversed"), (Queried, "query of Queried")],
)
def test_mcmc_names_the_method_that_it_cannot_use(inference, message):
    with pytest.raises(hd.InputError, match=message):
        hd.MCMCEstimator(inference=inference).fit(*coin())


def test_mcmc_refuses_a_dask_frame():
    model, data = coin()
    with pytest.raises(hd.InputError, match="does not take a Dask DataFrame"):
        hd.MCMCEstimator().fit(model, dd.from_pandas(data, npartitions=2))
