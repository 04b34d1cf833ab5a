"""The covariance of the complete-data score in a junction tree of dense cliques; see `louis`.

The score is a sum of *parts*, each a function of a few unobserved variables. So its covariance is the
sum of Cov[a, b] over pairs of parts. Each pair meets in one clique, to which a child hands its parts'
posterior means, given the variables of its message. A part is dense, but only on the coordinates that
the case touches.

In a large clique those means are most of the work, so a part with the scores s[k, p], for the profile k
of its scope and the coordinate p, travels in the cheapest of three ways. With x for the variables of
the clique that it has reached, it holds:

    plain       E[s[k, p] | x]                  the parts of one message are joined into one
    factored    P(k | x)                        s is applied after a pair has met
    keyed       E[s[k, p] 1(key = j) | x]       p runs over the few coordinates that j touches

The last two keep some of the part's own variables as axes, which costs little, as they mostly lie in
the clique anyway. The *key* of a free table is its unobserved parents, which choose its row.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, keep_in_heap, ratio
from pgmpy_hd.inference.elimination.table_scores import CALL, FEW_CASES, ScoreBlock, TableScores
from pgmpy_hd.inference.elimination.tensors import Axes, Sizes, Tensor, size_of
from pgmpy_hd.inference.gram import add_block
from pgmpy_hd.inference.louis import Gradients

_CASES, _COLUMNS = "cases", "columns"  # the axes besides the variables
_AT_ONCE = 2**19  # entries of the parts: 4 MB, for the cache
_SHORT = 16  # an axis along which NumPy's loops are slow


class _Part(NamedTuple):
    """Some scores, which are a function of the ``scope``, in the clique that they have reached."""

    block: ScoreBlock
    scope: Sizes
    shares: Array  # the posterior of that scope: (cases, profiles, 1)
    given: Tensor | None  # what it holds, as above; None for a factored part in its own clique
    axes: Axes  # of that, besides the clique's variables and the cases

    @classmethod
    def plain(cls, block: ScoreBlock, scope: Sizes, shares: Array) -> Self:
        n_cases, _, width = block.scores.shape
        scores = block.scores.reshape(n_cases, *scope.values(), width)
        given = Tensor(scores, [_CASES, *scope, _COLUMNS])
        if width < min(n_cases, _SHORT):  # NumPy's inner loops go by the last axis
            given = Tensor(np.moveaxis(scores, 0, -1).copy(), [*scope, _COLUMNS, _CASES])
        return cls(block, scope, shares, given, [_COLUMNS])

    @property
    def is_factored(self) -> bool:
        return self.axes == list(self.scope)

    def weighted(self, weights: Tensor, kept: Iterable[Hashable]) -> Tensor:
        """Multiply by weights, and sum over the variables that are neither its own nor ``kept``."""
        kept = {_CASES, *kept, *self.axes}
        if self.given is None:
            return weights.summed(kept)
        return weights.summed(kept.union(self.given.axes)).times(self.given, kept)


# Adds a term's variance to the total, and gives its part. The cases' weights are (cases, 1, 1).
_Way = Callable[[TableScores, ScoreBlock, Array, Array, Array], _Part]


def _plain(
    term: TableScores, block: ScoreBlock, shares: Array, weights: Array, total: Array
) -> _Part:
    _add_variance(total, block, shares, weights)
    return _Part.plain(block, term.scope, shares)


def _factored(
    term: TableScores, block: ScoreBlock, shares: Array, weights: Array, total: Array
) -> _Part:
    _add_variance(total, block, shares, weights)
    return _Part(block, term.scope, shares, None, list(term.scope))


def _keyed(
    term: TableScores, block: ScoreBlock, shares: Array, weights: Array, total: Array
) -> _Part:
    """Its block is only the posterior mean: Var = E[s s'] - E[s] E[s]', with E[s s'] by key."""
    key, rest = term.key, {v: n for v, n in term.scope.items() if v not in term.key}

    def by_key(array: Array) -> Array:
        array = array.reshape(len(array), *term.scope.values(), -1)
        return Tensor(array, [_CASES, *term.scope, term]).grouped([_CASES], key, rest, [term])

    scores, chances = by_key(block.scores), by_key(shares)
    is_used = scores.any(axis=(0, 2) if len(block.columns) == 1 else 2, keepdims=True)
    order = np.argsort(~is_used, kind="stable")[..., : max(1, is_used.sum(axis=3).max())]
    columns = np.take_along_axis(block.columns[:, None, None], order, 3)[:, :, 0]
    scores = np.take_along_axis(scores, order, 3)
    squares = (scores * chances * weights[..., None]).mT @ scores
    squares = squares.sum(axis=0) if len(columns) == 1 else squares
    np.add.at(total, (columns[..., None], columns[..., None, :]), squares)
    means = ScoreBlock(
        (chances.mT @ scores).reshape(len(shares), 1, -1), columns.reshape(len(order), -1)
    )
    _add_cross_products(total, means, means._replace(scores=-weights * means.scores))
    scores = scores.reshape(len(scores), *key.values(), *rest.values(), -1)
    given = Tensor(np.moveaxis(scores, 0, -1).copy(), [*key, *rest, term, _CASES])
    return _Part(means, {}, np.ones((1, 1, 1)), given, [*key, term])


class CliquePosterior:
    """A clique with its posterior. Its ``scope`` ends with that of its ``message``.

    ``chances`` has the shape (states, profiles of the message, cases), and ``totals`` the last two.
    """

    def __init__(
        self, scope: Sizes, message: Sizes, terms: list[TableScores], chances: Array, totals: Array
    ) -> None:
        self.scope, self.message, self.terms = scope, message, terms
        self.children: list[CliquePosterior] = []
        self._chances, self._totals, self.n_cases = chances, totals, totals.shape[1]

    def add(
        self,
        cases: Array,
        ways: dict[TableScores, _Way],
        messages: dict["CliquePosterior", list[_Part]],
        covariance: Array,
    ) -> None:
        """Add the terms of the parts that meet here, and leave their means among the ``messages``."""
        axes, shape = [*self.scope, _CASES], (*self.scope.values(), len(cases))
        chances, totals = self._chances.take(cases, axis=2), self._totals.take(cases, axis=1)
        counts, weights = Tensor((chances * totals).reshape(shape), axes), totals.sum(axis=0)
        weights = weights[:, None, None]
        inverses = ratio(np.sign(weights), abs(weights))
        sources = [(child.message, messages.pop(child)) for child in self.children]
        for term in self.terms:
            shares = counts.summed({_CASES, *term.scope}).grouped([_CASES], term.scope, [])
            if (block := term.block(cases)).scores.size:
                part = ways.get(term, _plain)(term, block, shares * inverses, weights, covariance)
                sources.append((term.scope, [part]))
        sources = sorted((s for s in sources if s[1]), key=lambda source: size_of(source[0]))
        counts.array[...] *= 2  # for a block and its mirror image
        for number, (large, parts) in reversed(list(enumerate(sources))[1:]):
            counts = counts.summed({_CASES, *large}.union(*(s for s, _ in sources[:number])))
            for small, others in sources[:number]:
                joint = counts.summed({_CASES, *large, *small})
                for part in parts:
                    sums = part.weighted(joint, small)
                    for other in others:
                        _add_pair(covariance, part, sums, other, 2 * weights)
        if self.message:
            parts = [part for _, parts in sources for part in parts]
            shares = totals.T[..., None] * inverses
            messages[self] = self._onward(parts, Tensor(chances.reshape(shape), axes), shares)

    def _onward(self, parts: list[_Part], chances: Tensor, shares: Array) -> list[_Part]:
        """Give the parts as the parent sees them, with all the plain ones as one."""
        onward, means, columns = [], [], []
        for part in parts:
            given = part.weighted(chances, self.message)
            if part.axes != [_COLUMNS]:
                onward.append(part._replace(given=given))
            else:
                means.append(given.grouped([_CASES], self.message, [_COLUMNS]))
                columns.append(part.block.columns)
        if means:
            n_rows = max(map(len, columns))
            columns = [own.repeat(n_rows // len(own), axis=0) for own in columns]
            block = ScoreBlock(np.concatenate(means, axis=2), np.hstack(columns))
            onward.append(_Part.plain(block, self.message, shares))
        return onward


def add_tree_covariance(
    cliques: Sequence[CliquePosterior], known: Gradients, covariance: Array
) -> None:
    """Add Cov[score | findings], by weight, up to symmetry. Children come before their parent."""
    if not (terms := [term for clique in cliques for term in clique.terms]):
        return
    ways = _ways_apart(cliques, len(terms))
    entries, width = _most_held(cliques, ways)
    known.reserve(entries.max() / 3)
    # Cases of like width go together. Adding a block, or a call, must not outweigh the products.
    order, n_calls = np.argsort(entries, kind="stable"), len(terms) * (1 + len(ways))
    at_once = int(min(max(_AT_ONCE, 2 * width**2, 2 * CALL * n_calls), known.room))
    keep_in_heap(32 * at_once)  # four arrays of that size
    for cases in np.array_split(order, math.ceil(len(order) / max(1, at_once // entries.max()))):
        messages: dict[CliquePosterior, list[_Part]] = {}
        for clique in cliques:
            clique.add(cases, ways, messages, covariance)


def _ways_apart(cliques: Sequence[CliquePosterior], n_terms: int) -> dict[TableScores, _Way]:
    """Choose the terms that are not plain, by their cost in the largest clique ahead of them."""
    ways, widest = dict[TableScores, _Way](), dict[CliquePosterior, Sizes]()
    for clique in reversed(cliques):
        scope = max(clique.scope, widest.get(clique, {}), key=size_of)
        widest |= dict.fromkeys(clique.children, scope)
        for term in clique.terms:
            width, calls = term.widths.mean(), CALL * n_terms / min(clique.n_cases, FEW_CASES)
            if (plain := size_of(scope) * width - calls) > 0:
                # A pair's products with the scores go at the speed of BLAS.
                factored = 2 * size_of(scope | term.scope) + size_of(term.scope) ** 2 * width / 8
                keyed = (2 * size_of(scope | term.key) / size_of(term.key) + 4 * width) * width
                if min(factored, keyed) < plain:
                    ways[term] = _factored if factored < keyed else _keyed
    return ways


def _most_held(
    cliques: Sequence[CliquePosterior], ways: dict[TableScores, _Way]
) -> tuple[Array, int]:
    """Give, by case, the numbers that it holds at once; and the most columns in one part."""
    # By clique: the plain columns, and the other terms.
    below: dict[CliquePosterior, tuple[Any, list[TableScores]]] = {}
    entries, widest = np.zeros(cliques[0].n_cases), 0
    for clique in cliques:
        width = sum(below[child][0] for child in clique.children)
        width += sum(term.widths for term in clique.terms if term not in ways)
        apart = [term for child in clique.children for term in below[child][1]]
        apart += [term for term in clique.terms if term in ways]
        below[clique], widest = (width, apart), max(widest, int(np.max(width)))
        own = 2.0 * size_of(clique.scope) + size_of(clique.message) * width
        for term in {*apart, *clique.terms}:
            own += size_of(term.scope) * term.widths * (not term.is_constant)
        own += sum(size_of(clique.message | term.scope) for term in apart)
        in_pairs = (size_of(term.scope) ** 2 for term in apart if ways[term] is _factored)
        own += max([0, *in_pairs, *(size_of(clique.scope | term.scope) for term in apart)])
        entries = np.maximum(entries, own)
    return entries, widest


def _add_pair(covariance: Array, large: _Part, sums: Tensor, small: _Part, weights: Array) -> None:
    """Add Cov[small, large]. ``sums`` is the large part, weighted by counts, over the other's axes."""
    if not large.axes == small.axes == [_COLUMNS]:
        sums = small.weighted(sums, large.axes)
        if not (large.is_factored or small.is_factored):
            first, second = (part.shares.mT @ part.block.scores for part in (small, large))
            products = (-weights * first).mT * second
            products += sums.spread([_CASES], small.axes, large.axes)
            _scatter(covariance, small.block.columns, large.block.columns, products)
            return
    left, right = small, large  # the last product runs over the profiles of the left
    if large.is_factored and (not small.is_factored or size_of(large.scope) < size_of(small.scope)):
        left, right = large, small
    scores = sums.spread([_CASES], left.scope, right.axes)
    scores = scores @ right.block.scores if right.is_factored else scores.copy()
    scores -= left.shares * (np.ones((1, scores.shape[1])) @ scores)
    _add_cross_products(covariance, left.block, ScoreBlock(scores, right.block.columns))


def _add_variance(covariance: Array, block: ScoreBlock, shares: Array, weights: Array) -> None:
    """Add Var[block], where ``shares`` is the posterior of its profiles: (cases, profiles, 1)."""
    means, counts = shares.mT @ block.scores, shares * weights
    if len(block.scores) < len(shares):
        terms = [(block.scores.copy(), counts.sum(axis=0, keepdims=True)), (means, -weights)]
    else:  # Householder's reflection of sqrt(shares) onto the first axis saves that row
        root = np.sqrt(shares[:, :1])
        centres = (means + root * block.scores[:, :1]) / (1 + root)
        terms = [(block.scores[:, 1:] - centres, counts[:, 1:])]
    for scores, factors in terms:
        scores *= np.sqrt(abs(factors))
        left = block._replace(scores=scores)  # a matrix times itself takes half the time
        right = left if (factors >= 0).all() else left._replace(scores=scores * np.sign(factors))
        _add_cross_products(covariance, left, right)


def _add_cross_products(covariance: Array, left: ScoreBlock, right: ScoreBlock) -> None:
    """Add left' right, summed over cases and profiles, or its mirror image."""
    first, second = left.scores, right.scores
    if len(left.columns) == len(right.columns) == 1:
        second = second.sum(axis=0) if len(first) < len(second) else second
        block = first.reshape(-1, first.shape[-1]).T @ second.reshape(-1, second.shape[-1])
        add_block(covariance, left.columns[0], right.columns[0], block)
    elif len(left.columns) == 1:
        _scatter(covariance, right.columns, left.columns, second.mT @ first)
    else:
        _scatter(covariance, left.columns, right.columns, first.mT @ second)


def _scatter(covariance: Array, rows: Array, columns: Array, blocks: Array) -> None:
    """Add each case's block at its coordinates, or its mirror image."""
    if len(rows) < len(columns):
        _scatter(covariance, columns, rows, blocks.mT)
    elif len(columns) < len(blocks):  # whole rows are first summed over the cases
        used, own = np.unique(np.broadcast_to(rows, blocks.shape[:2]).ravel(), return_inverse=True)
        sums = sparse.csc_array((np.ones(len(own)), own, np.arange(len(own) + 1)))
        add_block(covariance, used, columns[0], sums @ blocks.reshape(len(own), -1))
    else:
        places = rows[:, :, None] * len(covariance) + columns[:, None]
        np.add.at(covariance.reshape(-1), places.ravel(), blocks.ravel())
