import io
import pickle

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from scipy.special import expit

import pgmpy_hd as hd

pytestmark = pytest.mark.filterwarnings("error::pgmpy_hd.PgmpyHdWarning")

TEXTS = {
    "nodes": """Model,NodeName,ModelHub,NodeDescription,NodeLabels,StateName,StateValue,A.Owner
CM,Skill,,"Two
lines // and more","b,a",High,1.5,Ann
CM,Skill,,,,Low,-0.5,
EM,Item,CM,a // b,,Full,,
EM,Item,,,,Part,,
EM,Item,,,,None,,
""",
    "q": """Model,Node,NStates,State,Link,Skill,Rules,A.Skill,B,PriorWeight,Note
EM,Item,3,Full,gradedResponse,1,“Compensatory”,1.25,0.5,"c(4, 6)",hard
EM,Item,NA,Part,,1,,NA,-0.5,,
""",
    "omega": "Node,Skill,Link,A.Skill,Intercept\nSkill,1,normalLink,1,0.25\n",
}


def frames():
    read = {"dtype": str, "keep_default_na": False}
    return {name: pd.read_csv(io.StringIO(text), **read) for name, text in TEXTS.items()}


def joined(networks):
    hub, *spokes = networks.values()
    for spoke in spokes:
        hub.adjoin(spoke)
    return hub


def assert_same_table(found, expected, tolerance=1e-9):
    assert set(found.variables) == set(expected.variables)
    for cell in np.ndindex(*expected.values.shape):
        states = {
            n: expected.state_names[n][i] for n, i in zip(expected.variables, cell, strict=True)
        }
        place = tuple(found.name_to_no[n][str(states[n])] for n in found.variables)
        assert found.values[place] == pytest.approx(expected.values[cell], abs=tolerance)


def assert_round_trip(network, sheets=None):
    back = joined(hd.from_sheets(**(sheets or hd.to_sheets(network))))
    for cpd in network.cpds:
        assert_same_table(back.get_cpds(cpd.variable), cpd)
    return back


def saved(sheets, folder, form):
    if form == "workbook":
        with pd.ExcelWriter(folder / "all.xlsx") as book:
            for number, sheet in enumerate(sheets.values()):
                sheet.to_excel(book, sheet_name=f"Tab{number}", startrow=2, index=False)
        return {"nodes": folder / "all.xlsx"}
    for name, sheet in sheets.items():
        path = folder / f"{name}.csv"
        if form == "semicolons":
            sheet = sheet.replace(r"^(-?\d+)\.(\d+)$", r"\1,\2", regex=True)
            text = sheet.iloc[:, ::-1].rename(columns=str.upper).to_csv(sep=";", decimal=",")
            path.write_text("\ufeffOur model;;\n\n" + text + ";;;\n", "utf-8")
        else:
            sheet.to_csv(path)
    return {name: folder / f"{name}.csv" for name in sheets}


@pytest.mark.parametrize("form", ["frames", "csv", "semicolons", "workbook", "continued"])
def test_sheets_give_the_table_by_hand(form, tmp_path):
    sheets = frames()
    if form == "continued":
        sheets["nodes"].loc[[1, 3, 4], ["Model", "NodeName"]] = ""
        sheets["q"].loc[1, ["Model", "Node"]] = ""
    if form == "csv":
        sheets["q"].loc[1, "Model"] = "em"
    networks = hd.from_sheets(**(sheets if form == "frames" else saved(sheets, tmp_path, form)))
    assert [network.name for network in networks.values()] == list(networks) == ["CM", "EM"]
    assert networks["EM"].check_model()
    cpd = joined(networks).get_cpds("Item")
    at_least = expit(1.7 * (1.25 * np.array([1.5, -0.5]) - [[0.5], [-0.5]]))
    assert cpd.values[:2].cumsum(axis=0) == pytest.approx(at_least)
    assert cpd.experience.tolist() == [4, 6]
    assert cpd.state_names["Item"] == ["Full", "Part", "None"]


@pytest.mark.parametrize("whole_dict", [False, True])
def test_a_fit_comes_back_in_the_same_sheets(whole_dict):
    networks = hd.from_sheets(**frames())
    hub = networks["CM"] = pickle.loads(pickle.dumps(joined(networks).copy()))
    cases = pd.DataFrame({"Skill": ["High", "Low"] * 9, "Item": ["Full", "Part", "None"] * 6})
    hub.fit(cases, estimator=hd.ParametricEMEstimator())
    sheets = hd.to_sheets(networks if whole_dict else hub)
    for heading, column in frames()["nodes"].drop(columns="StateValue").items():
        assert sheets["nodes"][heading].fillna("").tolist() == column.tolist()
    assert sheets["q"]["Note"].tolist() == ["hard", ""]
    assert sheets["q"]["A.Skill"].notna().all()  # or Peanut would stop
    item = assert_round_trip(hub, sheets).get_cpds("Item")
    assert item.experience.tolist() == [4, 6]
    assert np.shape(item.family.ln_alphas) == (1,)  # the steps still share it


@pytest.mark.parametrize(
    ("sheet", "row", "heading", "cell"),
    [
        ("q", 0, "B", "=1+1"),
        ("q", 1, "B", ""),
        ("q", 0, "A.Skill", "-1"),
        ("q", 0, "Skill", "2"),
        ("q", 0, "Rules", "Additive"),
        ("q", 1, "State", "None"),
        ("q", 0, "NStates", "4"),
        ("q", 0, "PriorWeight", 'system("ls")'),
        ("q", 0, "PriorWeight", "1,000"),
        ("omega", 0, "Node", "Skil"),
        ("omega", 0, "A.Skill", "0"),
        ("nodes", 1, "StateValue", ""),
        ("nodes", 1, "StateName", "High"),
    ],
)
def test_an_error_names_sheet_row_and_column(sheet, row, heading, cell):
    sheets = frames()
    sheets[sheet].loc[row, heading] = cell
    with pytest.raises(hd.InputError, match=f"{sheet} sheet, row {row + 2}, column '{heading}'"):
        hd.from_sheets(**sheets)


def test_a_misspelt_heading_and_an_unused_number_are_named():
    sheets = frames()
    with pytest.raises(hd.InputError, match="looks like PriorWeight"):
        hd.from_sheets(sheets["nodes"], sheets["q"].rename(columns={"PriorWeight": "PriorWieght"}))
    with pytest.raises(hd.InputError, match="row 2, column 'A': the number is not used"):
        hd.from_sheets(sheets["nodes"], sheets["q"].assign(A=2))
    with pytest.raises(hd.InputError, match=r"'Skil': the column looks like a skill's.*\(Skil\)"):
        hd.from_sheets(sheets["nodes"], sheets["q"].assign(Skil="x"))
    hd.from_sheets(sheets["nodes"], sheets["q"].assign(A=1, **{"(Skil)": 1}))


@pytest.mark.parametrize(
    ("columns", "doubt"),
    [
        ({"StateValue": [-1, 1, "", "", ""]}, "'Skill' .* its values rise"),
        ({"StateValue": [1, -1, 2, 0, 1]}, "'Item' .* its values rise"),
        ({"StateValue": "", "LowerBound": [0, 1, *[""] * 3], "UpperBound": [1, 2, *[""] * 3]}, "bounds"),
        ({"StateValue": "", "StateName": [0, 1, "Full", "Part", "None"]}, "its states run '0', '1'"),
        ({"StateValue": "", "StateName": ["Low", "High", "Full", "Part", "None"]}, "run 'Low', 'High'"),
    ],
)  # fmt: skip
def test_a_first_state_that_does_not_look_the_highest_is_refused(columns, doubt):
    sheets = frames()
    sheets["nodes"] = sheets["nodes"].assign(**columns)
    with pytest.raises(hd.InputError, match=f"{doubt}.*column Highest"):
        hd.from_sheets(**sheets)
    sheets["nodes"]["Highest"] = [1, "", 1, "", ""]
    assert_round_trip(joined(hd.from_sheets(**sheets)))


@pytest.mark.parametrize("form", ["csv", "workbook"])
@pytest.mark.parametrize(
    "name", ["=SUM(A1)", "007", "NA", "TRUE", "A", "node", "'x", "#N/A", "A.y"]
)
def test_names_stay_text(name, form, tmp_path):
    states = [name, "other"]
    network = hd.Network([(name, "y")])
    network.add_cpds(
        hd.DiBello("normal", betas=0.3, highest_first=[states]).to_cpd(name, states),
        hd.DiBello(betas=1, highest_first=[states]).to_cpd("y", states, {name: states}),
    )
    network.set_info("y", title=name)
    sheets = hd.to_sheets({name: network})
    assert not any(str(c).startswith("=") for s in sheets.values() for c in [*s, *s.values.flat])
    back = assert_round_trip(network, saved(sheets, tmp_path, form))
    assert (back.name, back.info("y")) == (name, network.info("y"))


def test_a_spoke_goes_through_a_file_and_its_tied_copies_are_named(tmp_path):
    networks = hd.from_sheets(**frames())
    hd.write_dne(networks["EM"], tmp_path / "spoke.dne")
    hub, spoke = networks["CM"], hd.read_dne(tmp_path / "spoke.dne")
    for name in ("First", "Second"):
        hub.adjoin(spoke, rename={"Item": name}, tie=True)
    with pytest.warns(hd.ModelWarning, match="ties: 'First', 'Second'"):
        assert_round_trip(hub)
    assert hd.to_sheets(networks["EM"])["nodes"]["Model"].tolist() == ["CM"] * 2 + ["EM"] * 3


def child_of_two(family, states=("a", "b", "c")):
    parents = {"S": [0, 1, 2], "T": ["hi", "lo"]}
    network = hd.Network([("T", "X"), ("S", "X")])
    network.add_cpds(
        TabularCPD("T", 2, [[0.3], [0.7]], state_names={"T": parents["T"]}),
        hd.DiBello("normal", betas=0.2).to_cpd("S", parents["S"]),
        family.to_cpd("X", states, parents),
    )
    network.get_cpds("X").experience = 3
    return network


@pytest.mark.parametrize(
    "family",
    [
        hd.DiBello(ln_alphas=[0.1, 0.4], betas=[1, 0], highest_first=[["c", "a", "b"]]),
        hd.DiBello("normal", "offset_disjunctive", 0.2, [0.1, 0.5], 0.6),
        hd.DiBello(
            rule=["conjunctive", "offset_conjunctive"],
            q=[[False, True], [True, True]],
            ln_alphas=[[0.3], 0.1],
            betas=[1, [0.2, -0.4]],
        ),
        hd.DiBello(rule="conjunctive", thetas={"S": [-2, 0, 0.5]}),
    ],
)
def test_tables_are_converted_exactly(family):
    assert_round_trip(child_of_two(family))


def test_thetas_on_another_scale_are_converted_or_named():
    network = child_of_two(hd.DiBello(ln_alphas=[0.1, 0.4]))
    network.set_info("S", values=[10, 20, 30])
    assert assert_round_trip(network).info("S").values == (30, 20, 10)
    network.set_info("S", values=[10, 20, 50])
    with pytest.warns(hd.ModelWarning, match="thetas that are not the parents' values: 'X'"):
        assert "X" not in set(hd.to_sheets(network)["q"]["Node"])


@pytest.mark.parametrize(
    ("family", "loss"),
    [
        (hd.NoisyMax(), "the family NoisyMax"),
        (hd.DiBello(fixed=["betas"]), "fixed or shared parameters."),
        (hd.DiBello(ln_alphas=0.0), "fixed or shared parameters."),
    ],
)
def test_what_sheets_cannot_hold_is_named(family, loss):
    with pytest.warns(hd.ModelWarning, match=f"{loss}: 'X'"):
        hd.to_sheets(child_of_two(family))


@pytest.mark.parametrize("n_parents", [13, 100])
def test_a_gate_without_a_table_is_named(n_parents):
    parents = {f"C{k}": [0, 1] for k in range(n_parents)}
    network = hd.Network([(parent, "X") for parent in parents])
    network.add_cpds(hd.NoisyOr().to_cpd("X", [0, 1], parents))
    with pytest.warns(hd.ModelWarning, match="the family NoisyOr: 'X'"):
        assert hd.to_sheets(network)["q"].empty


def test_the_authors_calibration_of_aced(reference, tmp_path):
    aced = reference / "aced"
    cases, expert = hd.read_cases(aced / "allItems.cas"), hd.read_dne(aced / "nets/ACEDmotif.dne")

    def log_likelihood(**sheets):
        network = joined(hd.from_sheets(**sheets))
        items = cases[[node for node in network if node in cases]]
        return hd.BatchVariableElimination(network).log_likelihood(items).sum()

    sheets = hd.to_sheets(expert)
    assert log_likelihood(**sheets) == pytest.approx(-9566.648, abs=1e-3)
    sheets |= {"q": aced / "outQ.csv", "omega": aced / "outOmega.csv"}
    again = saved(hd.to_sheets(hd.from_sheets(**sheets)), tmp_path, "csv")
    renamed = sheets | {"nodes": sheets["nodes"].assign(Model="Mine")}
    for given in (sheets, again, renamed):
        assert log_likelihood(**given) == pytest.approx(-7289.436, abs=1e-3)


def test_peanuts_sheets_give_the_networks_beside_them(reference):
    folder = reference / "peanut"
    paths = [folder / name for name in ("Mini-PP-Nodes.csv", "miniPP-Q.csv", "miniPP-omega.csv")]
    networks = hd.from_sheets(*paths)
    written, given = hd.to_sheets(networks)["nodes"], pd.read_csv(paths[0], index_col=0)
    written = pd.read_csv(io.StringIO(written.to_csv(index=False)))
    pd.testing.assert_frame_equal(written, given.reset_index(drop=True))
    names = ["miniPP_CM", "PPcompEM", "PPconjEM", "PPtwostepEM"]
    files = {name: hd.read_dne(folder / f"{name}.dne") for name in names}
    from_files = joined(hd.from_sheets(**hd.to_sheets(files)))
    ours = joined(networks)
    for cpd in joined(files).cpds:
        assert_same_table(ours.get_cpds(cpd.variable), cpd, 1e-6)
        assert_same_table(from_files.get_cpds(cpd.variable), cpd, 1e-6)
    assert_round_trip(ours)
