"""The arguments and exit codes of the ``pgmpy-hd`` command. Nothing here imports pgmpy."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pgmpy_hd.errors import InputError

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 1, 3, 130

_EPILOG = """exit codes: 0 done; 1 a file or an option cannot be used; 2 wrong usage;
3 the network was written, but EM did not converge; 130 interrupted"""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            from pgmpy_hd import commands

            if arguments.command == "score":
                commands.score(arguments)
                return 0
            return 0 if commands.learn(arguments) else NOT_CONVERGED
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        _complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (InputError, ImportError) as error:
        _complain("error", error)
    except KeyboardInterrupt:
        _complain("error", "interrupted; nothing was written")
        return INTERRUPTED
    return BAD_INPUT


def _complain(kind: str, message: object) -> None:
    print(f"pgmpy-hd: {kind}: {message}", file=sys.stderr)


def _show_warning(message: object, *details: Any, **named: Any) -> None:
    _complain("warning", message)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pgmpy-hd",
        description="Learn the tables of a Bayesian network from case files, and score cases.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('pgmpy_hd')}")
    commands = parser.add_subparsers(dest="command", required=True)
    learn = commands.add_parser(
        "learn",
        help="learn the tables and write the network",
        description="Learn from all the case files in one fit. A node with a family is fitted in it.",
        epilog=_EPILOG,
    )
    score = commands.add_parser(
        "score",
        help="predict nodes from the other columns",
        description="Predict nodes from the other columns, and write their beliefs as CSV.",
    )
    for command in (learn, score):
        command.add_argument(
            "network", metavar="NETWORK", help=".dne, .bif, .net, .uai, .xdsl or .xmlbif"
        )
    _add_learn_options(learn.add_argument)
    score.add_argument("cases", metavar="CASES", help="a case file")
    score.add_argument(
        "--nodes", nargs="+", required=True, metavar="NODE", help="the nodes to predict"
    )
    score.add_argument(
        "-o", "--output", metavar="OUT", help="the CSV file (default: standard output)"
    )
    for add in (learn.add_argument, score.add_argument):
        add(
            "--on-unknown",
            choices=["error", "missing"],
            default="error",
            help="for a value that is no state",
        )
        add("--encoding", default="utf-8", help="of the case files and a .dne (default: utf-8)")
        add("--n-jobs", type=int, default=1, metavar="N", help="threads (default: 1)")
        add(
            "--memory-limit",
            type=float,
            default=2**30,
            metavar="BYTES",
            help="for inference (default: 1 GiB)",
        )
        add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    return parser


def _add_learn_options(add: Any) -> None:
    add("cases", nargs="+", metavar="CASES", help="case files")
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="the network to write; only .dne keeps experience",
    )
    add(
        "--method",
        choices=["em", "counting"],
        default="em",
        help="counting skips incomplete families",
    )
    add(
        "--report",
        metavar="PAGE",
        help="also write an HTML page with the summary, warnings and pictures",
    )
    priors = ["experience", "none", "k2", "jeffreys", "bdeu"]
    add(
        "--prior-type",
        type=str.lower,
        choices=priors,
        default="experience",
        help="none is maximum likelihood",
    )
    add(
        "--base-experience",
        type=float,
        default=1.0,
        metavar="N",
        help="per cell, if a table has none (default: 1)",
    )
    add(
        "--equivalent-sample-size", type=float, default=5, metavar="N", help="for bdeu (default: 5)"
    )
    add(
        "--fade",
        type=float,
        metavar="DEGREE",
        help="first forget this share of the experience, 0 to 1",
    )
    add("--nodes", nargs="+", metavar="NODE", help="learn only these tables")
    add(
        "--tied",
        nargs="+",
        action="append",
        metavar="NODE",
        help="nodes that share a table; repeatable",
    )
    add(
        "--latent", nargs="+", default=[], metavar="NODE", help="mark these nodes as never observed"
    )
    add(
        "--max-iter",
        type=int,
        default=10000,
        metavar="N",
        help="E-steps for each start (default: 10000)",
    )
    add("--tol", type=float, default=1e-6, help="the gain below which EM stops (default: 1e-6)")
    add(
        "--n-init",
        type=_starts,
        default="auto",
        metavar="N",
        help="the number of starts (default: auto)",
    )
    add("--seed", type=int, default=0, help="for random starts (default: 0)")


def _starts(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
