"""Effective samples per second, beside JAGS. Both times include the warm-up."""

import shutil
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import stats

import pgmpy_hd as hd
from benchmarks.data import draw_cases, example_network, network_of, one_skill_test, table
from benchmarks.harness import at_most, check_agreement, compare, duration, say, timed
from pgmpy_hd.uncertainty.mcmc.relabeling import align

# Slopes and intercepts that mirt estimates for LSAT7 (Bock and Lieberman 1970).
_SLOPES = np.array([1.116, 1.213, 1.895, 0.806, 0.850])
_INTERCEPTS = np.array([1.861, 0.816, 1.848, 0.479, 1.860])
_IRT = """model {
  for (j in 1:J) {
    a[j] ~ dnorm(0, 1)
    b[j] ~ dnorm(0, 1 / 2.5^2)
    for (k in 1:5) { p[k, j] <- ilogit(1.7 * (exp(a[j]) * theta[k] - b[j])) }
  }
  for (i in 1:N) {
    z[i] ~ dcat(share)
    for (j in 1:J) { y[i, j] ~ dbern(p[z[i], j]) }
  }
}"""
_CLASSES = """model {
  share ~ ddirch(ones_c)
  for (j in 1:J) { for (k in 1:C) { p[j, k, 1:K] ~ ddirch(ones_k) } }
  for (i in 1:N) {
    z[i] ~ dcat(share)
    for (j in 1:J) { y[i, j] ~ dcat(p[j, z[i], ]) }
  }
}"""


def against_jags() -> None:
    if not shutil.which("jags"):
        say("JAGS is not installed (Debian's jags)")
        return
    pairs = zip(np.log(_SLOPES / 1.7), -_INTERCEPTS / 1.7, strict=True)
    data = draw_cases(one_skill_test([hd.DiBello(ln_alphas=a, betas=b) for a, b in pairs]), 1000)
    constants = {"theta": stats.norm.ppf(np.arange(0.1, 1, 0.2)), "share": [0.2] * 5}
    seconds, draws = _jags(_IRT, {"y": data.to_numpy(int), **constants}, {}, ["a", "b"], 8000)
    ours, dataset = _ours(one_skill_test([hd.DiBello()] * 5), data)
    mine = np.stack([dataset[item] for item in data], axis=3).reshape(2, -1, 10)
    _report("the LSAT7 model, 1,000 takers", ours, mine, seconds, draws)
    _latent_classes(n_cases=500, n_items=10, n_states=3, n_classes=3, n_iterations=2000)
    _latent_classes(n_cases=216, n_items=4, n_states=2, n_classes=2, n_iterations=20_000)


def with_gaps() -> None:
    """MCMC at its defaults on ``alarm``, in E-steps for each effective draw of the worst cell."""
    truth = example_network("alarm")
    model, data = hd.Network(truth.edges), draw_cases(truth, 1000, missing=0.1)
    em = hd.HyperDirichletEstimator(max_iter=200, tol=0, show_progress=False)
    with warnings.catch_warnings(action="ignore", category=hd.ConvergenceWarning):
        e_step = timed(lambda: em.fit(model, data), 1, time.process_time)[0] / 200
    mcmc = hd.MCMCEstimator(show_progress=False)
    seconds, _ = timed(lambda: mcmc.fit(model, data), 1, time.process_time)
    ess = min(mcmc.table_summary(node)["ess"].min() for node in model)
    say(
        f"{duration(seconds)} for at least {ess:.0f} effective draws; an E-step: {duration(e_step)}"
    )
    at_most("E-steps for an effective draw", seconds / ess / e_step, 4.4)
    gaps = [
        abs(a.values - b.values).max()
        for a, b in zip(em.parameters_, mcmc.parameters_, strict=True)
    ]
    check_agreement("EM's and MCMC's cells at most", max(gaps), 0.05)


def _latent_classes(
    n_cases: int, n_items: int, n_states: int, n_classes: int, n_iterations: int
) -> None:
    rng, items = np.random.default_rng(0), [f"Item{i}" for i in range(n_items)]
    slopes = np.multiply.outer(rng.uniform(0.7, 1.5, n_items), np.linspace(-1.4, 1.4, n_classes))
    if n_classes > 2:  # in one order for all items, a middle class would be a mix of the outer two
        slopes = rng.permuted(slopes, axis=1)
    chances = np.exp(np.multiply.outer(slopes, np.linspace(-0.5, 0.5, n_states)))
    chances /= chances.sum(axis=2, keepdims=True)
    shares = np.arange(2, n_classes + 2) / np.arange(2, n_classes + 2).sum()
    cpds = [
        table(item, rows, {"Class": n_classes}) for item, rows in zip(items, chances, strict=True)
    ]
    model = network_of([table("Class", shares, {}), *cpds], ["Class"])
    data = draw_cases(model, n_cases)
    given = {"y": data.to_numpy(int) + 1, "C": n_classes, "K": n_states}
    given |= {"ones_c": [1] * n_classes, "ones_k": [1] * n_states}
    seconds, draws = _jags(
        _CLASSES, given, {"p": chances, "share": shares}, ["p", "share"], n_iterations
    )
    ours, dataset = _ours(model, data, prior_type="K2")
    cells = np.stack([dataset[item] for item in items], axis=2).reshape(2, -1, *chances.shape)
    in_r_order = cells.transpose(0, 1, 4, 3, 2).reshape(2, cells.shape[1], -1)
    mine = np.concatenate([in_r_order, dataset["Class"]], axis=2)
    mine, draws = (_relabelled(own, chances) for own in (mine, draws))
    _report(f"{n_classes} classes, {n_items} items, {n_cases:,} cases", ours, mine, seconds, draws)


def _relabelled(draws: Any, truth: Any) -> Any:
    """Match each draw's classes to the true ones, so that swapped labels count against no one."""
    n_items, n_classes, n_states = truth.shape
    cells = np.arange(truth.size).reshape(n_states, n_classes, n_items).swapaxes(0, 1)
    places = np.column_stack([cells.reshape(n_classes, -1), truth.size + np.arange(n_classes)])
    reference = np.append(truth.ravel(order="F"), np.zeros(n_classes))
    flat = draws.reshape(-1, draws.shape[2]).copy()
    align(flat, [places], reference)
    return flat.reshape(draws.shape)


def _ours(model: Any, data: Any, **options: Any) -> tuple[float, Any]:
    estimator = hd.MCMCEstimator(n_draws=2000, n_chains=2, show_progress=False, **options)
    seconds, _ = timed(lambda: estimator.fit(model, data), repeats=1)
    return seconds, estimator.draws_


def _report(work: str, ours: float, mine: Any, theirs: float, draws: Any) -> None:
    sizes = [array_stats.ess(own, chain_axis=0, draw_axis=1) for own in (mine, draws)]
    compare(
        f"{work}, an effective draw",
        ours / sizes[0].min(),
        "JAGS",
        theirs / sizes[1].min(),
        10,
    )
    errors = mine.std(axis=(0, 1)) * np.sqrt(1 / sizes[0] + 1 / sizes[1])
    gaps = np.abs(mine.mean(axis=(0, 1)) - draws.mean(axis=(0, 1))) / errors
    say(
        f"the least effective sample sizes are {sizes[0].min():.0f} and JAGS's {sizes[1].min():.0f}"
    )
    check_agreement("in Monte Carlo errors, the means at most", gaps.max(), 5)


def _dump(values: dict[str, Any]) -> str:
    lines = []
    for name, value in values.items():
        array = np.asarray(value)
        numbers = f"c({', '.join(map(str, array.ravel(order='F').tolist()))})"
        lines.append(
            f"{name} <- structure({numbers}, .Dim = c{array.shape})"
            if array.ndim > 1
            else f"{name} <- {numbers}"
        )
    return "\n".join(lines) + "\n"


def _jags(
    model: str, data: dict[str, Any], start: dict[str, Any], watched: list[str], n: int
) -> tuple[float, Any]:
    """Run two chains. Give the seconds, and chains by draws by parameters."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.bug").write_text(model)
        (folder / "data.R").write_text(
            _dump({**data, "N": len(data["y"]), "J": data["y"].shape[1]})
        )
        script = ["model in model.bug", "data in data.R", "compile, nchains(2)"]
        for chain in (1, 2):
            seed = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain}\n'
            (folder / f"start{chain}.R").write_text(_dump(start) + seed)
            script.append(f"parameters in start{chain}.R, chain({chain})")
        script += [
            "initialize",
            "update 500",
            *(f"monitor {name}" for name in watched),
            f"update {n}",
            "coda *",
            "exit",
        ]
        (folder / "run.cmd").write_text("\n".join(script) + "\n")
        seconds, _ = timed(
            lambda: subprocess.run(
                ["jags", "run.cmd"], cwd=folder, capture_output=True, check=True
            ),
            1,
        )
        chains = [
            np.loadtxt(folder / f"CODAchain{chain}.txt", usecols=1).reshape(-1, n).T
            for chain in (1, 2)
        ]
    return seconds, np.array(chains)
