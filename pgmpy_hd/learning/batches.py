"""What a fit takes over from the batches of cases before it, and what it hands on."""

from collections.abc import Iterable, Mapping

import numpy as np
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array, joined
from pgmpy_hd.errors import Advice, InputError, listed
from pgmpy_hd.inference.engine import Engine, Tally
from pgmpy_hd.learning.carried import Carried
from pgmpy_hd.learning.joint_law import MAX_CARRIED, JointLaw
from pgmpy_hd.learning.layout import Layout
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.networks.flat import FlatNetwork, ModelTable, flat_rows
from pgmpy_hd.tables.dirichlet_cpd import (
    batches_of,
    experience_of,
    set_batches,
    set_share,
    share_of,
)
from pgmpy_hd.tables.parametric_cpd import learned_rows_of
from pgmpy_hd.tables.tabular import rows_of


class Batches:
    """A table's law is *lost* if its experience overstates its cases, and nothing says by how much."""

    def __init__(
        self,
        network: FlatNetwork,
        tables: list[ModelTable],
        layout: Layout,
        tally: Tally,
        goes_on: bool,
        counts_only: bool,
    ) -> None:
        """With ``goes_on`` the tables' experience is the prior. Counting takes only its alphas."""
        self._network, self._digest = network, tally.digest
        earlier = {node: tables[node].cpd for node in layout.places if goes_on}
        self._digests = {node: batches_of(cpd) for node, cpd in earlier.items()}
        if tally.total_weight > 0:
            self._check_new()
        self._check_can_go_on(earlier)
        shares = {node: share for node, cpd in earlier.items() if (share := share_of(cpd))}
        self._lost = {n for n, s in shares.items() if counts_only or s.loadings.weights is None}
        self._dependent = set[int]()  # the tables that this fit learned jointly with a lost one
        shares = {n: s for n, s in shares.items() if layout.places[n].first and not counts_only}
        laws = {share.law for share in shares.values()}
        for node, table in enumerate(tables):
            if table.cpd and (share := share_of(table.cpd)):
                if node in layout.places:
                    set_share(table.cpd, None)  # our own copy need not keep earlier cases alive
                elif share.law in laws:
                    shares[node] = share
        alphas = np.append(layout.alphas, np.zeros(network.size))[layout.sources]
        self.carried = Carried.of(network, shares, alphas, flat_rows(tables)) if shares else None

    def _check_new(self) -> None:
        """Refuse cases that a table's experience already holds."""
        nodes = self._network.nodes
        if learned := [nodes[n] for n, digests in self._digests.items() if self._digest in digests]:
            raise InputError(
                f"The tables of {listed(learned, 3)} have already learned these very cases, which "
                "would now count twice. To start afresh, fit the network as it was before them.",
                Advice(
                    'Make or read it again, or pass prior_type="K2", which sets its tables aside. '
                    "If they are meant to count twice, fit them once with sample_weight=2.",
                    "If they are meant to count twice, learn them once with a NumCases of 2.",
                ),
            )

    def _check_can_go_on(self, earlier: Mapping[int, TabularCPD | None]) -> None:
        fitted = [node for node, cpd in earlier.items() if learned_rows_of(cpd) is not None]
        shapes = (self._network.shapes[node] for node in fitted)
        if lost := [shape.variable for shape in shapes if shape.real_valued]:
            raise InputError(
                f"This fit would forget what {listed(lost, 3)} has learned: under real-valued "
                "covariates there are no rows to carry experience. Fit all the cases at once, on the "
                "network as it was before them. Or hold that table, by leaving it out of",
                Advice(
                    'nodes=; or pass prior_type="none", which takes all tables only as a start.',
                    "--nodes; or pass --prior-type none, which takes all tables only as a start.",
                ),
            )

    def joined_to(self, engine: Engine) -> Engine:
        return self.carried.around(engine) if self.carried else engine

    def check_intervals(self, nodes: Iterable[int]) -> None:
        if narrow := [n for n in nodes if n in self._lost or n in self._dependent]:
            asked, lost = (
                [self._network.nodes[n] for n in own] for own in (narrow, sorted(self._lost))
            )
            raise InputError(
                f"Intervals for {listed(asked, 3)} would be too narrow: the experience of "
                f"{listed(lost, 3)} overstates an earlier fit's cases. Those had weights that are no "
                f"counts; or they were incomplete, and counting, the memory limit or over {MAX_CARRIED:,} "
                "parameters lost by how much. Fit all the cases at once, or say what those tables are "
                "worth by setting their experience."
            )

    def mark(self, cpds: Mapping[int, TabularCPD]) -> None:
        """Note in the new tables which batches they hold."""
        for node, cpd in cpds.items():
            set_batches(cpd, filter(None, [*self._digests.get(node, ()), self._digest]))

    def set_joint_law(
        self,
        tables: list[TabularCPD],
        layout: Parameters,
        values: Array,
        engine: Engine,
        unsettled: Array,
        is_simple: bool,
    ) -> JointLaw:
        """Give a share in a new joint law to each table that has expected counts in its experience.

        Unless the cases are a simple sample, no law says what their weighted counts are worth. A table
        that was learned jointly with a lost one has taken over its false precision, and is lost too.
        """
        pooled = layout.pool(np.repeat(unsettled, np.diff(self._network.offsets)))
        open_ = {n for n, at in layout.places.items() if pooled[at.number][at.member.cells].any()}
        if self._lost and self._lost & (coupled := open_ | _under_laws(layout)):
            self._dependent = coupled
        lost = self._lost | self._dependent if is_simple else layout.places
        cpds, alphas = {self._network.number[cpd.variable]: cpd for cpd in tables}, {}
        for node in layout.places:
            cpd = cpds[node]
            if (node in open_ or node in lost) and (experience := experience_of(cpd)) is not None:
                rows = learned_rows_of(cpd)
                alphas[node] = experience[:, None] * (rows_of(cpd) if rows is None else rows)
        joint_law = JointLaw(self._network, layout, values, alphas, engine)
        for node, share in joint_law.shares(lost).items():
            set_share(cpds[node], share)
        return joint_law


def _under_laws(parameters: Parameters) -> set[int]:
    governed = joined([law.values for law in parameters.laws])
    return {node for node, at in parameters.places.items() if np.isin(at.values, governed).any()}
