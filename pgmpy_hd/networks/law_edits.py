"""How laws follow a network's edits: nodes that leave, are copied or gain parameters."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.laws import Law, design_index


def _split(key: Any, nodes: Collection[Hashable]) -> tuple[Hashable, tuple[Hashable, ...]]:
    """Give the node of a design's row, and its label if it has one."""
    is_pair = key not in nodes and isinstance(key, tuple) and len(key) == 2
    return (key[0], key[1:]) if is_pair else (key, ())


def _with_rows(design: pd.DataFrame, stays: list[bool]) -> pd.DataFrame:
    """Keep the marked rows, without the coefficients that only the others had. It never ends empty."""
    rest = design.loc[stays]
    rest = rest.loc[:, rest.any() | ~design.any()]
    return design if rest.empty else rest


def without_nodes(laws: Mapping[str, Law], gone: Collection[Hashable]) -> dict[str, Law]:
    """Take nodes out, with their rows, the coefficients that only they had, and laws left empty."""
    kept = {}
    for name, law in laws.items():
        nodes, design = [node for node in law.nodes if node not in gone], law.design
        if len(nodes) == len(law.nodes):
            kept[name] = law
        elif nodes:
            if design is not None:
                known = set(law.nodes)
                design = _with_rows(design, [_split(k, known)[0] not in gone for k in design.index])
            kept[name] = replace(law, nodes=nodes, design=design)
    return kept


def following_labels(laws: Mapping[str, Law], node: Hashable, old: Any, new: Any) -> dict[str, Law]:
    """Give the laws once a node's vector of parameters has gained some, or lost some."""

    def called(vector: Any, *names: str) -> set[str]:
        return {vector.labels[place] for name in names for place in vector.places_called(name, {})}

    kept = dict(laws)
    for name, law in laws.items():
        if node not in law.nodes:
            continue
        before, after = called(old, law.parameter), called(new, law.parameter)
        if after - before and (before - after or law.design is not None):
            raise InputError(
                f"the law {shown(name)} does not say what holds for {listed(sorted(after - before))}"
                f". Take it out with net.laws.pop({name!r}), and state it anew after the change"
            )
        if before and not after:
            del kept[name]
            kept |= without_nodes({name: law}, {node})
        elif before - after and law.design is not None:
            argument, stays = law.parameter.partition("[")[0], []
            for own, label in (_split(key, law.nodes) for key in law.design.index):
                names = [text for each in label for text in (str(each), f"{argument}[{each}]")]
                stays.append(own != node or not label or bool(called(new, *names)))
            kept[name] = replace(law, design=_with_rows(law.design, stays))
    return kept


def moved_law(
    law: Law, copies: Callable[[Any], list[Any]], parents: Mapping[Hashable, Hashable]
) -> Law:
    """Put its ``copies`` in each node's place, and the ``parents``' new names in the labels."""
    texts = {str(old): str(new) for old, new in parents.items() if old != new}
    pattern = re.compile(rf"(?<![^\[,*:])({'|'.join(map(re.escape, texts))})(?=[\]=,*:]|$)")

    def relabeled(label: Any) -> Any:
        if not (texts and isinstance(label, str)):
            return label
        return pattern.sub(lambda found: texts[found[0]], label)

    nodes, design = {node: copies(node) for node in law.nodes}, law.design
    if design is not None:
        rows: dict[Hashable, int] = {}
        for row, key in enumerate(design.index):
            node, label = _split(key, nodes)
            rows |= {(n, relabeled(*label)) if label else n: row for n in nodes.get(node, ())}
        if not rows:
            raise InputError(f"its design has no row for {listed(law.nodes)}")
        design = design.iloc[list(rows.values())].set_axis(design_index(list(rows)))
    argument, bracket, rest = law.parameter.partition("[")
    new_nodes = [copy for each in nodes.values() for copy in each]
    return Law(argument + relabeled(bracket + rest), new_nodes, design, law.sd)


def joined_law(hub: Law, spoke: Law) -> Law:
    """Add a spoke's nodes to the hub's law. Their rows come from the design of either."""
    for field in "parameter", "sd":
        if (ours := getattr(hub, field)) != (theirs := getattr(spoke, field)):
            raise InputError(f"its {field} is {shown(theirs)}, but the hub's is {shown(ours)}")
    design, added = hub.design, spoke.design
    if added is not None:
        columns = [] if design is None else design.columns.tolist()
        if design is None or set(columns) != set(added.columns):
            raise InputError(
                f"its design has the columns [{listed(added.columns)}], but the hub's law has "
                + (f"[{listed(columns)}]" if columns else "no design")
            )
        rows = dict(zip(design.index, design.to_numpy(), strict=True))
        for key, row in zip(added.index, added[columns].to_numpy(), strict=True):
            if (rows.setdefault(key, row) != row).any():
                raise InputError(f"its design and the hub's differ in the row for {shown(key)}")
        design = pd.DataFrame(np.array(list(rows.values())), design_index(list(rows)), columns)
    if design is not None:
        covered = {_split(key, spoke.nodes)[0] for key in design.index}
        if bare := [node for node in spoke.nodes if node not in covered]:
            raise InputError(f"neither its design nor the hub's has a row for {listed(bare)}")
    return replace(hub, nodes=hub.nodes + spoke.nodes, design=design)
