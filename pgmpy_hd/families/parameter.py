"""How a family declares what can be learned."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Parameter:
    """One argument of a family: its start value and the values that it may take.

    Parameters
    ----------
    value : float or array-like
        The start.
    lower, upper : float, optional
        Bounds on each number. EM, standard errors and MCMC all work on a scale without them.
    simplex : bool, default False
        The last axis of `value` is a probability distribution.
    labels : list of str, optional
        A name for each number, for summaries: ``["a", "b"]`` gives ``name[a]`` and ``name[b]``.
    """

    value: Any
    lower: float = -math.inf
    upper: float = math.inf
    simplex: bool = False
    labels: Any = None


@dataclass(frozen=True)
class BuiltInParameter(Parameter):
    """What the built-in families know beyond that."""

    default: Any = None  # the start if the argument is left out; no cell is zero there
    given: bool = True
    redundant: Any = False  # marks numbers that the table does not need, which are held
    reach: float = math.inf  # a start further from zero is on a plateau, and is pulled in
