"""Whether intervals cover the truth, and whether the sampler's ranks are uniform."""

import warnings

import numpy as np
from scipy import stats

import pgmpy_hd as hd
from benchmarks.data import draw_cases, network_of, one_skill_test, table
from benchmarks.harness import say, verdict

N_SETS = 400


def coverage() -> None:
    """Six DiBello items and two free ones under a latent skill, with 20% of the cells missing."""
    slopes, difficulties = np.linspace(-0.3, 0.3, 6), np.array([-1, 0.5, -0.2, 1, 0.2, -0.6])
    truth = one_skill_test(
        [hd.DiBello(ln_alphas=a, betas=b) for a, b in zip(slopes, difficulties, strict=True)]
    )
    start = one_skill_test([hd.DiBello()] * 6)
    rising = np.linspace(0.25, 0.75, 5)
    free = [table("Free0", np.column_stack([1 - rising, rising]), {"Skill": 5})]
    free.append(table("Free1", [[0.7, 0.3], [0.4, 0.6]], {"Item0": 2}))
    truth = network_of(truth.cpds + free, ["Skill"])
    start = network_of(
        start.cpds
        + [
            table(c.variable, 0.5 + 0 * c.get_values().T, c.get_cardinality(c.variables[1:]))
            for c in free
        ],
        ["Skill"],
    )
    true_values = np.concatenate(
        [np.column_stack([slopes, difficulties]).ravel(), rising, [0.3, 0.6]]
    )
    hits = []
    for seed in range(N_SETS):
        estimator = hd.ParametricEMEstimator(show_progress=False).fit(
            start, draw_cases(truth, 2000, 0.2, seed)
        )
        frames = [
            estimator.summary(),
            *(estimator.table_summary(cpd.variable)[1::2] for cpd in free),
        ]
        lower, upper = np.vstack([frame[["lower", "upper"]] for frame in frames]).T
        hits.append((lower <= true_values) & (true_values <= upper))
    shares = np.mean(hits, axis=0)
    say(
        f"95% intervals of {len(shares)} parameters in {N_SETS} data sets cover the truth "
        f"{shares.mean():.1%} of the time (target 92 to 98%: {verdict(0.92 <= shares.mean() <= 0.98)}); "
        f"each on its own {shares.min():.1%} to {shares.max():.1%}"
    )
    for kind, own in zip(
        ("DiBello", "free, latent parent", "free, observed parent"),
        np.split(shares, [12, 17]),
        strict=True,
    ):
        say(f"{kind}: {', '.join(f'{share:.1%}' for share in own)}")


def rank_calibration() -> None:
    """Simulation-based calibration (Talts and others 2018), with free and parametric tables."""
    rng, skill = np.random.default_rng(0), {"Skill": [0, 1]}
    priors = {"ln_alphas": stats.norm(0, 0.4), "betas": stats.norm(0, 0.7)}
    alphas = {"Skill": np.array([[4.0, 4]]), "Free": np.array([[8.0, 2], [2, 8]])}
    gate = {"guess": stats.beta(2, 8), "slip": stats.beta(2, 8)}

    def model_of(free: dict, item: hd.Family, dina: hd.Family, experience: bool) -> object:
        cpds = [
            table(
                node,
                free[node],
                {} if node == "Skill" else {"Skill": 2},
                own[0].sum() if experience else None,
            )
            for node, own in alphas.items()
        ]
        return network_of(
            [*cpds, item.to_cpd("Item", [0, 1], skill), dina.to_cpd("Gate", [0, 1], skill)],
            ["Skill"],
        )

    means = {node: own / own.sum(axis=1, keepdims=True) for node, own in alphas.items()}
    start = model_of(means, hd.DiBello(priors=priors), hd.DINA(priors=gate), experience=True)
    ranks = []
    for seed in range(N_SETS):
        free = {node: np.array([rng.dirichlet(row) for row in own]) for node, own in alphas.items()}
        a, b, guess, slip = (prior.rvs(random_state=rng) for prior in (priors | gate).values())
        truth = model_of(
            free, hd.DiBello(ln_alphas=a, betas=b), hd.DINA(guess, slip), experience=False
        )
        estimator = hd.MCMCEstimator(
            n_draws=114, n_warmup=40, n_chains=1, seed=seed, show_progress=False
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", hd.ConvergenceWarning)
            draws = estimator.fit(start, draw_cases(truth, 60, 0.2, seed)).draws_.isel(
                chain=0, draw=slice(5, None, 6)
            )
        drawn = np.hstack(
            [draws["Skill"][:, ::2], draws["Free"][:, ::2], draws["Item"], draws["Gate"]]
        )
        ranks.append(
            (drawn < [free["Skill"][0, 0], *free["Free"][:, 0], a, b, guess, slip]).sum(axis=0)
        )
    p_values = [
        stats.chisquare(np.bincount(own // 2, minlength=10)).pvalue for own in np.transpose(ranks)
    ]
    least = 0.01 / len(p_values)
    say(
        f"ranks of {len(p_values)} true values among 19 draws, in {N_SETS} data sets: "
        f"the chi-squared tests of uniformity give p from {min(p_values):.3f} to {max(p_values):.3f} "
        f"(target above {least:.4f}: {verdict(min(p_values) > least)})"
    )
