"""The networks that users hold. They can be fitted, read and written, so they lie above all that."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Self

import networkx as nx
import pandas as pd

from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.thresholds import find_thresholds
from pgmpy_hd.checks import whole_number
from pgmpy_hd.disk import FilePath
from pgmpy_hd.errors import InputError, located, shown
from pgmpy_hd.estimators.base import Estimator
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.case import network_at
from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
from pgmpy_hd.families.q_matrix import build_from_q
from pgmpy_hd.files.dne.reader import read_static
from pgmpy_hd.files.networks import read_network, write_network
from pgmpy_hd.files.sheets.reader import read_sheets
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.cpds import cpds_of, parents_of
from pgmpy_hd.networks.editing import catch_up
from pgmpy_hd.networks.experience import NodeExperience
from pgmpy_hd.networks.law_edits import moved_law
from pgmpy_hd.networks.meaning import meaning_of, meanings_of
from pgmpy_hd.networks.rebinning import set_bins
from pgmpy_hd.networks.structure import copy_structure
from pgmpy_hd.sequences.annotated import AnnotatedDynamicNetwork, as_dynamic
from pgmpy_hd.sequences.template import TwoSlices, checked_pair, names_of
from pgmpy_hd.tables.dirichlet_cpd import renamed
from pgmpy_hd.tables.tabular import is_placeholder


class Network(AnnotatedNetwork):
    """A ``DiscreteBayesianNetwork`` that knows its nodes' titles, values, bins and sets.

    These go by label, so they follow a node's states when a new table lists them in another order.

    Parameters
    ----------
    ebunch, latents, exposures, outcomes, roles : optional
        As in pgmpy.
    covariates : set, optional
        Roots that every case gives and that the model does not explain. They have no table, and
        add nothing to the likelihood or the parameters. One whose children all have a `Regression`
        needs no states or bins, and may then be any number.

    Examples
    --------
    >>> net = Network([("Rain", "Lawn")])
    >>> net.set_info("Rain", states=["dry", "wet"], thresholds=[0, 1, 50])
    >>> net.info("Rain").thresholds
    (0.0, 1.0, 50.0)
    """

    @classmethod
    def from_q(cls, q: Any, data: Any, family: Any = None, levels: Any = None) -> Self:
        """Build a network of items under latent skills, each linked to all the others.

        Parameters
        ----------
        q : pandas.DataFrame or path
            A row for each item and a column for each skill, with 1 where the item needs it. The
            index, or else a column of distinct labels, names the items.
        data : pandas.DataFrame or path
            The answers, which tell the items' states. Nothing is fitted yet.
        family : Family or dict, optional
            For all items, or by item. Default: free tables (G-DINA), or on a grid `Regression`.
        levels : int or list of float, default 2
            The skills' number of states, or a grid of values for normal traits. Each trait is
            then a regression on those before it, with a residual sd of 1.

        Returns
        -------
        Network
        """
        build_from_q(network := cls(), q, data, family, levels)
        return network

    @classmethod
    def load(cls, path: FilePath, filetype: str | None = None, *, encoding: str = "utf-8") -> Any:
        """Read a network, in the format that the file's suffix names.

        Parameters
        ----------
        path : str or os.PathLike
            A ``.dne``, ``.bif``, ``.net``, ``.uai``, ``.xdsl`` or ``.xmlbif`` file.
        filetype : str, optional
            As in pgmpy: the format of a file with another suffix, such as ``"bif"``.
        encoding : str, default "utf-8"

        Returns
        -------
        Network or DynamicNetwork
        """
        return as_users_model(read_network(path, encoding, filetype), path)

    def save(self, path: FilePath, filetype: str | None = None) -> None:
        """Write the network, in the format that the suffix names. Only ``.dne`` holds all of it.

        The new file is read back and compared with the network before it replaces anything.

        Parameters
        ----------
        path, filetype
            As in `load`.
        """
        write_network(self, path, filetype)

    def at(self, values: Mapping[Hashable, Any]) -> Self:
        """Give the ordinary network for some values of all the covariates.

        Parameters
        ----------
        values : mapping or pandas.Series
            From each covariate to a state or a number.

        Returns
        -------
        Network
            Without the covariates. Their children have free tables: the rows for these values.
        """
        return network_at(self, dict(values))

    def discretize(self, data: Any, bins: Mapping[Hashable, int], method: str = "quantile") -> None:
        """Give nodes bins that reach from the least value of their columns to the greatest.

        Each bin keeps the mean and sd of its cases. A number on a threshold lies in the higher bin,
        and a cell such as ``<2`` counts as a case in that range. An error changes nothing.

        Parameters
        ----------
        data : pandas.DataFrame, a Polars or Arrow table, or path
        bins : mapping
            From node to its number of bins.
        method : {"quantile", "uniform"}, default "quantile"
            Bins with equally many cases, or of equal width.

        Raises
        ------
        InputError
            If the new bins would make a table untrue: a node's own, or a child's. See `rebin`.

        Warns
        -----
        DataWarning
            If repeated values leave fewer bins.

        Notes
        -----
        - Inner thresholds are rounded to seven digits, or more where a value would change its bin.
        - ``NumCases`` weighs the rows. Missing cells, likelihoods and rows of weight 0 do not
          count.
        - A range is shared among the numbers measured in it (Turnbull). Failing those, it stands
          for its middle or finite end; ``<2`` for 1, if no value is negative.
        - A least or greatest value that fills a bin, such as the zeros of a count, gets one to
          itself. A constant column gets one bin.
        - An infinite value or an open range makes its end infinite. Other text is an error.
        """
        set_bins(self, find_thresholds(self, as_frame(data), bins, method))
        catch_up(self)

    def fit(self, data: Any, estimator: Any = None, sample_weight: Any = None) -> Self:
        """Learn the tables from cases, and store them.

        Parameters
        ----------
        data : pandas.DataFrame, or anything else that the estimator reads
        estimator : optional
            Default: `ParametricEMEstimator`, which goes on from the experience and keeps families.
        sample_weight : array-like, optional

        Returns
        -------
        self
        """
        if estimator is None:
            estimator = ParametricEMEstimator()
        super().fit(data, estimator, sample_weight)
        return self

    def fit_update(
        self, data: pd.DataFrame, n_prev_samples: int | None = None, n_jobs: int = 1
    ) -> None:
        """Go on learning as `fit` does, with pgmpy's weight for tables that have no experience.

        Parameters
        ----------
        data : pandas.DataFrame
        n_prev_samples : int, optional
            The cases that each present row counts as. Default: its experience, or else as many
            as `data` has rows.
        n_jobs : int, default 1
        """
        twin = self.copy()
        experience = NodeExperience(twin)
        kept = set(experience) if n_prev_samples is None else set()
        for node in [cpd.variable for cpd in twin.cpds if not is_placeholder(cpd)]:
            if node not in kept:
                experience[node] = len(data) if n_prev_samples is None else n_prev_samples
        estimator = ParametricEMEstimator(n_jobs=n_jobs, show_progress=False)
        self.cpds[:] = estimator.fit(twin, data).parameters_

    def predict(self, data: pd.DataFrame, algo: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Fill in cases as pgmpy does, by default with `BatchVariableElimination`.

        pgmpy's own engine would take a measured 1 for the second state.
        """
        algo = algo or BatchVariableElimination
        return super().predict(data, algo, *args, **kwargs)

    def predict_probability(self, data: pd.DataFrame) -> pd.DataFrame:
        """Give the beliefs of the nodes that are not in `data`, in pgmpy's columns ``node_state``."""
        engine = BatchVariableElimination(self)
        beliefs = engine.beliefs(data, [node for node in self if node not in data.columns])
        return beliefs.set_axis([f"{node}_{state}" for node, state in beliefs.columns], axis=1)


class DynamicNetwork(AnnotatedDynamicNetwork):
    """pgmpy's ``DynamicBayesianNetwork``, learned from sequences with hidden and missing values.

    Its nodes are ``(name, 0)`` and ``(name, 1)``. A node with a parent in the earlier slice has a
    first table, ``(name, 0)``, and one for all later slices. Any other has one table for all
    slices, unless it is given two different ones.

    Parameters
    ----------
    ebunch : list, optional
        Edges such as ``(("Skill", 0), ("Skill", 1))``. One within a slice holds in every slice.
    latents : set, optional
        The names that are never observed.
    covariates : set, optional
        The names that every slice gives, and that have no table; see `Network`.

    Examples
    --------
    >>> hmm = DynamicNetwork([(("Z", 0), ("Z", 1)), (("Z", 0), ("X", 0))], latents={"Z"})
    >>> sorted(hmm.unroll(2).latents)
    [('Z', 0), ('Z', 1)]
    """

    def fit(self, data: Any, estimator: Any = None, sample_weight: Any = None) -> Self:
        """Learn the tables from sequences, and store them with their experience.

        Parameters
        ----------
        data : pandas.DataFrame, path or dask.dataframe.DataFrame
            Long, with a column for each name and an index (sequence, time); or wide, with a row
            for each sequence and columns (name, slice).
        estimator : optional
            One of pgmpy_hd's. Default: `ParametricEMEstimator`, which keeps any families.
        sample_weight : array-like or pandas.Series, optional
            A weight for each sequence.

        Returns
        -------
        self
        """
        if estimator is None:
            estimator = ParametricEMEstimator()
        if not isinstance(estimator, Estimator):
            raise InputError(f"estimator must be one of pgmpy_hd's, not {shown(estimator)}.")
        self.add_cpds(*estimator.fit(self, data, sample_weight).parameters_)
        return self

    def save(self, path: FilePath) -> None:
        """Write the network to a ``.dne`` file, which `Network.load` and `read_dne` read back.

        Parameters
        ----------
        path : str or os.PathLike
        """
        write_network(self, path, None)

    def unroll(self, n_slices: int) -> Network:
        """Give the static network of some slices, whose nodes are ``(name, slice)``.

        Parameters
        ----------
        n_slices : int

        Returns
        -------
        Network
            With copies of the tables, the ``laws``, and ``tied`` wherever slices share one.
        """
        template, times = TwoSlices(self), range(whole_number(n_slices, "n_slices", 1))
        two, cpds, unrolled = template.model, cpds_of(template.model), Network()
        tie_ids = {node: str(group[0]) for group in template.tied(None) for node in group}
        covariates = self.covariates  # they have no table to share
        for node in [(name, time) for time in times for name in names_of(two)]:
            source = node[0], min(node[1], 1)
            scope = [source, *parents_of(two, source, cpds)]
            moved = {
                (name, t): (name, t + node[1] - source[1]) for name, t in map(checked_pair, scope)
            }
            _, *parents = moved.values()
            nx.DiGraph.add_nodes_from(unrolled, [(node, {})])
            nx.DiGraph.add_edges_from(unrolled, [(parent, node) for parent in parents])
            if source in cpds:
                unrolled.cpds.append(renamed(cpds[source], dict(moved.items())))
            tie_id = None if node[0] in covariates else tie_ids.get(source, str(source))
            meaning = replace(meaning_of(two, source), tie_id=tie_id, tied_parents=tuple(parents))
            meanings_of(unrolled).by_node[node] = meaning
        unrolled.latents = {(name, time) for name in self.latents for time in times}

        def copies(label: Hashable) -> list[Hashable]:
            return [(n, t) for n, at in template.nodes([label]) for t in times if min(t, 1) == at]

        laws = {name: law for name, law in self.laws.items() if any(map(copies, law.nodes))}
        unrolled.laws = {name: moved_law(law, copies, {}) for name, law in laws.items()}
        return unrolled


def read_dne(path: FilePath, encoding: str = "utf-8", *, rebuild: bool = False) -> Any:
    """Read a Netica network, with its experience and families.

    Parameters
    ----------
    path : str or os.PathLike
    encoding : str, default "utf-8"
        Netica's own files are ASCII, and need none.
    rebuild : bool, default False
        Where a node's stored table disagrees with its family, build the table from the family, as
        Peanut's ``BuildAllTables`` does. By default the table wins, with a warning.

    Returns
    -------
    Network or DynamicNetwork
        The latter if `write_dne` was given one. It has the nature, decision and stub nodes. States
        are in the file's order: their names, else their titles, else a bin's range, else
        ``state0``, ``state1`` and so on. A decision, or a node with no table, is uniform, and
        findings in the file are not applied. `write_dne` writes back all else that the file held.

    Raises
    ------
    InputError
        With the line and the cause, for a damaged file, Netica's time delays or a node without states.

    Notes
    -----
    A row of ``@undef`` or ``@imposs`` is uniform, without experience; entries of ``@undef`` share
    what the rest of their row leaves. A row ``#k`` is state k, and a negative ``numcases`` is no
    experience. A deterministic node whose table is replaced with an ordinary one is learned like
    any other.

    With a warning, only the first of several networks is read, a node with neither states nor links
    stays in the file only, and in a draft with no tables a loop through three or more nodes loses
    one link. A parent that is undeclared or a utility is refused.
    """
    return as_users_model(read_static(path, encoding, rebuild), path)


def from_sheets(nodes: Any, q: Any = None, omega: Any = None) -> dict[str, Network]:
    """Build networks from Peanut's three sheets. No cell is evaluated.

    Parameters
    ----------
    nodes : pandas.DataFrame or path
        A row for each state, from the highest down. A path names a CSV file or an Excel workbook,
        which may hold the other two sheets as well.
    q : pandas.DataFrame or path, optional
        A row for each step of each observable.
    omega : pandas.DataFrame or path, optional
        A row for each skill.

    Returns
    -------
    dict
        From each ``Model`` of the nodes sheet to a `Network`. A parent that belongs to another
        model is a stub, which `Network.adjoin` replaces.
    """
    return {name: as_users_model(net) for name, net in read_sheets(nodes, q, omega).items()}


def as_users_model(read: AnnotatedNetwork, source: object = None) -> Any:
    """Give what a reader has built, with its very tables, as a `Network` or a `DynamicNetwork`."""
    if not meanings_of(read).two_slices:
        network = copy_structure(read, Network())
        network.cpds = read.cpds
        return network
    with located(f"{source}: "):
        return as_dynamic(read, DynamicNetwork)
