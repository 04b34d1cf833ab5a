"""Which column belongs to which node, by its heading."""

from collections.abc import Container, Hashable, Iterable

import networkx as nx
import pandas as pd

from pgmpy_hd.errors import Advice, InputError, listed, shown
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.tables.labels import Labels, Lookalikes, alphanumeric

ID_COLUMN = "IDnum"
WEIGHT_COLUMN = "NumCases"


def is_heading(column: Hashable, heading: str) -> bool:
    """Recognise NumCases and IDnum also as "Num Cases" or "id_num", lest weights go unseen."""
    return alphanumeric(column) == heading.casefold()


def match_columns(model: nx.DiGraph, columns: pd.Index) -> dict[Hashable, int]:
    """Map nodes to the positions of their columns: by name, then in any case, then by title."""
    nodes = list(model.nodes)
    labels, matched = Labels(nodes), dict[Hashable, int]()
    for by in "name", "any case", "title":
        if len(matched) in (len(nodes), len(columns)):
            break
        if by == "title":
            labels = Labels(meaning_of(model, node).info.title for node in nodes)
        found: dict[Hashable, int] = {}
        taken = set(matched.values())
        for position, column in enumerate(columns.tolist()):
            number = None if position in taken else labels.find(column, by != "name")
            if number is None or nodes[number] in matched:
                continue
            if nodes[number] in found:
                raise InputError(
                    f"The columns {shown(columns[found[nodes[number]]])} and {shown(column)} are "
                    f"duplicates: both name the node {shown(nodes[number])}. Drop one of them."
                )
            found[nodes[number]] = position
        matched.update(found)
    return matched


def without_columns(
    model: nx.DiGraph, frame: pd.DataFrame, nodes: Iterable[Hashable]
) -> pd.DataFrame:
    """Drop the columns that these nodes have."""
    found = match_columns(model, frame.columns)
    return frame.drop(columns=frame.columns[[found[node] for node in nodes if node in found]])


def check_absent_nodes(
    model: nx.DiGraph, columns: pd.Index, learning: bool, ignored: Container[Hashable] = ()
) -> None:
    """Refuse a spare column that looks like a node without one, unless that node is ``ignored``."""
    matched = match_columns(model, columns)
    if not matched and (learning or len(columns)):
        raise InputError(
            f"No column names a node. The columns are [{listed(columns)}], "
            f"and the nodes are [{listed(model.nodes)}]."
        )
    taken, latents = set(matched.values()), model.latents
    spare = [column for position, column in enumerate(columns.tolist()) if position not in taken]
    absent = [n for n in model.nodes if n not in matched and n not in latents and n not in ignored]
    if not (spare and absent):
        return
    nodes = {meaning_of(model, node).info.title or node: node for node in absent}
    nodes |= {node: node for node in absent}
    wanted, present = Lookalikes(nodes), Lookalikes(matched)
    for column in spare:
        # RaterC is the next of a series beside the column RaterA, and no slip for RaterB.
        if near := wanted.of(column, exactly=bool(present.of(column))):
            node = nodes[near[0]]
            raise InputError(
                f"The data have no column for {shown(node)}. Is the column {shown(column)} meant "
                "for it?",
                Advice(
                    f"If so, pass data.rename(columns={ {column: node}!r}). "
                    f"If not, pass data.drop(columns={[column]!r}).",
                    "If so, mend its heading. If not, give it a heading that is less alike.",
                ),
            )
