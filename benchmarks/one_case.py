"""One case at a time: against pyAgrum's LazyPropagation, and pgmpy's query."""

import time
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.agrum import gum, network_of
from benchmarks.data import draw_cases, example_network
from benchmarks.harness import check_agreement, compare, duration, reference, say, timed
from pgmpy_hd.inference.queries import VariableElimination

N_CHANGES, N_FINDINGS = 20, 5


def one_case(name: str) -> None:
    if name == "aced":
        race(name, hd.read_dne(reference("aced/nets/ACEDmotif.dne")))
    else:
        race(name, example_network(name))


def race(name: str, model: DiscreteBayesianNetwork) -> None:
    """Each change enters a finding of one drawn case, and retracts the oldest of five."""
    for cpd in model.cpds:  # the peers do not mend rounded rows
        cpd.normalize()
    drawn, rng = draw_cases(model, 1).iloc[0], np.random.default_rng(0)
    nodes = rng.permutation(drawn.index)[: N_CHANGES + N_FINDINGS].tolist()
    engine = hd.BatchVariableElimination(model)
    first, _ = timed(lambda: engine.case().beliefs(), 1, time.process_time)
    say(f"{name}, compiling: {duration(first)}")

    def changes(enter: Any, retract: Any, read: Any) -> list[Any]:
        beliefs = []
        for node in nodes[:N_FINDINGS]:
            enter(node)
        for old, new in zip(nodes, nodes[N_FINDINGS:], strict=False):
            retract(old)
            enter(new)
            beliefs += read()
        for node in nodes[-N_FINDINGS:]:
            retract(node)
        return beliefs

    def run(work: Any) -> tuple[float, Any]:
        seconds, arrays = timed(work, 3, time.process_time)
        return seconds / N_CHANGES, np.concatenate(arrays)

    case, cells = engine.case(), drawn.to_dict()
    ours, found = run(
        lambda: changes(
            lambda node: case.update({node: cells[node]}), case.pop, lambda: case.beliefs().values()
        )
    )
    if gum:
        network = network_of(model)
        peer, states = gum.LazyPropagation(network), model.states
        peer.setNumberOfThreads(1)
        theirs, expected = run(
            lambda: changes(
                lambda node: peer.addEvidence(node, states[node].index(cells[node])),
                peer.eraseEvidence,
                lambda: [peer.posterior(node).toarray() for node in model],
            )
        )
        target = 1 if name == "andes" else 3
        compare("a finding, all beliefs", ours, "pyAgrum", theirs, target)
        check_agreement("the beliefs", np.abs(found - expected).max(), 1e-9)

    def queries(inference: Any) -> list[Any]:
        runs = (nodes[start : start + 1 + N_FINDINGS] for start in range(N_CHANGES))
        return [
            inference.query([target], {n: cells[n] for n in given}, show_progress=False).values
            for target, *given in runs
        ]

    plain = VariableElimination(model)
    # In turns, as the machine's pace changes by more than these few milliseconds could show.
    turns = [[run(partial(queries, each)) for each in (engine, plain)] for _ in range(5)]
    (ours, found), (theirs, expected) = (
        min(own, key=itemgetter(0)) for own in zip(*turns, strict=True)
    )
    compare("one query", ours, "pgmpy", theirs, 10)
    check_agreement("the beliefs", np.abs(found - expected).max(), 1e-9)
