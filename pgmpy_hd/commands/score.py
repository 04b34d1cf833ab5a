"""``pgmpy-hd score``: predict nodes from the other columns."""

import sys
from argparse import Namespace

import pandas as pd

from pgmpy_hd.commands import DONE
from pgmpy_hd.commands.shared import case_files, inference_options, named_nodes, refuse_overwriting
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.files.networks import read_network
from pgmpy_hd.files.text import write_text


def run(arguments: Namespace) -> int:
    model = read_network(arguments.network, arguments.encoding)
    nodes = named_nodes(model, arguments.nodes, "--nodes")
    [cases] = case_files([arguments.cases], arguments)
    engine = BatchVariableElimination(model, **inference_options(arguments))
    beliefs = engine.beliefs(cases, nodes, predict=True)
    beliefs.columns = [f"P({node}={state})" for node, state in beliefs.columns]
    if not pd.api.types.is_integer_dtype(beliefs.index):
        beliefs.index = beliefs.index.map(_inert)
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


def _inert(label: object) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{label}" if str(label).startswith(("=", "+", "-", "@")) else str(label)
