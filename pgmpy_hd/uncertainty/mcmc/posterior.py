"""The posterior as draws from Markov chains."""

from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.extras import import_extra
from pgmpy_hd.learning.layout import Place
from pgmpy_hd.uncertainty.fit import Columns, Fit, LazyEngine


def mixing(draws: Array) -> tuple[Array, Array]:
    """Give R-hat and the bulk effective sample size of chains by draws by quantities; NaN for a constant."""
    statistics = import_extra("arviz_stats.base", "mcmc", "MCMCEstimator").array_stats
    if len(draws) == 1:  # R-hat needs two chains, and the halves of one will do
        draws = draws[0, : draws.shape[1] // 2 * 2].reshape(2, draws.shape[1] // 2, -1)
    moving = np.ptp(draws, axis=(0, 1)) > 0
    r_hat, ess = np.full((2, draws.shape[2]), np.nan)
    if moving.any():
        with np.errstate(all="ignore"):  # a chain that is stuck has no variance
            r_hat[moving] = statistics.rhat(draws[..., moving], chain_axis=0, draw_axis=1)
            ess[moving] = statistics.ess(draws[..., moving], chain_axis=0, draw_axis=1)
    return r_hat, ess


def means_of(draws: Array) -> Array:
    """Average chains by draws by quantities, without rounding one that is constant."""
    return np.where(np.ptp(draws, axis=(0, 1)) == 0, draws[0, 0], draws.mean(axis=(0, 1)))


class DrawnPosterior:
    is_normal = False

    def __init__(self, fit: Fit, draws: Array, sds: Array, seed: int | None) -> None:
        """Take chains by draws by values, and by laws."""
        self._fit, self._draws = fit, draws
        self._laws = _law_draws(fit, draws, sds, np.random.default_rng(seed))

    def _of_node(self, place: Place) -> Array:
        return self._draws[..., place.values]

    def cells(self, place: Place, level: float, get_engine: LazyEngine) -> Columns:
        return _described(place.member.tables(self._of_node(place)), "mean", level)

    def parameters(self, place: Place, level: float, get_engine: LazyEngine) -> Columns:
        return _described(self._of_node(place), "estimate", level)

    def law(self, number: int, level: float, get_engine: LazyEngine) -> Columns:
        return _described(self._laws[number], "estimate", level)

    def covariance(self, chosen: list[tuple[Place, list[int]]], get_engine: LazyEngine) -> Array:
        parts = [self._draws[..., place.values[own]] for place, own in chosen]
        draws = np.concatenate([self._draws[..., :0], *parts], axis=2)
        centred = (draws - draws.mean(axis=(0, 1))).reshape(draws.shape[0] * draws.shape[1], -1)
        return centred.T @ centred / (len(centred) - 1)

    def variances(self, gradients: Array, get_engine: LazyEngine) -> Array:
        raise NotImplementedError("Compute the quantity for each draw instead.")

    def probe(self, step: float, get_engine: LazyEngine) -> Array:
        return self._fit.values

    def draws(self, n: int, rng: np.random.Generator, get_engine: LazyEngine) -> list[Array]:
        pooled = np.concatenate(list(self._draws))
        return list(pooled[rng.choice(len(pooled), n, replace=n > len(pooled))])

    def dataset(self) -> Any:
        """Give a variable for each learned node, along its cells or parameters, and for each law."""
        xarray = import_extra("xarray", "mcmc", "MCMCEstimator")
        n_chains, n_draws, _ = self._draws.shape
        coordinates: dict[str, Any] = {"chain": np.arange(n_chains), "draw": np.arange(n_draws)}
        variables = {}
        named = [
            (
                at.member.shape.variable,
                self._of_node(at),
                map(at.member.label, range(len(at.values))),
            )
            for at in self._fit.places.values()
        ]
        laws = zip(self._fit.problem.laws, self._laws, strict=True)
        named += [(law.name, draws, map(str, law.rows)) for law, draws in laws]
        for owner, draws, labels in named:
            name = str(owner)
            while name in variables or name in coordinates or f"{name}_parameter" in variables:
                name += "_"
            variables[name] = ("chain", "draw", f"{name}_parameter"), draws
            coordinates[f"{name}_parameter"] = list(labels)
        return xarray.Dataset(variables, coordinates)


def _law_draws(fit: Fit, draws: Array, sds: Array, rng: np.random.Generator) -> list[Array]:
    """Give each law's chains by draws by rows. Given the values, its coefficients are normal."""
    coupled, result = fit.problem.parameters.coupled, list[Array]()
    x = np.apply_along_axis(coupled.of_blocks, 2, draws) if coupled.laws else draws
    for number, (law, rows) in enumerate(zip(fit.problem.laws, coupled.rows, strict=True)):
        sd = sds[..., [number]]
        noise = sd * rng.standard_normal((*sd.shape[:2], len(law.design))) @ law.solution.T
        coefficients = law.estimates(x[..., rows]) + noise
        result.append(np.concatenate([coefficients, sd], axis=2) if law.learns_sd else coefficients)
    return result


def _described(draws: Array, centre: str, level: float) -> Columns:
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    r_hat, ess = mixing(draws)
    means = means_of(draws)
    sds = np.where(np.ptp(draws, axis=(0, 1)) == 0, 0, draws.std(axis=(0, 1), ddof=1))
    return {centre: means, "sd": sds, "lower": lower, "upper": upper, "r_hat": r_hat, "ess": ess}
