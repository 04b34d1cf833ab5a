"""Arrays with labelled axes, and their products. An axis of length 1 is broadcast."""

import math
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgmpy_hd.arrays import Array

Axes = Sequence[Hashable]
Sizes = dict[Hashable, int]  # axes in their order, with their lengths

_LEAST_PRODUCT = 200  # multiplications that take `einsum` as long as a call to BLAS
_TRANSPOSING = 3  # multiplications by `einsum` that take as long as laying one entry out for BLAS


def size_of(sizes: Sizes) -> int:
    return math.prod(sizes.values())


class Tensor(NamedTuple):
    array: Array
    axes: Axes

    @property
    def sizes(self) -> Sizes:
        return dict(zip(self.axes, self.array.shape, strict=True))

    def grouped(self, *groups: Collection[Hashable]) -> Array:
        """Give an array with one axis for each group of its own."""
        sizes = self.sizes
        moved = self.array.transpose([self.axes.index(a) for group in groups for a in group])
        return moved.reshape([math.prod([sizes[a] for a in group]) for group in groups])

    def summed(self, kept: Collection[Hashable]) -> "Tensor":
        """Sum over all other axes, from the outermost on, which keeps NumPy's inner loops long."""
        array, axes, place = self.array, list(self.axes), 0
        while place < len(axes):
            stop = next((n for n in range(place, len(axes)) if axes[n] in kept), len(axes))
            if stop > place:
                array = array.sum(axis=tuple(range(place, stop)))
                del axes[place:stop]
            place += 1
        return Tensor(array, axes)

    def times(self, other: "Tensor", kept: Collection[Hashable]) -> "Tensor":
        """Multiply, and sum over the common axes that are not ``kept``.

        That is a stack of products, (rows, inner) @ (inner, columns). Small ones go to `einsum`.
        """
        own, others = self.sizes, other.sizes
        sizes = {a: max(n, own.get(a, 1)) for a, n in others.items()}
        rows, columns = [a for a in own if a not in sizes], [a for a in sizes if a not in own]
        inner, sizes = [a for a in sizes if a in own and a not in kept], own | sizes
        shape = [math.prod([sizes[a] for a in group]) for group in (rows, inner, columns)]
        by_rows = other.axes[-1] in columns  # so that it is laid out for BLAS, or nearly
        is_worth_a_call = shape[1] > 1 and math.prod(shape) >= _LEAST_PRODUCT
        if is_worth_a_call if by_rows else sum(_TRANSPOSING / n for n in shape) < 1:
            stack = [[a] for a in others if a in own and a in kept]
            product = self.grouped(*stack, rows, inner) @ other.grouped(*stack, inner, columns)
            axes = [*(a for (a,) in stack), *rows, *columns]
            return Tensor(product.reshape([sizes[a] for a in axes]), axes)
        axes = [a for a in ((*rows, *others) if by_rows else (*columns, *own)) if a not in inner]
        number = {a: n for n, a in enumerate(sizes)}
        left, right, result = ([number[a] for a in group] for group in (own, others, axes))
        product = np.empty([sizes[a] for a in axes])
        return Tensor(np.einsum(self.array, left, other.array, right, result, out=product), axes)

    def spread(self, *groups: Collection[Hashable]) -> Array:
        """As `grouped`, but an axis may be in two groups. It then runs along their diagonal."""
        sizes, labels = self.sizes, [self.axes.index(a) for group in groups for a in group]
        if len(labels) == len(self.axes):
            return self.grouped(*groups)
        whole: Any = np.zeros([self.array.shape[label] for label in labels])
        np.einsum(whole, labels, list(range(len(self.axes))))[...] = self.array
        return np.asarray(whole).reshape([math.prod([sizes[a] for a in g]) for g in groups])
