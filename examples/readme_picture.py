"""Draw the README's picture: an expert's table before and after 300 cases with gaps."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd

rng = np.random.default_rng(1)
ages = ["young", "middle", "old"]
age, smoker = rng.choice(3, 300, p=[0.5, 0.4, 0.1]), rng.random(300) < 0.3
cough = rng.random(300) < 0.1 + 0.1 * age + 0.45 * smoker
cases = pd.DataFrame(
    {
        "Age": np.take(ages, age),
        "Smoker": np.where(smoker, "smoker", "non-smoker"),
        "Cough": np.where(cough, "cough", "none"),
    }
).mask(rng.random((300, 3)) < 0.2)

rows = pd.MultiIndex.from_product([["non-smoker", "smoker"], ages], names=["Smoker", "Age"])
guess = np.array([0.2, 0.25, 0.3, 0.3, 0.4, 0.5])
expert = pd.DataFrame({"cough": guess, "none": 1 - guess}, rows)
model = DiscreteBayesianNetwork([("Smoker", "Cough"), ("Age", "Cough")])
model.add_cpds(hd.DirichletCPD.from_frame(expert, "Cough", experience=10))
estimator = hd.HyperDirichletEstimator()
model.fit(cases, estimator=estimator)

ax = hd.plots.table(estimator, "Cough")
ax.set_title(
    "An expert's table, before and after 300 cases with gaps", loc="left", fontsize="medium"
)
if __name__ == "__main__":
    plt.savefig(sys.argv[1] if len(sys.argv) > 1 else "learning.png", dpi=110)
