"""Reading files."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.data import draw_cases, example_network
from benchmarks.harness import at_most, check_agreement, compare, duration, say, timed, verdict


def case_file() -> None:
    cases = draw_cases(example_network("alarm"), 1_000_000, missing=0.1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "alarm.cas")
        hd.write_cases(cases, path)
        ours, frame = timed(lambda: hd.read_cases(path))
        theirs, _ = timed(lambda: pd.read_csv(path, sep="\t", skiprows=1, dtype="category"))
    compare("1,000,000 rows of 37 columns", ours, "pandas.read_csv", theirs, 1 / 1.5)
    wrong = sum(
        (frame[n].cat.set_categories(cases[n].cat.categories).cat.codes != cases[n].cat.codes).sum()
        for n in cases
    )
    check_agreement("the cells read and written", wrong, 0)


def _python(code: str, *words: object) -> float:
    """Give the least processor time that a new process takes."""

    def clock() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    line = [sys.executable, "-c", code, *map(str, words)]
    return timed(lambda: subprocess.run(line, check=True), 2, clock)[0]


def command() -> None:
    truth = example_network("alarm")
    cases = draw_cases(truth, 1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        net, csv, learned = (Path(folder, name) for name in ("a.dne", "a.csv", "learned.dne"))
        hd.write_dne(truth, net)
        cases.to_csv(csv, index=False)
        main = "import sys, pgmpy_hd.cli; sys.exit(pgmpy_hd.cli.main())"
        ours = _python(main, "learn", net, csv, "-o", learned, "--quiet")
        bare = _python("import sys, pgmpy.models, pandas; pandas.read_csv(sys.argv[1])", csv)
        start, written = hd.read_dne(net), hd.read_dne(learned)
    fitting, fit = timed(lambda: hd.ParametricEMEstimator(show_progress=False).fit(start, cases))
    say(f"pgmpy-hd learn, 1,000,000 cases of alarm: {duration(ours)}")
    say(f"pgmpy's import and pandas.read_csv: {duration(bare)}; the fit: {duration(fitting)}")
    at_most("learn over import, read_csv and fit", ours / (bare + fitting), 1.3)
    gaps = (cpd.values - written.get_cpds(cpd.variable).values for cpd in fit.parameters_)
    check_agreement("the tables", max(np.abs(gap).max() for gap in gaps), 1e-9)


def _chain(n_nodes: int, n_states: int) -> DiscreteBayesianNetwork:
    rng, names = np.random.default_rng(0), [f"N{i}" for i in range(n_nodes)]
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(names)
    for i, name in enumerate(names):
        parents = names[max(i - 1, 0) : i]
        model.add_edges_from((parent, name) for parent in parents)
        values = rng.dirichlet(np.ones(n_states), n_states ** len(parents)).T
        model.cpds.append(
            TabularCPD(name, n_states, values, parents or None, [n_states] * len(parents))
        )
    return model


def network_file() -> None:
    for kind, n_nodes, n_states in (("large tables", 10, 98), ("many nodes", 4400, 3)):
        rates = []
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "chain.dne")
                hd.write_dne(_chain(n_nodes * times, n_states), path)
                seconds, _ = timed(lambda path=path: hd.read_dne(path), repeats=2)
                megabytes = path.stat().st_size / 1e6
            say(f"{kind}, {megabytes:.1f} MB: {duration(seconds)}")
            rates.append(seconds / megabytes)
        growth = rates[1] / rates[0]
        say(
            f"the time per MB grows {growth:.2f} times (in proportion, under 1.5: {verdict(growth < 1.5)})"
        )
