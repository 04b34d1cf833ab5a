import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dynamic_models import generated
from helpers import cpd, fit, latent_class, network, random_model, simulate, spoil

import pgmpy_hd as hd
from pgmpy_hd.inference import louis
from pgmpy_hd.inference.elimination import banks, covariance, dense, missing, table_scores, tensors
from pgmpy_hd.learning.information import by_differences, observed_information
from pgmpy_hd.sequences import engine as sequence_engine
from pgmpy_hd.sequences import louis as sequence_louis
from pgmpy_hd.tables import shape
from pgmpy_hd.uncertainty import laplace

pytestmark = pytest.mark.filterwarnings("ignore::pgmpy_hd.ConvergenceWarning")


@pytest.fixture(autouse=True)
def always_by_the_pass(monkeypatch):
    monkeypatch.setattr(sequence_engine, "_FEW_COORDINATES", 0)


def assert_equals_differences(estimator, exact=True):
    coordinates, engine = estimator._posterior._coordinates, estimator._engine
    values = estimator._fitted.values
    log_tables, jacobian = coordinates.log_tables(values), coordinates.log_jacobian(values)
    found = engine.missing_information(log_tables, jacobian, lambda: None)
    assert abs(found).max() > 0.1 if exact else found is None
    expected = by_differences(engine.expect, log_tables, jacobian)
    curvature = coordinates.curvature(values, engine.expect(log_tables)[1])
    observed = observed_information(coordinates, values, engine)
    np.testing.assert_allclose(curvature - observed, expected, atol=1e-5)
    if exact:  # even where differences are the quicker way
        np.testing.assert_allclose(found, expected, atol=1e-5)


def spoilt(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, zeros=seed % 2)
    data = spoil(model, simulate(model, 80, rng), rng)
    return fit(model, data, rng.uniform(0, 2, 80), max_iter=3, n_init=1)


@pytest.mark.parametrize("seed", range(6))
def test_the_one_pass_equals_differences(seed):
    assert_equals_differences(spoilt(seed))


def test_past_the_budget_it_takes_differences(monkeypatch):
    monkeypatch.setattr(louis, "_BYTES_PER_ENTRY", 1e9)
    assert_equals_differences(spoilt(0), exact=False)


def test_many_slow_differences_are_refused(monkeypatch):
    monkeypatch.setattr(louis, "_BYTES_PER_ENTRY", 1e9)
    monkeypatch.setattr("pgmpy_hd.learning.information._FEW", 0)
    estimator = briefly(*items())
    work = estimator._fitted.problem.tally.n_rows * estimator._posterior._coordinates.size**2
    monkeypatch.setattr("pgmpy_hd.learning.information._MAX_WORK", work - 1)
    with pytest.raises(hd.InputError, match=r"would take \d+ passes .* or raise memory_limit"):
        estimator.covariance()
    monkeypatch.setattr("pgmpy_hd.learning.information._MAX_WORK", work)
    assert estimator.covariance().notna().any(axis=None)


def refuse(*_):
    raise louis.OverBudgetError


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tree_fits", [True, False])
def test_wide_cases_go_alone(seed, tree_fits, monkeypatch):
    monkeypatch.setattr(missing, "_WIDE", 2)
    unused = "_add_by_columns" if tree_fits else "add_tree_covariance"
    monkeypatch.setattr(missing, unused, refuse)
    monkeypatch.setattr(missing, "_AT_ONCE", 1)
    monkeypatch.setattr(missing, "_COLUMNS", 3)
    assert_equals_differences(spoilt(seed))


@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize("in_a_bank", [False, True])
def test_parts_meet_whichever_way_they_go(first, in_a_bank, monkeypatch):
    def choose(nodes, _):
        terms = [term for node in nodes for term in node.terms]
        trees.append((len(nodes), nodes[0].n_cases))
        ways = [covariance._keyed, covariance._factored, None]
        return {t: way for n, t in enumerate(terms, first) if (way := ways[n % 3])}

    trees, rng = [], np.random.default_rng(first)
    monkeypatch.setattr(covariance, "_ways_apart", choose)
    monkeypatch.setattr(table_scores, "CALL", 0)  # which gives each scope a term
    monkeypatch.setattr(tensors, "_LEAST_PRODUCT", 8)
    monkeypatch.setattr(missing, "_WIDE", 2)
    monkeypatch.setattr(banks, "_STEP_WORK", 0)  # which merges few cliques
    monkeypatch.setattr(banks, "_SMALL_BANK", np.inf if in_a_bank else 0)
    hidden = ["AB", "AC", "BD", "CD", "DE", "BE", "EF", "FG"]
    seen = ["XA", "XD", "AP", "CP", "EQ", "GR", "FR", "XR", "DS"]
    model = network(list(map(tuple, hidden + seen)), latents=list("ABCDEFG"))
    data = pd.DataFrame(rng.integers(3, size=(30, 5)), columns=list("XPQRS"))
    data["X"] = data["X"].mask(data.index % 10 > (9 if in_a_bank else 0))
    assert_equals_differences(briefly(model, data, rng.uniform(0, 2, 30), latent_card={"C": 3}))
    assert any(n_nodes > 1 and (n_cases > 1) == in_a_bank for n_nodes, n_cases in trees)


def test_cases_that_do_not_fit_together_go_by_halves(monkeypatch):
    add, resumed = missing._add_together, []
    monkeypatch.setattr(louis, "_BYTES_PER_ENTRY", 2**30 / 100)
    monkeypatch.setattr(missing, "_add_together", lambda *a: (resumed.extend(a[4:]), add(*a)))
    assert_equals_differences(spoilt(0))
    assert max(resumed) > 0


def items():
    truth = latent_class("ABCDE")
    tables = [cpd(item, [[0.8, 0.2], [0.3, 0.7]], {"L": [0, 1]}) for item in "ABCDE"]
    truth.add_cpds(cpd("L", [[0.4, 0.6]]), *tables)
    rng = np.random.default_rng(0)
    data = simulate(truth, 300, rng).drop(columns="L")
    return network(truth.edges, latents=["L"]), data.mask(rng.random(data.shape) < 0.2)


@pytest.mark.parametrize("scatter", [0, 300])
def test_a_bank_with_families_and_ties(scatter, monkeypatch):
    monkeypatch.setattr(
        table_scores, "_SCATTER", scatter
    )  # each case's own columns, or shared ones
    families = {"A": hd.DiBello(), "B": hd.DiBello(), "C": hd.DINA(), "D": hd.DINA()}
    options = {"families": families, "tied": [["C", "D"]], "max_iter": 5, "n_init": 1}
    assert_equals_differences(fit(*items(), estimator=hd.ParametricEMEstimator, **options))


def test_some_cases_of_a_bank_may_touch_no_coordinate(monkeypatch):
    model, data = items()
    monkeypatch.setattr(table_scores, "_SCATTER", 0)
    monkeypatch.setattr(covariance, "_most_held", lambda *_: (np.full(len(data), 1e6), 0))
    model.add_cpds(cpd("L", [[0.4, 0.6]]))
    model.add_cpds(*(cpd(item, [[0.8, 0.2], [0.3, 0.7]], {"L": [0, 1]}) for item in "ABCDE"))
    data = data.dropna(how="all").drop_duplicates()
    assert_equals_differences(briefly(model, data, nodes=["A"]))


def briefly(model, data, weights=None, estimator=hd.HyperDirichletEstimator, **options):
    options |= {"max_iter": 2, "n_init": 1, "show_progress": False}
    return estimator(**options).fit(model, data, weights)


@pytest.mark.parametrize(
    ("family", "states"),
    [(hd.NoisyOr(), [1, 0]), (hd.NoisyMax(), [1, 2, 0]), (hd.NoisyMin(), [0, 1, 2])],
)
def test_a_wide_gate_by_products_mixtures_and_chains(family, states, monkeypatch):
    monkeypatch.setattr(shape, "MAX_CELLS", 40)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers([2, 3, 2, 2, 2], size=(80, 5)), columns=list("ABCDZ"))
    data = data.assign(Y=rng.choice(states, 80)).mask(rng.random((80, 6)) < 0.15)
    model = network([*((cause, "Y") for cause in "ABCD"), ("C", "D"), ("Y", "Z")])
    options = {"families": {"Y": family}, "state_names": {"Y": states}, "prior_type": "K2"}
    estimator = briefly(model, data, rng.uniform(0, 2, 80), hd.ParametricEMEstimator, **options)
    assert estimator._fitted.problem.network.gates
    assert_equals_differences(estimator)


@pytest.mark.parametrize(("seed", "at_once"), [(2, 3000), (2, 1), (3, 2**23)])
def test_sequences(seed, at_once, monkeypatch):
    monkeypatch.setattr(sequence_louis, "_AT_ONCE", at_once)
    model, _, _, data = generated(seed)
    assert_equals_differences(briefly(model, data, np.arange(len(data)) / 2))


def test_sequences_with_a_bank_in_each_slice_and_in_batches():
    edges = [(("Z", 0), ("Z", 1)), (("Z", 0), ("L", 0)), *((("L", 0), (x, 0)) for x in "AB")]
    model = hd.DynamicNetwork([*edges, *((("Z", 0), (x, 0)) for x in "CD")], latents={"Z", "L"})
    index = pd.MultiIndex.from_product([range(20), range(3)])
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 4)), index, list("ABCD"))
    estimator = briefly(model, data, memory_limit=130_000)
    assert len(estimator._engine._plans.chunks) > 1
    assert_equals_differences(estimator)


def test_partitions_add_up_even_if_one_is_empty():
    model, data = items()
    frame = dd.from_pandas(data.reset_index(), 3).query("index >= 100").drop(columns="index")
    assert_equals_differences(briefly(model, frame))


@pytest.mark.parametrize(
    ("owner", "name"), [(dense, "add_tree_covariance"), (laplace, "inverse_root")]
)
def test_ctrl_c_leaves_nothing_half_made(owner, name, monkeypatch):
    whole, stopped = (fit(*items(), n_init=1) for _ in range(2))
    work = getattr(owner, name)

    def interrupted(*arguments):
        work(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, interrupted)
        with pytest.raises(KeyboardInterrupt):
            stopped.covariance()
    pd.testing.assert_frame_equal(stopped.covariance(), whole.covariance())


def test_coordinates_that_drift_to_a_boundary_are_held():
    factor = np.random.default_rng(0).normal(size=(9, 6)) * [1, 0.01, 1, 1, 0.01, 1]
    information, kept = factor.T @ factor, [0, 2, 3, 5]
    root = laplace.Laplace(information, information.diagonal() + 1e-3, 1e-3, False).root
    expected = np.zeros((6, 6))
    expected[np.ix_(kept, kept)] = np.linalg.inv(information[np.ix_(kept, kept)])
    np.testing.assert_allclose(root @ root.T, expected, atol=1e-12)
