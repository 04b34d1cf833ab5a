"""The DiBello family: a rule combines the parents, and a link turns the result into a row.

See Almond, Mislevy, Steinberg, Yan and Williamson (2015), Bayesian Networks in Educational Assessment.
"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import (
    check_several_states,
    for_parents,
    in_order,
    keyed,
    number,
    reordered,
)
from pgmpy_hd.families.declared import fixed_values
from pgmpy_hd.families.dibello import links
from pgmpy_hd.families.dibello.arguments import (
    Restate,
    StateStep,
    StepArgument,
    default_betas,
    default_ln_alphas,
    is_nested,
)
from pgmpy_hd.families.dibello.rules import Rule, checked_rule, combine, is_kinked, is_offset
from pgmpy_hd.families.dibello.thetas import BoundWithThetas, Thetas, thetas_by_row
from pgmpy_hd.families.family import BuiltInFamily
from pgmpy_hd.families.parameter import BuiltInParameter, Parameter
from pgmpy_hd.families.values import changed
from pgmpy_hd.learning.parametric.formula import Formula
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.shape import TableShape

_MAX_LN_ALPHA = 30.0  # a step function already
_IDLE_LN_ALPHA = -40.0  # a slope that changes no digit
_FAR_THETAS = 30  # in their own sds; at 700, alpha and beta no longer find their ridge
_REACH = {"ln_alphas": 4.0, "betas": 10.0}  # further out, every row is within 1e-6 of 0 or 1
_SLOPE_AT_ZERO = (
    "The slope is at zero for {}: the node does not rise with that parent, and DiBello has no slope "
    "below zero. The key may be reversed; if it is right, use Regression, which can fall."
)
_IDLE_PARENT = (
    "The slope is at zero for {}: the node rises with its other parents, but these cases show no "
    "rise with that one. Drop the edge, or keep it with a prior: experience, or "
    'priors={{"ln_alphas": scipy.stats.norm(0, 0.5)}} in its family.'
)


class BoundDiBello(BoundWithThetas):
    needs_scale = True

    @cached_property
    def steps(self) -> list[StateStep]:
        return self.family._steps(self.ranked)

    @cached_property
    def step_arguments(self) -> dict[str, StepArgument]:
        """``ln_alphas`` and ``betas``."""
        return self.family._arguments(self.ranked)

    @cached_property
    def formula(self) -> Formula:
        alphas, betas = self.step_arguments.values()
        parents = list(self.ranked.parents)
        steps = [
            _StepFormula(
                step.rule,
                tuple(map(parents.index, step.parents)),
                alphas.positions[place],
                tuple(len(alphas.values) + position for position in betas.positions[place]),
            )
            for place, step in enumerate(self.steps)
        ]
        n_states = len(self.ranked.states)
        return _DiBelloFormula(self.family.link, tuple(steps[::-1]), self.ranked_thetas, n_states)

    def separation_cause(self, running: dict[str, float], experienced: bool) -> str | None:
        if not all(label.startswith("ln_alphas") and value < 0 for label, value in running.items()):
            return super().separation_cause(running, experienced)
        slopes = self.step_arguments["ln_alphas"].labels
        if len(running) == len(slopes):
            return _SLOPE_AT_ZERO
        if experienced:  # it still rises, so its key is not reversed, and it lacks no prior
            return None
        # With a slope for each step, the others may belong to the same parent.
        by_parent = set(slopes) == set(map(str, self.shape.parents))
        return _IDLE_PARENT if by_parent else _SLOPE_AT_ZERO

    def pins(self, parent: Hashable, loosely: bool) -> set[str]:
        parts = {"origin": "betas", "unit": "ln_alphas"}
        return {p for p, name in parts.items() if self.is_pinned(self.places_of(name), loosely)}

    def pins_itself(self) -> set[str]:
        parts = {"origin": "betas", "unit": "link_scale"} if self.family.fixed else {}
        return {p for p, name in parts.items() if self.is_pinned(self.places_of(name), True)}

    def off_plateaus(self, values: Array) -> Array:
        for parent in self.ranked.parents if self.vector.transform.named else ():
            thetas = self.thetas_of(parent)
            mean, sd = np.mean(list(thetas.values())), np.std(list(thetas.values()))
            if abs(mean) > _FAR_THETAS * sd > 0:
                centred = {state: float(f"{theta - mean:.6g}") for state, theta in thetas.items()}
                raise self.error(
                    f"the thetas of {shown(parent)} lie around {mean:.6g}, too far from 0 to be fitted "
                    f"as standard scores. Use Regression, or add thetas={ {parent: centred} }"
                )
        return super().off_plateaus(values)

    def as_given(self, estimates: dict[str, Any]) -> dict[str, Any]:
        arguments = self.step_arguments.items()
        return estimates | {
            name: argument.refilled(estimates[name]) for name, argument in arguments
        }

    def as_mappings(self) -> dict[str, Any]:
        arguments = self._with_lists(keyed)
        return {n: v for n, v in arguments.items() if isinstance(getattr(self.family, n), tuple)}

    def arguments_for(self, shape: TableShape) -> dict[str, Any]:
        def moved(value: Any, parents: Collection[Hashable]) -> Any:
            return reordered(value, parents, [p for p in shape.parents if p in parents])

        return super().arguments_for(shape) | self._with_lists(moved)

    def arguments_under(self, shape: TableShape, scales: Scales) -> dict[str, Any]:
        arguments, old = super().arguments_under(shape, scales), self.shape.parents
        added = [parent for parent in shape.parents if parent not in old]
        if not shape.parents:
            betas = None if any(is_offset(s.rule) for s in self.steps) else self.family.betas
            return arguments | {"q": None, "ln_alphas": None, "betas": betas}
        bare = changed(self.family, **arguments, q=None, ln_alphas=None, betas=None)
        wider = self.of(bare, shape, scales)

        def restated(entry: Any, step: StateStep) -> Any:
            parents = [parent for parent in step.parents if parent in shape.parents] + added
            if is_offset(step.rule):
                idle = self._idle_beta(entry, step, wider, added) if added else None
                return for_parents(entry, step.parents, parents, idle) if parents else 0.0
            if step.rule == "compensatory" and step.parents and parents:  # it divides by sqrt(n)
                entry = _shifted(entry, np.log(len(parents) / len(step.parents)) / 2)
            return for_parents(entry, step.parents, parents, _IDLE_LN_ALPHA)

        rows = self._q_rows()
        arguments["q"] = rows and [for_parents(row, old, shape.parents, True) for row in rows]
        arguments |= {n: a.with_parents(restated) for n, a in self.step_arguments.items()}
        if is_nested(self.family.ln_alphas):  # a step without parents has no slope
            steps = zip(arguments["ln_alphas"], self.steps, strict=True)
            left = {*shape.parents}
            arguments["ln_alphas"] = [a if added or left & {*s.parents} else () for a, s in steps]
        return arguments

    def _idle_beta(self, betas: Any, step: StateStep, wider: Any, added: list[Hashable]) -> float:
        """Give the offset at which new parents just never decide the step's min, or its max."""
        sign = 1 if str(step.rule).endswith("conjunctive") else -1
        betas = keyed(betas, step.parents)
        betas = betas if isinstance(betas, Mapping) else dict.fromkeys(step.parents, betas)
        tops = [
            max(sign * (t - betas[p]) for t in self.thetas_of(p).values()) for p in step.parents
        ]
        least = min(sign * theta for parent in added for theta in wider.thetas_of(parent).values())
        return float(sign * (least - min(tops, default=0)))

    def _q_rows(self) -> Any:
        """Give ``q`` as a list over the steps, if there is one."""
        return self.family.q and in_order(self.family.q, [s.name for s in self.steps], "q", "steps")

    def _with_lists(self, restate: Restate) -> dict[str, Any]:
        """Restate each list that runs over some parents."""
        rows = self._q_rows()
        q = rows and [restate(row, self.shape.parents) for row in rows]
        return {"q": q} | {n: given.with_lists(restate) for n, given in self.step_arguments.items()}


@dataclass(frozen=True, eq=False, repr=False)
class DiBello(BuiltInFamily):
    """Discrete partial credit, DiBello-Samejima and DiBello-normal tables.

    A node with K states has K - 1 steps (one under the normal link). Every list over the steps
    runs from the highest step down.

    Parameters
    ----------
    link : {"partial_credit", "graded_response", "normal"} or callable
        A function takes rows by steps and gives rows by states, both from the highest down.
    rule : str, callable or list of these, default "compensatory"
        Or "conjunctive", "disjunctive", "offset_conjunctive" or "offset_disjunctive"; a list has
        one for each step. A function takes ``thetas`` (rows by parents), ``alphas`` (one for each
        parent) and ``beta``, and gives a number for each row.
    ln_alphas, betas : float, list or list of lists, optional
        A single number is one shared parameter. A flat list runs over the parents where the rule
        takes a value for each parent, and otherwise over the steps. A list of lists goes step by
        step, each inner list covering the parents that `q` selects. A mapping by parent can stand
        for any list over the parents.
    link_scale : float, optional
        The residual standard deviation of the normal link.
    q : list of lists of bool, optional
        For each step, the parents that it uses, as a list or a mapping by parent. Default: all.
    thetas : dict, optional
        From a parent to its effective thetas, in the order of its states. Default: Netica's levels,
        or else equally spaced quantiles of the normal distribution.
    highest_first, fixed, priors
        See `Family`.
    """

    link: Any = "partial_credit"
    rule: Any = "compensatory"
    ln_alphas: Any = None
    betas: Any = None
    link_scale: float | None = None
    q: Any = None
    thetas: Any = None
    _bound_as = BoundDiBello

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        steps = self._steps(shape)
        result = {}
        for name, argument in self._arguments(shape).items():
            starts = _even_betas(len(steps)) if name == "betas" else [0.0] * len(steps)
            default = np.zeros(len(argument.values))
            unused = np.ones(len(argument.values), dtype=bool)
            for positions, start in zip(argument.positions, starts, strict=True):
                default[list(positions)], unused[list(positions)] = start, False
            result[name] = BuiltInParameter(
                argument.values,
                labels=argument.labels,
                default=default,
                given=getattr(self, name) is not None,
                redundant=unused,
                reach=_REACH[name],
            )
        if self.link == "normal":
            given = self.link_scale is not None
            scale = number(self.link_scale, "link_scale") if given else 1.0
            if scale <= 0:
                raise InputError(f"link_scale must be above 0, not {scale:g}")
            # With one cut only the ratio of eta to the scale shows in the table.
            one_cut = len(shape.states) == 2
            idle = one_cut and not self.priors and not self._pins_eta(steps[0], result)
            result["link_scale"] = BuiltInParameter(
                scale, 0, default=1, given=given, redundant=idle
            )
        elif self.link_scale is not None:
            raise InputError('link_scale belongs to link="normal" only')
        return result

    def _pins_eta(self, step: StateStep, parameters: Mapping[str, Parameter]) -> bool:
        """Say whether what is fixed keeps eta from being stretched."""
        alphas, betas = (fixed_values(name, p, self.fixed) for name, p in parameters.items())
        if callable(step.rule):
            return bool(alphas or betas)
        # A beta of zero stretches with eta, and an offset is multiplied by alpha.
        return bool(alphas) or (any(betas) and not (is_offset(step.rule) and step.parents))

    def _steps(self, ranked: TableShape) -> list[StateStep]:
        if not callable(self.link) and self.link not in links.LINKS:
            raise InputError(
                f"link must be a function or one of {listed(links.LINKS)}, not {shown(self.link)}"
            )
        check_several_states(ranked)
        entered = ranked.states[-1:] if self.link == "normal" else ranked.states[:0:-1]
        names = list(map(str, entered))
        rules = [self.rule] * len(names)
        if isinstance(self.rule, tuple):
            rules = in_order(self.rule, names, "rule", "steps")
        rows = [(True,) * len(ranked.parents)] * len(names)
        if self.q is not None:
            rows = in_order(self.q, names, "q", "steps")
        steps = []
        for name, rule, row in zip(names, rules, rows, strict=True):
            marks = in_order(row, ranked.parents, "each row of q", "parents")
            if not all(mark in (True, False) for mark in marks):
                raise InputError(f"q must hold only True and False, not {shown(row)}")
            chosen = tuple(p for p, mark in zip(ranked.parents, marks, strict=True) if mark)
            steps.append(StateStep(name, checked_rule(rule), chosen))
        return steps

    def _arguments(self, ranked: TableShape) -> dict[str, StepArgument]:
        steps, parents = self._steps(ranked), list(ranked.parents)
        defaults = {
            "ln_alphas": default_ln_alphas(steps, len(parents)),
            "betas": default_betas(steps, _even_betas(len(steps))),
        }
        given = {name: value for name in defaults if (value := getattr(self, name)) is not None}
        return {
            n: StepArgument(n, value, steps, parents) for n, value in (defaults | given).items()
        }


def _shifted(entry: Any, shift: float) -> Any:
    if isinstance(entry, Mapping):
        return {parent: value + shift for parent, value in entry.items()}
    return tuple(value + shift for value in entry) if isinstance(entry, tuple) else entry + shift


def _even_betas(n_steps: int) -> list[float]:
    """Give betas, from the highest step down, that make the states about equally likely."""
    return (ndtri(np.arange(n_steps, 0, -1) / (n_steps + 1)) + 0.0).tolist()


@dataclass(frozen=True)
class _StepFormula:
    rule: Rule
    parents: tuple[int, ...]
    ln_alphas: tuple[int, ...]  # positions among the values
    betas: tuple[int, ...]


@dataclass(frozen=True)
class _DiBelloFormula(Formula):
    link: Any
    steps: tuple[_StepFormula, ...]  # the lowest first
    thetas: Thetas
    n_states: int

    @property
    def kinked(self) -> bool:
        return any(is_kinked(step.rule) and len(step.parents) > 1 for step in self.steps)

    @property
    def can_cross(self) -> bool:
        return self.link == "graded_response" and self.n_states > 2

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        etas = np.stack([eta for eta, _, _ in self._combine(values, ranks, softness)], axis=-1)
        if callable(self.link):
            return links.user_link(self.link, etas)
        return self._link(etas, values)[0]

    def scores(
        self, values: Array, ranks: Array, softness: float = 0.0
    ) -> tuple[Array, Array] | None:
        if callable(self.link) or any(callable(step.rule) for step in self.steps):
            return None
        combined, unit = self._combine(values, ranks, softness), np.eye(values.shape[1])
        logs, by_eta, *by_scale = self._link(np.stack([c[0] for c in combined], axis=-1), values)
        by_value = [
            by_alpha @ unit[list(step.ln_alphas)] + by_beta @ unit[list(step.betas)]
            for step, (_, by_alpha, by_beta) in zip(self.steps, combined, strict=True)
        ]
        derivatives = by_eta @ np.stack(by_value, axis=2)
        if by_scale:
            derivatives[..., -1] = by_scale[0]
        return logs, derivatives

    def _combine(self, values: Array, ranks: Array, softness: float) -> list[tuple[Array, ...]]:
        thetas = thetas_by_row(self.thetas, ranks)
        return [
            combine(
                step.rule,
                thetas[:, step.parents],
                np.exp(np.minimum(values[:, step.ln_alphas], _MAX_LN_ALPHA)),
                values[:, step.betas],
                softness,
            )
            for step in self.steps
        ]

    def _link(self, etas: Array, values: Array) -> tuple[Array, ...]:
        if self.link == "normal":
            return links.normal(etas, values[:, -1], self.n_states)
        if self.link == "graded_response":
            return links.graded_response(etas)
        return links.partial_credit(etas)
