import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    return runpy.run_path(EXAMPLES / f"{name}.py")


def test_learn_from_cases_recovers_the_share_of_skilled_people():
    model = run("learn_from_cases")["model"]
    assert model.get_cpds("Skill").get_value(Skill="High") == pytest.approx(0.7, abs=0.06)
