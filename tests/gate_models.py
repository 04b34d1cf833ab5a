"""A small network around each kind of noisy gate, with cases for it."""

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd

CAUSES = ["A", "B", "C", "D"]
GATES = {
    "or": (hd.NoisyOr([0.6, 0.5, 0.3, 0.2], 0.1, thresholds={"B": 1}), [1, 0]),
    "shared": (hd.NoisyOr(0.4, 0.1), [0, 1]),
    "and": (hd.NoisyAnd({"D": 0.9, "A": 0.6, "B": 0.7, "C": 0.8}, 0.1), [0, 1]),
    "max": (hd.NoisyMax(), [1, 2, 0]),
    "min": (hd.NoisyMin(), [0, 1, 2]),
}


def table(node, rows, **parents):
    index = pd.Index(*parents.values(), name=next(iter(parents))) if parents else None
    return hd.DirichletCPD.from_frame(pd.DataFrame(rows, index), node)


def small(kind):
    """A and B bear only on the gate; C has a child, and D a parent."""
    family, states = GATES[kind]
    edges = [(cause, "Y") for cause in CAUSES] + [("C", "D"), ("Y", "Z")]
    model = DiscreteBayesianNetwork(edges)
    model.add_cpds(
        table("A", [[0.6, 0.4]]),
        table("B", [[0.5, 0.3, 0.2]]),
        table("C", [[0.7, 0.3]]),
        table("D", [[0.8, 0.2], [0.3, 0.7]], C=[0, 1]),
        table("Z", [[0.9, 0.1], [0.4, 0.6], [0.1, 0.9]][: len(states)], Y=states),
        family.to_cpd("Y", states, {"A": [0, 1], "B": [0, 1, 2], "C": [0, 1], "D": [0, 1]}),
    )
    return model


def gappy(model, n):
    blank = pd.DataFrame({"Z": [None] * n})
    cases = hd.BatchVariableElimination(model).impute(blank, "draw", seed=0).astype(object)
    cases = cases.mask(np.random.default_rng(0).random(cases.shape) < 0.15)
    cases.loc[0, "A"], cases.loc[1, "Y"] = (hd.Likelihood({0: 0.2, 1: 0.7}) for _ in "AY")
    return cases


def fitted(model, cases, **options):
    estimator = hd.ParametricEMEstimator(prior_type="none", show_progress=False, **options)
    model.fit(cases, estimator=estimator)
    return estimator
