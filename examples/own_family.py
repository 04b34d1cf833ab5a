"""Write a family of one's own: a logistic curve above a floor for guessing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import expit

import pgmpy_hd as hd


@dataclass(frozen=True)
class Guessing(hd.Family):
    floor: float = 0.1
    slope: float = 1.0
    midpoint: float = 3.0

    def parameters(self, shape):
        return {
            "floor": hd.Parameter(self.floor, lower=0, upper=1),
            "slope": hd.Parameter(self.slope, lower=0),
            "midpoint": hd.Parameter(self.midpoint),
        }

    def table(self, values, shape):
        level = shape.ranks.sum(axis=1)
        knows = expit(values["slope"] * (level - values["midpoint"]))
        right = values["floor"] + (1 - values["floor"]) * knows
        return np.column_stack([1 - right, right])  # the lowest state first


rng = np.random.default_rng(0)
level = rng.integers(8, size=20_000)
right = rng.random(len(level)) < 0.25 + 0.75 * expit(1.5 * (level - 4))
cases = pd.DataFrame({"Level": level, "Right": right})

model = DiscreteBayesianNetwork([("Level", "Right")])
estimator = hd.ParametricEMEstimator({"Right": Guessing()})
model.fit(cases, estimator=estimator)
print(model.get_cpds("Right").family)
