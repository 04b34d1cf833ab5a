"""Hugin's NET language, for networks of discrete chance nodes."""

import re
from collections.abc import Iterator, Sequence

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.files.exchange.nodes import Node, network_of, numbers, unreadable_kind, with_tables
from pgmpy_hd.networks.network import Network

_TOKEN = re.compile(
    r"""%.*|//.*|/\*(?s:.*?)(?:\*/|\Z)|("(?:[^"\\\n]|\\.)*"|[{}=;|"]|[^\s{}=;|"(),%]+)"""
)  # brackets and commas say nothing that the order of the words does not
# What pgmpy's reader takes: a file that it would misread is not written.
_NAME = re.compile(r"[\w-]+", re.ASCII)
_NOT_IN_A_STATE = re.compile(r'[^!-~]|[(),"\\]|//|/\*|data=')
# pgmpy saves a node's attributes as Python shows them, as in roles = {'latents'};
_PYTHON_VALUE = re.compile(r"^ +\w+ = (?:\{|\w+\().*;$", re.MULTILINE)

_Fields = dict[str, list[str]]


def parse(text: str) -> Network:
    nodes, tables, name = [], [], None
    for heading, fields in _blocks(_PYTHON_VALUE.sub("", text)):
        match heading:
            case ["net"]:
                name = " ".join(map(_unquoted, fields.get("name", [])))
            case ["node", node] | ["discrete", "node", node]:
                nodes.append(Node(node, list(map(_unquoted, fields.get("states", [])))))
            case ["potential", node] | ["potential", node, "|", *_]:
                tables.append((node, heading[3:], _cells(node, fields)))
            case [*kind, node] if {"continuous", "decision", "utility", "function"} & set(kind):
                raise unreadable_kind(node, " ".join(kind))
            case _:
                raise InputError(f"{shown(' '.join(heading))} starts no net, node or potential.")
    return network_of(with_tables(nodes, tables), name)


def spell(nodes: Sequence[Node], name: str) -> str:
    lines, cards = ["net {", "}"], {node.name: len(node.states) for node in nodes}
    for node in nodes:
        _check_labels(node)
        states = " ".join(f'"{state}"' for state in node.states)
        lines += [f"node {node.name} {{", f"    states = ({states});", "}"]
    for node in nodes:
        groups = [f"({' '.join(row)})" for row in node.rows()]
        for card in (cards[parent] for parent in reversed(node.parents)):
            starts = range(0, len(groups), card)
            groups = ["(" + "\n        ".join(groups[i : i + card]) + ")" for i in starts]
        # pgmpy would take "Lymph_node B" for the declaration of a node B.
        parents = " ".join(node.parents).replace("node ", "node\n    ")
        scope = f"{node.name} | {parents}" if parents else node.name
        lines += [f"potential ({scope}) {{", f"    data = {groups[0]};", "}"]
    return "\n".join(lines) + "\n"


def _check_labels(node: Node) -> None:
    advice = "Rename it, or write a .dne or .xmlbif file."
    if not _NAME.fullmatch(node.name):
        raise InputError(f"a .net file cannot hold the node name {shown(node.name)}. {advice}")
    for state in node.states:
        if _NOT_IN_A_STATE.search(str(state)):
            raise InputError(
                f"pgmpy would misread the state {shown(state)} of {shown(node.name)} in a .net "
                f"file. {advice}"
            )


def _blocks(text: str) -> Iterator[tuple[list[str], _Fields]]:
    """Yield the words before each pair of braces, and the fields between them."""
    heading: list[str] = []
    words: list[str] = []
    fields: _Fields | None = None
    for match in _TOKEN.finditer(text):
        if not (token := match[1]):
            continue
        if token == "{" and fields is None:
            heading, words, fields = words, [], {}
        elif token == ";" and fields is not None and words[1:2] == ["="] and words.count("=") == 1:
            fields[words[0]], words = words[2:], []
        elif token == "}" and fields is not None and not words:
            yield heading, fields
            fields = None
        elif token in ("{", "}", ";", '"'):
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(f"line {line} has an unexpected {token} after {shown(words[-3:])}.")
        else:
            words.append(token)
    if words or fields is not None:
        raise InputError(f"it ends in the middle of {shown(' '.join(words[:9] or heading))}.")


def _cells(name: str, fields: _Fields) -> Array | None:
    if "data" not in fields and "model_data" in fields:
        raise InputError(f"{shown(name)} has an expression but no table. Generate it in Hugin.")
    return numbers(name, fields["data"]) if "data" in fields else None


def _unquoted(word: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word
