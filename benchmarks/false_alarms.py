"""How often the tests of fit raise a false alarm, and whether they find what is planted."""

import time
import warnings

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD

import pgmpy_hd as hd
from benchmarks.harness import duration, say, verdict

TESTS = hd.diagnostics.node_fit, hd.diagnostics.residual_dependence, hd.diagnostics.case_fit
LEVELS = [-2, -1, 0, 1, 2]


def item_bank(n_items, rng, n_states=2, levels=LEVELS, slope=None, fixed=()):
    """Give graded-response items under one latent skill."""
    items = [f"Q{number:02}" for number in range(n_items)]
    model = hd.Network([("Skill", item) for item in items], latents={"Skill"})
    shares = np.exp(-np.square(levels) / 2)[:, None]
    names = {"Skill": levels}
    model.add_cpds(TabularCPD("Skill", len(levels), shares / shares.sum(), state_names=names))
    for item in items:
        betas = rng.uniform(-0.7, 0.7) + n_states / 2 - np.arange(1, n_states)
        ln_alpha = np.log(slope or rng.uniform(0.7, 1.5))
        family = hd.DiBello("graded_response", ln_alphas=ln_alpha, betas=list(betas), fixed=fixed)
        model.add_cpds(family.to_cpd(item, list(range(n_states)), names))
    return model


def responses(model, n_cases, rng, missing=0.0):
    shares = model.get_cpds("Skill").values
    skills, columns = rng.choice(len(shares), n_cases, p=shares), {}
    for item in model.successors("Skill"):
        ends = model.get_cpds(item).values.cumsum(axis=0)[:-1, skills]
        columns[item] = (ends < rng.random(n_cases)).sum(axis=0)
    data = pd.DataFrame(columns)
    return data.mask(rng.random(data.shape) < missing)


def fitted(model, data, free=False):
    estimator = hd.HyperDirichletEstimator if free else hd.ParametricEMEstimator
    copy = model.copy()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The family of")  # free tables are meant to drop it
        copy.fit(data, estimator=estimator(show_progress=False))
    return copy


def _alarms(name, n_items, missing, n_runs, free=False, **bank):
    rng, found = np.random.default_rng(0), {"true": [], "fitted": []}
    for _ in range(n_runs):
        model = item_bank(n_items, rng, **bank)
        data = responses(model, 1000, rng, missing)
        for kind, tables in (("true", model), ("fitted", fitted(model, data, free))):
            found[kind].append([test(tables, data).p_value for test in TESTS])
    for kind, runs in found.items():
        rates = [(pd.concat(p).dropna() < 0.05).mean() for p in zip(*runs, strict=True)]
        say(
            f"{name}, {missing:.0%} missing, {kind}: nodes {rates[0]:.1%}, pairs {rates[1]:.1%}, "
            f"cases {rates[2]:.1%} (2 to 8%: {verdict(all(0.02 <= r <= 0.08 for r in rates))})"
        )


def false_alarms() -> None:
    for n_items, n_runs in ((10, 15), (60, 3)):
        for missing in (0, 0.2):
            _alarms(f"{n_items} items", n_items, missing, n_runs)


def other_tables() -> None:
    _alarms("10 items of 3 states", 10, 0.2, 15, n_states=3)
    _alarms("10 free tables, 2 classes", 10, 0.2, 15, free=True, levels=[-1, 1])


def planted() -> None:
    node_fit, residual_dependence, case_fit = TESTS
    for n_items in (10, 60):
        rng = np.random.default_rng(0)
        model = item_bank(n_items, rng, slope=1, fixed=["ln_alphas"])
        data = responses(model, 1000, rng, 0.2)
        flat, copied = data.assign(Q03=rng.integers(2, size=1000)), data.assign(Q03=data.Q07)
        guessed = data.copy()
        guessed.iloc[:30] = rng.integers(2, size=(30, n_items))
        for kind, tables in (("true", lambda model, _: model), ("fitted", fitted)):
            node = node_fit(tables(model, flat), flat).index[0]
            pair = residual_dependence(tables(model, copied), copied).index[0]
            ranks = case_fit(tables(model, guessed), guessed).p_value.rank()[:30]
            say(
                f"{n_items} items, {kind}: flat item first: {verdict(node == 'Q03')}; copies first: "
                f"{verdict(pair == ('Q03', 'Q07'))}; median rank of 30 guessers: {ranks.median():.0f}"
            )
    data = responses(model, 10_000, rng, 0.2)
    for test in TESTS:
        start = time.process_time()
        test(model, data)
        seconds = time.process_time() - start
        say(f"{test.__name__}, 60 items, 10,000 cases: {duration(seconds)} of CPU")
