"""A node's family, from its user fields and back."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.families.family import Family, bind
from pgmpy_hd.files.dne import peanut
from pgmpy_hd.files.dne.nodes import NodeFacts
from pgmpy_hd.files.dne.own_field import (
    FIELD,
    MALFORMED,
    TERMS,
    NotPortableError,
    from_json,
    to_json,
)
from pgmpy_hd.files.dne.peanut import Levels, thetas_in
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.dirichlet_cpd import experience_of
from pgmpy_hd.tables.parametric_cpd import ParametricCPD, bound_of, learned_rows_of, parametric_cpd
from pgmpy_hd.tables.shape import TableShape, as_amounts
from pgmpy_hd.tables.tabular import checked_rows, rows_of, shape_of

OWN_KEYS = ("family", "fitted", "learned_rows", "no_experience", TERMS)
_REBUILD = "In Python, hd.read_dne(path, rebuild=True) builds it from them"
SEVEN_DIGITS = 2e-6  # Netica stores tables in single precision


@dataclass(frozen=True)
class FamilyReader:
    net_user: Block
    scales: Scales
    rebuild: bool

    def read(
        self, facts: NodeFacts, shape: TableShape, table: Array | None
    ) -> ParametricCPD | None:
        """Give the table of the first family in the user fields that agrees with the stored table.

        Raises InputError with the reason if there are families, but none can be used.
        """
        user, reason, built = facts.user, None, []
        if "family" not in facts.own_field and not peanut.has_family(user):
            return None
        for source, build in _candidates(facts, shape, self.scales, table):
            try:
                cpd = build()
            except InputError as error:
                reason = f"{source} cannot be used: {error}"
                continue
            gap = 0.0 if table is None else np.abs(rows_of(cpd) - table).max()
            weight = None
            if peanut.has_family(user) and "no_experience" not in facts.own_field:
                weight = peanut.read_prior_weight([user, self.net_user], shape)
            rows = table if table is not None and gap < 1e-12 else rows_of(cpd)
            cpd = parametric_cpd(bound_of(cpd), rows, weight, learned_rows_of(cpd), weight)
            if gap <= SEVEN_DIGITS:
                return cpd
            reason = f"its table is {gap:.2g} away from what {source} give. {_REBUILD}"
            built.append(cpd)
        # Peanut's parameters are often set before a table is built from them.
        if built and (self.rebuild or (table is not None and not np.ptp(table))):
            return built[0]
        if reason:
            raise InputError(reason)
        return None


def _candidates(
    facts: NodeFacts, shape: TableShape, scales: Scales, table: Array | None
) -> Iterator[tuple[str, Callable[[], ParametricCPD]]]:
    """Yield each way to build the node's family, with its name for messages, the surest first."""
    user = facts.user
    if "family" in facts.own_field:
        yield f"the settings in {FIELD}", lambda: _own_cpd(facts.own_field, shape, table)
    if peanut.has_family(user):
        yield "Peanut's fields", lambda: bind(peanut.read_family(user, shape), shape, scales).cpd()
        yield "Peanut's fields", lambda: _as_peanut_builds(user, shape, scales.levels)


def _as_peanut_builds(
    user: Block, shape: TableShape, levels: Mapping[Hashable, Any]
) -> ParametricCPD:
    """Peanut takes every node's states to be listed highest first."""
    listed = {node: states[::-1] for node, states in shape.scope.items()}
    return bind(peanut.read_family(user, shape), shape, Scales(listed, levels)).cpd()


def _own_cpd(entries: dict[str, Any], shape: TableShape, table: Array | None) -> ParametricCPD:
    family = from_json(entries["family"])
    if not isinstance(family, Family):
        raise InputError("it holds no family")
    try:
        cpd = bind(family, shape, Scales()).cpd(table)
        if entries.get("fitted"):
            learned = np.reshape(entries.get("learned_rows", rows_of(cpd)), (shape.n_rows, -1))
            checked_rows(shape, learned + 0 * rows_of(cpd))
            cpd = parametric_cpd(bound_of(cpd), rows_of(cpd), learned_rows=learned.astype(float))
    except MALFORMED as error:
        raise InputError(str(error)) from None
    return cpd


def read_terms(entries: dict[str, Any], shape: TableShape) -> tuple[ParametricCPD, Array | None]:
    """Give the family of a gate or of a real-valued covariate's child, and its terms' experience."""
    terms = entries[TERMS]
    # No table is there to show whether values that go by position are still in their places.
    if not isinstance(terms, dict) or terms.get("labels") != to_json(shape.scope):
        raise InputError(f"its parents or states are no longer those that {FIELD} has for its gate")
    cpd, experience = _own_cpd({"family": None} | entries, shape, None), terms.get("experience")
    if experience is None:
        return cpd, None
    amounts = as_amounts(experience, "its experience")
    if amounts.shape != (shape.n_rows,):
        raise InputError(f"its experience needs {shape.n_rows} numbers, one for each term")
    return cpd, amounts


def own_entries(cpd: ParametricCPD) -> dict[str, Any]:
    """Spell a family for our own field. Raises NotPortableError if part of it is the user's own."""
    entries: dict[str, Any] = {"family": to_json(cpd.family)}
    if not (shape := shape_of(cpd)).is_whole:
        experience = experience_of(cpd)
        entries[TERMS] = {"labels": to_json(shape.scope)}
        entries[TERMS]["experience"] = None if experience is None else experience.tolist()
    if (learned_rows := learned_rows_of(cpd)) is not None:
        entries["fitted"] = True
        if not np.allclose(learned_rows, rows_of(cpd), 0, 1e-12):
            entries["learned_rows"] = learned_rows.tolist()
    return entries


def peanut_fields(cpd: TabularCPD | None) -> dict[str, str]:
    """Give Peanut's fields, if it would build the same table from them and the family's thetas."""
    if (bound := bound_of(cpd)) is None:
        return {}
    try:
        to_json(bound.family)
    except NotPortableError:
        return {}
    if not (fields := peanut.family_fields(bound)):
        return {}
    user = Block("node").with_user_fields(**fields).user_fields()
    theirs = _as_peanut_builds(user, bound.shape, thetas_in(bound))
    return fields if np.allclose(rows_of(theirs), rows_of(cpd), 0, 1e-9) else {}


def finds_thetas(cpd: ParametricCPD, levels: Levels) -> bool:
    """Tell whether Peanut finds the family's thetas in the parents' levels."""
    return all(
        parent in levels
        and all(abs(levels[parent][s] - theta) < 1e-9 for s, theta in thetas.items())
        for parent, thetas in thetas_in(bound_of(cpd)).items()
    )
