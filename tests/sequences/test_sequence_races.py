"""Hidden Markov models on real data, against the best maxima that hmmlearn found."""

import json

import pandas as pd
import pytest

import pgmpy_hd as hd


@pytest.mark.parametrize("race", ["speed_hmm", "srhs_hmm"])
def test_the_default_search_reaches_the_peers_maximum(reference, race):
    peer = json.loads((reference / "races" / f"{race}.json").read_text())
    data = pd.read_csv(reference / "races" / peer["data"])
    data = data.set_index(["id", data.groupby("id").cumcount()])
    model = hd.DynamicNetwork([(("z", 0), ("z", 1)), (("z", 0), ("y", 0))], latents={"z"})
    cards = {"z": len(peer["estimates"]["start"])}
    estimator = hd.HyperDirichletEstimator(prior_type="none", latent_card=cards).fit(model, data)
    assert estimator.log_likelihood_ >= peer["log_likelihood"] - 0.01
