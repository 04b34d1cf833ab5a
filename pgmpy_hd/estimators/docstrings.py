"""The parts of their docstrings that the estimators share."""

import inspect
import textwrap
from typing import Any

_OPTIONS = """\
    prior_type : {"experience", "learned", "none", "K2", "Jeffreys", "BDeu", "dirichlet"}
        The default, "experience", takes the model's own tables and experience as the prior.
        "learned" learns how far to trust a free table, or without one a prior from its own rows.
        The others use the model's tables only as the start; "none" is maximum likelihood.
    base_experience : float, default 1.0
        Pseudo-cases per cell for a free table without experience.
    equivalent_sample_size : float or dict, default 5
        For "BDeu".
    pseudo_counts : float or dict, optional
        For "dirichlet". By node: a number, a labelled frame, or an array in pgmpy's layout
        (states by combinations of the sorted parents).
    nodes : list, optional
        The tables to learn. Default: all, except those that `held_` then lists.
    tied : list of lists, optional
        Groups of nodes that share one table. Default: `Network.tied`. Parents match as their
        tables list them, or as a group lists them that is a mapping from node to parents.
    state_names : dict, optional
        States by node, also for latent ones.
    latent_card : dict, optional
        The number of states of latent nodes whose states are not named. Default: 2.
    max_iter : int, default 10000
        The most E-steps for each start, after the one that scores the start itself.
    tol : float, default 1e-6
        EM stops when three cycles or quasi-Newton steps in a row gain less than this in the total
        objective. With 0 it runs exactly `max_iter` iterations.
    n_init : int or "auto", default "auto"
        The number of starts. "auto" is one, unless the tables do not tell a latent node's states
        apart, or are only a guess at a hidden chain's: then twelve, and more while the best
        maximum has been reached only once.
    seed : int or None, default 0
        The same seed gives the same result.
    on_unknown : {"error", "missing", "clip", "position"}, default "error"
        What to make of a value that is no state of its node. "clip" puts a number beyond the outer
        thresholds into the nearest bin, and "position" takes a whole number as the position of a
        state, from 0, as Netica does. Both refuse other such values.
    n_jobs : int, default 1
        The number of threads; -1 is one for each core. The result does not depend on it.
    memory_limit : int, default 2**30
        The E-step's budget in bytes.
    show_progress : bool, default True
        Show a progress bar, unless pgmpy's ``config.SHOW_PROGRESS`` is off.
    experience_scale : float, default 1.0
        A factor on the prior's alphas, whatever their type: 0 leaves all to the cases. It does not
        touch a family's ``priors``.
    laws : dict, optional
        From a name to a `Law`, by which tables borrow from each other. Default: `Network.laws`,
        and under the default or the learned prior a ``Law("table")`` for raters.
    sampling : Sampling, optional
        A survey's design, which standard errors then follow. MCMC and counting take none."""

_INFERENCE = """\
    inference : type, default BatchVariableElimination
        Or pgmpy's ``VariableElimination``, which is queried case by case and is far slower."""

_ATTRIBUTES = """\
    parameters_ : list of TabularCPD
        A table for each node, in the model's order.
    state_names_ : dict
        The states of each node.
    counts_ : dict
        For each node, a frame of its (expected) counts.
    held_ : dict
        For each node that was not learned, the reason.
    log_likelihood_, aic_, bic_ : float
        Of the observed data, at the returned tables.
    n_parameters_ : int
        The number of free parameters that were learned. A structural zero is none, and
        values that a law pools in part count for as much as they are left free.
    converged_ : bool
    n_iter_ : int
    history_ : pandas.DataFrame
        The ``objective`` and ``log_likelihood`` after each iteration of the best start.
    starts_ : pandas.DataFrame
        The ``objective``, ``log_likelihood`` and ``n_iter`` at which each start of EM ended or was
        dropped."""


def documented(cls: Any) -> Any:
    """Fill in the parts of a docstring that the estimators share."""
    parts = {"options": _OPTIONS, "inference": _INFERENCE, "attributes": _ATTRIBUTES}
    text = inspect.cleandoc(cls.__doc__ or "")
    for name, part in parts.items():
        text = text.replace(f"<{name}>", textwrap.dedent(part))
    cls.__doc__ = text
    return cls
