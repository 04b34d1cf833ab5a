"""Worked examples from the lectures of R. Almond (Learning CPTs) and B. Malone."""

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, fit, network, rows
from numpy.testing import assert_allclose

import pgmpy_hd as hd

LEVELS = ["High", "Medium", "Low"]
ROWS = pd.MultiIndex.from_product([LEVELS, LEVELS], names=["Skill1", "Skill2"])
PRIOR = np.array([0.975, 0.875, 0.5, 0.875, 0.5, 0.125, 0.5, 0.125, 0.025])
COUNTS = [(293, 3), (14, 1), (5, 1), (112, 16), (92, 55), (62, 156), (0, 1), (4, 5), (8, 172)]


def learn_example_8_3(tmp_path, prior_rows, method):
    lines = ["Skill1 Skill2 Observable NumCases"]
    for (first, second), counts in zip(ROWS, COUNTS, strict=True):
        for state, count in zip(["Right", "Wrong"], counts, strict=True):
            lines.append(f"{len(lines)} {first} {second} {state} {count}")
    (tmp_path / "example.cas").write_text("\n".join(lines))
    prior = pd.DataFrame({"Right": PRIOR, "Wrong": 1 - PRIOR}, prior_rows)
    model = network([("Skill1", "Observable"), ("Skill2", "Observable")])
    model.add_cpds(hd.DirichletCPD.from_frame(prior, "Observable", experience=10))
    fit(model, tmp_path / "example.cas", method=method)
    return model.get_cpds("Observable")


@pytest.mark.parametrize("method", ["em", "counting"])
def test_example_8_3(tmp_path, method):
    table = learn_example_8_3(tmp_path, ROWS, method)
    assert_allclose(table.experience.loc[ROWS], [306, 25, 16, 138, 157, 228, 11, 19, 190])
    right = [302.75, 22.75, 10, 120.75, 97, 63.25, 5, 5.25, 8.25]
    wrong = [3.25, 2.25, 6, 17.25, 60, 164.75, 6, 13.75, 181.75]
    assert_allclose(table.alphas.loc[ROWS].T, [right, wrong])


def test_the_slides_follow_from_a_prior_with_sorted_labels(tmp_path):
    swapped = pd.MultiIndex.from_product([sorted(LEVELS)] * 2, names=ROWS.names)
    alphas = learn_example_8_3(tmp_path, swapped, "em").alphas.loc[ROWS]
    assert_allclose(alphas["Right"], [302.75, 19, 13.75, 117, 92.25, 63.25, 8.75, 5.25, 13])


def test_beta_4_4_becomes_beta_11_7():
    model = network(nodes=["Coin"], cpds=[cpd("Coin", [0.5, 0.5], states="HT", experience=8)])
    fit(model, pd.DataFrame({"Coin": list("HHHHHHHTTT")}))
    assert_allclose(model.get_cpds("Coin").alphas, [[11, 7]])


@pytest.mark.parametrize(
    ("options", "heads"),
    [
        ({"prior_type": "none"}, 3 / 5),
        ({"prior_type": "K2"}, (3 + 1) / (5 + 2)),
        ({}, (3 + 1) / (5 + 2)),
        ({"prior_type": "Jeffreys"}, 3.5 / 6),
        ({"prior_type": "BDeu", "equivalent_sample_size": 12}, (3 + 12 / 4) / (5 + 12 / 2)),
    ],
)
def test_malones_formulas(options, heads):
    model = network([("Hand", "Coin")])
    fit(model, pd.DataFrame({"Hand": list("LLLLLR"), "Coin": list("HHTHTT")}), **options)
    assert rows(model, "Coin")[0, 0] == pytest.approx(heads)
