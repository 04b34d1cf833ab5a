"""Writing Netica networks."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.states import given_states
from pgmpy_hd.disk import FilePath
from pgmpy_hd.errors import InputError, ModelWarning, listed, warn
from pgmpy_hd.files.dne.batches import BATCHES, spelled_batches
from pgmpy_hd.files.dne.families import peanut_fields
from pgmpy_hd.files.dne.joint_law import JOINT, spelled_shares
from pgmpy_hd.files.dne.laws import LAWS, spelled_laws
from pgmpy_hd.files.dne.names import legal_ids
from pgmpy_hd.files.dne.node_writer import Context, NodeWriter
from pgmpy_hd.files.dne.nodes import NODE_TYPES
from pgmpy_hd.files.dne.own_field import FIELD, own_text, read_own
from pgmpy_hd.files.dne.peanut import NODE_SET, agreed_thetas, peanut_levels
from pgmpy_hd.files.dne.reader import OriginalFile, OriginalNode, read_static
from pgmpy_hd.files.dne.tree import Block, spell
from pgmpy_hd.files.dne.upkeep import (
    check_outsiders,
    is_node,
    with_node_sets,
    with_nodes,
)
from pgmpy_hd.files.dne.visual import view_of, with_view
from pgmpy_hd.files.drafts import write_checked
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.info import with_states
from pgmpy_hd.networks.meaning import meaning_of, meanings_of, update_meaning
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.networks.ties import in_tied_order
from pgmpy_hd.sequences.template import template_of
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, as_dirichlet, same_experience
from pgmpy_hd.tables.parametric_cpd import bound_of, family_of

Tables = dict[Hashable, DirichletCPD | None]
Writers = dict[Hashable, NodeWriter]
_STAMP = "// ~->[DNET-1]->~\n"


def write_dne(model: DiscreteBayesianNetwork, path: FilePath) -> None:
    """Write any discrete network as a Netica file, with its experience, families, laws and nodes' info.

    Tables are written at full precision. A model from `read_dne` keeps all else that its file held,
    except stored beliefs that are no longer true. Names that Netica forbids are mapped so that
    `read_dne` gives them back. The new file is read back and compared with the model before it
    replaces anything, so a failed write leaves the old one.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork or DynamicBayesianNetwork
        Netica sees a dynamic network as its first two slices.
    path : str or os.PathLike

    Warns
    -----
    ModelWarning
        For a user's own family, rule or link, of which only the table is written, and where
        Peanut's fields are left out because it would find other thetas.

    Notes
    -----
    Inherited fields are written out in each node. When parents or states change places, link names,
    functions, policies, state comments and stored findings move with them.
    """
    model = template_of(model).model
    check_model_type(model)
    refuse_neta(path)
    original = meanings_of(model).original
    if not isinstance(original, OriginalFile):
        net = Block("bnet", legal_ids([model.name or "Network"], "Net")[0])
        original = OriginalFile(Block("file", entries=(net,)), net, {})
    net, writers = _updated_net(in_tied_order(model), original)  # Netica pairs them by position
    entries = [net if entry is original.net else entry for entry in original.tree.entries]
    text = _STAMP + spell(entries)
    lost_families = [node for node, writer in writers.items() if writer.lost_family]
    _warn_of_losses(writers, lost_families)
    read = partial(_read_back, model)
    write_checked(model, path, text, read, whole=True, lost_families=lost_families)


def refuse_neta(path: FilePath) -> None:
    if Path(path).suffix.lower() == ".neta":
        raise InputError(f"{path}: only the text format can be written. Name the file .dne.")


def _read_back(model: DiscreteBayesianNetwork, draft: Path) -> AnnotatedNetwork:
    """Read a draft as if it had the model's set of Peanut's nodes, which the writer keeps true."""
    reread = read_static(draft)
    for node in reread:
        ours, info = meaning_of(model, node).info.sets, meaning_of(reread, node).info
        if set(ours) ^ set(info.sets) == {NODE_SET}:
            update_meaning(reread, node, info=replace(info, sets=ours))
    return reread


def _warn_of_losses(writers: Writers, lost_families: list[Hashable]) -> None:
    if lost_families:
        warn(
            f"Only the table of {listed(lost_families)} is written: a family, rule, link or prior "
            "of your own cannot go into a file.",
            ModelWarning,
        )
    if lost := [node for node, writer in writers.items() if writer.lost_peanut]:
        warn(
            f"Peanut's fields are left out for {listed(lost)}, as it would build other tables: it "
            "takes a parent's thetas from its levels or the middles of its bins, for all its "
            "children alike. read_dne still gives the families back.",
            ModelWarning,
        )
    if lost := [node for node, writer in writers.items() if writer.lost_policy]:
        cause = "the model gives it a table, or other parents or states"
        warn(f"The policy of the decision {listed(lost)} is not written: {cause}.", ModelWarning)


def _updated_net(model: DiscreteBayesianNetwork, original: OriginalFile) -> tuple[Block, Writers]:
    """Change the net's block where the model differs from it. A new net starts as an empty one."""
    states = given_states(model)
    if stateless := [node for node in model if node not in states]:
        cause = f"No table gives the states of {listed(stateless)}, so they cannot be written."
        raise InputError(cause)
    # Where a table scrambles a node's bins, the file needs them in their own order.
    states = {node: meaning_of(model, node, states[node]).info.states for node in model}
    network, latents = FlatNetwork(model, states), model.latents
    tables = zip(network.nodes, network.tables_of(model), strict=True)
    cpds = {node: table.cpd and as_dirichlet(network.relaid(table.cpd)) for node, table in tables}
    context = _context(network, original, cpds, meanings_of(model).two_slices)
    writers, blocks = {}, {}
    for node, shape in zip(network.nodes, network.shapes, strict=True):
        writers[node] = writer = NodeWriter(shape, original.nodes.get(node), context)
        if node not in original.nodes:
            writer.start_as(network.meanings[node], _spoke_node(model, node))
        blocks[context.ids[node]] = writer.block(
            cpds[node], network.meanings[node], node in latents
        )
    removed = {context.ids[node] for node in original.nodes if node not in model}
    restated = {context.ids[node] for node, writer in writers.items() if writer.new_states}
    check_outsiders(original.net, removed | restated)
    net = with_nodes(original.net, blocks, removed)
    drawn = any(read.facts.meaning.info.position for read in original.nodes.values())
    if not drawn and any(meaning.info.position for meaning in network.meanings.values()):
        net = with_view(net)
    if removed or any(writer.new_parents for writer in writers.values()):
        net = net.with_fields(ElimOrder=None)
    if removed or any(writer.new_table for writer in writers.values()):
        entries = [e.with_fields(belief=None) if is_node(e) else e for e in net.entries]
        net = net.with_entries(entries)
    sets = {
        context.ids[node]: [context.set_ids[name] for name in meaning.info.sets]
        for node, meaning in network.meanings.items()
    }
    own_field = read_own(context.net_user)
    by_id = {context.ids[node]: cpd for node, cpd in cpds.items()}
    ours = {
        BATCHES: spelled_batches(by_id),
        JOINT: spelled_shares(by_id),
        LAWS: spelled_laws(meanings_of(model).laws, model),
    }
    own_field = {key: content for key, content in (own_field | ours).items() if content}
    net = with_node_sets(net, original.net, sets, removed)
    return net.with_user_fields(**{FIELD: own_text(own_field)}), writers


def _spoke_node(model: DiscreteBayesianNetwork, node: Hashable) -> OriginalNode | None:
    file, name = meanings_of(model).origins.get(node, (None, None))
    return file.nodes.get(name) if isinstance(file, OriginalFile) else None


def _context(
    network: FlatNetwork, original: OriginalFile, cpds: Tables, two_slices: bool
) -> Context:
    ids: dict[Hashable, str] = {n: str(read.facts.block.name) for n, read in original.nodes.items()}
    new = [node for node in network.nodes if node not in ids]
    taken = [block.name for block in original.net.blocks(*NODE_TYPES)]
    ids.update(zip(new, legal_ids(new, "N", taken), strict=True))
    cards = {ids[node]: len(states) for node, states in network.states.items()}
    new_levels, old_thetas = set(), {}
    for node in network.meanings.keys() & original.nodes.keys():
        now, before = network.meanings[node].info, original.nodes[node].facts.meaning.info
        old_thetas[node] = original.nodes[node].facts.thetas
        before = with_states(before, now.states)
        if (now.values, now.thresholds) != (before.values, before.thresholds):
            new_levels.add(node)
    fields = {node: given for node, cpd in cpds.items() if (given := peanut_fields(cpd))}
    thetas = agreed_thetas(network.meanings, [bound_of(cpds[node]) for node in fields])
    # The parents of tables that others wrote, and that have not changed, stay as they are.
    ours = [node for node in fields if _is_ours(cpds[node], original.nodes.get(node))]
    wanted = {parent for node in ours for parent in bound_of(cpds[node]).shape.parents}
    wanted |= {node for node, given in old_thetas.items() if given}
    thetas = {node: given for node, given in thetas.items() if node in wanted}
    return Context(
        ids,
        _set_ids(network, original),
        cards,
        new_levels,
        thetas,
        new_thetas={node for node in network.nodes if thetas.get(node) != old_thetas.get(node)},
        peanut_levels=peanut_levels(network.meanings, thetas),
        peanut_fields=fields,
        net_user=original.net.user_fields(),
        two_slices=two_slices,
        view=view_of(original.net),
    )


def _is_ours(cpd: DirichletCPD | None, read: OriginalNode | None) -> bool:
    if read is None or "family" in read.facts.own_field:
        return True
    old = read.cpd()
    return family_of(old) != family_of(cpd) or not same_experience(old, cpd)


def _set_ids(network: FlatNetwork, original: OriginalFile) -> dict[str, str]:
    """Give each set's name in the file: the one that it had there, or a legal one."""
    in_file = [block.name for block in original.net.blocks("NodeSet") if block.name]
    names = sorted({name for meaning in network.meanings.values() for name in meaning.info.sets})
    name_of: dict[str, str] = {}
    for node in original.nodes.values():
        if isinstance(renamed := node.facts.own_field.get("sets"), dict):
            name_of |= {set_id: str(name) for set_id, name in renamed.items()}
    ids = {name_of.get(set_id, set_id): set_id for set_id in in_file}
    new = [name for name in names if name not in ids]
    return ids | dict(zip(new, legal_ids(new, "Set", in_file), strict=True))
