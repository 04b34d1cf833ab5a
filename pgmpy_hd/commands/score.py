"""``pgmpy-hd score``: predict nodes from the other columns."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Hashable
from typing import Any

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.files.formats import GZIP_SUFFIX, is_parquet, is_workbook, suffix_of
from pgmpy_hd.cases.files.formulas import IN_CSV
from pgmpy_hd.cases.files.reader import CaseFile
from pgmpy_hd.cases.headings import ID_COLUMN, match_columns, without_columns
from pgmpy_hd.checks import amount, interval_level
from pgmpy_hd.commands import DONE
from pgmpy_hd.commands.inputs import (
    case_files,
    inference_options,
    named_nodes,
    network_in,
    refuse_overwriting,
)
from pgmpy_hd.commands.sequences import as_slices, check_sequence_options, slice_labels
from pgmpy_hd.diagnostics import belief_summary, score_cases
from pgmpy_hd.disk import write_text
from pgmpy_hd.errors import InputError, ModelWarning, PgmpyHdWarning, for_command, shown, warn
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.networks.experience import NodeExperience
from pgmpy_hd.networks.nodes import info_of
from pgmpy_hd.networks.ranges import Ranges
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.tables.dirichlet_cpd import experience_of
from pgmpy_hd.tables.tabular import is_placeholder

_ANY_LEVEL = 0.95  # the sd comes only with an interval


def run(arguments: Namespace) -> int:
    if (output := arguments.output) is not None:
        refuse_overwriting(output, [arguments.cases, arguments.network])
        if is_workbook(output) or is_parquet(output) or suffix_of(output) == GZIP_SUFFIX:
            raise InputError(f"{output}: score writes text. Name a .csv file.")
    model = network_in(arguments)
    check_sequence_options(model, arguments)
    nodes = named_nodes(model, arguments.nodes, "--nodes")
    [file] = case_files([arguments.cases], arguments)
    cases, own_labels = file.cases, file.cases.index
    if is_dynamic(model):
        cases = as_slices(cases, [slice_labels(file, arguments)])
        _check_findings(model, cases, nodes, arguments)
    engine = BatchVariableElimination(model, **inference_options(arguments))
    beliefs = engine.beliefs(cases, nodes, **_evidence(arguments))
    beliefs.index = own_labels
    beliefs.columns = [f"P({node}={state})" for node, state in beliefs.columns]
    for place, column in enumerate(_kept(file, arguments)):
        beliefs.insert(place, column.name, column.array, allow_duplicates=True)
    ends = _belief_intervals(model, cases, nodes, arguments)
    for column in [*_summaries(model, cases, nodes, arguments, bool(ends)), *ends]:
        beliefs.insert(beliefs.shape[1], column.name, column.array, allow_duplicates=True)
    if not pd.api.types.is_integer_dtype(beliefs.index):
        beliefs.index = beliefs.index.map(IN_CSV.added)
    text = beliefs.to_csv(
        index=not is_dynamic(model) or own_labels.name == ID_COLUMN,
        index_label=own_labels.name or "row",
        lineterminator="\n",
        float_format="%.12g",
    )
    if arguments.output is None:
        sys.stdout.write(text)
        return DONE
    write_text(arguments.output, text)
    if not arguments.quiet:
        print(f"Cases scored: {len(beliefs):,}\nWritten to {arguments.output}")
    return DONE


def _evidence(arguments: Namespace) -> dict[str, Any]:
    """A forecast uses the nodes' own earlier values. Any other belief ignores their columns."""
    return {"predict": arguments.given != "before", "given": arguments.given or "all"}


def _check_findings(
    model: DiscreteBayesianNetwork, cases: pd.DataFrame, nodes: list[Hashable], arguments: Namespace
) -> None:
    named = template_of(model).named
    places = match_columns(named, cases.columns)
    observed = [name for name, place in places.items() if cases.iloc[:, place].notna().any()]
    if observed and set(observed) <= set(nodes) and not arguments.given:
        raise InputError(
            "The columns of --nodes are ignored, and no other holds a finding. "
            "To predict each row from the earlier ones, add --given before."
        )


def _belief_intervals(
    model: DiscreteBayesianNetwork, cases: pd.DataFrame, nodes: list[Hashable], arguments: Namespace
) -> list[pd.Series]:
    """Give the ends of each belief's interval, if the tables say how sure they are."""
    if arguments.interval is None or is_dynamic(model):
        if arguments.experience is not None:
            raise InputError("--experience serves only --interval, on a static network.")
        return []
    level, experience = interval_level(arguments.interval), NodeExperience(model)
    if arguments.experience is not None:
        for cpd in list(model.cpds):
            if experience_of(cpd) is None and not is_placeholder(cpd):
                experience[cpd.variable] = amount(arguments.experience, "--experience")
    infos = [info_of(model, node) for node in nodes]
    if not experience and all(Ranges.of(info, info.states) for info in infos):
        return []  # the values' intervals are all that can be meant
    cases = without_columns(model, cases, {*nodes, *model.latents})  # as the beliefs do
    try:
        with warnings.catch_warnings(action="ignore", category=PgmpyHdWarning):
            summary = belief_summary(
                model, cases, nodes, level=level, **inference_options(arguments)
            )
    except InputError as error:  # the beliefs are worth writing without them
        warn(f"The beliefs get no intervals. {for_command(error)}", ModelWarning)
        return []
    return [
        summary.iloc[:, place].rename(f"{end}(P({node}={state}))")
        for place, (node, state, end) in enumerate(summary.columns)
        if end in ("lower", "upper")
    ]


def _summaries(
    model: DiscreteBayesianNetwork,
    cases: pd.DataFrame,
    nodes: list[Hashable],
    arguments: Namespace,
    has_ends: bool,
) -> list[pd.Series]:
    """Give the columns that the flags add after the beliefs, which may have ends of their own."""
    names = [name for name in ("most_probable", "expected_value", "sd") if getattr(arguments, name)]
    names += [] if arguments.interval is None else ["lower", "upper"]
    if not names:
        return []
    level = _ANY_LEVEL if arguments.sd and arguments.interval is None else arguments.interval
    with warnings.catch_warnings(action="ignore", category=PgmpyHdWarning):  # the beliefs gave them
        options = _evidence(arguments) | inference_options(arguments)
        scores = score_cases(model, cases, nodes, level=level, **options)
    columns = []
    for node in nodes:
        is_valued = scores[node, "expected_value"].notna().all()
        own = [n for n in names if is_valued or not has_ends or n not in ("lower", "upper")]
        if not is_valued and set(own) - {"most_probable"}:
            warn(
                f"The states of {shown(node)} stand for no numbers, so its values are left empty. "
                "--values gives them some.",
                ModelWarning,
            )
        for name in own:
            column = scores[node, name].rename(f"{name}({node})")
            columns.append(column.map(IN_CSV.added) if name == "most_probable" else column)
    return columns


def _kept(file: CaseFile, arguments: Namespace) -> list[pd.Series]:
    headings = [*filter(None, [arguments.sequence, arguments.time]), *arguments.keep]
    columns = {name.strip(): file.texts(name, "--keep") for name in headings}
    columns.pop(ID_COLUMN, None)  # it comes first anyway
    return [column.map(IN_CSV.added).rename(IN_CSV.added(name)) for name, column in columns.items()]
