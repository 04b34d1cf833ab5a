"""Buckets that have one shape in all cases, as dense arrays: the cliques of a junction tree.

A clique's cells are a sum of *terms*. Each term is an array of logarithms, (profiles, cases), where a
*profile* is a joint state of the term's variables, taken in the order of elimination. Terms are added
by broadcasting, so that a small one stays small.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs, starts_of
from pgmpy_hd.inference.budget import Packed, as_gaps
from pgmpy_hd.inference.elimination.covariance import CliquePosterior, add_tree_covariance
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.order import BucketTree
from pgmpy_hd.inference.elimination.plan import Claim, ScoreParts, Step
from pgmpy_hd.inference.elimination.table_scores import table_scores
from pgmpy_hd.inference.elimination.tensors import Sizes
from pgmpy_hd.inference.louis import Gradients
from pgmpy_hd.inference.semirings import Posterior, Semiring

DENSE = 0.1  # the share of responses given, above which a dense product beats a sparse one


class Variable(NamedTuple):
    """Variables sort in the order of elimination."""

    rank: int
    number: int
    n_states: int


Scope = frozenset[Variable]


def n_profiles(variables: Iterable[Variable]) -> int:
    return math.prod(variable.n_states for variable in variables)


def _sizes(scope: Scope) -> Sizes:
    return {variable.number: variable.n_states for variable in sorted(scope)}


@dataclass(eq=False)
class Term:
    """A function of some variables, for each case. All chunks share it."""

    scope: Scope
    work: float = field(default=0, kw_only=True)  # its cost for one case, in the unit of `banks`
    has_counts: ClassVar[bool] = True  # whether the backward pass must give it any

    def products(self) -> list["Responses"]:
        """List the `Responses` within it, each of which is one matrix product."""
        return []

    def by_first_variable(self) -> list[tuple[Variable, Self]]:
        return [(min(self.scope), self)] if self.scope else []

    def logs(self, values: Array, step: "DenseStep") -> Array:
        """Give the shape (profiles, cases), or (profiles, 1) if all cases are alike."""
        raise NotImplementedError

    def backward(self, counts: Array, totals: Array, step: "DenseStep") -> None:
        """Add counts of that shape to the entries that fed the term."""
        raise NotImplementedError


@dataclass(eq=False)
class Message(Term):
    """Entries of the plan's vector, which there has a row for each profile and a column for each case."""

    first_row: int = 0

    def span(self, start: int, n_cases: int) -> slice:
        start += self.first_row * n_cases
        return slice(start, start + n_profiles(self.scope) * n_cases)

    def logs(self, values: Array, step: "DenseStep") -> Array:
        return values[self.span(step.start, len(step.cases))].reshape(-1, len(step.cases))

    def backward(self, counts: Array, totals: Array, step: "DenseStep") -> None:
        totals[self.span(step.start, len(step.cases))] = counts.ravel()


@dataclass(eq=False)
class Sum(Term):
    """Terms that are added up before they meet larger ones."""

    parts: list[Term]

    def products(self) -> list["Responses"]:
        return [product for part in self.parts for product in part.products()]

    @cached_property
    def _shapes(self) -> list[list[int]]:
        """Its own and each part's, with an axis for each of its variables."""
        axes = sorted(self.scope)
        return [[v.n_states if v in t.scope else 1 for v in axes] for t in (self, *self.parts)]

    def logs(self, values: Array, step: "DenseStep") -> Array:
        shape, *shapes = self._shapes
        parts = (
            p.logs(values, step).reshape(*s, -1) for p, s in zip(self.parts, shapes, strict=True)
        )
        total = np.add(next(parts), next(parts, 0), out=np.empty((*shape, len(step.cases))))
        for part in parts:
            total += part
        return total.reshape(-1, len(step.cases))

    def backward(self, counts: Array, totals: Array, step: "DenseStep") -> None:
        for part in self.parts:
            if part.has_counts:
                part.backward(marginal(counts, self.scope, part.scope), totals, step)


def marginal(counts: Array, scope: Scope, kept: Scope) -> Array:
    """Sum counts of the shape (profiles, cases) over the variables that are not kept."""
    if len(kept) == len(scope):
        return counts
    axes, n_cases = sorted(scope), counts.shape[1]
    summed = tuple(axis for axis, variable in enumerate(axes) if variable not in kept)
    return (
        counts.reshape(*(v.n_states for v in axes), n_cases).sum(axis=summed).reshape(-1, n_cases)
    )


@dataclass(eq=False)
class Responses(Term):
    """Some tables at each case's findings, as one matrix product.

    A table's *response* is the joint state of its observed variables. With the responses of all the
    tables end to end, logs[k, c] = sum over r of one_hot[c, r] values[inputs[r, k]].
    """

    tables: list[int]
    factors: Factors
    given: Array  # by table: the share of cases that count for it

    def products(self) -> list["Responses"]:
        return [self]

    @cached_property
    def _observed(self) -> tuple[Array, Array, Array]:
        """The observed variables and strides, (axes, tables), and each table's number of responses."""
        hidden = {variable.number for variable in self.scope}
        shown = [[v for v in self.factors.scopes[t] if v not in hidden] for t in self.tables]
        variables, strides = np.zeros((2, max(map(len, shown)), len(shown)), dtype=np.int32)
        sizes = np.ones(len(shown), dtype=np.int32)
        for place, own in enumerate(shown):
            for axis, v in enumerate(reversed(own)):
                variables[axis, place], strides[axis, place] = v, sizes[place]
                sizes[place] *= self.factors.cards[v]
        return variables, strides, sizes

    @cached_property
    def inputs(self) -> Array:
        """The cell of a table for each response and profile: (responses, profiles)."""
        _, numbers, cards = zip(*sorted(self.scope), strict=True)
        profiles = dict(zip(numbers, np.indices(cards).reshape(len(cards), -1), strict=True))
        factors, inputs = self.factors, []
        for table in self.tables:
            by_response = np.array(factors.offsets[table])
            by_profile = np.zeros(math.prod(cards), int)
            for v, stride in zip(factors.scopes[table], factors.strides(table), strict=True):
                if v in profiles:
                    by_profile += stride * profiles[v]
                else:
                    by_response = np.add.outer(by_response, stride * np.arange(factors.cards[v]))
            inputs.append(np.add.outer(by_response.ravel(), by_profile))
        return np.concatenate(inputs)

    @cached_property
    def is_dense(self) -> bool:
        return self.given[self.tables].sum() > DENSE * len(self.inputs)

    def found(self, claim: Claim) -> tuple[Array, Array]:
        """List the rows and columns of the ones in `one_hot`."""
        (chunk, cases, relevant), (variables, strides, sizes) = claim, self._observed
        places, rows = relevant.listed(self.tables)
        responses = starts_of(sizes).astype(np.int32)[places]
        for variable, stride in zip(variables, strides, strict=True):
            responses += chunk.at(variable[places], cases[rows]) * stride[places]
        return rows, responses

    def one_hot(self, n_cases: int, rows: Array, responses: Array) -> sparse.csr_array | Array:
        shape = n_cases, len(self.inputs)
        if self.is_dense:
            one_hot = np.zeros(shape)
            one_hot[rows, responses] = 1
            return one_hot
        places = rows.astype(np.int32), responses.astype(np.int32, copy=False)
        return sparse.csr_array((np.ones(len(rows)), places), shape)

    def logs(self, values: Array, step: "DenseStep") -> Array:
        cells, one_hot = values.take(self.inputs), step.one_hots[self]
        return cells.T @ one_hot.T if self.is_dense else (one_hot @ cells).T

    def backward(self, counts: Array, totals: Array, step: "DenseStep") -> None:
        np.add.at(totals, self.inputs.ravel(), (step.one_hots[self].T @ counts.T).ravel())

    def scores(
        self, counts: Array, jacobian: sparse.csr_array, step: "DenseStep"
    ) -> Iterator[ScoreParts]:
        """score[c, p] = sum over r and k of one_hot[c, r] counts[k, c] jacobian[inputs[r, k], p]."""
        nonzero, n_responses = jacobian[self.inputs.ravel()].tocoo(), np.int64(len(self.inputs))
        response, profile = np.divmod(nonzero.row, len(counts))
        pairs, pair = np.unique(nonzero.col * n_responses + response, return_inverse=True)
        by_pair = sparse.csr_array((nonzero.data, (pair, profile)), (len(pairs), len(counts)))
        coordinate, response = np.divmod(pairs, n_responses)
        for slab in slabs(len(step.cases), 1 + len(pairs), max(counts.size, self.inputs.size)):
            rows, pair = step.one_hots[self][slab][:, response].nonzero()
            yield step.cases[slab][rows], coordinate[pair], (by_pair @ counts[:, slab])[pair, rows]


@dataclass(eq=False)
class Clique:
    """A bucket, or several that were merged."""

    variables: list[Variable]  # those that it eliminates, which come first in its scope
    scope: Scope
    terms: list[Term]  # besides its children's messages
    children: list["Clique"]
    message: Message
    total: Term  # all that it adds up: one flat `Sum`, unless a better one has been put here


def scope_of(terms: Iterable[Term]) -> Scope:
    return Scope().union(*(term.scope for term in terms))


def cliques_of(terms: Iterable[Term]) -> Iterator[Clique]:
    """Yield a clique for each variable, in order."""
    terms, senders = list(terms), dict[Term, Clique]()
    tree = BucketTree[Term](sorted(scope_of(terms)))
    tree.add(*terms)
    for variable, bucket in tree:
        scope = scope_of(bucket)
        own = [t for t in bucket if t not in senders]
        children = [senders[t] for t in bucket if t in senders]
        message = Message(scope - {variable})
        senders[message] = Clique([variable], scope, own, children, message, Sum(scope, bucket))
        tree.add(message)
        yield senders[message]


def lay_out(messages: Iterable[Message]) -> int:
    """Give some messages their rows, end to end, and count those."""
    n_rows = 0
    for message in messages:
        message.first_row, n_rows = n_rows, n_rows + n_profiles(message.scope)
    return n_rows


@dataclass
class DenseStep:
    """A `Step` for a clique. Its message lists one profile after another."""

    clique: Clique
    cases: Array
    start: int  # of the rows of all the cliques' messages, in the vector
    one_hots: dict[Responses, sparse.csr_array | Array]  # (cases, responses)

    def __post_init__(self) -> None:
        self.message = self.clique.message.span(self.start, len(self.cases))

    def forward(self, values: Array, semiring: Semiring) -> Posterior:
        cells = self.clique.total.logs(values, self).reshape(n_profiles(self.clique.variables), -1)
        values[self.message], posterior = semiring.eliminate(cells)
        return posterior

    def backward(self, counts: Array, totals: Array) -> None:
        self.clique.total.backward(counts.reshape(-1, len(self.cases)), totals, self)

    def beliefs(self, counts: Array) -> dict[int, Array]:
        scope = Scope(self.clique.variables)
        joint = counts.reshape(len(counts), -1, len(self.cases)).sum(axis=1)
        return {v.number: marginal(joint, scope, Scope([v])).T for v in scope}

    def scores(self, counts: Array, jacobian: sparse.csr_array) -> Iterator[ScoreParts]:
        for product in self.one_hots:
            own = marginal(counts.reshape(-1, len(self.cases)), self.clique.scope, product.scope)
            yield from product.scores(own, jacobian, self)

    def gradients(
        self, known: Gradients, chances: Array, totals: Array, covariance: Array | None
    ) -> None:
        """The cliques wait for their root, as the whole tree is worked a few cases at a time."""
        clique, totals, tree = self.clique, totals.reshape(-1, len(self.cases)), known.waiting
        terms = [
            term
            for p, one_hot in self.one_hots.items()
            for term in table_scores(sparse.csr_array(one_hot), p.inputs, _sizes(p.scope), known)
        ]
        scopes = _sizes(clique.scope), _sizes(clique.message.scope)
        tree[clique] = CliquePosterior(*scopes, terms, chances.reshape(-1, *totals.shape), totals)
        tree[clique].children += [tree[child] for child in clique.children]
        if not clique.message.scope and covariance is not None:
            add_tree_covariance(list(tree.values()), known, covariance)
            tree.clear()

    def packed(self) -> Packed[Step]:
        rest, cases = replace(self, cases=np.zeros(0), one_hots={}), as_gaps(self.cases)
        ones = {
            p: as_gaps(np.ravel_multi_index(m.nonzero(), m.shape)) for p, m in self.one_hots.items()
        }

        def unpack() -> Step:
            members = cases.unpack()
            places = {p: np.divmod(flat.unpack(), len(p.inputs)) for p, flat in ones.items()}
            one_hots = {p: p.one_hot(len(members), *places[p]) for p in places}
            return replace(rest, cases=members, one_hots=one_hots)

        return Packed(unpack, sum(part.nbytes for part in (cases, *ones.values())))
