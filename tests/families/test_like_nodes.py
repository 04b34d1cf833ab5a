"""Nodes that share one family object get what each would get from its own copy."""

import copy
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import pgmpy_hd as hd
from pgmpy_hd.families import family as family_module

ITEMS = list("ABCDE")


def fitted(families):
    rng = np.random.default_rng(0)
    skill = rng.integers(3, size=300)
    data = pd.DataFrame({item: (rng.random(300) < 0.2 + skill / 4).astype(int) for item in ITEMS})
    data = data.assign(Skill=skill, C=data["C"] == 1, D=1 - data["D"])
    net = hd.Network([("Skill", item) for item in ITEMS])
    net.set_info("D", states=[0, 1], values=[20, 10])
    return hd.ParametricEMEstimator(families).fit(net, data).parameters_


@pytest.mark.parametrize(
    "family",
    [hd.Regression(), hd.DiBello(), hd.Monotone(), hd.Regression(highest_first={"B": [0, 1]})],
    ids=repr,
)
def test_each_node_keeps_its_own_name_states_and_order(family):
    shared = fitted(dict.fromkeys(ITEMS, family))
    apart = fitted({item: copy.copy(family) for item in ITEMS})
    for ours, expected in zip(shared, apart, strict=True):
        assert repr(ours.state_names) == repr(expected.state_names)
        assert repr(getattr(ours, "family", None)) == repr(getattr(expected, "family", None))
        np.testing.assert_array_equal(ours.values, expected.values)


def test_like_nodes_are_bound_once(monkeypatch):
    nodes, bind = [], family_module.bind
    monkeypatch.setattr(family_module, "bind", lambda *a: nodes.append(a[1].variable) or bind(*a))
    fitted(dict.fromkeys(ITEMS, hd.Regression()))
    assert nodes == ["A", "C", "D"]


def test_states_that_only_compare_equal_keep_their_spelling():
    rng = np.random.default_rng(0)
    bins = {"A": [0, 1, 2], "B": [0.0, 1.0, 2.0]}
    data = pd.DataFrame({item: pd.cut(2 * rng.random(200), ends) for item, ends in bins.items()})
    net = hd.Network([("Skill", item) for item in bins])
    estimator = hd.ParametricEMEstimator(dict.fromkeys(bins, hd.Regression()))
    labels = estimator.fit(net, data.assign(Skill=rng.integers(2, size=200))).summary().index
    assert {("A", "intercepts[(1, 2]]"), ("B", "intercepts[(1.0, 2.0]]")} <= set(labels)


def test_a_subclass_of_a_built_in_family_may_read_the_nodes_name():
    guesses = dict(zip(ITEMS, [0.1, 0.15, 0.2, 0.25, 0.3], strict=True))

    class KnownGuess(hd.DINA):
        def parameters(self, shape):
            return super().parameters(shape) | {"guess": hd.Parameter(guesses[shape.variable])}

    cpds = fitted(dict.fromkeys(ITEMS, KnownGuess(fixed=["guess"])))
    assert {cpd.variable: cpd.family.guess for cpd in cpds if cpd.variable in ITEMS} == guesses


def test_numbers_are_values_whatever_equal_labels_were_read_before():
    for kind in Decimal, int:
        cpd = hd.Regression().to_cpd("Y", [0, 1], {"X": [kind(n) for n in (5, 6, 9)]})
    assert len(cpd.family.slopes) == 1
