"""``--sequence`` and ``--time``: from the rows of case files to the slices of sequences."""

from argparse import Namespace

import pandas as pd
from pgmpy.base import DAG

from pgmpy_hd.cases.syntax import MISSING_CODES
from pgmpy_hd.commands.shared import sheet_of, written_column
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.files.cases.reader import read_texts
from pgmpy_hd.sequences.template import is_dynamic


def check_sequence_options(model: DAG, arguments: Namespace) -> None:
    given = [name for name in ("sequence", "time", "given") if getattr(arguments, name, None)]
    if not is_dynamic(model):
        if given:
            raise InputError(
                f"{arguments.network} is a static network, whose cases are independent, so leave "
                f"out {', '.join('--' + name for name in given)}. For sequences, save a "
                "DynamicNetwork with write_dne."
            )
    elif not (arguments.sequence and arguments.time):
        raise InputError(
            f"{arguments.network} is a dynamic network, so it needs both --sequence COLUMN, which "
            "says whose row it is, and --time COLUMN, which orders the rows of a sequence."
        )
    elif arguments.sequence == arguments.time:
        raise InputError("--sequence and --time must name different columns.")


def refuse_dynamic(model: DAG, arguments: Namespace, instead: str) -> None:
    if is_dynamic(model):
        raise InputError(
            f"{arguments.network} is a dynamic network, and {arguments.command} needs a static one. "
            f"{instead}"
        )


def slice_labels(path: str, cases: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    """Give each row's sequence, as text so that 1.1 is not 1.10, and its time."""
    texts = read_texts(path, arguments.encoding, sheet=sheet_of(path, arguments))
    for option in ("sequence", "time"):
        column = written_column(texts, getattr(arguments, option), f"{path}: --{option}")
        if (blank := column.isin(MISSING_CODES).to_numpy()).any():
            raise InputError(
                f"{path}: --{option} needs a value in every row, but there is none in the rows "
                f"[{listed(cases.index[blank], 5)}]."
            )
    # One file may hold as 7.0 what another holds as 7.
    sequences = texts[arguments.sequence].str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    times = (cases if arguments.time in cases else texts)[arguments.time]
    return pd.DataFrame({arguments.sequence: sequences.array, arguments.time: times.array})


def as_slices(cases: pd.DataFrame, labels: list[pd.DataFrame]) -> pd.DataFrame:
    """Label the stacked rows of some files. A sequence may go on from one file to another."""
    return cases.set_axis(pd.MultiIndex.from_frame(pd.concat(labels)))
