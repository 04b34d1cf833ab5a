"""A recipe: a DiBello table in the sheets' terms, and the way from a table to one and back.

Its alphas are not logged, and its thetas are those that Peanut finds in the parents.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.families.dibello.family import BoundDiBello, DiBello
from pgmpy_hd.families.dibello.rules import is_offset
from pgmpy_hd.families.dibello.thetas import default_thetas
from pgmpy_hd.families.family import bind
from pgmpy_hd.files.dne.peanut import thetas_found
from pgmpy_hd.files.sheets.nodes_sheet import SheetNode
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.dirichlet_cpd import experience_of
from pgmpy_hd.tables.parametric_cpd import ParametricCPD, bound_of, experts_weight_of
from pgmpy_hd.tables.shape import States, TableShape, source_rows
from pgmpy_hd.tables.tabular import rows_of, shape_of

Numbers = dict[str | None, float]  # by parent; under None if the step has one for all of them
Parents = Mapping[Hashable, SheetNode]  # by their names in the network, in the order of the columns
_EXACT = 1e-9  # in a probability: above the rounding of a rebuilt table, and below any real change


@dataclass(frozen=True)
class Step:
    rule: str
    parents: tuple[str, ...]
    alphas: Numbers
    betas: Numbers


@dataclass(frozen=True)
class Recipe:
    link: str
    steps: list[Step]  # from the highest down; one under the normal link
    link_scale: float | None = None
    shares_alphas: bool = False  # if so, all steps have the first one's

    def cpd(self, node: SheetNode, parents: list[SheetNode]) -> ParametricCPD:
        shape = shape_among(node, parents)
        lowest_first = {name: states[::-1] for name, states in shape.scope.items()}
        found = {parent.name: thetas_found(parent.info) for parent in parents}
        scales = Scales(lowest_first, {name: thetas for name, thetas in found.items() if thetas})
        return bind(self._family([parent.name for parent in parents]), shape, scales).cpd()

    def _family(self, parents: list[str]) -> DiBello:
        logs = [{key: math.log(alpha) for key, alpha in s.alphas.items()} for s in self.steps]
        rules = [step.rule for step in self.steps]
        q = [[parent in step.parents for parent in parents] for step in self.steps]
        return DiBello(
            self.link,
            rules[0] if len(set(rules)) == 1 else rules,
            _argument(logs[:1] if self.shares_alphas else logs, parents),
            _argument([step.betas for step in self.steps], parents),
            self.link_scale,
            None if all(map(all, q)) else q,
        )


def shape_among(node: SheetNode, parents: list[SheetNode]) -> TableShape:
    return TableShape(node.name, node.info.states, {p.name: p.info.states for p in parents})


def thetas_of(parent: SheetNode) -> list[float]:
    """Give the thetas that a child finds for these states: their levels, or normal quantiles."""
    return list(thetas_found(parent.info).values()) or default_thetas(len(parent.info.states))[::-1]


def number_keys(rule: str, parents: tuple[str, ...]) -> tuple[list[str | None], list[str | None]]:
    """Give the keys of a step's alphas and betas."""
    if parents and is_offset(rule):
        return [None], [*parents]
    return [*parents], [None]


def _argument(by_step: list[Numbers], parents: list[str]) -> Any:
    if not any(by_step):
        return None
    entries = [
        numbers[None] if None in numbers else [numbers[p] for p in parents if p in numbers]
        for numbers in by_step
    ]
    return entries[0] if len(entries) == 1 else entries


def converted(cpd: Any, node: SheetNode, parents: Parents) -> tuple[Recipe, Array, bool]:
    """Give the recipe, each row's prior weight, and whether a fit could treat the recipe otherwise.

    Raises InputError with the reason if there is no recipe.
    """
    if set(cpd.variables[1:]) != set(parents):
        raise InputError("other parents in the table than in the graph")
    bound = bound_of(cpd)
    is_positive_root = not parents and rows_of(cpd).size > 1 and rows_of(cpd).min() > 0
    if not (isinstance(bound, BoundDiBello) or is_positive_root):
        raise InputError(f"the family {type(bound.family).__name__}" if bound else "a free table")
    shape = shape_among(node, list(parents.values()))
    cells = shape.cells_in(_as_text(shape_of(cpd), node, parents), "The table")
    rows = rows_of(cpd).ravel()[cells]
    recipe = _of_dibello(bound, parents) if isinstance(bound, BoundDiBello) else _of_root(rows[0])
    rebuilt = recipe.cpd(node, list(parents.values()))
    if not np.allclose(rows_of(rebuilt), rows, 0, _EXACT):
        raise InputError("thetas that are not the parents' values")
    weights = experts_weight_of(cpd) if bound else experience_of(cpd)
    weights = np.zeros(shape.n_rows) if weights is None else weights[source_rows(cells)]
    constrained = bound is not None and (
        not isinstance(bound, BoundDiBello)
        or bool(bound.family.fixed or bound.family.priors)
        or _n_parameters(bound) < _n_parameters(bound_of(rebuilt))
    )
    return recipe, weights, constrained


def _as_text(shape: TableShape, node: SheetNode, parents: Parents) -> TableShape:
    scope: dict[Hashable, States] = {
        parents[p].name: tuple(map(str, states)) for p, states in shape.parents.items()
    }
    return TableShape(node.name, tuple(map(str, shape.states)), scope)


def _n_parameters(bound: BoundDiBello) -> int:
    arguments = bound.step_arguments.values()
    return sum(len({place for step in each.positions for place in step}) for each in arguments)


def _of_root(row: Array) -> Recipe:
    """Under partial credit, the log odds of a state against the next are proportional to beta."""
    unit = rows_of(DiBello(betas=1.0).to_cpd("node", ["high", "low"]))[0]
    betas = np.diff(np.log(row)) / np.diff(np.log(unit))
    steps = [Step("compensatory", (), {}, {None: beta}) for beta in betas.tolist()]
    return Recipe("partial_credit", steps)


def _of_dibello(bound: BoundDiBello, parents: Parents) -> Recipe:
    family, (logs, betas) = bound.family, bound.step_arguments.values()
    if callable(family.link) or any(callable(step.rule) for step in bound.steps):
        raise InputError("a rule or link that is a function")
    lines = {parents[p].name: _theta_line(bound.thetas_of(p), parents[p]) for p in parents}
    steps = []
    for step, log_places, beta_places in zip(
        bound.steps, logs.positions, betas.positions, strict=True
    ):
        rule, names = str(step.rule), tuple(parents[parent].name for parent in step.parents)
        alpha_keys, beta_keys = number_keys(rule, names)
        alphas = {k: math.exp(logs.values[i]) for k, i in zip(alpha_keys, log_places, strict=True)}
        offsets = {k: betas.values[i] for k, i in zip(beta_keys, beta_places, strict=True)}
        steps.append(_on_sheet_scale(Step(rule, names, alphas, offsets), lines))
    alike = len({(step.rule, step.parents) for step in steps}) == 1 and None not in steps[0].alphas
    shared = alike and len(set(logs.positions)) == 1
    return Recipe(family.link, steps, family.link_scale, shared)


def _theta_line(thetas: Mapping[Hashable, float], parent: SheetNode) -> tuple[float, float]:
    """Give the slope and shift that take the sheets' thetas to these, if a rising line does."""
    by_text = {str(state): theta for state, theta in thetas.items()}
    ours, theirs = [by_text[str(state)] for state in parent.info.states], thetas_of(parent)
    if np.allclose(ours, theirs, 0, 1e-14) or not np.ptp(theirs):
        return 1.0, 0.0
    slope, shift = np.polyfit(theirs, ours, 1).tolist()
    return (slope, shift) if slope > 0 else (1.0, 0.0)


def _on_sheet_scale(step: Step, lines: Mapping[str, tuple[float, float]]) -> Step:
    """Let a compensatory step's alphas and beta make up for a linear change of the thetas.

    The step is sum(alpha theta) / sqrt(K) - beta over its K parents, and theta = slope x + shift.
    """
    if step.rule != "compensatory" or not step.parents:
        return step
    shift = sum(step.alphas[p] * lines[p][1] for p in step.parents) / math.sqrt(len(step.parents))
    return replace(
        step,
        alphas={parent: step.alphas[parent] * lines[parent][0] for parent in step.parents},
        betas={None: step.betas[None] - shift},
    )
