"""The Bayesian Interchange Format, which pgmpy parses."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from pgmpy.readwrite import BIFReader

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.files.exchange.nodes import Node, network_of, with_tables
from pgmpy_hd.networks.network import Network

_VARIABLE = re.compile(r"(?:^|\})[ \t]*variable\s+([^{}\n]+?)\s*\{", re.MULTILINE)
_TABLE = re.compile(r"(?:^|\})[ \t]*probability\s*\(([^{}|)\n]*)[^{}]*\{([^}]*)", re.MULTILINE)
_KEYWORD = re.compile("variable|probability")
_NOT_IN_A_LABEL = re.compile(r'[,"{}\n]|//|/\*')


class _Reader(BIFReader):
    """Builds pgmpy's grammars once, as that takes longer than reading a file."""

    @staticmethod
    @cache
    def get_variable_grammar() -> Any:
        return BIFReader.get_variable_grammar(None)

    @staticmethod
    @cache
    def get_probability_grammar() -> Any:
        return BIFReader.get_probability_grammar(None)


def parse(text: str) -> Network:
    # pgmpy passes over a block unless a line ends with its brace.
    text = re.sub(r"\}[ \t]*(?=$|//|/\*|variable\s|probability\s*\()", "}\n", text, flags=re.M)
    # It also takes these words for the start of a block in the network's name and properties.
    text = re.sub(r"(?m)^(\s*network\b[^{]*\{)[^}]*", _emptied, text, count=1)
    try:
        reader = _Reader(string=text + "\n")
    except Exception as error:  # it fails on a bad file in many ways
        raise InputError(f"pgmpy cannot read it as BIF: {shown(error)}.") from None
    if not reader.variable_names:
        raise InputError("pgmpy finds no Bayesian network in it.")
    _check_nothing_is_lost(reader)
    nodes = [Node(name, reader.variable_states[name]) for name in reader.variable_names]
    tables = [
        (name, reader.variable_parents[name], values.T.ravel())
        for name, values in reader.variable_cpds.items()
    ]
    return network_of(with_tables(nodes, tables), reader.network_name)


def spell(nodes: Sequence[Node], name: str) -> str:
    lines = [f"network {'unknown' if _KEYWORD.search(name) else name} {{", "}"]
    states = {node.name: list(map(str, node.states)) for node in nodes}
    for node in nodes:
        if awkward := list(filter(_NOT_IN_A_LABEL.search, [node.name, *states[node.name]])):
            raise InputError(
                f"a .bif file cannot hold the label {listed(awkward)} of {shown(node.name)}. "
                "Rename it, or write a .dne or .xmlbif file."
            )
        declared = f"[ {len(node.states)} ] {{ {', '.join(states[node.name])} }}"
        lines += [f"variable {node.name} {{", f"    type discrete {declared};", "}"]
    for node in nodes:
        scope = f"{node.name} | {', '.join(node.parents)}" if node.parents else node.name
        lines.append(f"probability ( {scope} ) {{")
        conditions = itertools.product(*(states[parent] for parent in node.parents))
        for condition, row in zip(conditions, node.rows(), strict=True):
            start = f"( {', '.join(condition)} )" if condition else "table"
            lines.append(f"    {start} {', '.join(row)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _emptied(network: re.Match[str]) -> str:
    return "network unknown {" if _KEYWORD.search(network[1]) else network[1]


def _check_nothing_is_lost(reader: BIFReader) -> None:
    """Compare what pgmpy made of the text with the blocks that start in it."""
    if lost := set(_VARIABLE.findall(reader.network)) - set(reader.variable_names):
        raise InputError(f"pgmpy cannot read the variable {listed(sorted(lost))}.")
    tables = _TABLE.findall(reader.network)
    if len(tables) > len(reader.variable_cpds):
        names = [name.strip() for name, _ in tables]
        for name in set(names) & reader.variable_cpds.keys():
            names.remove(name)
        raise InputError(f"the table of {listed(names)} is repeated, or is not closed.")
    for name, body in tables:
        if re.search(r"(?:^|;)\s*default\s", body) and "(" in body:
            raise InputError(f"pgmpy misreads the default row of {shown(name.strip())}.")
