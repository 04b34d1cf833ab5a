"""The uncertainty of a point estimate: exactly Dirichlet where it can be, and otherwise normal."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import gammaln, xlogy

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import InputError
from pgmpy_hd.families.coordinates import Coordinates
from pgmpy_hd.learning.charts import Chart, JointChart, TableChart, family_chart
from pgmpy_hd.learning.em import EStep
from pgmpy_hd.learning.family_tables import FamilyTables, MonotoneBlock
from pgmpy_hd.learning.free_tables import FreeTables
from pgmpy_hd.learning.gibbs import draw_dirichlet
from pgmpy_hd.uncertainty.fit import Fit, Place
from pgmpy_hd.uncertainty.information import (
    MAX_PARAMETERS,
    NEGLIGIBLE,
    Normal,
    observed_information,
)

Columns = dict[str, Array]
Source = Callable[[], EStep]  # gives the E-step, and is called only if the cases are needed


class NormalPosterior:
    """NaN stands wherever a quantity rests on a boundary or is not identified."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._parameters = fit.problem.parameters
        tally = fit.problem.tally
        self._negligible = NEGLIGIBLE * min(1.0, abs(tally.total_weight) / tally.n_rows)
        self._coupled = [m > 0 for m in self._parameters.pool(fit.problem.cells_of(fit.unsettled))]
        self._normal: Normal | None = None

    def is_exact(self, place: Place) -> bool:
        return (
            type(self._fit.block(place)) is FreeTables
            and not self._coupled[place.block][place.cells].any()
        )

    def cells(self, place: Place, level: float, source: Source) -> Columns:
        fit, cells = self._fit, place.cells.ravel()
        if self.is_exact(place):
            return self._beta(place, level)
        means = np.exp(fit.block(place).log_tables(fit.own(fit.values, place)))[cells]
        sds = np.linalg.norm(self._factors(place, cells, "cell_slopes", source), axis=1)
        return {"mean": means, **_intervals(means, sds, 0.0, 1.0, level)}

    def parameters(self, place: Place, level: float, source: Source) -> Columns:
        estimates = self._fit.own(self._fit.values, place)[place.values]
        sds = np.linalg.norm(self._factors(place, place.values, "value_slopes", source), axis=1)
        bounds = self._fit.block(place).batch.coordinates
        return {
            "estimate": estimates,
            **_intervals(estimates, sds, bounds.lower, bounds.upper, level),
        }

    def covariance(self, chosen: list[tuple[Place, Array]], source: Source) -> Array:
        ends = np.cumsum([0, *(len(places) for _, places in chosen)])
        result, rows, factors = np.zeros((ends[-1], ends[-1])), [], []
        for (place, places), start, stop in zip(chosen, ends, ends[1:], strict=False):
            if self.is_exact(place):
                result[start:stop, start:stop] = self._dirichlet_covariance(place, places)
            else:
                rows.append(np.arange(start, stop))
                factors.append(self._factors(place, places, "value_slopes", source))
        if rows:
            coupled, stacked = np.concatenate(rows), np.vstack(factors)
            result[np.ix_(coupled, coupled)] = stacked @ stacked.T
        unknown = np.isnan(result.diagonal())
        result[unknown] = result[:, unknown] = np.nan
        return result

    def draws(self, n: int, rng: np.random.Generator, source: Source) -> list[Array]:
        """What has no standard error stays at its estimate."""
        fit, root = self._fit, self._approximation(source).root
        draws = []
        for _ in range(n):
            for share in 0.5 ** (np.arange(200) // 20):  # graded curves must not cross
                shift = share * root @ rng.standard_normal(root.shape[1])
                values = self._chart.values(self._chart.free(fit.values) + shift, fit.values)
                if self._parameters.legal(values):
                    break
            parts = zip(
                self._parameters.blocks,
                self._parameters.split(values),
                fit.pooled_counts,
                self._coupled,
                strict=True,
            )
            for block, own, counts, coupled in parts:
                if isinstance(block, MonotoneBlock):
                    weights = block.by_node(own * (block.row_sums(block.posterior(counts)) + 1e-9))
                    own[:] = block.order.fit(weights, block.by_node(own)).ravel()
                elif isinstance(block, FreeTables):
                    own[~coupled] = draw_dirichlet(block, block.posterior(counts), rng)[~coupled]
            draws.append(values)
        return draws

    def log_marginal_likelihood(self, log_likelihood: float) -> float:
        fit, free = self._fit, self._fit.problem.free
        if not all(map(self.is_exact, fit.places.values())):
            raise InputError("The marginal likelihood needs free tables. Compare bic_ instead.")
        if free is None:
            return log_likelihood
        block, counts = free.block, fit.pooled_counts[0]
        if ((block.alphas == 0) & (counts != 0)).any() or (counts < 0).any():
            raise InputError(
                "The marginal likelihood needs an alpha above 0 in each cell that has cases."
            )
        rows = [np.add.reduceat(cells, block.row_starts) for cells in (block.alphas, counts)]
        by_cell, by_row = (
            (gammaln(a[n > 0] + n[n > 0]) - gammaln(a[n > 0])).sum()
            for a, n in ((block.alphas, counts), rows)
        )
        return float(
            log_likelihood - xlogy(counts, fit.values[: len(counts)]).sum() + by_cell - by_row
        )

    def _alphas(self, place: Place) -> tuple[Array, Array, Array]:
        """Give the block's posterior alphas, their row sums, and the cells of unknown spread."""
        block = self._fit.block(place)
        alphas = block.posterior(self._fit.pooled_counts[place.block])
        totals = block.row_sums(alphas)
        # A zero that the model declared is known. One that merely was not seen is not.
        declared = (block.given == 0) & (alphas == 0)
        unseen = (alphas == 0) & ~declared
        lonely = (alphas == totals) & (block.row_sums(unseen.astype(int)) > 0)
        return alphas, totals, unseen | lonely

    def _beta(self, place: Place, level: float) -> Columns:
        cells = place.cells.ravel()
        alphas, totals, unknown = (array[cells] for array in self._alphas(place))
        means = self._fit.own(self._fit.values, place)[cells]
        spread = (alphas > 0) & (alphas < totals)
        columns = {"mean": means, "sd": np.sqrt(means * (1 - means) / (totals + 1))}
        for name, share in (("lower", (1 - level) / 2), ("upper", (1 + level) / 2)):
            columns[name] = means.copy()
            columns[name][spread] = stats.beta.ppf(share, alphas[spread], (totals - alphas)[spread])
        return {
            n: np.where(unknown & (n != "mean"), np.nan, column) for n, column in columns.items()
        }

    def _dirichlet_covariance(self, place: Place, places: Array) -> Array:
        _, totals, unknown = (array[places] for array in self._alphas(place))
        means = self._fit.own(self._fit.values, place)[places]
        rows = np.searchsorted(self._fit.block(place).row_starts, places, side="right")
        covariance = (
            (np.diag(means) - np.outer(means, means)) * (rows[:, None] == rows) / (totals + 1)
        )
        return np.where(unknown, np.nan, covariance)

    @cached_property
    def _chart(self) -> JointChart:
        charts: dict[int, Chart] = {}
        for number, block in enumerate(self._parameters.blocks):
            values = self._parameters.split(self._fit.values)[number]
            if isinstance(block, FamilyTables):
                charts[number] = family_chart(block, values)
            elif isinstance(block, FreeTables):
                interior = (block.posterior(self._fit.pooled_counts[number]) > self._negligible) & (
                    values > 0
                )
                charts[number] = TableChart(
                    block,
                    values,
                    interior & (self._coupled[number] | isinstance(block, MonotoneBlock)),
                )
        return JointChart(self._parameters, charts)

    def _approximation(self, source: Source) -> Normal:
        if self._normal is None:
            fit, chart = self._fit, self._chart
            if chart.size > MAX_PARAMETERS:
                raise InputError(
                    f"Standard errors are limited to {MAX_PARAMETERS:,} free parameters that depend on "
                    f"each other, and this fit has {chart.size:,}. Use MCMCEstimator."
                )
            e_step = source() if any(map(np.any, self._coupled)) else lambda _: (0.0, fit.counts)
            information = observed_information(chart, fit.values, e_step)
            self._normal = Normal(
                information, chart.complete_information(fit.values, fit.counts), self._negligible
            )
        return self._normal

    def _factors(self, place: Place, places: Array, method: str, source: Source) -> Array:
        """Give a row for each quantity, such that the products of rows are the covariances."""
        fit, normal, block = self._fit, self._approximation(source), self._fit.block(place)
        values, chart = fit.own(fit.values, place), self._chart.charts.get(place.block)
        factors = np.zeros((len(places), normal.root.shape[1] + 1))
        unknown = np.zeros(len(places), dtype=bool)
        if chart is not None:
            slopes, span = getattr(chart, method)(values, places), self._chart.spans[place.block]
            factors[:, 1:], unknown = slopes @ normal.root[span], normal.unknown(slopes, span)
        if isinstance(block, FreeTables):
            possible = (block.given > 0) | (values > 0)
            moving = getattr(chart, "marked", np.zeros(len(values), dtype=bool))
            unknown |= (~moving & possible & (block.row_sums(possible.astype(int)) > 1))[places]
        if isinstance(block, MonotoneBlock):
            unknown |= block.pooled_cells(values)[places]
        factors[unknown] = np.nan
        return factors


def _intervals(estimates: Array, sds: Array, lower: object, upper: object, level: float) -> Columns:
    """Build the intervals on the scale without bounds."""
    lowers, uppers = (
        np.broadcast_to(np.asarray(bound), len(estimates)) for bound in (lower, upper)
    )
    columns = {"sd": sds, "lower": estimates.copy(), "upper": estimates.copy()}
    for low, high in set(zip(lowers.tolist(), uppers.tolist(), strict=True)):
        alike = (lowers == low) & (uppers == high) & (sds != 0)
        scale, own = Coordinates((low,), (high,), (0,), ()), estimates[alike, None]
        reach = stats.norm.ppf((1 + level) / 2) * ratio(
            sds[alike, None], scale.jacobian(own)[:, 0], np.nan
        )
        columns["lower"][alike] = scale.values(scale.free(own) - reach, own)[:, 0]
        columns["upper"][alike] = scale.values(scale.free(own) + reach, own)[:, 0]
    return columns
