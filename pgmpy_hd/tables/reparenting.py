"""The table that a node has once it gains some parents, or loses some.

A sparse matrix M, new rows by old, moves the alphas: a row that is repeated k times gives each copy
1 / k of its own, and rows that merge add theirs. A wide gate's terms stay as they are.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from scipy import sparse

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateShape
from pgmpy_hd.tables.dirichlet_cpd import (
    DirichletCPD,
    batches_of,
    dirichlet_cpd,
    experience_of,
    placeholder_cpd,
    set_batches,
    set_share,
    share_of,
)
from pgmpy_hd.tables.gate_shape import GateShape, gate_shape
from pgmpy_hd.tables.parametric_cpd import (
    bound_of,
    experts_weight_of,
    learned_rows_of,
    parametric_cpd,
)
from pgmpy_hd.tables.shape import States, TableShape
from pgmpy_hd.tables.tabular import is_placeholder, rows_of

_SAME = 1e-10  # a parent that moves no probability by more does nothing


def reparented(
    cpd: TabularCPD,
    old: TableShape,
    parents: Mapping[Hashable, States],
    scales: Any,
    chances: Callable[[], Array],
) -> DirichletCPD:
    """Give a table these parents, which include its own or are among them.

    ``scales`` ranks the states of new parents for a family. ``chances`` gives the probability of
    each old row, by which rows without experience merge.
    """
    bound, experience = bound_of(cpd), experience_of(cpd)
    new = _shape(old, parents, bound, experience is not None)
    bound = bound and bound.with_parents(new, scales)
    if old.is_whole and new.is_whole:
        moves = _row_moves(old, new)
        rows, weights = _repeated_or_merged(cpd, moves, chances)
        if bound:
            kept = bound.keeping(rows) if weights is None else None
            if kept is None and len(parents) > len(old.parents):
                raise bound.error("it has no value at which a new parent does nothing")
            weights = np.ones(len(rows)) if weights is None else weights
            fitted = kept or bound.nearest(rows * weights[:, None])
            bound, rows = bound_of(fitted), rows_of(fitted)
    else:
        rows = rows_of(bound.cpd())
        moves = None if experience is None else _term_moves(old, new)
    worth = None if experience is None else moves @ experience
    learned, expert = learned_rows_of(cpd), None
    alphas = None
    if experience is not None:
        alphas = experience[:, None] * (rows_of(cpd) if learned is None else learned)
    if learned is not None and worth is not None:
        learned = np.where(worth[:, None] > 0, ratio(moves @ alphas, worth[:, None]), rows)
        expert = None if (before := experts_weight_of(cpd)) is None else moves @ before
    elif learned is not None:  # it only marks the family as fitted
        learned = rows if new.real_valued else None
    if is_placeholder(cpd):
        return placeholder_cpd(new, worth)
    result = (
        parametric_cpd(bound, rows, worth, learned, expert)
        if bound
        else dirichlet_cpd(new, rows, worth)
    )
    set_batches(result, batches_of(cpd))
    if alphas is not None and (share := share_of(cpd)):
        set_share(result, share.moved(alphas, moves))
    return result


def _shape(
    old: TableShape, parents: Mapping[Hashable, States], bound: Any, has_experience: bool
) -> TableShape:
    """A gate keeps its form where it can, if its experience or a refit depends on that."""
    real = [parent for parent, states in parents.items() if states == ANY_NUMBER]
    if real and not bound:
        raise InputError(f"a free table needs states for {listed(real)}, which may be any number")
    if real or not (bound and bound.has_terms):
        return (CovariateShape if real else TableShape)(old.variable, old.states, parents)
    if has_experience and not old.is_whole:
        return GateShape(old.variable, old.states, parents)
    whole = old.is_whole and (has_experience or len(parents) < len(old.parents))
    return gate_shape(old.variable, old.states, parents, whole)


def _row_moves(old: TableShape, new: TableShape) -> Any:
    """Give M for whole tables."""
    few, many = sorted((old, new), key=lambda shape: len(shape.parents))
    cards = [len(states) if p in few.parents else 1 for p, states in many.parents.items()]
    places = np.broadcast_to(np.arange(few.n_rows).reshape(cards), many.cards[:-1]).ravel()
    merges = sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
    return merges if few is new else merges.T * (few.n_rows / many.n_rows)


def _term_moves(old: TableShape, new: TableShape) -> Any:
    """Give M for a gate that has no table."""
    if old.is_whole or new.is_whole or new.real_valued:
        raise InputError(
            "its experience goes by rows that it would no longer have. To give that up, set "
            f"net.get_cpds({old.variable!r}).experience = None"
        )
    places = old.row_index().get_indexer(new.row_index())
    (kept,) = np.nonzero(places >= 0)
    return sparse.csr_array((np.ones(len(kept)), (kept, places[kept])), (new.n_rows, old.n_rows))


def _repeated_or_merged(
    cpd: TabularCPD, moves: Any, chances: Callable[[], Array]
) -> tuple[Array, Array | None]:
    """Give the new rows; and their weights, unless they say all that the old ones did."""
    old, links = rows_of(cpd), sparse.csr_array(moves > 0, dtype=float)
    firsts = old[links.indices[links.indptr[:-1]]]
    if np.allclose(np.repeat(firsts, np.diff(links.indptr), axis=0), old[links.indices], 0, _SAME):
        return firsts, None
    return merged_rows(cpd, links, chances)


def merged_rows(
    cpd: TabularCPD, moves: Any, chances: Callable[[], Array] | None
) -> tuple[Array, Array]:
    """Give the weighted means M (w * rows) / M w, (new rows, states), and their weights M w.

    A row's w is its experience; where M w is 0, its probability by ``chances``; where that is 0 too,
    1. The weights that are returned are all by the first of these that the table has. A new row
    that no old one moves to is uniform.
    """
    old, experience = rows_of(cpd), experience_of(cpd)
    choices = [np.ones(len(old))]
    if chances and (experience is None or not (experience.all() or (moves @ experience).all())):
        choices.append(chances())
    if experience is not None and experience.any():
        choices.append(experience)
    rows = np.array(1 / old.shape[1])
    for weights in choices:
        totals = moves @ weights
        rows = ratio(moves @ (weights[:, None] * old), totals[:, None], rows)
    return rows, totals
