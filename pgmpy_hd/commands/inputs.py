"""What the commands make of their arguments: the network, the case files and the nodes."""

import itertools
import math
import os
import re
from argparse import Namespace
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.files.formats import is_workbook
from pgmpy_hd.cases.files.reader import CaseFile
from pgmpy_hd.cases.files.totals import refuse_total
from pgmpy_hd.cases.fingerprint import MAX_REPEATABLE
from pgmpy_hd.checks import amount, whole_number
from pgmpy_hd.disk import FilePath
from pgmpy_hd.errors import InputError, abridged, listed, shown
from pgmpy_hd.estimators.summaries import inference_options_of
from pgmpy_hd.models import Network
from pgmpy_hd.networks.meaning import store_info
from pgmpy_hd.networks.nodes import info_of, node_list
from pgmpy_hd.sequences.template import template_of
from pgmpy_hd.tables.labels import Labels, as_number, permutation

_COMMA = re.compile(r"(?<=[0-9]),(?=[^=]+=)")  # Yes=1,No=0


def network_in(arguments: Namespace) -> DiscreteBayesianNetwork:
    model = Network.load(arguments.network, encoding=arguments.encoding)
    for words in arguments.values:
        _set_values(model, words)
    return model


def inference_options(arguments: Namespace) -> dict[str, Any]:
    """Give the options that the estimators and `BatchVariableElimination` share."""
    whole_number(math.ceil(amount(arguments.memory_limit, "--memory-limit")), "--memory-limit", 1)
    whole_number(abs(arguments.n_jobs), "--n-jobs", 1)
    return inference_options_of(arguments)


def case_files(paths: list[str], arguments: Namespace) -> list[CaseFile]:
    """Read each file. ``--sheet`` is for the workbooks among them, and an error if there is none."""
    workbooks = [path for path in paths if is_workbook(path)] or paths
    files = [
        CaseFile(p, arguments.encoding, arguments.sheet if p in workbooks else None) for p in paths
    ]
    for file in files:
        refuse_total(file.cases, f"In {file.path}")
    for one, other in itertools.combinations(files, 2):
        is_copy = len(one.cases) > MAX_REPEATABLE and one.cases.equals(other.cases)
        if is_copy or same_file(one.path, other.path):
            raise InputError(
                f"{one.path} and {other.path} hold the same cases, which would count twice. Name "
                "only one. If they are meant to count twice, give it a column NumCases of 2s."
            )
    return files


def same_file(one: FilePath, other: FilePath) -> bool:
    if os.path.exists(one) and os.path.exists(other):  # also by a hard link, or in other letters
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def refuse_overwriting(output: str, inputs: list[str]) -> None:
    if any(same_file(output, path) for path in inputs):
        raise InputError(
            f"{output} is one of the input files, or another output. Choose another name."
        )


def named_nodes(model: DiscreteBayesianNetwork, words: list[str], option: str) -> list[Hashable]:
    """Find the nodes that the words spell. A word may also list several, between commas."""
    named = template_of(model).named
    nodes, labels = list(named.nodes), Labels(named.nodes)
    names = [n for word in words for n in ([word] if labels.matches(word) else word.split(","))]
    found = [name if (place := labels.find(name)) is None else nodes[place] for name in names]
    return node_list(named, found, option)


def _set_values(model: DiscreteBayesianNetwork, words: list[str]) -> None:
    """Give the ``--values`` to every node that has just these states, and no bins."""
    pairs = [_pair(part) for word in words for part in _COMMA.split(word)]
    names, numbers = zip(*pairs, strict=True)
    infos = {node: info_of(model, node) for node in model}
    infos = {node: info for node, info in infos.items() if info.states and not info.thresholds}
    orders = {node: order for node in infos if (order := permutation(infos[node].states, names))}
    if not orders:
        scales = dict.fromkeys(f"[{listed(info.states, 6)}]" for info in infos.values())
        raise InputError(
            f"--values names the states [{listed(names)}], but no node without bins has just "
            f"these. Such nodes have {abridged(list(scales)) or 'no states'}. Name all the states "
            "of a node, and repeat --values for those of another."
        )
    for node, order in orders.items():
        values = tuple(numbers[place] for place in order)
        store_info(model, node, replace(infos[node], values=values))


def _pair(word: str) -> tuple[str, float]:
    state, _, text = word.rpartition("=")
    number = as_number(text)
    if not state.strip() or number is None or not math.isfinite(number):
        raise InputError(f"--values takes STATE=NUMBER, as in Yes=1 No=0, not {shown(word)}.")
    return state, float(number)
