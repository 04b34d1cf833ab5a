"""The models that mirt's figures in the reference data were fitted with, each as (model, data)."""

import numpy as np
import pandas as pd

import pgmpy_hd as hd

GRID = np.linspace(-6, 6, 61).round(10).tolist()  # mirt's own


def one_trait(data, item, trait=None, groups=None):
    """Put every column but the groups under a latent trait, by default a standard normal one."""
    groups = groups or {}
    items = [column for column in data if column not in groups]
    edges = [(group, "theta") for group in groups] + [("theta", name) for name in items]
    model = hd.Network(edges, latents={"theta"})
    trait = trait or hd.Regression("normal", fixed=["intercepts", "sd"])
    model.add_cpds(trait.to_cpd("theta", GRID, groups))
    for name in items:
        states = sorted(map(int, data[name].dropna().unique()))
        model.add_cpds(item.to_cpd(name, states, {"theta": GRID}))
    return model, data


def sat12_2pl(folder):
    return one_trait(pd.read_csv(folder / "sat12.csv"), hd.Regression())


def sat12_3pl(folder):
    return one_trait(pd.read_csv(folder / "sat12.csv"), hd.Regression(guess=0.15))


def students_graded(folder):
    return one_trait(pd.read_csv(folder / "students.csv"), hd.Regression())


def fims_multigroup(folder):
    """mirt conditions on the group, so its table adds to our log-likelihood and parameters."""
    trait = hd.Regression(
        "normal", nominal=["group"], sd={"group": [1, 1]}, fixed=["intercepts", "sd[group=1]"]
    )
    return one_trait(pd.read_csv(folder / "fims.csv"), hd.Regression(), trait, {"group": [1, 2]})
