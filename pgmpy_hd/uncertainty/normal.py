"""The uncertainty of a point estimate: exactly Dirichlet where it can be, and otherwise Laplace's."""

from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from pgmpy_hd.arrays import Array, joined, ratio, spans_of
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.learning.coordinates import Coordinates
from pgmpy_hd.learning.information import observed_information
from pgmpy_hd.learning.layout import Place
from pgmpy_hd.learning.parametric.bijector import Transform
from pgmpy_hd.learning.rows import DirichletRows
from pgmpy_hd.uncertainty.beta import BetaCopula, beta_intervals, shrinkage, widened
from pgmpy_hd.uncertainty.exact import beta_summary, dirichlet_covariance
from pgmpy_hd.uncertainty.fit import NEGLIGIBLE_CASES, Columns, Fit, LazyEngine
from pgmpy_hd.uncertainty.laplace import Laplace
from pgmpy_hd.uncertainty.laws import pooled_means
from pgmpy_hd.uncertainty.sandwich import gradient_variance

MAX_PARAMETERS = 10_000  # their information takes 0.8 GB
# An illegal draw is tried again, and after every twenty failures with half the spread.
_SPREADS = np.repeat(0.5 ** np.arange(10), 20)


class NormalPosterior:
    """NaN stands wherever a quantity rests on a boundary or is not identified.

    Under a survey's design, intervals are as wide as Student's with its degrees of freedom.
    """

    is_normal = True

    def __init__(self, fit: Fit, show_progress: bool) -> None:
        self._show_progress = show_progress
        self._fit, self._parameters = fit, fit.problem.parameters
        tally = fit.problem.tally
        self._negligible = NEGLIGIBLE_CASES * min(1.0, abs(tally.total_weight) / tally.n_rows)
        self._laplace: Laplace | None = None
        self._centres: Array | None = None
        self._family_sds: Array | None = None  # by value

    def cells(self, place: Place, level: float, get_engine: LazyEngine) -> Columns:
        fit, span = self._fit, self._fit.problem.network.span(place.member.node)
        level = fit.sample.normal_level(level)
        if place.member.parameters:
            means, laplace = fit.tables[span], self._approximation(get_engine)
            jacobian = sparse.diags_array(means) @ self._log_jacobian[span]
            sds = np.where(laplace.unknown(jacobian, jacobian), np.nan, laplace.sds(jacobian))
            lower, upper = place.member.bounds()
            bounds, capped = (0 * means, 0 * means + 1), bool(np.isfinite(upper - lower).all())
            return {"mean": means, **wald_intervals(means, sds, *bounds, level, capped)}
        means, cells = fit.values[place.values], place.member.cells.ravel()
        if dirichlet := self._dirichlet_of(place):
            return beta_summary(dirichlet, cells, means, level)
        sds, no_prior = self._cell_sds(place, get_engine)[0], place.block.alphas[cells] == 0
        return {"mean": means, **widened(beta_intervals(means, sds, level), means, no_prior, level)}

    def parameters(self, place: Place, level: float, get_engine: LazyEngine) -> Columns:
        if self._family_sds is None:  # all at once take little longer than one node's
            chosen = joined([at.values for at in self._fit.places.values() if at.member.parameters])
            found = np.zeros(len(self._fit.values))
            found[chosen] = self._sds(chosen, get_engine)
            self._family_sds = found
        estimates, sds = self._fit.values[place.values], self._family_sds[place.values]
        centres, level = self._means(get_engine)[place.values], self._fit.sample.normal_level(level)
        return _widened_to(estimates, wald_intervals(centres, sds, *place.member.bounds(), level))

    def law(self, number: int, level: float, get_engine: LazyEngine) -> Columns:
        problem, coordinates = self._fit.problem, self._coordinates
        law, rows, sd = problem.laws[number], coordinates.rows[number], coordinates.laws[number].sd
        level = self._fit.sample.normal_level(level)
        if law.learns_sd:
            self._fit.sample.check_simple(f"The learned sd of the law {shown(law.name)}")
        both = self._fit.values, self._means(get_engine)
        estimates, centres = (law.estimates(coordinates.of_blocks(v)[rows]) for v in both)
        jacobian = sparse.csr_array(law.solution[:, : len(rows)]) @ coordinates.map[rows]
        laplace = self._approximation(get_engine)
        # Even if all values were known, their deviations would leave the coefficients open.
        sds = np.hypot(laplace.sds(jacobian), sd * np.linalg.norm(law.solution, axis=1))
        sds[laplace.unknown(jacobian, jacobian)] = np.nan
        reach = sds * stdtrit(law.df if law.learns_sd else np.inf, (1 + level) / 2)
        table = np.column_stack([estimates, sds, centres - reach, centres + reach])
        if law.learns_sd and problem.spreads:
            table = np.vstack([table, [sd, *problem.spreads.described(number, level)]])
        return _widened_to(
            table[:, 0], dict(zip(("sd", "lower", "upper"), table.T[1:], strict=True))
        )

    def _means(self, get_engine: LazyEngine) -> Array:
        """Give the values on which intervals are centred: the mode, unless laws pool them."""
        if self._centres is None:
            fit, space, root = self._fit, self._coordinates, self._approximation(get_engine).root
            information = partial(self._information, get_engine=get_engine)
            self._centres = pooled_means(fit, space, root[:, : space.size], information)
        return self._centres

    def _information(self, values: Array, get_engine: LazyEngine) -> Array:
        fit, space = self._fit, self._coordinates
        if space.size and self._parameters.learns_any(fit.problem.cells_of(fit.unsettled)):
            engine = fit.problem.batches.joined_to(get_engine())
            return observed_information(space, values, engine, self._show_progress)
        return space.curvature(values, fit.all_counts)

    def covariance(self, chosen: list[tuple[Place, list[int]]], get_engine: LazyEngine) -> Array:
        sizes = [len(own) for _, own in chosen]
        parts = [(*pair, span) for pair, span in zip(chosen, spans_of(sizes), strict=True)]
        coupled = [part for part in parts if not self._dirichlet_of(part[0])]
        root = self._approximation(get_engine).root if coupled else np.zeros((0, 0))
        factors, sds = np.zeros((sum(sizes), root.shape[1])), np.zeros(sum(sizes))
        for place, own, span in coupled:
            factors[span] = self._value_jacobian[place.values[own]] @ root
            if place.member.parameters:
                sds[span] = self._sds(place.values[own], get_engine)
            else:
                sds[span], shrunk = (column[own] for column in self._cell_sds(place, get_engine))
                factors[span] *= shrunk[:, None]
        result = factors @ factors.T
        np.fill_diagonal(result, sds**2)
        for place, own, span in parts:
            if dirichlet := self._dirichlet_of(place):
                means = self._fit.values[place.values[own]]
                result[span, span] = dirichlet_covariance(
                    dirichlet, place.member.values[own], means
                )
        unknown = np.isnan(result.diagonal())
        result[unknown] = result[:, unknown] = np.nan
        return result

    def variances(self, gradients: Array, get_engine: LazyEngine) -> Array:
        """Give those of some quantities, from their gradients by the log tables, centred in each row."""
        fit, parameters = self._fit, self._parameters
        laplace, by_coordinate = self._approximation(get_engine), gradients @ self._log_jacobian
        variances = ((by_coordinate @ laplace.root) ** 2).sum(axis=1)
        jacobian = sparse.csr_array(by_coordinate)
        unknown = laplace.unknown(jacobian, jacobian)
        (learned,) = (parameters.sources < len(parameters.alphas)).nonzero()
        entries = np.ones(len(learned)), (learned, parameters.sources[learned])
        squares = (
            gradients @ sparse.csr_array(entries, (len(fit.tables), len(parameters.alphas)))
        ) ** 2
        alphas = fit.posterior_alphas
        is_free = parameters.value_positions() >= 0
        # Exact cells have no coordinates, nor have those with next to no cases.
        alone = is_free & ((joined(self._exact) > 0) | (alphas <= self._negligible))
        variances += squares @ ratio(alone, alphas)
        unknown |= squares @ (alone & (alphas <= 0)) > NEGLIGIBLE_CASES**2
        return np.where(unknown, np.nan, variances)

    def draws(self, n: int, rng: np.random.Generator, get_engine: LazyEngine) -> list[Array]:
        """What has no standard error stays at its estimate."""
        root, coordinates = self._approximation(get_engine).root, self._coordinates
        centre = coordinates.to_coordinates(self._fit.values)
        copula = BetaCopula(centre, root, coordinates.logits, coordinates.runs)
        return [self._draw(root, copula, rng) for _ in range(n)]

    def probe(self, step: float, get_engine: LazyEngine) -> Array:
        """Move what `draws` cannot, so that all that rests on it changes by about ``step``."""
        fit, space, rng = self._fit, self._coordinates, np.random.default_rng(0)
        shift = step * self._approximation(get_engine).blind_direction(rng)
        values = space.to_values(space.to_coordinates(fit.values) + shift, fit.values)
        places = self._parameters.value_positions()
        empty = places[
            (places >= 0) & (fit.posterior_alphas <= 0)
        ]  # of rows without a prior or cases
        values[empty] *= 1 + step * rng.uniform(-1, 1, len(empty))
        return values

    def _draw(self, root: Array, copula: BetaCopula, rng: np.random.Generator) -> Array:
        fit = self._fit
        for spread in _SPREADS:
            shift = spread * (root @ rng.standard_normal(root.shape[1]))
            values = self._coordinates.to_values(copula.moved(shift), fit.values)
            if self._parameters.legal(values):
                break
        parts = zip(self._parameters.split(values), self._dirichlets, self._exact, strict=True)
        for draw, dirichlet, exact in parts:
            if dirichlet:
                draw[exact] = dirichlet.draw(rng)[exact]
        return (
            self._confined(values)
            if any(b.is_confined for b in self._parameters.blocks)
            else values
        )

    def _confined(self, values: Array) -> Array:
        """Project a draw back within the constraints: an M-step that takes it for the counts."""
        for block, draw, counts in self._parameters.by_block(values, self._fit.all_counts):
            if block.is_confined:
                experience = np.zeros(len(draw))
                for member, *_ in block.groups:  # the trace of weight keeps a row without counts
                    experience[member.values] = (
                        _row_totals(block.alphas + counts, member.cells) + 1e-9
                    )
                draw[:] = block.maximize(draw, draw * experience - block.alphas, thorough=True)
        return values

    @cached_property
    def _dirichlets(self) -> list[DirichletRows | None]:
        parts = zip(self._parameters.blocks, self._fit.pooled_counts, strict=True)
        return [block.exact_posterior(counts) for block, counts in parts]

    @cached_property
    def _exact(self) -> list[Array]:
        """Mark, by block, the cells that have a closed form and only observed counts."""
        unsettled = self._parameters.pool(self._fit.problem.cells_of(self._fit.unsettled))
        pairs = zip(unsettled, self._dirichlets, strict=True)
        is_simple = self._fit.sample.is_simple
        return [(marks == 0) & bool(dirichlet and is_simple) for marks, dirichlet in pairs]

    def _dirichlet_of(self, place: Place) -> DirichletRows | None:
        is_exact = self._exact[place.number][place.member.cells].all()
        return self._dirichlets[place.number] if is_exact else None

    @cached_property
    def _coordinates(self) -> Coordinates:
        return self._fit.interior(self._negligible, self._exact)

    @cached_property
    def _log_jacobian(self) -> sparse.csr_array:
        return self._coordinates.log_jacobian(self._fit.values)

    @cached_property
    def _value_jacobian(self) -> sparse.csr_array:
        return self._coordinates.value_jacobian(self._fit.values)

    @cached_property
    def _on_constraints(self) -> Array:
        parts = zip(self._parameters.blocks, self._parameters.split(self._fit.values), strict=True)
        return np.concatenate([block.on_constraints(values) for block, values in parts])

    def _approximation(self, get_engine: LazyEngine) -> Laplace:
        if self._laplace is None:
            fit, coordinates = self._fit, self._coordinates
            if coordinates.size > MAX_PARAMETERS:
                raise InputError(
                    f"Standard errors are limited to {MAX_PARAMETERS:,} free parameters that depend on "
                    f"each other, and this fit has {coordinates.size:,}. Use MCMCEstimator."
                )
            information = self._information(fit.values, get_engine)
            complete = coordinates.fisher(fit.values, fit.all_counts)[1].diagonal()
            laplace = Laplace(information, complete, self._negligible, self._show_progress)
            pulls = np.zeros((coordinates.size, 0))
            if spreads := fit.problem.spreads:
                pulls = spreads.pulls(coordinates, fit.values)
            if fit.sample.sampling and coordinates.size:
                laplace.sandwich(
                    gradient_variance(fit, coordinates, get_engine()) + pulls @ pulls.T
                )
            else:
                laplace.allow_for(pulls)
            self._laplace = laplace
        return self._laplace

    def _sds(self, values: Array, get_engine: LazyEngine) -> Array:
        """Give the delta method's sds of the values at these positions."""
        laplace, jacobian = self._approximation(get_engine), self._value_jacobian[values]
        own = jacobian.tocoo()
        is_own = self._coordinates.own_values[own.col] == values[own.row]
        own.data = own.data * (is_own | ~np.isin(own.row, own.row[is_own]))
        unknown = laplace.unknown(jacobian, own.tocsr()) | self._on_constraints[values]
        return np.where(unknown, np.nan, laplace.sds(jacobian))

    def _cell_sds(self, place: Place, get_engine: LazyEngine) -> tuple[Array, Array]:
        """Give the sds of a free table's Betas, and their ratios to the delta method's."""
        cells, alphas = place.member.cells, place.block.alphas
        means, sds = self._fit.values[place.values], self._sds(place.values, get_engine)
        possible = (means > 0) | (self._parameters.start[place.values] > 0)
        has_rivals = possible.reshape(cells.shape).sum(axis=1).repeat(cells.shape[1]) > 1
        sds[(sds == 0) & possible & has_rivals] = np.nan  # no coordinate moves it: on a boundary
        shrunk = shrinkage(means, sds, _row_totals(alphas, cells))
        sds *= shrunk
        # A cell that has a prior, but is too rare to show in the information, follows its row.
        experience = _row_totals(alphas + self._fit.pooled_counts[place.number], cells)
        rarer = np.minimum(means, 1 - means) * experience <= 2 * NEGLIGIBLE_CASES
        has_prior = (alphas[cells].ravel() > 0) & (
            alphas[cells].ravel() < _row_totals(alphas, cells)
        )
        rare = np.isnan(sds) & rarer & has_prior & ~self._on_constraints[place.values]
        sds[rare] = np.sqrt(means * (1 - means) / (experience + 1))[rare]
        return sds, shrunk


def _widened_to(estimates: Array, intervals: Columns) -> Columns:
    """Make intervals that are centred elsewhere contain the estimates."""
    lower, upper = (
        np.minimum(intervals["lower"], estimates),
        np.maximum(intervals["upper"], estimates),
    )
    return {"estimate": estimates, "sd": intervals["sd"], "lower": lower, "upper": upper}


def _row_totals(by_cell: Array, cells: Array) -> Array:
    """Give each of a table's cells, which are rows by states, the sum of its row."""
    return by_cell[cells].sum(axis=1).repeat(cells.shape[1])


def wald_intervals(
    estimates: Array, sds: Array, lowers: Array, uppers: Array, level: float, capped: bool = True
) -> Columns:
    """Build Wald's intervals on the scale without bounds.

    Near a bound that scale stretches without end, so ``capped`` ones reach at most twice as far as
    they would on the values' own scale, about as those of a single counted case do.
    """
    columns = {"sd": sds, "lower": estimates.copy(), "upper": estimates.copy()}
    deviate = ndtri((1 + level) / 2)
    for low, high in set(zip(lowers.tolist(), uppers.tolist(), strict=True)):
        alike = (lowers == low) & (uppers == high) & (sds != 0)
        transform, values = Transform((low,), (high,), (0,), ()), estimates[alike, None]
        reach = deviate * ratio(sds[alike, None], transform.jacobian(values)[:, 0], np.nan)
        centre = transform.to_coordinates(values)
        columns["lower"][alike] = transform.to_values(centre - reach, values)[:, 0]
        columns["upper"][alike] = transform.to_values(centre + reach, values)[:, 0]
    if capped:
        columns["lower"] = np.maximum(columns["lower"], estimates - 2 * deviate * sds)
        columns["upper"] = np.minimum(columns["upper"], estimates + 2 * deviate * sds)
    return columns
