"""A model's experience as a mapping."""

from collections.abc import Hashable, Iterator, MutableMapping
from numbers import Real
from typing import Any

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork

from pgmpy_hd.checks import amount
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.cpds import cpds_of, replace_tables
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.nodes import check_model_type, node_list
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, as_dirichlet, experience_of, faded


class NodeExperience(MutableMapping[Hashable, pd.Series]):
    """A live mapping from each node that has experience to the Series that holds it.

    Assign a number or a Series to say how many cases each row of a node's table is worth. The
    model then holds a `DirichletCPD` in place of the table that it had.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork or DynamicBayesianNetwork
        The model that the mapping reads and changes. To set or fade a dynamic network's tables, a
        name stands for both slices.
    """

    def __init__(self, model: DiscreteBayesianNetwork) -> None:
        if not isinstance(model, DynamicBayesianNetwork):
            check_model_type(model)
        self._model = model

    def _experienced(self) -> dict[Hashable, DirichletCPD]:
        return {cpd.variable: cpd for cpd in self._model.cpds if experience_of(cpd) is not None}

    def __getitem__(self, node: Hashable) -> pd.Series:
        try:
            return self._experienced()[node].experience
        except KeyError as error:
            error.add_note("That node has no experience. Assign a number to give it some.")
            raise

    def __setitem__(self, node: Hashable, experience: float | pd.Series | None) -> None:
        cpds, changed = cpds_of(self._model), {}
        for meant in self._meant([node], "NodeExperience"):
            if meant not in cpds:
                raise InputError(
                    f"{shown(node)} has no table to give experience to: add one first."
                )
            changed[meant] = as_dirichlet(cpds[meant])
            changed[meant].experience = experience
        replace_tables(self._model, changed)

    def _meant(self, labels: Any, option: str) -> list[Hashable]:
        if not isinstance(self._model, DynamicBayesianNetwork):
            return node_list(self._model, labels, option)
        labels = [labels] if isinstance(labels, str) or labels in self._model else labels
        cpds, nodes = cpds_of(self._model), []
        for label in labels:
            nodes += [(label, t) for t in (0, 1) if (label, t) in cpds] or [label]
        return node_list(self._model, nodes, option)

    def __delitem__(self, node: Hashable) -> None:
        if node not in self._experienced():
            raise KeyError(node)
        self[node] = None

    def __iter__(self) -> Iterator[Hashable]:
        experienced = self._experienced()
        return (node for node in self._model.nodes if node in experienced)

    def __len__(self) -> int:
        return len(self._experienced())

    def __repr__(self) -> str:
        return f"<NodeExperience of [{listed(self)}]>"

    def fade(self, degree: float, nodes: Any = None, base: float | None = None) -> None:
        """Forget part of what the tables have learned.

        Each alpha becomes ``alpha * (1 - degree) + degree * base``. Zeros stay zero, and a
        parametric node only scales its experience by ``1 - degree``.

        Parameters
        ----------
        degree : float
            From 0 (forget nothing) to 1 (forget everything).
        nodes : list, optional
            The nodes to fade. Default: all that have experience.
        base : float, optional
            The alpha toward which cells fade. Default: the node's ``ExperBase`` in Netica, or 1.
        """
        if not (isinstance(degree, Real) and 0 <= degree <= 1):
            raise InputError(f"degree must be a number from 0 to 1, not {shown(degree)}.")
        cpds = self._experienced()
        tables = {}
        for node in cpds if nodes is None else self._meant(nodes, "nodes"):
            if node not in cpds:
                raise InputError(f"{shown(node)} has no experience to fade.")
            default = meaning_of(self._model, node).base_experience
            toward = default if base is None else amount(base, "base")
            tables[node] = faded(cpds[node], float(degree), toward)
        replace_tables(self._model, tables)
