"""DiBello's rules, which combine the effective thetas of the parents into one number, eta.

    compensatory              eta = sum_j alpha_j theta_j / sqrt(number of parents) - beta
    conjunctive               eta = min_j (alpha_j theta_j) - beta
    offset_conjunctive        eta = alpha min_j (theta_j - beta_j)

The disjunctive rules take the max.
"""

from collections.abc import Callable

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown

Rule = str | Callable[[Array, Array, float], Array]
RULES = ("compensatory", "conjunctive", "disjunctive", "offset_conjunctive", "offset_disjunctive")


def checked_rule(rule: Rule) -> Rule:
    if not callable(rule) and rule not in RULES:
        raise InputError(f"rule must be a function or one of {listed(RULES)}, not {shown(rule)}")
    return rule


def is_offset(rule: Rule) -> bool:
    return isinstance(rule, str) and rule.startswith("offset")


def is_kinked(rule: Rule) -> bool:
    return isinstance(rule, str) and rule != "compensatory"


def combine(
    rule: Rule, thetas: Array, alphas: Array, betas: Array, softness: float
) -> tuple[Array, Array, Array]:
    """Give eta as nodes by rows, and its derivatives by each log alpha and each beta.

    ``thetas`` is rows by parents. ``alphas`` and ``betas`` are nodes by parents, or by 1.
    """
    shape = (len(betas), len(thetas))
    lowering = np.full((*shape, 1), -1.0)
    if not thetas.shape[1]:
        return lowering[..., 0] * betas, np.zeros((*shape, 0)), lowering
    if callable(rule):
        etas = [rule(thetas, alpha, beta) for alpha, (beta,) in zip(alphas, betas, strict=True)]
        if np.shape(etas) != shape:
            raise InputError(f"rule must give one number for each of the {len(thetas)} rows")
        # These derivatives are never read: the optimiser takes differences instead.
        return np.array(etas, dtype=float), lowering, lowering
    if is_offset(rule):
        gap, shares = _extreme(rule, thetas - betas[:, None], softness)
        return alphas * gap, (alphas * gap)[..., None], -alphas[:, None] * shares
    terms = alphas[:, None] * thetas
    if rule == "compensatory":
        terms = terms / np.sqrt(thetas.shape[1])
        return terms.sum(axis=2) - betas, terms, lowering
    extreme, shares = _extreme(rule, terms, softness)
    return extreme - betas, shares * terms, lowering


def _extreme(rule: str, terms: Array, softness: float) -> tuple[Array, Array]:
    """Give the min or max over the last axis, and its derivatives.

    With a ``softness`` t the max is the log-sum-exp t log sum exp(terms / t), which has no kink.
    """
    sign = -1 if rule.endswith("conjunctive") else 1
    top = (sign * terms).max(axis=2, keepdims=True)
    shares = np.exp((sign * terms - top) / softness) if softness else sign * terms == top
    total = shares.sum(axis=2, keepdims=True)
    return sign * (top + softness * np.log(total))[..., 0], shares / total
