"""The posterior as draws from Markov chains."""

from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.extras import import_extra
from pgmpy_hd.uncertainty.fit import Fit, Place
from pgmpy_hd.uncertainty.normal import Columns, Source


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
    def __init__(self, fit: Fit, draws: Array) -> None:
        """Take chains by draws by values."""
        self._fit, self._draws = fit, draws

    def _of_block(self, place: Place) -> Array:
        return np.moveaxis(self._fit.own(np.moveaxis(self._draws, 2, 0), place), 0, 2)

    def cells(self, place: Place, level: float, source: Source) -> Columns:
        draws = self._of_block(place)[..., place.values]
        if place.slots is not None:
            batch = self._fit.block(place).batch
            logs = batch.kernel.log_tables(draws.reshape(-1, draws.shape[2]), batch.ranks)
            draws = np.exp(logs).reshape(*draws.shape[:2], -1)[
                ..., place.cells.ravel() % place.cells.size
            ]
        return _described(draws, "mean", level)

    def parameters(self, place: Place, level: float, source: Source) -> Columns:
        return _described(self._of_block(place)[..., place.values], "estimate", level)

    def covariance(self, chosen: list[tuple[Place, Array]], source: Source) -> Array:
        parts = [self._of_block(place)[..., places] for place, places in chosen]
        draws = np.concatenate([self._draws[..., :0], *parts], axis=2)
        centred = (draws - draws.mean(axis=(0, 1))).reshape(draws.shape[0] * draws.shape[1], -1)
        return centred.T @ centred / (len(centred) - 1)

    def draws(self, n: int, rng: np.random.Generator, source: Source) -> list[Array]:
        pooled = np.concatenate(list(self._draws))
        return list(pooled[rng.choice(len(pooled), n, replace=n > len(pooled))])

    def labels(self, node: int, place: Place) -> list[str]:
        if place.slots is not None:
            return [slot.label for slot in place.slots]
        return list(map(self._fit.problem.network.shapes[node].cell_name, range(place.cells.size)))

    def dataset(self) -> Any:
        """Give a variable for each learned node, along its cells or its family's parameters."""
        xarray = import_extra("xarray", "mcmc", "MCMCEstimator")
        coordinates: dict[str, Any] = dict(
            zip(("chain", "draw"), map(np.arange, self._draws.shape), strict=False)
        )
        variables = {}
        for node, place in self._fit.places.items():
            name = str(self._fit.problem.network.nodes[node])
            while name in variables or name in coordinates or f"{name}_parameter" in variables:
                name += "_"
            variables[name] = (
                ("chain", "draw", f"{name}_parameter"),
                self._of_block(place)[..., place.values],
            )
            coordinates[f"{name}_parameter"] = self.labels(node, place)
        return xarray.Dataset(variables, coordinates)


def _described(draws: Array, centre: str, level: float) -> Columns:
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    r_hat, ess = mixing(draws)
    means = means_of(draws)
    sds = np.where(np.ptp(draws, axis=(0, 1)) == 0, 0, draws.std(axis=(0, 1), ddof=1))
    return {centre: means, "sd": sds, "lower": lower, "upper": upper, "r_hat": r_hat, "ess": ess}
