import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from family_cases import FAMILIES, true_table
from helpers import assert_same_network, cpd, fit, network, rows
from numpy.testing import assert_allclose
from scipy import stats

import pgmpy_hd as hd
from pgmpy_hd.cli import main

LEVELS, MARKS = ["high", "mid", "low"], ["yes", "no"]


def hub(levels=LEVELS):
    tables = [cpd(skill, [0.2, 0.3, 0.5], states=levels) for skill in ("Read", "Math")]
    return hd.Network.from_model(network(nodes=["Read", "Math"], cpds=tables))


def spoke(family=None, skills=("Read",)):
    table = (family or hd.DiBello()).to_cpd("Q", MARKS, dict.fromkeys(skills, LEVELS), 10)
    return network([(skill, "Q") for skill in skills], cpds=[table])


def saved(model, path):
    hd.write_dne(model, path / "net.dne")
    return hd.read_dne(path / "net.dne")


def test_a_stub_takes_the_hubs_order_of_states():
    model, item = hub(LEVELS[::-1]), spoke()
    assert model.adjoin(item, {"Q": "Q1", "Read": "Math"}) == ["Q1"]
    assert list(model.edges) == [("Math", "Q1")]
    assert model.check_model()
    assert_allclose(rows(model, "Q1"), rows(item, "Q")[::-1])
    assert list(item.nodes) == ["Read", "Q"]


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_follows_the_new_names(name):
    model = hd.Network()
    model.add_nodes_from("AB")
    table = true_table(name, experience=4)
    model.adjoin(network(["SX", "TX"], cpds=[table]), {"S": "B", "T": "A", "X": "Y"})
    copied = model.get_cpds("Y")
    assert copied.variables == ["Y", "B", "A"]
    refitted = copied.fit_counts(copied.to_frame() * 50)
    assert_allclose(refitted.values, table.values, atol=1e-7)
    assert_allclose(refitted.experience, 54)


def test_labels_in_fixed_and_priors_follow_the_new_names():
    priors = {"ln_alphas[Math]": stats.norm(0, 1)}
    family = hd.DiBello(
        ln_alphas={"Read": 0.5, "Math": 0}, fixed=["ln_alphas[Read]"], priors=priors
    )
    model = hub()
    model.adjoin(spoke(family, ["Read", "Math"]), {"Read": "Math", "Math": "Read"})
    copied = model.get_cpds("Q").family
    assert (copied.fixed, list(copied.priors)) == (("ln_alphas[Math]",), ["ln_alphas[Read]"])


@pytest.mark.parametrize(
    ("item", "rename", "message"),
    [
        (spoke(), {"Q": "Math"}, "already has 'Math'"),
        (spoke(skills=["Read", "Art"]), None, "stub 'Art' matches no node"),
        (
            network([("Read", "Q")], cpds=[cpd("Q", np.eye(2), {"Read": MARKS})]),
            None,
            "'Read' has the states",
        ),
        (spoke(), {"R": "Q1"}, "rename names 'R'"),
        (spoke(skills=["Read", "Math"]), {"Read": "Math"}, "repeats"),
        (network([("Read", "P"), ("Read", "Q")]), {"P": "Q"}, "several.*'Q'"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_hub(item, rename, message):
    model = hub()
    with pytest.raises(hd.InputError, match=message):
        model.adjoin(item, rename, tie=True)
    assert_same_network(model, hub())


def test_a_stub_is_found_by_its_input_and_then_by_its_title(tmp_path):
    stub = "param X{} {{kind = DISCONNECTED; states = (high, mid, low); title = {};}};"
    (tmp_path / "s.dne").write_text(
        f"""bnet S {{{stub.format(1, "Math")} {stub.format(2, "Math")}
        node Q {{states = (yes, no); parents = (X1, X2); inputs = (Read, ); comment = "Why?";
        user U1 {{Author = "us";}};}}; NodeSet Tasks {{Nodes = (Q);}};}};"""
    )
    model = hub()
    model.adjoin(hd.read_dne(tmp_path / "s.dne"))
    assert model.get_cpds("Q").variables == ["Q", "Read", "Math"]
    assert saved(model.copy(), tmp_path).info("Q").sets == ("Tasks",)
    text = (tmp_path / "net.dne").read_text()
    assert 'comment = "Why?"' in text
    assert 'Author = "us"' in text


def test_a_latent_root_of_the_spoke_is_copied():
    testlet = network([("Read", "Q"), ("Passage", "Q")], latents=["Passage"])
    model = hub()
    assert model.adjoin(testlet, {"Passage": "P1"}) == ["Q", "P1"]
    assert model.latents == {"P1"}


def test_only_copies_of_one_spoke_are_tied_and_a_late_one_gets_the_fitted_table(tmp_path):
    model = hub()
    for name, betas, tie in [("A", 0, True), ("B", 1, True), ("C", 0, False), ("D", 0, True)]:
        model.adjoin(spoke(hd.DiBello(betas=betas)), {"Q": name}, tie)
    assert model.tied == [["A", "D"]]
    data = pd.DataFrame(
        {"Read": LEVELS, "Math": LEVELS} | {n: ["yes", "yes", "no"] for n in "ABCD"}
    )
    fit(model, data, estimator=hd.ParametricEMEstimator)
    model = saved(model, tmp_path)
    model.adjoin(spoke(hd.DiBello(betas=0)), {"Q": "E", "Read": "Math"}, tie=True)
    assert model.tied == [["A", "D", "E"]]
    assert_allclose(model.get_cpds("E").alphas, model.get_cpds("A").alphas)
    assert_allclose(model.get_cpds("E").experience, 12)


def tied_pair():
    uniform = np.full((4, 2), 0.5)
    tables = [
        cpd(node, uniform, dict.fromkeys(parents, (0, 1))) for node, *parents in ("XAB", "YCD")
    ]
    model = hd.Network.from_model(network(["AX", "BX", "CY", "DY"], cpds=tables))
    hd.NodeExperience(model).update({"X": 2, "Y": 2})
    model.tied = [["X", "Y"]]
    return model, pd.DataFrame([[1, 0, 1, 0, 1, 1]], columns=list("ABCDXY"))


def test_ties_and_their_pairs_survive_reordering_copies_and_files(tmp_path):
    model, data = tied_pair()
    model.get_cpds("Y").reorder_parents(["D", "C"])
    for twin in (
        model.copy(),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
        saved(model, tmp_path),
    ):
        assert twin.tied == [["X", "Y"]]
        fit(twin, data)
        alphas = twin.get_cpds("Y").alphas.reorder_levels(["C", "D"])
        assert alphas.loc[(1, 0)].tolist() == [1, 3]
    fit(model, data, tied=[])
    assert model.get_cpds("X").experience.max() == 3


def test_the_command_uses_the_ties_of_the_file(tmp_path):
    model, data = tied_pair()
    saved(model, tmp_path)
    hd.write_cases(data, tmp_path / "a.cas")
    path = str(tmp_path / "net.dne")
    assert main(["learn", path, str(tmp_path / "a.cas"), "-o", path, "-q"]) == 0
    assert hd.read_dne(path).get_cpds("X").experience.max() == 4


def test_ties_change_only_by_assignment(tmp_path):
    model, _ = tied_pair()
    with pytest.raises(TypeError, match="Assign"):
        model.tied.append(["A", "B"])
    with pytest.raises(hd.InputError, match="'X' in two groups"):
        model.tied += [["X", "A"]]
    model.tied += [["A", "B"]]
    model = saved(model, tmp_path)
    assert model.tied == [["A", "B"], ["X", "Y"]]
    model.tied = None
    assert saved(model, tmp_path).tied == []


def test_aced_from_its_spokes(reference, tmp_path):
    folder = reference / "aced"
    model = hd.read_dne(folder / "nets/geometric.dne")
    model.latents = set(model)
    for task, name in pd.read_csv(folder / "tasks.csv").itertuples(index=False):
        model.adjoin(hd.read_dne(folder / f"nets/{name}.dne"), {"isCorrect": task}, tie=True)
    cases = hd.read_cases(folder / "allItems.cas")
    for twin in (model, saved(model, tmp_path)):
        total = hd.BatchVariableElimination(twin).log_likelihood(cases).sum()
        assert total == pytest.approx(-9566.648, abs=1e-3)
    assert fit(twin, cases, estimator=hd.ParametricEMEstimator, tol=0.01).n_parameters_ == 141
    scores = hd.diagnostics.score_cases(twin, cases, ["SolveGeometricProblems"]).iloc[:, -1]
    assert scores.corr(pd.read_csv(folder / "scores.csv").iloc[:, -1]) > 0.6  # the post-test
