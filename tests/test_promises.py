"""What every later release must keep. Add to the fixtures; never change or remove a line of them."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgmpy_hd as hd
from pgmpy_hd.cli import _parser

FIXTURES = Path(__file__).parent / "fixtures"


def public_objects():
    for prefix, module in (("", hd), ("diagnostics.", hd.diagnostics), ("plots.", hd.plots)):
        for name in module.__all__:
            value = getattr(module, name)
            yield prefix + name, value
            for base in getattr(value, "__mro__", ()):
                if base.__module__.startswith("pgmpy_hd"):
                    for member, own in vars(base).items():
                        if not member.startswith("_") and (
                            callable(own) or isinstance(own, property)
                        ):
                            yield f"{name}.{member}", getattr(value, member)


def signature(value):
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception)):
        return ""
    parameters = [
        p.replace(
            annotation=p.empty,
            default=getattr(p.default, "__name__", p.default)
            if p.default is not p.empty
            else p.empty,
        )
        for p in inspect.signature(value).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def interface():
    lines = {name + signature(value) for name, value in public_objects()}
    for command, parser in _parser()._subparsers._group_actions[0].choices.items():
        lines |= {f"pgmpy-hd {command} {flag}" for flag in parser._option_string_actions}
    return sorted(lines)


def test_the_public_interface():
    assert interface() == (FIXTURES / "interface.txt").read_text().splitlines()


def test_public_names_are_documented():
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    for name, value in public_objects():
        assert inspect.getdoc(value), name
        assert (
            name.split(".")[-1] in reference or name.startswith("DirichletCPD") or "CPD." in name
        ), name


def test_a_network_of_format_1_opens_whole():
    model = hd.read_dne(FIXTURES / "format-1.dne")
    assert model.latents == {("skill", 1)}
    assert model.states["Größe in cm"] == [pd.Interval(0, 150), pd.Interval(150, 250)]
    assert_allclose(model.get_cpds("Größe in cm").alphas, [[1, 3]])
    families = {type(table.family).__name__: table.family for table in model.cpds[2:]}
    assert len(families) == 9
    assert families["DINA"] == hd.DINA(
        0.25, 0.125, fixed=["guess"], highest_first=[["yes", "no"], [2, 1, 0]]
    )
    assert families["DiBello"].priors["betas"].args == (0, 2)
    assert_allclose(model.get_cpds("NoisyOr").to_frame()["yes"], [0.05, 0.05, 1 - 0.95 * 0.3])
    # The counts behind the fitted DiBello table are kept, so a second fit adds to them exactly.
    table = model.get_cpds("DiBello")
    counts = table.to_frame() * 0 + np.array([[1, 5], [3, 3], [6, 1]])
    once = table.family.to_cpd("DiBello", ["yes", "no"], {("skill", 1): [0, 1, 2]}).fit_counts(
        2 * counts
    )
    assert_allclose(table.fit_counts(counts).values, once.values, atol=1e-7)


def test_a_case_file_of_format_1_opens_whole():
    cases = hd.read_cases(FIXTURES / "format-1.cas")
    assert (cases.index.name, list(cases.index)) == ("IDnum", [7, 8, 9])
    assert list(cases["Größe in cm"][:2]) == ["(0, 150]", "(150, 250]"]
    assert list(cases["DINA"][:2]) == ["yes", hd.Likelihood({"yes": 0.75, "no": 0.25})]
    assert list(cases["NumCases"]) == [1, 2.5, 3]
    logs = hd.BatchVariableElimination(hd.read_dne(FIXTURES / "format-1.dne")).log_likelihood(cases)
    yes = (0.25 + 0.25 + 0.875) / 3
    assert list(np.exp(logs)) == pytest.approx([0.25 * yes, 0.75 * (0.25 + 0.5 * yes), 1])
