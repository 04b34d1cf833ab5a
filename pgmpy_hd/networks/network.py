"""A pgmpy network that knows what its nodes mean."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, Self

import pandas as pd
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.adjoining import adjoin
from pgmpy_hd.networks.bins_changes import drop_tables, set_bins
from pgmpy_hd.networks.flat import copy_structure, states_in_tables
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.info_changes import changed_info, renames_bins
from pgmpy_hd.networks.meaning import Meanings, meaning_of
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.networks.ties import Snapshot, checked_ties, declare_ties, declared_ties
from pgmpy_hd.networks.updating import updated_cpds
from pgmpy_hd.tables.shape import States


class Network(DiscreteBayesianNetwork):
    """A ``DiscreteBayesianNetwork`` that knows its nodes' titles, values, bins and sets.

    These go by label, so they follow a node's states when a new table lists them in another order.

    Parameters
    ----------
    ebunch, latents, exposures, outcomes, roles : optional
        As in pgmpy.

    Examples
    --------
    >>> net = Network([("Rain", "Lawn")])
    >>> net.set_info("Rain", states=["dry", "wet"], thresholds=[0, 1, 50])
    >>> net.info("Rain").thresholds
    (0.0, 1.0, 50.0)
    """

    def __init__(
        self,
        ebunch: Iterable[tuple[Hashable, Hashable]] | None = None,
        latents: set[Hashable] | None = None,
        exposures: set[Hashable] | None = None,
        outcomes: set[Hashable] | None = None,
        roles: dict[str, Iterable[Hashable]] | None = None,
    ) -> None:
        self._meanings = Meanings()
        super().__init__(ebunch, latents, exposures, outcomes, roles)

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
        return meaning_of(self, node, self._states_in_tables(node)).info

    def set_info(self, node: Hashable, **fields: Any) -> None:
        """Change some of a node's `info`. None clears a field, and an error changes nothing.

        Parameters
        ----------
        node : hashable
        states : list, optional
            Declares the states of a node that no table names yet.
        title : str, optional
        state_titles, values : list or mapping, optional
            In the order of `states`, or else of ``info(node).states``; or by state.
        thresholds : list of float, optional
            One more than there are states, rising or falling. Without states, the bins become
            its states. States that spell other bins are replaced, as in `discretize`. A node
            cannot have both these and `values`.
        sets : list of str, optional
        """
        in_tables = self._states_in_tables(node)
        try:
            info = changed_info(node, self.info(node), fields, in_tables)
        except InputError as error:
            cause = str(error).removesuffix(".")
            raise InputError(f"set_info for {shown(node)}: {cause}.") from None
        if renames_bins(self.info(node), fields):
            drop_tables(self, [node])
        meaning = meaning_of(self, node)
        if fields.keys() <= {"title", "sets"}:  # these say nothing of states, so they declare none
            info = replace(meaning.info, title=info.title, sets=info.sets)
        self._meanings.by_node[node] = replace(meaning.with_states(info.states), info=info)

    @property
    def tied(self) -> list[list[Hashable]]:
        """list of lists: The groups of nodes that share one table. Assign groups to change them.

        They are the default of the estimators' ``tied=``, and a ``.dne`` file keeps them. Parents
        stay paired as the nodes' tables listed them when they were tied.
        """
        return Snapshot(Snapshot(group) for group in declared_ties(self))

    @tied.setter
    def tied(self, groups: Iterable[Iterable[Hashable]] | None) -> None:
        declare_ties(self, [] if groups is None else checked_ties(self, groups))

    def adjoin(
        self,
        spoke: DiscreteBayesianNetwork,
        rename: Mapping[Any, Hashable] | None = None,
        tie: bool = False,
    ) -> list[Hashable]:
        """Copy a fragment's nodes in, with their tables, families and info.

        A *stub* of the spoke is not copied, but stands for a node of this network: the one named at
        its place in its child's ``inputs``, or else by its title or name. Stubs are a ``.dne``
        file's disconnected nodes, and any root that has children but no table.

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
            For a name that is taken, or a stub that matches no node or has other states than its
            node. Nothing is changed then.
        """
        return adjoin(self, spoke, rename, tie)

    def discretize(self, data: Any, bins: Mapping[Hashable, int], method: str = "quantile") -> None:
        """Give nodes bins that reach from the least value of their columns to the greatest.

        A number on a threshold lies in the higher bin. An error changes nothing.

        Parameters
        ----------
        data : pandas.DataFrame, a Polars or Arrow table, or path
        bins : mapping
            From node to its number of bins.
        method : {"quantile", "uniform"}, default "quantile"
            Bins with equally many cases, or of equal width.

        Warns
        -----
        DataWarning
            If repeated values leave fewer bins.
        ModelWarning
            If a table that held anything is dropped: a node's own, or a child's.
        """
        # Found by name, since the layers that read cases import this one.
        as_frame = resolve_name("pgmpy_hd.files.cases.frames:as_frame")
        find_thresholds = resolve_name("pgmpy_hd.cases.thresholds:find_thresholds")
        set_bins(self, find_thresholds(self, as_frame(data), bins, method))

    def fit_update(
        self, data: pd.DataFrame, n_prev_samples: int | None = None, n_jobs: int = 1
    ) -> None:
        """Update the tables as pgmpy does, and record what each row is then worth.

        Parameters
        ----------
        data : pandas.DataFrame
        n_prev_samples : int, optional
            The cases that each present row counts as, whatever its experience. Default: as many as
            `data` has rows. To go on from the experience, use ``fit`` with one of our estimators.
        n_jobs : int, default 1
        """
        self.cpds[:] = updated_cpds(self, data, n_prev_samples, n_jobs)

    def copy(self) -> Self:
        """Give an independent copy, which knows all that this network knows."""
        return self.from_model(self)

    __copy__ = copy

    def subgraph(self, nodes: Iterable[Hashable]) -> Self:
        """Give networkx's view of some nodes, with their `info`."""
        view: Self = super().subgraph(nodes)
        view._meanings = self._meanings
        return view

    def remove_node(self, node: Hashable) -> None:
        """Remove a node as pgmpy does, and its `info` with it."""
        super().remove_node(node)
        self._meanings.by_node.pop(node, None)
        self._meanings.origins.pop(node, None)

    def clear(self) -> None:
        """Remove all nodes, and their `info` with them."""
        super().clear()
        self._meanings = Meanings()

    def _states_in_tables(self, node: Hashable) -> States:
        if node not in self:
            raise InputError(f"There is no node {shown(node)}. The nodes are {listed(self.nodes)}.")
        return states_in_tables(self, node)
