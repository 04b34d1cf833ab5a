"""An uncertain finding."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.labels import plain


class Likelihood:
    """An uncertain finding, to stand in a cell of a DataFrame.

    Parameters
    ----------
    weights : mapping
        From state to the probability of what was seen, given that state. States left out get 0.
        Beliefs depend only on the ratios; the log-likelihood also on the scale.

    Examples
    --------
    >>> Likelihood({"sick": 0.8, "well": 0.2})
    Likelihood({'sick': 0.8, 'well': 0.2})
    """

    # Not a Mapping itself, because pandas would spread a mapping over several cells.
    def __init__(self, weights: Mapping[Any, float]) -> None:
        if not hasattr(weights, "items"):
            raise InputError(f"A Likelihood maps states to weights, but got {shown(weights)}.")
        for state, weight in weights.items():
            if not (isinstance(weight, Real) and math.isfinite(weight) and weight >= 0):
                raise InputError(
                    f"In a Likelihood, the weight of {shown(state)} must be finite and not "
                    f"negative, not {shown(weight)}."
                )
        self._weights = {plain(state): float(weight) for state, weight in weights.items()}
        if not any(self._weights.values()):
            raise InputError(f"{self!r} rules out every state.")

    @property
    def weights(self) -> Mapping[Hashable, float]:
        """Mapping: From state to weight; read-only."""
        return MappingProxyType(self._weights)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Likelihood) and self._weights == other._weights

    def __hash__(self) -> int:
        return hash(frozenset(self._weights.items()))

    def __repr__(self) -> str:
        return f"Likelihood({self._weights!r})"
