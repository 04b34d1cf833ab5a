"""The covariance of the complete-data score in a junction tree of dense cliques; see `louis`.

The score is a sum of *parts*, each a function of a few unobserved variables. So its covariance is the
sum of Cov[a, b] over pairs of parts. Each pair meets in one clique, to which a child hands its parts'
posterior means, given the variables of its message. A part is dense, but only on the coordinates that
the case touches.

A wide part is *factored*: the child hands on P(the part's variables | the message's), and the scores
are applied after the pair has met. That is far smaller, as the two mostly have the same variables.
"""

import math
from collections.abc import Container, Hashable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, keep_in_heap, ragged_range, ratio
from pgmpy_hd.inference.elimination.tensors import Axes, Tensor
from pgmpy_hd.inference.louis import Gradients, add_block

Scope = dict[Hashable, int]  # variables in the order of elimination, with their numbers of states

_CASES, _COLUMNS = "cases", "columns"  # the axes besides those
# These choose between exact ways, and so bear only on speed.
_AT_ONCE = 2**19  # entries of the parts: 4 MB, for the cache
_SCATTER = 300  # multiplications that take as long as adding one number at a place of its own
_CALL = 2**13  # entries that take as long as a call to NumPy with our own lines around it
_FEW_CASES, _SHORT = 64, 16  # lengths of an axis


class Block(NamedTuple):
    """A first axis of length 1 holds for all cases."""

    scores: Array  # (cases, profiles, columns)
    columns: Array  # (cases, columns): their coordinates


class TableScores:
    """The part of some tables: score[c, k] = sum over r of one_hot[c, r] gradients[r, k]."""

    def __init__(
        self, one_hot: sparse.csr_array, inputs: Array, scope: Scope, known: Gradients
    ) -> None:
        """``inputs`` has the entry of the plan's vector for each response r and profile k."""
        gradients, (n_responses, n_profiles) = known.of(inputs.ravel()), inputs.shape
        self._one_hot, self.scope = one_hot, scope
        self.is_constant = n_responses == 1 and one_hot.nnz == one_hot.shape[0]
        # A pair is a response and a coordinate that it touches.
        runs = np.arange(0, inputs.size + 1, n_profiles)
        pooling = sparse.csr_array((np.ones(inputs.size), np.arange(inputs.size), runs))
        known.reserve((pooling @ gradients).nnz * n_profiles / 4)
        pairs = gradients.tobsr((n_profiles, 1))
        self._by_pair, self._firsts = pairs.data[..., 0], pairs.indptr
        self._coordinates, self._columns = np.unique(pairs.indices.astype(int), return_inverse=True)
        n_own = len(self._coordinates)
        self.widths = np.minimum(one_hot @ np.diff(self._firsts), n_own).astype(int)
        # Cases that share their columns are summed within one product, with nothing to scatter.
        self._is_shared = n_own**2 * n_profiles <= (self.widths**2).mean() * max(
            n_profiles, _SCATTER
        )
        if self._is_shared:
            self.widths[:] = n_own

    def block(self, cases: Array) -> Block:
        cases = cases[:1] if self.is_constant else cases
        starts, n_cases = self._one_hot.indptr, len(cases)
        n_given, width = starts[cases + 1] - starts[cases], len(self._coordinates)
        responses = self._one_hot.indices[starts[cases].repeat(n_given) + ragged_range(n_given)]
        n_pairs = self._firsts[responses + 1] - self._firsts[responses]
        pairs = self._firsts[responses].repeat(n_pairs) + ragged_range(n_pairs)
        owners = np.arange(n_cases).repeat(n_given).repeat(n_pairs)
        rows, columns = owners * width + self._columns[pairs], self._coordinates[None]
        if not self._is_shared:
            used, rows = np.unique(rows, return_inverse=True)
            owners, own = np.divmod(used, width)
            n_used = np.bincount(owners, minlength=n_cases)
            width = int(n_used.max())
            places, columns = owners * width + ragged_range(n_used), np.zeros((n_cases, width), int)
            columns.flat[places], rows = self._coordinates[own], places[rows]
        shape = n_cases * width, len(self._by_pair)
        scores = sparse.coo_array((np.ones(len(pairs)), (rows, pairs)), shape) @ self._by_pair
        return Block(scores.reshape(n_cases, width, self._by_pair.shape[1]).mT.copy(), columns)


def table_scores(
    one_hot: sparse.csr_array, inputs: Array, scope: Scope, known: Gradients
) -> list[TableScores]:
    """Give the terms of some tables, each over no more variables than it needs, if that pays."""
    if not len(inputs):
        return []
    inputs, varies = inputs.reshape(-1, *scope.values()), varying(inputs, scope)
    kinds, owners = np.unique(varies, axis=0, return_inverse=True)
    union = np.asarray(varies.any(axis=0))
    size = _size(dict(compress(scope.items(), union)))
    if size * max(one_hot.shape[0], _FEW_CASES) < _CALL * len(kinds):
        kinds, owners = union[None], 0 * owners
    terms = []
    for number, kind in enumerate(kinds):
        rows = np.flatnonzero(owners == number)
        own = inputs[(rows, *(slice(None) if used else 0 for used in kind))].reshape(len(rows), -1)
        given = one_hot if len(kinds) == 1 else one_hot[:, rows]
        terms.append(TableScores(given, own, dict(compress(scope.items(), kind)), known))
    return [term for term in terms if term.scope and term.widths.any()]


def varying(inputs: Array, scope: Scope) -> Array:
    """Mark the variables by which each row of ``inputs``, over their profiles, changes."""
    cards = np.array(list(scope.values()))
    return np.asarray(inputs[:, cards.prod() // cards.cumprod() * (cards > 1)] != inputs[:, :1])


class _Part(NamedTuple):
    """Some scores, which are a function of the ``scope``, as a clique sees them."""

    block: Block
    scope: Scope
    shares: Array  # the posterior of that scope: (cases, profiles, 1)
    is_factored: bool
    # The block's mean given the clique's variables; if factored, the posterior of its scope.
    given: Tensor | None  # None where that is certain

    @classmethod
    def plain(cls, block: Block, scope: Scope, shares: Array) -> Self:
        n_cases, _, width = block.scores.shape
        scores = block.scores.reshape(n_cases, *scope.values(), width)
        given = Tensor(scores, [_CASES, *scope, _COLUMNS])
        if width < min(n_cases, _SHORT):  # NumPy's inner loops go by the last axis
            given = Tensor(np.moveaxis(scores, 0, -1).copy(), [*scope, _COLUMNS, _CASES])
        return cls(block, scope, shares, False, given)

    @property
    def axes(self) -> Axes:
        return list(self.scope) if self.is_factored else [_COLUMNS]

    def weighted(self, weights: Tensor, kept: Iterable[Hashable]) -> Tensor:
        """Multiply by weights, and sum over the variables that are neither its own nor ``kept``."""
        kept = {_CASES, *kept, *self.axes}
        if self.given is None:
            return weights.summed(kept)
        return weights.summed(kept.union(self.given.axes)).times(self.given, kept)


class Node:
    """A clique with its posterior. Its ``scope`` ends with that of its ``message``.

    ``chances`` has the shape (states, profiles of the message, cases), and ``totals`` the last two.
    """

    def __init__(
        self, scope: Scope, message: Scope, terms: list[TableScores], chances: Array, totals: Array
    ) -> None:
        self.scope, self.message, self.terms = scope, message, terms
        self.children: list[Node] = []
        self._chances, self._totals, self.n_cases = chances, totals, totals.shape[1]

    def add(
        self,
        cases: Array,
        factored: Container[TableScores],
        messages: dict["Node", list[_Part]],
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
            shares = counts.summed({_CASES, *term.scope}).grouped([_CASES], list(term.scope), [])
            part = _Part.plain(term.block(cases), term.scope, shares * inverses)
            _add_variance(covariance, part.block, part.shares, weights)
            part = part._replace(is_factored=True, given=None) if term in factored else part
            sources.append((term.scope, [part]))
        sources = sorted((s for s in sources if s[1]), key=lambda source: _size(source[0]))
        counts.array[...] *= 2  # for a block and its mirror image
        for number, (large, parts) in reversed(list(enumerate(sources))[1:]):
            counts = counts.summed({_CASES, *large}.union(*(s for s, _ in sources[:number])))
            for small, others in sources[:number]:
                joint = counts.summed({_CASES, *large, *small})
                for part in parts:
                    sums = part.weighted(joint, small)
                    for other in others:
                        _add_pair(covariance, part, sums, other)
        if self.message:
            parts = [part for _, parts in sources for part in parts]
            shares = totals.T[..., None] * inverses
            messages[self] = self._onward(parts, Tensor(chances.reshape(shape), axes), shares)

    def _onward(self, parts: list[_Part], chances: Tensor, shares: Array) -> list[_Part]:
        """Give the parts as the parent sees them, with all that are not factored as one."""
        onward, means, columns = [], [], []
        for part in parts:
            given = part.weighted(chances, self.message)
            if part.is_factored:
                onward.append(part._replace(given=given))
            else:
                means.append(given.grouped([_CASES], list(self.message), [_COLUMNS]))
                columns.append(part.block.columns)
        if means:
            n_rows = max(map(len, columns))
            columns = [own.repeat(n_rows // len(own), axis=0) for own in columns]
            block = Block(np.concatenate(means, axis=2), np.hstack(columns))
            onward.append(_Part.plain(block, self.message, shares))
        return onward


def add_tree_covariance(nodes: Sequence[Node], known: Gradients, covariance: Array) -> None:
    """Add Cov[score | findings], by weight, up to symmetry. Children come before their parent."""
    if not (terms := [term for node in nodes for term in node.terms]):
        return
    factored = _worth_factoring(nodes, len(terms))
    entries, width = _most_held(nodes, factored)
    known.reserve(entries.max() / 3)
    # Cases of like width go together. Adding a block, or a call, must not outweigh the products.
    order, n_calls = np.argsort(entries, kind="stable"), len(terms) * (1 + len(factored))
    at_once = int(min(max(_AT_ONCE, 2 * width**2, 2 * _CALL * n_calls), known.room))
    keep_in_heap(32 * at_once)  # four arrays of that size
    for cases in np.array_split(order, math.ceil(len(order) / max(1, at_once // entries.max()))):
        messages: dict[Node, list[_Part]] = {}
        for node in nodes:
            node.add(cases, factored, messages, covariance)


def _worth_factoring(nodes: Sequence[Node], n_terms: int) -> set[TableScores]:
    """Choose the terms whose profiles are far fewer than their columns in the widest clique ahead."""
    factored, widest = set(), dict[Node, Scope]()
    for node in reversed(nodes):
        scope = max(node.scope, widest.get(node, {}), key=_size)
        widest |= dict.fromkeys(node.children, scope)
        for term in node.terms:
            width, n_cases = term.widths.mean(), min(node.n_cases, _FEW_CASES)
            applying = _size(term.scope) ** 2 / 8  # its scores to a pair, at the speed of BLAS
            saved = (_size(scope) - applying) * width - 2 * _size(scope | term.scope)
            if saved * n_cases > _CALL * n_terms:
                factored.add(term)
    return factored


def _most_held(nodes: Sequence[Node], factored: Container[TableScores]) -> tuple[Array, int]:
    """Give, by case, the numbers that it holds at once; and the most columns in one part."""
    below: dict[Node, tuple[Any, list[TableScores]]] = {}  # the plain columns, and the other terms
    entries, widest = np.zeros(nodes[0].n_cases), 0
    for node in nodes:
        width = sum(below[child][0] for child in node.children)
        width += sum(term.widths for term in node.terms if term not in factored)
        apart = [term for child in node.children for term in below[child][1]]
        apart += [term for term in node.terms if term in factored]
        below[node], widest = (width, apart), max(widest, int(np.max(width)))
        own = 2.0 * _size(node.scope) + _size(node.message) * width
        for term in {*apart, *node.terms}:
            own += _size(term.scope) * term.widths * (not term.is_constant)
        own += sum(_size(node.message | term.scope) for term in apart)
        own += max(
            (max(_size(node.scope | t.scope), _size(t.scope) ** 2) for t in apart), default=0
        )
        entries = np.maximum(entries, own)
    return entries, widest


def _size(scope: Scope) -> int:
    return math.prod(scope.values())


def _add_pair(covariance: Array, large: _Part, sums: Tensor, small: _Part) -> None:
    """Add Cov[small, large]. ``sums`` is the large part, weighted by counts, over the other's axes."""
    left, right = small, large  # the last product runs over the profiles of the left
    if large.is_factored or small.is_factored:
        sums = small.weighted(sums, large.axes)
        if large.is_factored and (not small.is_factored or _size(large.scope) < _size(small.scope)):
            left, right = large, small
    scores = sums.spread([_CASES], list(left.scope), right.axes)
    scores = scores @ right.block.scores if right.is_factored else scores.copy()
    scores -= left.shares * (np.ones((1, scores.shape[1])) @ scores)
    _add_products(covariance, left.block, Block(scores, right.block.columns))


def _add_variance(covariance: Array, block: Block, shares: Array, weights: Array) -> None:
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
        _add_products(covariance, left, right)


def _add_products(covariance: Array, left: Block, right: Block) -> None:
    """Add left' right, summed over cases and profiles, or its mirror image."""
    first, second = left.scores, right.scores
    if not first.size or not second.size:
        return
    if len(left.columns) == len(right.columns) == 1:
        second = second.sum(axis=0) if len(first) < len(second) else second
        block = first.reshape(-1, first.shape[-1]).T @ second.reshape(-1, second.shape[-1])
        add_block(covariance, left.columns[0], right.columns[0], block)
    elif len(left.columns) == 1:
        _add_products(covariance, right, left)
    elif len(right.columns) == 1:  # whole rows are summed over the cases before they are scattered
        used, own = np.unique(left.columns.ravel(), return_inverse=True)
        sums = sparse.csc_array((np.ones(len(own)), own, np.arange(len(own) + 1)))
        block = sums @ (first.mT @ second).reshape(len(own), -1)
        add_block(covariance, used, right.columns[0], block)
    else:
        places = left.columns[:, :, None] * len(covariance) + right.columns[:, None]
        np.add.at(covariance.reshape(-1), places.ravel(), (first.mT @ second).ravel())
