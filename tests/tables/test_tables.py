import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, network
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import pgmpy_hd as hd

INDEX = pd.MultiIndex.from_product([["z", "a"], ["lo", "mid", "hi"]], names=["A", "B"])
FRAME = pd.DataFrame({"yes": np.arange(1, 7) / 10, "no": 1 - np.arange(1, 7) / 10}, INDEX)
EXPERIENCE = pd.Series(np.arange(10.0, 70, 10), INDEX, name="experience")


def table():
    return hd.DirichletCPD.from_frame(FRAME, "X", EXPERIENCE)


def model():
    roots = [
        cpd("A", [0.5, 0.5], states="za"),
        cpd("B", [0.2, 0.8, 0], states=INDEX.unique(1).tolist()),
    ]
    return network([("A", "X"), ("B", "X")], cpds=[*roots, table()])


def test_frames_go_in_and_out():
    assert_frame_equal(table().to_frame(), FRAME)
    assert_series_equal(table().experience, EXPERIENCE)
    assert_frame_equal(table().alphas, FRAME.mul(EXPERIENCE, axis=0))
    assert table().get_value(X="yes", A="a", B="lo") == 0.4


def test_rows_are_matched_by_label():
    shuffled = FRAME.iloc[[4, 0, 2, 5, 1, 3]]
    built = hd.DirichletCPD.from_frame(shuffled, "X", EXPERIENCE.swaplevel().sort_index())
    assert built.state_names["B"] == ["mid", "lo", "hi"]
    assert_frame_equal(built.alphas.loc[INDEX], table().alphas)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.iloc[1:], "one row for A=z, B=lo, but has 0"),
        (FRAME.iloc[[0, 0, 1, 2, 3, 4, 5]], "but has 2"),
        (FRAME * 2, "A=z, B=lo sums to 2"),
        (FRAME.mask(FRAME < 0.15), "nan"),
        (FRAME.reset_index(drop=True), "index level per parent"),
    ],
)
def test_bad_frames_are_refused(frame, message):
    with pytest.raises(hd.InputError, match=message):
        hd.DirichletCPD.from_frame(frame, "X")


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda m: m.copy(), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_experience_survives_copies(duplicate):
    original = model()
    twin = duplicate(original)
    hd.NodeExperience(original)["X"] = 1
    assert_series_equal(hd.NodeExperience(twin)["X"], EXPERIENCE)


def test_reordering_parents_keeps_labels_and_experience():
    reordered = table()
    reordered.reorder_parents(["B", "A"], inplace=False)
    assert reordered.variables == ["X", "A", "B"]
    reordered.reorder_parents(["B", "A"])
    assert reordered.variables == ["X", "B", "A"]
    assert_frame_equal(reordered.alphas.swaplevel().loc[INDEX], table().alphas)


def test_operations_that_make_experience_untrue_drop_it():
    original = table()
    assert original.marginalize(["A"], inplace=False).experience is None
    assert original.reduce([("A", "z")], inplace=False).experience is None
    assert (original * 2).experience is None
    assert original.experience is not None
    original.marginalize(["B"])
    assert original.experience is None
    assert "X" not in hd.NodeExperience(model().do(["X"]))


def test_node_experience_is_a_live_mapping():
    net = model()
    experience = hd.NodeExperience(net)
    assert list(experience) == ["X"]
    hd.NodeExperience(net)["A"] = 4
    assert_allclose(net.get_cpds("A").alphas, [[2, 2]])
    del experience["X"]
    assert list(experience) == ["A"]
    assert net.check_model()


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "ten", [1, 2], EXPERIENCE.iloc[1:]])
def test_bad_experience_changes_nothing(value):
    experience = hd.NodeExperience(model())
    with pytest.raises(hd.InputError, match="experience of 'X'"):
        experience["X"] = value
    assert_series_equal(experience["X"], EXPERIENCE)


def test_fading_moves_alphas_toward_the_base_and_keeps_zeros():
    net = model()
    experience = hd.NodeExperience(net)
    experience["B"] = 10
    experience.fade(0.25, nodes=["B"])
    assert_allclose(net.get_cpds("B").alphas, [[1.75, 6.25, 0]])
    assert_series_equal(experience["X"], EXPERIENCE)
    experience.fade(1, base=2)
    assert_allclose(net.get_cpds("X").alphas, 2)
    with pytest.raises(hd.InputError, match="degree"):
        experience.fade(1.5)
    with pytest.raises(hd.InputError, match="'A' has no experience"):
        experience.fade(0.5, nodes=["X", "A"])
    assert_allclose(net.get_cpds("X").alphas, 2)
