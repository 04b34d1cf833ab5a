"""The models behind the fits of mirt, CDM and poLCA in the reference folder."""

import itertools
import json

import pandas as pd
from helpers import cpd, latent_class, network

import pgmpy_hd as hd


def peer_fit(reference, name):
    """Give the peer's results, the model, the data and the estimator's options."""
    peer = json.loads((reference / "fits" / f"{name}.json").read_text())
    data = pd.read_csv(reference / "fits" / peer["data"])
    model, options = latent_class(data.columns), {"prior_type": "none"}
    if name.startswith("mirt"):
        model.add_cpds(cpd("L", [0.2] * 5))
        options["families"] = dict.fromkeys(data.columns, hd.DiBello("graded_response"))
    elif name.startswith("cdm"):
        q = pd.read_csv(reference / "fits" / peer["q_matrix"], index_col=0)
        needs = [(skill, item) for item in q.index for skill in q.columns if q.at[item, skill]]
        model = network([*itertools.combinations(q.columns, 2), *needs], latents=q.columns)
        options["families"] = dict.fromkeys(data.columns, hd.DINA())
    else:
        options["latent_card"] = {"L": peer["n_classes"]}
    return peer, model, data, options
