"""A gate that goes by its terms although its table would fit, and builds that when asked."""

import pickle

import numpy as np
import pandas as pd
import pytest
from gate_models import CAUSES, GATES, fitted, gappy, small
from pgmpy.inference import VariableElimination

import pgmpy_hd as hd
from pgmpy_hd.tables import gate_shape


@pytest.fixture(params=["or", "min"])
def forms(request, monkeypatch):
    whole = hd.Network.from_model(small(request.param))
    monkeypatch.setattr(gate_shape, "_CHEAP_CELLS", 40)
    return whole, hd.Network.from_model(small(request.param))


def has_terms(model):
    return "with no table" in repr(model.get_cpds("Y"))


def same_table(model, other):
    ours, theirs = (m.get_cpds("Y").get_values() for m in (model, other))
    return np.allclose(ours, theirs, 0, 1e-12)


def test_twenty_parents_are_fitted_without_a_table_and_then_give_it():
    rng = np.random.default_rng(0)
    present = rng.random((2000, 20)) < 0.2
    on = rng.random(2000) > 0.9 * 0.8 ** present.sum(axis=1)
    cases = pd.DataFrame(present * 1).add_prefix("X").assign(Y=on * 1)
    model = hd.Network([(cause, "Y") for cause in cases.columns[:-1]])
    fitted(model, cases, families={"Y": hd.NoisyOr()})
    cpd = model.get_cpds("Y")
    spared = (1 - cpd.family.leak) * np.prod(1 - np.array(cpd.family.strengths))
    assert cpd.values[(0, *[1] * 20)] == pytest.approx(spared)
    assert len(pickle.dumps(cpd)) < 50_000
    experience = cpd.expanded()._experience.reshape(2, -1).sum(axis=1)
    assert experience == pytest.approx(np.bincount(cases[cpd.variables[1]]))


@pytest.mark.parametrize("kind", GATES)
def test_the_table_is_the_familys(kind, monkeypatch):
    whole = small(kind)
    monkeypatch.setattr(gate_shape, "_CHEAP_CELLS", 40)
    assert has_terms(wide := small(kind))
    assert same_table(wide, whole)
    assert wide.get_cpds("Y") == whole.get_cpds("Y")
    assert wide.get_cpds("Y").expanded().family == whole.get_cpds("Y").family


def test_what_needs_the_table_gets_it(forms):
    cases = gappy(forms[0], 30)
    for ask in (
        lambda m: VariableElimination(m).query(["C"], {"Z": 1}).values,
        lambda m: hd.BatchVariableElimination(m).query(["C"], {"Z": 1}).values,
        lambda m: hd.BatchVariableElimination(m).impute(cases),
        lambda m: m.simulate(20, seed=0, show_progress=False)[["Y"]].astype(int),
        lambda m: m.do(["Y"]).get_cpds("Y").values,
        lambda m: len(hd.diagnostics.monotonicity_breaks(m)),
    ):
        np.testing.assert_allclose(*map(ask, forms))
    assert has_terms(forms[1])


def test_edits_reach_the_table_or_are_refused(forms):
    with pytest.raises(ValueError, match="read-only"):
        forms[1].get_cpds("Y").values[0] = 0
    for edit in (
        lambda cpd: cpd.reorder_parents(CAUSES[::-1]),
        lambda cpd: setattr(cpd, "values", cpd.values[::-1]),
    ):
        for model in forms:
            edit(model.get_cpds("Y"))
        np.testing.assert_allclose(*(model.get_cpds("Y").values for model in forms))
    assert same_table(*forms)
    assert forms[1].get_cpds("Y").family is None


@pytest.mark.filterwarnings("ignore:A .* file leaves out")
@pytest.mark.parametrize("suffix", ["dne", "bif", "xdsl"])
def test_files_hold_the_table(forms, suffix, tmp_path):
    forms[1].get_cpds("Y").experience = 3
    forms[1].save(path := tmp_path / f"gate.{suffix}")
    read = hd.Network.load(path)
    assert same_table(read, forms[0])
    assert has_terms(read) == (suffix == "dne")
    read.add_cpds(hd.DirichletCPD.from_frame(read.get_cpds("Y").to_frame(), "Y"))
    read.save(path)
    assert same_table(hd.Network.load(path), forms[0])


def test_a_table_edited_elsewhere_prevails_over_the_terms(monkeypatch, tmp_path):
    monkeypatch.setattr(gate_shape, "_CHEAP_CELLS", 40)
    hd.write_dne(small("shared"), path := tmp_path / "gate.dne")
    before, name, after = path.read_text().partition("node Y")
    path.write_text(before + name + after.replace("0.9", "0.8", 1).replace("0.1", "0.2", 1))
    with pytest.warns(hd.ModelWarning, match="read as a free table"):
        assert hd.read_dne(path).get_cpds("Y").to_frame().iloc[0, 0] == pytest.approx(0.8)


@pytest.mark.filterwarnings("ignore::pgmpy_hd.ModelWarning", "ignore::pgmpy_hd.EstimateWarning")
def test_other_fits_start_from_the_table(forms):
    cases = gappy(forms[0], 200)
    free = hd.HyperDirichletEstimator(show_progress=False)
    assert len({round(free.fit(model, cases).log_likelihood_, 3) for model in forms}) == 1
    by_terms = hd.ParametricEMEstimator(show_progress=False).fit(forms[1], cases)
    with pytest.raises(hd.InputError, match=r"expanded\(\)"):
        by_terms.table_summary("Y")
    forms[1].add_cpds(forms[1].get_cpds("Y").expanded())
    assert len(by_terms.fit(forms[1], cases).table_summary("Y")) >= 48


def test_a_dynamic_network_takes_the_table(monkeypatch):
    def log_likelihood():
        causes = [(name, 0) for name in CAUSES]
        net = hd.DynamicNetwork([*((c, ("Y", 0)) for c in causes), (("A", 0), ("A", 1))])
        net.add_cpds(hd.NoisyOr().to_cpd(("Y", 0), [0, 1], dict.fromkeys(causes, (0, 1))))
        return fitted(net, cases).log_likelihood_

    index = pd.MultiIndex.from_product([range(30), range(10)])
    cases = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (300, 5)), index, [*CAUSES, "Y"])
    expected = log_likelihood()
    monkeypatch.setattr(gate_shape, "_CHEAP_CELLS", 20)
    assert log_likelihood() == pytest.approx(expected)


@pytest.mark.parametrize("n_parents", [12, 13])
def test_both_forms_reach_one_maximum_where_they_meet(n_parents):
    rng = np.random.default_rng(0)
    present = rng.random((1000, n_parents)) < 0.2
    on = rng.random(1000) > 0.9 * 0.7 ** present.sum(axis=1)
    cases = pd.DataFrame(present * 1).add_prefix("X").assign(Y=on * 1)
    cpd = hd.NoisyOr().to_cpd("Y", [0, 1], dict.fromkeys(cases.columns[:-1], (0, 1)))
    models = [hd.Network([(cause, "Y") for cause in cases.columns[:-1]]) for _ in range(2)]
    models[0].add_cpds(cpd)
    models[1].add_cpds(cpd.expanded())
    assert [has_terms(model) for model in models] == [n_parents > 12, False]
    ours, whole = (fitted(model, cases).log_likelihood_ for model in models)
    assert ours == pytest.approx(whole, abs=1e-4)


@pytest.mark.parametrize(
    ("family", "states"),
    [(hd.NoisyOr(np.linspace(0.1, 0.9, 13)), (0, 1)), (hd.Regression(slopes=range(13)), None)],
    ids=["gate", "covariates"],
)
def test_what_has_no_table_is_compared_by_label(family, states):
    def built(parents):
        return family.to_cpd("Y", [0, 1], dict.fromkeys(parents, states))

    parents = [f"X{n}" for n in range(13)]
    cpd, reordered = built(parents), built(parents)
    reordered.reorder_parents(parents[::-1])
    assert cpd == reordered == cpd
    assert cpd != built(parents[::-1])
    assert cpd != built([*parents[1:], "Z"])


def test_a_pool_refuses_terms_in_any_place(forms):
    for cpd in (cpds := [model.get_cpds("Y") for model in forms]):
        cpd.experience = 3
    for order in cpds, cpds[::-1]:
        with pytest.raises(hd.InputError, match="whole table of 'Y'"):
            hd.DirichletCPD.pool(order)
