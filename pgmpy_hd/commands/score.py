"""``pgmpy-hd score``: predict nodes from the other columns."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Hashable

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.columns import ID_COLUMN
from pgmpy_hd.commands import DONE
from pgmpy_hd.commands.shared import case_files, inference_options, named_nodes, refuse_overwriting
from pgmpy_hd.diagnostics import score_cases
from pgmpy_hd.errors import InputError, ModelWarning, PgmpyHdWarning, listed, shown, warn
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.files.cases.reader import read_texts
from pgmpy_hd.files.formulas import inert, inert_cell
from pgmpy_hd.files.networks import read_network
from pgmpy_hd.files.text import write_text

_ANY_LEVEL = 0.95  # the sd comes only with an interval


def run(arguments: Namespace) -> int:
    model = read_network(arguments.network, arguments.encoding)
    nodes = named_nodes(model, arguments.nodes, "--nodes")
    [cases] = case_files([arguments.cases], arguments)
    engine = BatchVariableElimination(model, **inference_options(arguments))
    beliefs = engine.beliefs(cases, nodes, predict=True)
    beliefs.columns = [f"P({node}={state})" for node, state in beliefs.columns]
    for place, column in enumerate(_kept(arguments)):
        beliefs.insert(place, column.name, column.array, allow_duplicates=True)
    for column in _summaries(model, cases, nodes, arguments):
        beliefs.insert(beliefs.shape[1], column.name, column.array, allow_duplicates=True)
    if not pd.api.types.is_integer_dtype(beliefs.index):
        beliefs.index = beliefs.index.map(inert)
    text = beliefs.to_csv(
        index_label=cases.index.name or "row", lineterminator="\n", float_format="%.12g"
    )
    if arguments.output is None:
        sys.stdout.write(text)
        return DONE
    refuse_overwriting(arguments.output, [arguments.cases, arguments.network])
    write_text(arguments.output, text)
    if not arguments.quiet:
        print(f"Cases scored: {len(beliefs):,}\nWritten to {arguments.output}")
    return DONE


def _summaries(
    model: DiscreteBayesianNetwork, cases: pd.DataFrame, nodes: list[Hashable], arguments: Namespace
) -> list[pd.Series]:
    """Give the columns that the flags add after the beliefs."""
    names = [name for name in ("most_probable", "expected_value", "sd") if getattr(arguments, name)]
    names += [] if arguments.interval is None else ["lower", "upper"]
    if not names:
        return []
    level = _ANY_LEVEL if arguments.interval is None else arguments.interval
    with warnings.catch_warnings(action="ignore", category=PgmpyHdWarning):  # the beliefs gave them
        scores = score_cases(model, cases, nodes, True, level, **inference_options(arguments))
    columns = []
    for node in nodes:
        if names != ["most_probable"] and scores[node, "expected_value"].isna().any():
            warn(
                f"The states of {shown(node)} stand for no numbers, so its values are left empty.",
                ModelWarning,
            )
        for name in names:
            column = scores[node, name].rename(f"{name}({node})")
            columns.append(column.map(str).map(inert_cell) if name == "most_probable" else column)
    return columns


def _kept(arguments: Namespace) -> list[pd.Series]:
    if not arguments.keep:
        return []
    texts = read_texts(arguments.cases, arguments.encoding, sheet=arguments.sheet)
    for name in arguments.keep:
        if list(texts).count(name) != 1:
            raise InputError(
                f"--keep needs one column headed {shown(name)}, but the columns are [{listed(texts)}]."
            )
    names = [
        name for name in dict.fromkeys(arguments.keep) if name != ID_COLUMN
    ]  # it comes first anyway
    return [texts[name].map(inert_cell).rename(inert(name)) for name in names]
