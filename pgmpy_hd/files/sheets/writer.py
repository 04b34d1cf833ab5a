"""The three sheets from networks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import pandas as pd

from pgmpy_hd.errors import InputError, ModelWarning, listed, warn
from pgmpy_hd.files.dne.peanut import LINK_NAMES, RULE_NAMES, prior_weight_field
from pgmpy_hd.files.sheets.cells import as_cell
from pgmpy_hd.files.sheets.inventory import Entry, Inventory
from pgmpy_hd.files.sheets.nodes_sheet import HEADINGS, HIGHEST, SheetNode, node_records, notes_on
from pgmpy_hd.files.sheets.parameter_sheets import (
    SHARED_ALPHAS,
    headings_of,
    mark_heading,
    number_heading,
)
from pgmpy_hd.files.sheets.recipe import Recipe, converted, shape_among
from pgmpy_hd.networks.cpds import states_of
from pgmpy_hd.networks.meaning import held_because, meaning_of, meanings_of
from pgmpy_hd.tables.tabular import is_placeholder

Record = dict[str, Any]
Losses = dict[str, list[str]]  # from what is lost to the nodes that lose it
_PEANUT_NAMES = {ours: theirs for theirs, ours in (LINK_NAMES | RULE_NAMES).items()}
_NUMBER_HEADINGS = ("StateValue", "LowerBound", "UpperBound", "LinkScale", "Intercept", "A", "B")


@dataclass(frozen=True)
class _Table:
    node: SheetNode
    parents: list[SheetNode]
    recipe: Recipe
    weight: float | str


def to_sheets(networks: Any) -> dict[str, pd.DataFrame]:
    """Give Peanut's three sheets, from which `from_sheets` builds the same tables.

    The sheets hold neither latent marks nor positions. A warning names whatever else they leave out.

    Parameters
    ----------
    networks : pgmpy.models.DiscreteBayesianNetwork or dict
        One network, or a dict from ``Model`` to network. A node that came from a spoke's rows
        goes back to that spoke's ``Model``, wherever it was adjoined.

    Returns
    -------
    dict
        A DataFrame for each of ``"nodes"``, ``"q"`` and ``"omega"``. ``PriorWeight`` is the
        expert's weight from before any fit.
    """
    inventory = Inventory(networks)
    entries = inventory.entries
    losses: Losses = defaultdict(list)
    used = {parent.name for entry in entries for parent in inventory.parents(entry).values()}
    names = list(dict.fromkeys(entry.node.name for entry in entries))
    places = {name: place for place, name in enumerate(names)}
    by_sheet: dict[str, list[_Table]] = {"q": [], "omega": []}
    for entry in entries:
        _note_losses(entry, losses)
        if table := _table(entry, inventory, places, losses):
            by_sheet["omega" if _suits_omega(table, inventory) else "q"].append(table)
    if losses:
        parts = [f"{what}: {listed(nodes)}" for what, nodes in losses.items()]
        warn(f"The sheets leave out {'; '.join(parts)}.", ModelWarning)
    nodes = [
        replace(e.node, origin=replace(e.node.origin, hub=inventory.hub_of(e))) for e in entries
    ]
    states = (record for node in nodes for record in node_records(node, node.name in used))
    sheets = {"nodes": _frame(states, list(HEADINGS))}
    used |= {table.node.name for table in by_sheet["omega"]}
    skills = [name for name in names if name in used]
    for kind, records_of in (("q", _q_records), ("omega", _omega_records)):
        tables = sorted(by_sheet[kind], key=lambda table: table.node.origin.row_in(kind))
        own = {n.name for table in tables for n in (table.node, *table.parents)}
        columns = [skill for skill in skills if kind == "q" or skill in own]
        records = (record for table in tables for record in records_of(table, columns))
        sheets[kind] = _frame(records, headings_of(kind, columns))
    return sheets


def _note_losses(entry: Entry, losses: Losses) -> None:
    network, label = entry.network, entry.label
    plain = all(isinstance(name, str | Integral) for name in (label, *states_of(network, label)))
    for what, lost in {
        "the type of names or states, which become text": not plain,
        "ties": meaning_of(network, label).tie_id,
        "laws": any(label in law.nodes for law in meanings_of(network).laws.values()),
        "the means and sds of bins": meaning_of(network, label).info.means,
        "that a node is not to be learned": not entry.is_stub and held_because(network, label),
        "the links into a node without a table": is_placeholder(entry.cpd) and network.pred[label],
    }.items():
        if lost:
            losses[what].append(entry.node.name)


def _table(
    entry: Entry, inventory: Inventory, places: dict[str, int], losses: Losses
) -> _Table | None:
    if entry.is_stub or is_placeholder(entry.cpd):
        return None
    node = entry.node
    parents = dict(sorted(inventory.parents(entry).items(), key=lambda item: places[item[1].name]))
    try:
        recipe, weights, constrained = converted(entry.cpd, node, parents)
    except InputError as error:
        losses[f"the table and parents of a node with {error}"].append(node.name)
        return None
    marked = {parent for step in recipe.steps for parent in step.parents}
    if len(marked) < len(parents):
        losses["the table and parents of a node with a parent that no step uses"].append(node.name)
        return None
    if constrained:
        losses["how a table is learned (priors, fixed or shared parameters)"].append(node.name)
    weight = prior_weight_field(weights, shape_among(node, list(parents.values())))
    return _Table(node, list(parents.values()), recipe, weight if "(" in weight else float(weight))


def _suits_omega(table: _Table, inventory: Inventory) -> bool:
    """Omega has one step for a node, one beta for that step, and no column for the Model."""
    node, (first, *others) = table.node, table.recipe.steps
    fits = None in first.betas and all(step == first for step in others)
    fits &= inventory.is_unique(node.name) and all(p.model == node.model for p in table.parents)
    was_in = node.origin.rows
    return fits and ("omega" in was_in or (table.recipe.link == "normal" and "q" not in was_in))


def _q_records(table: _Table, skills: list[str]) -> Iterator[Record]:
    node, recipe = table.node, table.recipe
    n_steps = len(node.info.states) - 1
    steps = recipe.steps * n_steps if recipe.link == "normal" else recipe.steps
    same_rule = len({step.rule for step in steps}) == 1
    for place, (state, step) in enumerate(zip(node.info.states[:-1], steps, strict=True)):
        record = notes_on(node, "q", str(state))
        record |= {
            "Model": as_cell(node.model),
            "Node": as_cell(node.name),
            "State": as_cell(state),
        }
        record |= {mark_heading(skill): int(skill in step.parents) for skill in skills}
        record |= {number_heading("B", key): beta for key, beta in step.betas.items()}
        record |= {number_heading("A", key): alpha for key, alpha in step.alphas.items()}
        if not (place and same_rule):
            record["Rules"] = _PEANUT_NAMES[step.rule]
        if not place:
            record |= {"NStates": n_steps + 1, "Link": _PEANUT_NAMES[recipe.link]}
            record |= {"LinkScale": recipe.link_scale, "PriorWeight": table.weight}
            if recipe.shares_alphas and len(recipe.steps) > 1 and step.alphas:
                record[SHARED_ALPHAS] = 1
        yield record


def _omega_records(table: _Table, skills: list[str]) -> Iterator[Record]:
    node, recipe, step = table.node, table.recipe, table.recipe.steps[0]
    alphas = step.alphas | {node.name: recipe.link_scale or 1.0}
    yield {
        **notes_on(node, "omega", ""),
        "Node": as_cell(node.name),
        **{mark_heading(skill): int(skill in alphas) for skill in skills},
        "Link": _PEANUT_NAMES[recipe.link],
        "Rules": _PEANUT_NAMES[step.rule],
        **{number_heading("A", skill): alphas.get(skill, 0.0) for skill in skills},
        "Intercept": step.betas[None],
        "PriorWeight": table.weight,
    }


def _frame(records: Iterable[Record], headings: list[str]) -> pd.DataFrame:
    """Lay records out under Peanut's headings, and then under the user's own."""
    records = list(records)
    numeric = {h for h in headings if h in _NUMBER_HEADINGS or h.startswith(("A.", "B."))}
    headings = list(dict.fromkeys([*headings, *(key for record in records for key in record)]))
    columns = {}
    for heading in headings:
        cells = [record.get(heading) for record in records]
        if heading in numeric:
            columns[heading] = pd.Series(cells, dtype=float)
        elif heading in ("Nstates", "NStates", SHARED_ALPHAS, HIGHEST):
            columns[heading] = pd.Series(cells, dtype="Int64")
        else:
            columns[heading] = pd.Series(cells, dtype=None if cells else object)
    return pd.DataFrame(columns)
