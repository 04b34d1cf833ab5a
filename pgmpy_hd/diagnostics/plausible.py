"""Plausible values (Mislevy 1991): multiple imputations (Rubin 1987) of what cases leave unobserved."""

from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.checks import random_seed, whole_number
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.answering import answers_under_each, ignored_latents
from pgmpy_hd.estimators.base import fit_of, holds_cases
from pgmpy_hd.estimators.frames import completed
from pgmpy_hd.estimators.summaries import inference_options_of
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.covariates import refuse_covariates
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.sequences.template import template_of
from pgmpy_hd.tables.shape import flat_index


def plausible_values(
    estimator: Any, data: Any, nodes: Any, n: int = 5, seed: int | None = None
) -> pd.DataFrame:
    """Draw states of some nodes for each case, for an analysis that treats them as observed.

    Each draw takes its own parameters from the estimator's posterior, and then all nodes jointly,
    given the case's findings. Run the analysis on each draw and average the estimates. Their variance
    is the mean of the squared errors, plus 1 + 1 / n times the variance between the draws. Whatever
    the analysis relates the nodes to must be in the network, or the relation comes out too weak.

    Parameters
    ----------
    estimator
        A fitted estimator. One that was pickled may need `data` to be those of its fit.
    data : pandas.DataFrame or path
        Any cases, or sequences. A row gets one state in each draw, whatever its weight.
    nodes : list
    n : int, default 5
        The number of draws.
    seed : int, optional

    Returns
    -------
    pandas.DataFrame
        States, on the data's index, with columns (node, draw). Draws count from 0.
    """
    fit, frame, n = fit_of(estimator), as_frame(data), whole_number(n, "n", 1)
    if not (names := node_list(template_of(fit.structure).named, nodes, "nodes")):
        raise InputError("nodes must name one or more nodes.")
    refuse_covariates(template_of(fit.structure).named, names, "be drawn")
    first, *seeds = np.random.default_rng(random_seed(seed)).integers(2**63, size=n + 1).tolist()
    models = estimator.sample_models(n, first, data=None if holds_cases(estimator) else frame)
    options = EngineOptions.checked(**inference_options_of(estimator))
    drawn = answers_under_each(models, frame, options, ignored_latents(fit.structure, frame))
    draws = [
        completed(answers, names, np.random.default_rng(own))
        for answers, own in zip(drawn, seeds, strict=True)
    ]
    columns = [draw.iloc[:, place].array for place in range(len(names)) for draw in draws]
    labels = pd.MultiIndex.from_product([flat_index(names), range(n)], names=["node", "draw"])
    return pd.DataFrame(dict(enumerate(columns)), draws[0].index).set_axis(labels, axis=1)
