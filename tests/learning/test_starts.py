"""Where EM starts, which starts it finishes, and what it says of them."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, latent_class, network
from numpy.testing import assert_allclose
from peer_models import peer_fit

import pgmpy_hd as hd

LABELS = ["cat", "dog", "bird", "fish"]
LONE = "The best maximum was reached only once"


def fitted(model, data, **options):
    return hd.HyperDirichletEstimator(prior_type="none", **options).fit(model, data)


def table(estimator, node):
    return next(table for table in estimator.parameters_ if table.variable == node)


def ratings():
    rng = np.random.default_rng(0)
    truth, guesses = rng.integers(4, size=(400, 1)), rng.integers(4, size=(400, 5))
    said = np.where(rng.random((400, 5)) < 0.65, truth, guesses)
    return pd.DataFrame(np.array(LABELS)[said]).add_prefix("R")


def skills_and_answers():
    rng = np.random.default_rng(1)
    has = pd.DataFrame(rng.random((600, 3)) < 0.5, columns=list("ABC"))
    needs = {f"{q}{i}": q for q in ["A", "B", "C", "AB", "BC"] for i in range(3)}
    able = pd.DataFrame({item: has[list(q)].all(axis=1) for item, q in needs.items()})
    right = rng.random(able.shape) < 0.1 + 0.8 * able
    edges = [(skill, item) for item, q in needs.items() for skill in q]
    return edges, right.astype(int) + 1  # not in the skills' labels, so that no item is a rater


@pytest.mark.parametrize("seed", range(3))
def test_latent_states_carry_the_raters_labels(seed):
    data = ratings()
    estimator = fitted(latent_class(data.columns), data, state_names={"L": LABELS}, seed=seed)
    for rater in data:
        assert all(table(estimator, rater).get_value(L=x, **{rater: x}) > 0.55 for x in LABELS)


def test_they_do_so_when_a_random_start_wins():
    # From agreement, the kind "aaacb" shares a class. It is better off with its own.
    kinds = ["aaaaa", "bbbbb", "ccccc", "aaacb"]
    data = pd.DataFrame(map(list, np.repeat(kinds, [300, 20, 300, 300]))).add_prefix("R")
    for seed in range(3):
        estimator = fitted(latent_class(data), data, state_names={"L": list("abc")}, seed=seed)
        objectives = estimator.starts_["objective"]
        assert objectives.max() > objectives[1] + 1
        assert all(table(estimator, "R4").get_value(L=x, R4=x) > 0.8 for x in "abc")
        assert estimator.counts_["R4"].idxmax(axis=1).tolist() == list("abc")


@pytest.mark.parametrize("seed", range(3))
def test_skills_point_the_same_way(seed):
    edges, data = skills_and_answers()
    estimator = fitted(network(edges, latents="ABC"), data, seed=seed, n_init=1)
    for skill in "ABC":
        assert table(estimator, f"{skill}0").get_value(**{skill: 1, f"{skill}0": 2}) > 0.8


def test_the_order_of_nodes_and_states_changes_nothing():
    edges, data = skills_and_answers()
    states = dict.fromkeys("ABC", (1, 0)) | dict.fromkeys(data, (2, 1))
    first = fitted(network(edges, latents="ABC"), data, n_init=4)
    second = fitted(network(edges[::-1], latents="ABC"), data, n_init=4, state_names=states)
    assert_allclose(first.starts_["objective"], second.starts_["objective"], atol=1e-3)
    assert table(first, "AB0").to_factor().__eq__(table(second, "AB0").to_factor(), atol=1e-4)


def test_starts_has_a_row_for_each():
    data = ratings()
    model, options = latent_class(data.columns), {"n_init": 5, "latent_card": {"L": 4}}
    estimator = fitted(model, data, **options)
    starts = estimator.starts_
    assert list(starts) == ["objective", "log_likelihood", "n_iter"]
    assert [*estimator.history_.iloc[-1], estimator.n_iter_] in starts.to_numpy().tolist()
    assert len(fitted(network([("R0", "R1")]), data[["R0", "R1"]]).starts_) == 1
    with pytest.warns(hd.ConvergenceWarning, match="tol=0"):
        exact = fitted(model, data, tol=0, max_iter=30, **options)
    assert exact.starts_["n_iter"].tolist() == [30] * 5


def test_a_start_that_repeats_the_best_is_not_polished():
    data = ratings()
    estimator = fitted(latent_class(data.columns), data, latent_card={"L": 4}, n_init=4, tol=1e-9)
    assert_allclose(estimator.starts_["objective"], estimator.log_likelihood_, rtol=0, atol=1e-7)
    assert (estimator.starts_["objective"][1:] < estimator.log_likelihood_ - 1e-9).any()


def test_a_maximum_that_no_start_repeats_gets_a_warning():
    # Two classes for three kinds: there is a maximum for each kind that gets a class to itself.
    data = pd.DataFrame(dict.fromkeys("XYZ", np.repeat(list("abc"), [500, 400, 100])))
    model, poor = latent_class("XYZ"), [[0.49, 0.49, 0.02], [0.02, 0.02, 0.96]]
    model.add_cpds(*(cpd(item, poor, {"L": [0, 1]}, states=list("abc")) for item in data))
    with pytest.warns(hd.ConvergenceWarning, match=f"{LONE}: of 8 starts, 8 ran"):
        estimator = fitted(model, data, n_init=8)
    best, second = estimator.starts_["objective"].nlargest(2)
    assert best > second + 100
    objectives = fitted(model, data, n_init=40).starts_["objective"]
    assert (objectives > objectives.max() - 1e-3).sum() > 1


@pytest.mark.parametrize("seed", range(3))
def test_the_higher_of_two_close_maxima(reference, seed):
    peer, model, data, options = peer_fit(reference, "polca_election_3")
    estimator = fitted(model, data, seed=seed, latent_card=options["latent_card"])
    assert estimator.log_likelihood_ == pytest.approx(peer["log_likelihood"], abs=1e-3)


def free_tables_on(reference, name):
    _, model, data, _ = peer_fit(reference, f"cdm_{name}_dina")
    race = json.loads((reference / "races" / f"{name}_gdina.json").read_text())
    return fitted(model, data), race["best_known"]


def test_ecpe_with_free_tables(reference):
    estimator, best_known = free_tables_on(reference, "ecpe")
    assert estimator.log_likelihood_ > best_known - 0.01


def test_fraction_with_free_tables(reference):
    with pytest.warns(hd.ConvergenceWarning, match=LONE):
        estimator, best_known = free_tables_on(reference, "fraction")
    assert estimator.log_likelihood_ > best_known - 5
    assert (estimator.starts_["n_iter"] == 21).any()  # the hopeless ones
