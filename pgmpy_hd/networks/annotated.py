"""A pgmpy network that knows what its nodes mean."""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, MutableMapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, listed, located, shown
from pgmpy_hd.networks.adjoining import adjoin
from pgmpy_hd.networks.covariates import check_ordinary, declare_covariates, refuse_covariates
from pgmpy_hd.networks.cpds import drop_tables, states_in_tables, tables_with
from pgmpy_hd.networks.editing import adding, catch_up, drop_nodes, remove
from pgmpy_hd.networks.equations import tabulated
from pgmpy_hd.networks.info import NodeInfo, of_node
from pgmpy_hd.networks.law_edits import without_nodes
from pgmpy_hd.networks.laws import DeclaredLaws, Law
from pgmpy_hd.networks.meaning import Meanings, covariates_of, meaning_of, store_info
from pgmpy_hd.networks.nodes import check_model_type, info_of, node_list
from pgmpy_hd.networks.rebinning import make_way, rebin
from pgmpy_hd.networks.set_info import changed_info
from pgmpy_hd.networks.structure import copy_structure
from pgmpy_hd.networks.ties import Snapshot, declare_ties, declared_ties
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER


class AnnotatedNetwork(DiscreteBayesianNetwork):
    """The part of `Network` that needs neither cases nor files."""

    def __init__(
        self,
        ebunch: Iterable[tuple[Hashable, Hashable]] | None = None,
        latents: set[Hashable] | None = None,
        exposures: set[Hashable] | None = None,
        outcomes: set[Hashable] | None = None,
        roles: dict[str, Iterable[Hashable]] | None = None,
        covariates: Iterable[Hashable] | None = None,
    ) -> None:
        self._meanings = Meanings()
        super().__init__(ebunch, latents, exposures, outcomes, roles)
        if covariates is not None:
            self.covariates = covariates

    @property
    def covariates(self) -> Any:
        """set: The roots that every case gives, and that have no table. Assign to change them."""
        return set(covariates_of(self))

    @covariates.setter
    def covariates(self, nodes: Any) -> None:
        nodes = node_list(self, () if nodes is None else nodes, "covariates")
        if both := [node for node in nodes if node in self.latents]:
            raise InputError(f"{listed(both)} cannot be both latent and a covariate.")
        declare_covariates(self, nodes)

    def add_cpds(self, *cpds: TabularCPD) -> None:
        """Add tables, as in pgmpy. A covariate takes none."""
        refuse_covariates(self, (getattr(cpd, "variable", None) for cpd in cpds), "be given one")
        super().add_cpds(*cpds)
        catch_up(self, [cpd.variable for cpd in cpds])

    def check_model(self) -> bool:
        """Check the tables, as pgmpy's own inference and simulation do. These know no covariates."""
        check_ordinary(self, "pgmpy")
        return bool(super().check_model())

    @classmethod
    def from_model(cls, model: DiscreteBayesianNetwork) -> Self:
        """Copy any discrete pgmpy network, with its tables and all that it knows of its nodes.

        Parameters
        ----------
        model : pgmpy.models.DiscreteBayesianNetwork

        Returns
        -------
        Network
        """
        check_model_type(model, DAG)
        cpds = getattr(model, "cpds", [])
        if others := [cpd.variable for cpd in cpds if not isinstance(cpd, TabularCPD)]:
            raise InputError(
                f"model must be discrete, but the CPD of {listed(others)} is no table."
            )
        network = copy_structure(model, cls())
        network.cpds = [cpd.copy() for cpd in cpds]
        return network

    def info(self, node: Hashable) -> NodeInfo:
        """Give what a node means.

        Parameters
        ----------
        node : hashable

        Returns
        -------
        NodeInfo
            Without state titles, values and thresholds if its table has other states than they name.
        """
        if node not in self:
            raise InputError(f"There is no node {shown(node)}. The nodes are {listed(self.nodes)}.")
        info = info_of(self, node)
        return replace(info, states=()) if info.states == ANY_NUMBER else info

    def set_info(self, node: Hashable, **fields: Any) -> None:
        """Change some of a node's `info`. None clears a field, and an error changes nothing.

        Parameters
        ----------
        node : hashable
        states : list, optional
            Declares the states of a node that no table names yet.
        title, comment : str, optional
        position : (float, float), optional
            The node's centre in a diagram, in pixels to the right and down.
        state_titles, values : list or mapping, optional
            In the order of `states`, or else of ``info(node).states``; or by state.
        thresholds : list of float, optional
            One more than there are states, rising or falling. Without states, the bins become
            its states, and they replace states that spell other bins. Once the node or a child has
            a table, the outer ends may widen, but other changes need `rebin`. A node cannot have
            both these and `values`.
        sets : list of str, optional
        means, sds : list or mapping, optional
            Of the values in each bin, or by state in some.
        """
        old = self.info(node)
        with located(f"set_info for {shown(node)}: "):
            info = changed_info(node, old, fields, states_in_tables(self, node))
        if fields.get("thresholds") is not None:
            make_way(self, {node: info})
        if fields.keys() <= of_node(info).keys():  # these declare no states
            info = replace(meaning_of(self, node).info, **of_node(info))
        store_info(self, node, info)
        catch_up(self)

    @property
    def tied(self) -> list[list[Hashable]]:
        """list of lists: The groups of nodes that share one table. Assign groups to change them.

        They are the default of the estimators' ``tied=``, and a ``.dne`` file keeps them. Parents
        stay paired as the nodes' tables listed them when they were tied.
        """
        return Snapshot(Snapshot(group) for group in declared_ties(self))

    @tied.setter
    def tied(self, groups: Iterable[Iterable[Hashable]] | None) -> None:
        declare_ties(self, [] if groups is None else groups)

    @property
    def laws(self) -> MutableMapping[str, Law]:
        """mapping: From a name to a `Law`. It is the default of the estimators' ``laws=``.

        Assign a dict, or set one entry. A ``.dne`` file keeps them.
        """
        return DeclaredLaws(self)

    @laws.setter
    def laws(self, laws: Mapping[str, Law] | None) -> None:
        self._meanings.laws = DeclaredLaws(self).checked(laws)

    def adjoin(
        self,
        spoke: DiscreteBayesianNetwork,
        rename: Mapping[Any, Hashable] | None = None,
        tie: bool = False,
    ) -> list[Hashable]:
        """Copy a fragment's nodes in, with their tables, families and info.

        A *stub* of the spoke is not copied, but stands for a node of this network: the one named at
        its place in its child's ``inputs``, or else by its title or name. Stubs are a ``.dne``
        file's disconnected nodes, and any root that has children but no table. The spoke's `laws`
        come along, and each joins the law of that name here, if there is one.

        Parameters
        ----------
        spoke : pgmpy.models.DiscreteBayesianNetwork
        rename : dict, optional
            From the spoke's names to new ones; for a stub, to the node that it stands for.
        tie : bool, default False
            Tie each node to its copies from earlier calls with ``tie=True``, and give it the table
            that they have now. Two spokes are the same if their ``name`` and contents are.

        Returns
        -------
        list
            The names of the new nodes.

        Raises
        ------
        InputError
            For a name that is taken, a stub that matches no node or has other states than its
            node, or a law that differs from its namesake. Nothing is changed then.
        """
        return adjoin(self, spoke, rename, tie)

    def rebin(self, node: Hashable, thresholds: Iterable[float]) -> None:
        """Give a node new bins, and carry its table and its children's over by the bins' overlap.

        A bin that is split shares out its alphas: evenly, or as its mean and sd say. Bins that merge
        add theirs; without experience, a child's rows are weighed by their probability. States
        keep their names if there are as many as before, and are otherwise named by their range.

        Parameters
        ----------
        node : hashable
        thresholds : list of float
            With both ends. The outer bins take what the old ones held beyond them.

        Raises
        ------
        InputError
            If an unbounded bin would be split or a whole bin left out, or if one of the tables has
            a family or is tied to another node's. Nothing is changed then.
        """
        info = self.info(node)
        with located(f"rebin for {shown(node)}: "):
            rebin(self, node, info, thresholds)

    def tabulate(
        self, node: Hashable, function: Callable[..., Any], experience: Any = None
    ) -> None:
        """Give a node the table of a function of its parents, as Netica's "equation to table" does.

        The table is the same on every run, and each cell is within about 0.005 of the exact one.

        Parameters
        ----------
        node : hashable
        function : callable
            Takes each parent by name, as an array: of numbers within its bins, or of its labels
            (its values, if its states have no names). Returns the node's numbers or labels, or a
            SciPy distribution such as ``norm(2 * Rain, 5)``. An unbounded bin lies at its finite
            end, unless it has a mean.
        experience : float or pandas.Series, optional
            The number of cases that each row is worth.

        Raises
        ------
        InputError
            For a value that is in none of the node's states, or a distribution with over 0.3%
            outside them. It names the parents' values, and nothing is changed.
        """
        refuse_covariates(self, node_list(self, [node], "node"), "be given one")
        with located(f"tabulate for {shown(node)}: "):
            table = tabulated(self, node, function)
        table.experience = experience
        drop_tables(self, [node])
        self.cpds.append(table)
        catch_up(self, [node])

    def copy(self) -> Self:
        """Give an independent copy, which knows all that this network knows."""
        return self.from_model(self)

    __copy__ = copy

    def subgraph(self, nodes: Iterable[Hashable]) -> Self:
        """Give networkx's view of some nodes, with their `info` and their part of the `laws`."""
        view: Self = super().subgraph(nodes)
        laws = without_nodes(self._meanings.laws, self.nodes - view.nodes)
        view._meanings = replace(self._meanings, laws=laws)
        return view

    def add_edge(self, u: Any, v: Any, w: Any = None, **kwargs: Any) -> None:
        """Add a link that does nothing yet: every belief stays as it was.

        The child's rows are repeated and their experience is divided; a family gains a parameter.
        If the parent has no states, that happens once a table or `set_info` names them.

        Raises
        ------
        InputError
            If a family, tie or law cannot be kept. Nothing is changed then.
        """
        with nullcontext() if _asked_by_pgmpy() else adding(self, [(u, v)]):
            super().add_edge(u, v, w, **kwargs)

    def add_edges_from(self, ebunch: Iterable[Any], weights: Any = None) -> None:
        """Add links as `add_edge` does, all or none. Tied nodes gain their parents in one call."""
        ebunch = list(ebunch)
        with nullcontext() if _asked_by_pgmpy() else adding(self, [(e[0], e[1]) for e in ebunch]):
            super().add_edges_from(ebunch, weights)

    def remove_edge(self, u: Hashable, v: Hashable) -> None:
        """Remove a link. The child's rows are pooled, with their experience.

        A family loses that parent's parameters, and its others are fitted to the pooled rows.
        One without a table (a wide gate, a regression on real numbers) keeps its others as they are.

        Raises
        ------
        InputError
            If a family or tie cannot be kept. Nothing is changed then.
        """
        if _asked_by_pgmpy() or not self.has_edge(u, v):
            super().remove_edge(u, v)
        else:
            remove(self, [(u, v)])

    def remove_edges_from(self, ebunch: Iterable[Any]) -> None:
        """Remove links as `remove_edge` does, all or none. Those that are absent are skipped."""
        edges = [(u, v) for u, v, *_ in ebunch if self.has_edge(u, v)]
        if _asked_by_pgmpy():
            super().remove_edges_from(edges)
        else:
            remove(self, edges)

    def remove_node(self, node: Hashable) -> None:
        """Remove a node, also from the `laws`. Its children follow as in `remove_edge`."""
        if _asked_by_pgmpy():
            for cpd in tables_with(self, node):
                if cpd.variable != node:
                    cpd.marginalize([node])
            drop_nodes(self, [node])
        else:
            self.remove_nodes_from([node])

    def remove_nodes_from(self, nodes: Iterable[Hashable]) -> None:
        """Remove nodes as `remove_node` does, all or none."""
        remove(self, nodes=node_list(self, list(nodes), "The removal"))

    def clear(self) -> None:
        """Remove all nodes, and their tables and `info` with them."""
        super().clear()
        self.cpds: list[TabularCPD] = []
        self._meanings = Meanings()


def _asked_by_pgmpy() -> bool:
    """Say whether pgmpy called the calling method.

    It edits scratch copies, as in ``do`` and in its orders of elimination, and sees to their tables
    itself. Those edits must never be refused.
    """
    return str(sys._getframe(2).f_globals.get("__name__")).startswith("pgmpy.")
