"""A network's laws, in the net's own user field. Nodes go by their names in the model."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import pandas as pd

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.files.dne.own_field import (
    FIELD,
    MALFORMED,
    NotPortableError,
    from_json,
    read_own,
    to_json,
)
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.law_edits import without_nodes
from pgmpy_hd.networks.laws import Law, design_index

LAWS = "laws"


def spelled_laws(laws: Mapping[str, Law], nodes: Collection[Hashable]) -> dict[str, Any]:
    def spelled(label: Any) -> Any:
        try:
            return to_json(label)
        except NotPortableError:  # as text, which is how such a node comes back
            is_pair = isinstance(label, tuple) and label not in nodes
            return list(map(spelled, label)) if is_pair else str(label)

    entries: dict[str, Any] = {}
    for name, law in laws.items():
        entries[name] = {
            "parameter": law.parameter,
            "nodes": list(map(spelled, law.nodes)),
            "sd": law.sd,
        }
        if law.design is not None:
            entries[name]["design"] = {
                "index": list(map(spelled, law.design.index)),
                "columns": list(map(spelled, law.design.columns)),
                "data": law.design.to_numpy().tolist(),
            }
    return entries


def read_laws(net: Block, nodes: set[Hashable], notices: list[str]) -> dict[str, Law]:
    """Give the laws, without any node that was since deleted or renamed in Netica."""
    user = net.user_fields()
    entries = read_own(user).get(LAWS, {})
    damaged = f"the {LAWS} in the user field {FIELD} are damaged"
    try:
        laws = {name: _law(**entry) for name, entry in entries.items()}
    except InputError as error:
        raise user.error(f"{damaged}: {error}", FIELD) from None
    except MALFORMED:
        raise user.error(damaged, FIELD) from None
    for name, law in laws.items():
        if gone := [node for node in law.nodes if node not in nodes]:
            cause = f"the law {shown(name)} is read without {listed(gone)}, which the file lacks"
            notices.append(str(user.error(cause, FIELD)))
    return without_nodes(laws, {node for law in laws.values() for node in law.nodes} - nodes)


def _law(parameter: Any, nodes: Any, sd: Any, design: Any = None) -> Law:
    if design is not None:
        axes = (design_index(list(from_json(design[axis]))) for axis in ("index", "columns"))
        design = pd.DataFrame(design["data"], *axes)
    return Law(parameter, from_json(nodes), design, sd)
