"""A dynamic network as a static one of two slices, with ties."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork
from pgmpy.models.DynamicBayesianNetwork import DynamicNode

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.inference.template import Template
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.cpds import states_named_in
from pgmpy_hd.networks.meaning import copy_meanings, covariates_of, meaning_of, meanings_of
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.ties import checked_ties, declared_ties
from pgmpy_hd.tables.dirichlet_cpd import experience_of, relaid, renamed
from pgmpy_hd.tables.parametric_cpd import family_of
from pgmpy_hd.tables.shape import States, TableShape
from pgmpy_hd.tables.tabular import rows_of, shape_of

Pair = tuple[Hashable, int]


def is_dynamic(model: nx.DiGraph) -> bool:
    return isinstance(model, DynamicBayesianNetwork) or meanings_of(model).two_slices


def as_pair(label: object) -> Pair | None:
    """Give a label as (name, slice), if it is one."""
    pair = label.to_tuple() if isinstance(label, DynamicNode) else label
    if isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], int | np.integer):
        return pair[0], int(pair[1])
    return None


def names_of(nodes: Iterable[Any]) -> list[Hashable]:
    return list(dict.fromkeys(node[0] for node in nodes))


def names_graph(model: nx.DiGraph) -> AnnotatedNetwork:
    """Give what the data's columns are matched to: a node for each name, with either slice's title."""
    graph = AnnotatedNetwork()
    graph.add_nodes_from(names_of(model))
    for name in graph:
        first, later = (meaning_of(model, (name, t)).info.title for t in (0, 1))
        if first or later:
            graph.set_info(name, title=first or later)
    return graph


class TwoSlices(Template):
    """Every name is a node in both slices. Slice 1 stands for all slices but the first.

    A name has *one table* for all slices, which ties its two nodes, if it has no parent in the slice
    before and was not given two that differ.
    """

    def __init__(self, dynamic: nx.DiGraph) -> None:
        super().__init__(_two_slices(dynamic))
        self._users_nodes = set(dynamic.nodes)
        self._names = names_of(self.model)
        cpds = {cpd.variable: cpd for cpd in followed(dynamic)[0] if cpd.variable in dynamic}
        states = self.shared(states_named_in(cpds.values()))
        self._one_table: set[Hashable] = set()
        for name in self._names:
            tables = {t: _relabeled(cpds[name, t]) for t in (0, 1) if (name, t) in cpds}
            if all(t == 1 for _, t in self.model.predecessors((name, 1))):
                given = list(tables.values())
                if len(given) < 2 or _are_equal(_relabeled(given[0], 1), given[1], states):
                    self._one_table.add(name)
                    given.sort(key=lambda cpd: (not family_of(cpd), experience_of(cpd) is None))
                    tables = {t: _relabeled(given[0], t) for t in (0, 1) if given}
            self.model.cpds.extend(tables.values())

    @property
    def variables(self) -> list[list[Hashable]]:
        return [[(name, 0), (name, 1)] for name in self._names]

    @property
    def named(self) -> DAG:
        graph = names_graph(self.model)
        graph.latents = set(names_of(self.model.latents))
        graph.covariates = names_of(covariates_of(self.model))
        return graph

    @property
    def nicknames(self) -> dict[Hashable, Hashable]:
        return {name: (name, 0) for name in self._one_table}

    def names(self, nodes: Iterable[Hashable]) -> list[Hashable]:
        return names_of(super().names(nodes))

    def nodes(self, option: Any) -> Any:
        if option is None:
            return None
        labels = [option] if self._is_label(option) or not _is_list(option) else option
        return [node for label in labels for node in self._meant(label, self._one_table)]

    def tied(self, option: Any) -> Any:
        """Add the ties between slices. Names are tied slice by slice."""
        groups = declared_ties(self.model) if option is None else option
        groups = list(groups) if _is_list(groups) else [groups]
        if any(self._is_label(group) or not _is_list(group) for group in groups):
            return [option] if self._is_label(option) else option  # for the learner to refuse
        ties = nx.Graph([((name, 0), (name, 1)) for name in self._one_table])
        for group in map(list, groups):
            for t in (0, 1):
                nodes = [(label, t) if label in self._names else label for label in group]
                nx.add_path(ties, node_list(self.model, nodes, "tied"))
        place = {node: number for number, node in enumerate(self.model)}
        return [sorted(group, key=place.__getitem__) for group in nx.connected_components(ties)]

    def to_pair(self, option: Any) -> list[list[Hashable]]:
        """Split each tie by slice, with the names in the same order in both.

        A name's two nodes already order their parents alike, and still do if one name leads both groups.
        """

        def rank(node: Any) -> tuple[bool, int]:
            return node[0] not in self._one_table, self._names.index(node[0])

        groups: list[list[Any]] = checked_ties(self.model, self.tied(option))
        return [sorted((n for n in g if n[1] == t), key=rank) for g in groups for t in (0, 1)]

    def by_table(self, option: Any) -> Any:
        if not isinstance(option, Mapping):
            return option
        spread = self._spread(option, self._one_table)
        return {node: self._with_own_levels(node, value) for node, value in spread.items()}

    def _with_own_levels(self, node: Hashable, value: Any) -> Any:
        """A labelled frame, too, may call the parents by their names."""
        if not isinstance(value, pd.DataFrame) or node not in self.model:
            return value
        aliases = self.aliases(node)
        levels = [aliases.get(level, level) for level in value.index.names]
        return value.set_axis(value.index.set_names(levels))

    def by_variable(self, option: Any) -> Any:
        return self._spread(option, set(self._names))

    def aliases(self, node: Any) -> dict[Hashable, Hashable]:
        scope = [node, *self.model.predecessors(node)]
        parents = Counter(name for name, _ in scope[1:])
        # A parent comes after the node itself, and so wins a name that they share.
        by_name = {name: (name, t) for name, t in scope if parents[name] < 2}
        twins = {(name, 1 - t): (name, t) for name, t in scope if node[0] in self._one_table}
        return by_name | twins | {n: n for n in scope}

    def shared(self, states: dict[Hashable, States]) -> dict[Hashable, States]:
        by_name = {name: states.get((name, 0)) or states.get((name, 1)) for name in self._names}
        return {(name, t): named for name, named in by_name.items() if named for t in (0, 1)}

    def for_model(self, cpds: list[TabularCPD]) -> list[TabularCPD]:
        return [cpd for cpd in cpds if cpd.variable in self._users_nodes]

    def _is_label(self, value: Any) -> bool:
        return isinstance(value, Hashable) and (value in self._names or value in self.model)

    def _meant(self, label: Any, inseparable: set[Hashable]) -> list[Any]:
        """Give the nodes that a name or a pair stands for. What is neither stays as it is."""
        if label in self._names:
            return [(label, 0), (label, 1)]
        if label in self.model and label[0] in inseparable:
            return [(label[0], 0), (label[0], 1)]
        return [as_pair(label) or label]

    def _spread(self, option: Any, inseparable: set[Hashable]) -> Any:
        if not isinstance(option, Mapping):
            return option
        spread: dict[Hashable, Any] = {}
        source: dict[Hashable, Any] = {}
        for label, value in option.items():
            for node in self._meant(label, inseparable):
                if node in spread and repr(spread[node]) != repr(value):
                    raise InputError(
                        f"An option says different things of {listed([source[node], label])}, "
                        f"which both stand for {shown(node)}. Give one of them."
                    )
                spread[node], source[node] = value, label
        return spread


def followed(dynamic: Any) -> tuple[list[TabularCPD], dict[Pair, TabularCPD]]:
    """Give a `DynamicNetwork`'s tables and followers after any edits. The model is only read.

    pgmpy wants a table in each slice, so a name's one table is stored twice. A follower is a node
    of such a pair whose table nobody has set. If its twin has been edited, it takes that table.
    """
    if not hasattr(dynamic, "_followers"):
        return dynamic.cpds, {}
    cpds: dict[Any, TabularCPD] = {cpd.variable: cpd for cpd in dynamic.cpds}
    followers = {n: old for n, old in dynamic._followers.items() if _is_unedited(cpds.get(n), old)}
    for name in names_of(cpds):
        pair = first, later = (name, 0), (name, 1)
        if first not in cpds or later not in cpds or any(p[1] == 0 for p in cpds[later].variables):
            continue
        following = [node for node in pair if node in followers]
        if len(following) == 1:
            (node,) = following
            table = _relabeled(cpds[name, 1 - node[1]], node[1])
            if not _is_unedited(cpds[node], table):
                cpds[node], followers[node] = table, table.copy()
        elif not following and _are_equal(_relabeled(cpds[first], 1), _relabeled(cpds[later]), {}):
            followers |= {node: cpds[node].copy() for node in pair}
    return list(cpds.values()), followers


def _is_unedited(cpd: TabularCPD | None, old: TabularCPD) -> bool:
    if cpd is None or shape_of(cpd) != shape_of(old) or family_of(cpd) != family_of(old):
        return False
    parts: list[Any] = [rows_of, experience_of]
    return all(np.array_equal(part(cpd), part(old)) for part in parts)


def _is_list(option: object) -> bool:
    return isinstance(option, Iterable) and not isinstance(option, str)


def _two_slices(dynamic: nx.DiGraph) -> DiscreteBayesianNetwork:
    """Copy the graph, with every node, and every link within a slice, in both slices."""
    edges = [
        (checked_pair(parent), checked_pair(node))
        for node in dynamic
        for parent in dynamic.pred[node]
    ]
    for parent, node in edges:
        check_edge(parent, node)
    # Setting ``latents`` makes pgmpy add a stray node, whose name is the latent one, and mark that.
    strays = {node: node[0] for node in map(checked_pair, dynamic) if node[0] in dynamic}
    nodes = [checked_pair(node) for node in dynamic if node not in strays]
    if beyond := [node for node in nodes if node[1] not in (0, 1)]:
        raise InputError(f"A dynamic network has the slices 0 and 1, so not {listed(beyond)}.")
    model = AnnotatedNetwork()
    model.add_nodes_from([*nodes, *((name, t) for name in names_of(nodes) for t in (0, 1))])
    # Both slices get their parents in one order, by which a tie pairs them.
    for parent, node in edges:
        within = [((parent[0], t), (node[0], t)) for t in (0, 1)]
        nx.DiGraph.add_edges_from(model, within if parent[1] == node[1] else [(parent, node)])
    copy_meanings(dynamic, model)
    meanings_of(model).two_slices = True
    names = names_of(nodes)
    latents = [
        label if label in names else checked_pair(strays.get(label, label))[0]
        for label in dynamic.latents
    ]
    model.latents = {(name, t) for name in latents for t in (0, 1)}
    return model


def check_edge(start: object, end: object) -> None:
    parent, node = checked_pair(start), checked_pair(end)
    if node[1] - parent[1] not in (0, 1):
        fault = "runs backwards in time" if node[1] < parent[1] else "skips a slice"
        raise InputError(
            f"The edge from {shown(parent)} to {shown(node)} {fault}. "
            "A parent must lie in its child's slice, or in the one before."
        )


def checked_pair(node: object) -> Pair:
    if (pair := as_pair(node)) is None:
        raise InputError(f"A dynamic network's nodes are (name, slice), not {shown(node)}.")
    return pair


def _relabeled(cpd: TabularCPD, into: int | None = None) -> TabularCPD:
    """Copy a table with plain pairs for nodes, moved ``into`` a slice if one is given."""
    shift = 0 if into is None else into - checked_pair(cpd.variable)[1]
    labels = {
        node: (checked_pair(node)[0], checked_pair(node)[1] + shift) for node in cpd.variables
    }
    return renamed(cpd, labels)


def _are_equal(first: TabularCPD, second: TabularCPD, states: dict[Hashable, States]) -> bool:
    """Compare by label. A plain copy, as ``initialize_initial_state`` makes, counts as equal."""
    shape, other = shape_of(first, states), shape_of(second, states)
    if _label_sets(shape) != _label_sets(other):
        return False
    second = relaid(second, other, shape)
    kinds = {type(family) for cpd in (first, second) if (family := family_of(cpd))}
    pairs = [(rows_of(first), rows_of(second)), (experience_of(first), experience_of(second))]
    return len(kinds) < 2 and all(
        a is None or b is None or np.allclose(a, b, rtol=1e-9, atol=0) for a, b in pairs
    )


def _label_sets(shape: TableShape) -> dict[Hashable, set[Hashable]]:
    return {node: set(states) for node, states in shape.scope.items()}


def template_of(model: DAG) -> Template:
    return TwoSlices(model) if is_dynamic(model) else Template(model)
