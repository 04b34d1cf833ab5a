"""The first half of a fit: settling every node's states, and giving the cases to an engine."""

import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import networkx as nx
import pandas as pd
from pgmpy.base import DAG

from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.headings import check_absent_nodes, match_columns
from pgmpy_hd.cases.states import SeenValues, given_states, resolve_states
from pgmpy_hd.errors import Advice, DataWarning, InputError, listed, shown, warn
from pgmpy_hd.families.family import ChosenFamily, chosen_families
from pgmpy_hd.inference.cluster import ClusterReader, is_dask
from pgmpy_hd.inference.engine import Engine, EngineMaker, EngineOptions, Reader, Reading
from pgmpy_hd.inference.local import FrameReader, LocalEngine
from pgmpy_hd.inference.template import Template
from pgmpy_hd.learning.pairing import with_paired_parents
from pgmpy_hd.learning.raters import Panel, hidden_nodes, panels
from pgmpy_hd.learning.ties import held_nodes, ties_in
from pgmpy_hd.networks.covariates import check_covariates, refuse_covariates
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.laws import Law, is_on_tables, laws_in
from pgmpy_hd.networks.meaning import covariates_of, held_because
from pgmpy_hd.networks.nodes import check_model_type, node_list
from pgmpy_hd.networks.order import Scales, known_scales
from pgmpy_hd.networks.sources import rows_needed
from pgmpy_hd.networks.ties import checked_order, stated_parents
from pgmpy_hd.sequences.partitions import SequenceClusterReader
from pgmpy_hd.sequences.reader import SequenceReader
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateRows
from pgmpy_hd.tables.labels import as_number
from pgmpy_hd.tables.shape import States
from pgmpy_hd.tables.tabular import is_placeholder
from pgmpy_hd.uncertainty.fit import Fit


@dataclass(frozen=True)
class ReadOptions:
    """The options of an estimator that bear on its cases."""

    # These five are checked when they meet the model.
    state_names: Mapping[Hashable, Sequence[Hashable]] | None
    latent_card: Mapping[Hashable, int] | None
    tied: Iterable[Iterable[Hashable]] | None
    nodes: Iterable[Hashable] | None
    laws: object
    engine: EngineOptions
    make_engine: EngineMaker
    finds_raters: bool


@dataclass(frozen=True)
class FamilyReading(Reading):
    """A reading, with the families that the estimator was given, by node."""

    families: Mapping[Hashable, ChosenFamily]
    raters: Mapping[str, Law]  # the laws that they get by default
    is_remote: bool  # whether the cases lie on a cluster


def read(
    model: DAG,
    data: object,
    sample_weight: object,
    options: ReadOptions,
    signed: bool = False,
    families: object = None,
    keep_families: bool = True,
) -> FamilyReading:
    """Settle the states and code the cases. With ``signed``, weights may be negative."""
    if isinstance(data, FamilyReading):  # a refit's cases are coded already
        return data
    check_model_type(model, DAG)
    template = template_of(model)
    model = template.model
    check_covariates(model)
    reader = _reader(model, data, sample_weight, signed)
    given = template.shared(given_states(model, template.by_variable(options.state_names)))
    chosen = chosen_families(template, families)
    given, seen = _declared_and_seen(template, chosen, given, reader)
    latent_card = template.by_variable(options.latent_card)
    refuse_covariates(model, chosen, "have a family")
    states = resolve_states(model, given, seen, latent_card, _nodes_by_law(template, options))
    _pair_parents(template, options, states)
    ordered = {node: column.values for node, column in seen.items() if column.ordered}
    rows = reader.rows(rows_needed(model, states))
    by_terms = keep_families and options.make_engine is LocalEngine  # a user's class needs tables
    whole = {n for n, family in chosen.items() if not family.has_terms} if by_terms else set(model)
    network, scales = _network(template, states, chosen, ordered, rows, whole)
    engine = reader.engine(network, options.engine, options.make_engine)
    raters = _raters(template, options, network, engine, {*chosen}, given)
    if fuller := {n: p.labels for p in raters for n in p.nodes if len(states[n]) < len(p.labels)}:
        # A rater's column need not show every label.
        states |= template.by_variable({template.names([n])[0]: s for n, s in fuller.items()})
        network, scales = _network(template, states, chosen, ordered, rows, whole)
        engine = reader.engine(network, options.engine, options.make_engine)
    if not engine.tally.n_rows:
        raise InputError("There are no cases to learn from: the data have no row with a weight.")
    check_absent_nodes(template.named, reader.columns, learning=True)
    found = set(compress(network.nodes, engine.tally.has_finding))
    _refuse_observed_latents(template, found, reader.columns)
    _check_unobserved(template, options, found, reader.columns)
    engine.tally.coercions.warn()
    laws = {
        f"raters of {template.names(model.pred[nodes[0]])[0]}": Law("table", template.names(nodes))
        for nodes, _ in raters
    }
    return FamilyReading(network, engine, scales, template, chosen, laws, is_dask(data))


def _declared_and_seen(
    template: Template,
    chosen: Mapping[Hashable, ChosenFamily],
    given: Mapping[Hashable, States],
    reader: Reader,
) -> tuple[dict[Hashable, States], dict[Hashable, SeenValues]]:
    """Settle which covariates without states are real-valued, and see what the other columns hold.

    Those are the numeric ones whose children can all do without states. One that has no child keeps
    whole numbers as states, which `link_tests` may take for groups.
    """
    model, covariates = template.model, set(covariates_of(template.model))
    childless, linked = list[Hashable](), list[Hashable]()
    for nodes in (nodes for nodes in template.variables if nodes[0] in covariates):
        links = [(node, child) for node in nodes for child in model.succ[node]]
        if not links:
            childless += nodes
        elif all(child in chosen and chosen[child].takes_number(node) for node, child in links):
            linked += [node for node in nodes if node not in given]
    declared = {
        n: states for n, states in given.items() if n not in childless or states != ANY_NUMBER
    }
    declared |= dict.fromkeys(reader.numeric(linked), ANY_NUMBER)
    seen = reader.seen(declared)
    for node in (node for node in childless if node not in declared and not seen[node].categorical):
        if any(isinstance(as_number(value), float) for value in seen[node].values):
            declared[node] = ANY_NUMBER
    return declared, seen


def _network(
    template: Template,
    states: Mapping[Hashable, States],
    chosen: Mapping[Hashable, ChosenFamily],
    ordered: Any,
    rows: list[CovariateRows],
    whole: set[Hashable],
) -> tuple[FlatNetwork, Scales]:
    gates = {node: family for node, family in chosen.items() if family.has_terms}
    network = FlatNetwork(template.model, states, gates, rows, whole)
    scales = known_scales(network, ordered)
    for node, shape in enumerate(network.shapes):
        if not shape.is_whole and shape.variable in gates:
            network.gates[node] = gates[shape.variable].bind(shape, scales).gate()
    return network, scales


def _raters(
    template: Template,
    options: ReadOptions,
    network: FlatNetwork,
    engine: Engine,
    with_family: set[Hashable],
    given: Mapping[Hashable, States],
) -> list[Panel]:
    """Find the raters of whose tables neither the model nor an option says anything."""
    if not options.finds_raters or not engine.tally.n_rows or not hidden_nodes(engine.tally).any():
        return []
    model, cpds = template.model, cpds_of(template.model)
    ties = [g for g in ties_in(model, template.tied(options.tied)) if len(template.names(g)) > 1]
    held = held_nodes(model, template.nodes(options.nodes))
    spoken_for = with_family.union(held, *ties, *_nodes_by_law(template, options))
    bare = {
        node
        for nodes in template.variables
        if all(is_placeholder(cpds.get(n)) and n not in spoken_for for n in nodes)
        if len({len(model.pred[n]) for n in nodes}) == 1
        for node in nodes
    }
    return list(panels(network, engine.tally, bare, given).values())


def _nodes_by_law(template: Template, options: ReadOptions) -> list[list[Hashable]]:
    laws = laws_in(template.model, options.laws).items()
    return [
        node_list(template.model, template.nodes(list(law.nodes)), f"The law {shown(name)}")
        for name, law in laws
    ]


def _pair_parents(
    template: Template, options: ReadOptions, states: Mapping[Hashable, States]
) -> None:
    """Reorder the parents of nodes that are tied, or under a law on tables, so that they match."""
    tied = options.tied
    model, groups, stated = template.model, template.to_pair(tied), {}
    laws = laws_in(model, options.laws).values()
    groups = [*groups, *(template.nodes(list(law.nodes)) for law in laws if is_on_tables(law))]
    for node, order in template.by_table(stated_parents(tied)).items():
        aliases = template.aliases(node)
        stated[node] = checked_order(model, node, [aliases.get(p, p) for p in order])
    template.model = with_paired_parents(model, groups, stated, states)


def _refuse_observed_latents(template: Template, found: set[Hashable], columns: pd.Index) -> None:
    if names := template.names(found & template.model.latents):
        places = match_columns(template.named, columns)
        headings = columns[[places[name] for name in names]].tolist()
        wide = ", or in wide data drop them from each slice" if is_dynamic(template.model) else ""
        raise InputError(
            f"{listed(names)}: marked as latent, but the data hold values.",
            Advice(
                f"To learn from those, write model.latents -= {set(names)!r}. To leave them out, "
                f"pass data.drop(columns={headings!r}){wide}.",
                "Remove those columns from the file, or use a network that does not mark the nodes, "
                "without naming them in --latent.",
            ),
        )


def _check_unobserved(
    template: Template, options: ReadOptions, found: set[Hashable], columns: pd.Index
) -> None:
    """Look at the nodes to be learned that have no finding, no table and no mark as latent."""
    model, cpds, latents = template.model, cpds_of(template.model), template.model.latents
    bare = [n for n in model if n not in found and n not in latents and is_placeholder(cpds.get(n))]
    if not bare:
        return
    if options.nodes is None:
        bare = [node for node in bare if not held_because(model, node)]
    else:
        learned = node_list(model, template.nodes(options.nodes), "nodes")
        bare = [node for node in learned if node in bare]
    informed = set(found)
    for node in reversed(list(nx.topological_sort(model))):
        if not informed.isdisjoint(model.succ[node]):
            informed.add(node)
    groups = [*ties_in(model, template.tied(options.tied)), *template.variables]
    groups += _nodes_by_law(template, options)
    through_ties = {node for group in groups if informed.intersection(group) for node in group}
    matched = match_columns(template.named, columns)
    idle = template.names(n for n in bare if n not in through_ties)
    hidden = template.names(n for n in bare if n in informed)
    if idle := idle or [name for name in hidden if name in matched]:
        blank = [name for name in idle if name in matched]
        lack = f"a blank column for {listed(blank)}" if blank else f"no column for {listed(idle)}"
        cure = "Mend the data, give a table, or name the nodes to learn in {}. If no case is meant"
        raise InputError(
            f"Nothing can be learned of a node that has neither findings nor a table, and the data "
            f"have {lack}. Their columns are [{listed(columns)}].",
            Advice(
                f"{cure.format('nodes=')} to show these, write model.latents |= {set(idle)!r}.",
                f"{cure.format('--nodes')} to show these, add --latent {shlex.join(map(str, idle))}.",
            ),
        )
    if hidden:
        warn(
            f"The data have no column for {listed(hidden)}, which will be treated as latent.",
            DataWarning,
            Advice("If that is intended, set model.latents.", "If that is intended, add --latent."),
        )


def reread(
    fit: Fit,
    data: object,
    sample_weight: object,
    options: EngineOptions,
    make_engine: EngineMaker = LocalEngine,
) -> Engine:
    """Code cases again, in the states of a fit."""
    reader = _reader(fit.structure, data, sample_weight, signed=False)
    return reader.engine(fit.problem.network, options, make_engine).unplanned()


def _reader(model: DAG, data: object, sample_weight: object, signed: bool) -> Reader:
    if is_dask(data):
        cluster = SequenceClusterReader if is_dynamic(model) else ClusterReader
        return cluster(model, data, sample_weight, signed)
    local = SequenceReader if is_dynamic(model) else FrameReader
    return local(model, as_frame(data), sample_weight, signed)
