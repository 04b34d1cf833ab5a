"""Writing Netica networks."""

from collections.abc import Hashable
from pathlib import Path
from typing import TypeGuard

from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.states import given_states
from pgmpy_hd.errors import InputError, ModelWarning, listed, warn
from pgmpy_hd.files.dne import peanut
from pgmpy_hd.files.dne.names import legal_ids
from pgmpy_hd.files.dne.node_writer import Context, NodeWriter
from pgmpy_hd.files.dne.nodes import NODE_TYPES, in_graph, parent_ids
from pgmpy_hd.files.dne.source import SOURCE, Source
from pgmpy_hd.files.dne.tree import Block, Field, spell
from pgmpy_hd.files.text import FilePath, write_text
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.dirichlet_cpd import as_dirichlet

_STAMP = "// ~->[DNET-1]->~\n"


def write_dne(model: DiscreteBayesianNetwork, path: FilePath) -> None:
    """Write any discrete network as a Netica file, with its experience, families and latent marks.

    Tables are written at full precision. A model from `read_dne` keeps all else that its file held,
    except stored beliefs that are no longer true. Names that Netica forbids are mapped so that
    `read_dne` gives them back. A failed write leaves the old file.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    path : str or os.PathLike

    Warns
    -----
    ModelWarning
        For a user's own family, rule or link, of which only the table is written.
    """
    check_model_type(model)
    if Path(path).suffix.lower() == ".neta":
        raise InputError(f"{path}: only the text format can be written. Name the file .dne.")
    source = model.graph.get(SOURCE)
    if not isinstance(source, Source):
        net = Block("bnet", legal_ids([model.name or "Network"], "Net")[0])
        source = Source(Block("file", entries=(net,)), net, {})
    net = _updated_net(model, source)
    write_text(
        path, _STAMP + spell(net if entry is source.net else entry for entry in source.file.entries)
    )


def _updated_net(model: DiscreteBayesianNetwork, source: Source) -> Block:
    states = given_states(model, None)
    if stateless := [node for node in model if node not in states]:
        raise InputError(
            f"No table gives the states of {listed(stateless)}, so they cannot be written."
        )
    network, latents = FlatNetwork(model, states), model.latents
    context = _context(network, source)
    writers, blocks = {}, {}
    for shape, table in zip(
        network.shapes, network.tables_of(model) if network.nodes else [], strict=True
    ):
        node = shape.variable
        cpd = table.cpd and as_dirichlet(network.relaid(table.cpd))
        writers[node] = writer = NodeWriter(shape, source.nodes.get(node), context)
        blocks[context.ids[node]] = writer.block(cpd, node in latents)
    if lost := [node for node, writer in writers.items() if writer.lost_family]:
        warn(
            f"Only the table of {listed(lost)} is written: a family, rule, link or prior of your "
            "own cannot go into a file.",
            ModelWarning,
        )
    removed = {read.facts.block.name for node, read in source.nodes.items() if node not in model}
    _check_outsiders(
        source.net, removed | {context.ids[n] for n, w in writers.items() if w.new_states}
    )
    net = _with_nodes(source.net, blocks, removed)
    if removed or any(writer.new_parents for writer in writers.values()):
        net = net.with_fields(ElimOrder=None)
    if removed or any(writer.new_table for writer in writers.values()):
        net = net.with_entries(
            e.with_fields(belief=None) if _is_node(e) else e for e in net.entries
        )
    return _with_node_sets(net, source.net, removed)


def _context(network: FlatNetwork, source: Source) -> Context:
    ids: dict[Hashable, str] = {n: str(read.facts.block.name) for n, read in source.nodes.items()}
    new = [node for node in network.nodes if node not in ids]
    taken = [block.name for block in source.net.blocks(*NODE_TYPES)]
    ids.update(zip(new, legal_ids(new, "N", taken), strict=True))
    cards = {ids[node]: len(states) for node, states in network.states.items()}
    notes = {n: own for n, own in network.notes.items() if own and own.states == network.states[n]}
    return Context(ids, cards, Scales.of_notes(notes))


def _is_node(entry: Field | Block) -> TypeGuard[Block]:
    return isinstance(entry, Block) and entry.type in NODE_TYPES and not entry.is_class


def _check_outsiders(net: Block, changed: set[str | None]) -> None:
    """A utility node's table is kept as it was, so its parents must be too."""
    for block in net.blocks(*NODE_TYPES):
        if not in_graph(block) and (parents := changed & set(parent_ids(block))):
            raise InputError(
                f"The file's node {block.name} depends on {listed(parents)}, which the model has "
                "removed or given other states. Make that change in Netica."
            )


def _with_nodes(net: Block, blocks: dict[str, Block], removed: set[str | None]) -> Block:
    waiting = dict(blocks)
    entries = [
        waiting.pop(str(entry.name), entry) if _is_node(entry) else entry
        for entry in net.entries
        if not (_is_node(entry) and entry.name in removed)
    ]
    place = max((i + 1 for i, entry in enumerate(entries) if _is_node(entry)), default=len(entries))
    return net.with_entries([*entries[:place], *waiting.values(), *entries[place:]])


def _with_node_sets(net: Block, old: Block, removed: set[str | None]) -> Block:
    """Drop removed nodes from all sets, and keep Peanut's set of parametric nodes true."""
    before, after = (
        dict.fromkeys(
            b.name for b in each.blocks(*NODE_TYPES) if peanut.has_family(b.user_fields())
        )
        for each in (old, net)
    )
    gained = [name for name in after if name not in before]
    entries = list(net.entries)
    if gained and not any(block.name == peanut.NODE_SET for block in net.blocks("NodeSet")):
        entries.append(Block("NodeSet", peanut.NODE_SET, (Field("Nodes", []),)))
    for place, entry in enumerate(entries):
        if (
            isinstance(entry, Block)
            and entry.type == "NodeSet"
            and isinstance(entry.get("Nodes"), list)
        ):
            names = [name for name in entry.get("Nodes") if str(name) not in removed]
            if entry.name == peanut.NODE_SET:
                names = [*(n for n in names if str(n) in after or str(n) not in before)]
                names += [name for name in gained if name not in names]
            entries[place] = entry.with_fields(Nodes=names)
    return net.with_entries(entries)
