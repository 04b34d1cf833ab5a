"""One Markov chain: Gibbs sampling by data augmentation (Tanner and Wong 1987).

Each iteration draws every case's unobserved values, and then each block's values given those counts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array, joined
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.block import LEAST_INFORMATION, Kernel
from pgmpy_hd.learning.information import observed_information
from pgmpy_hd.learning.laws.spreads import Spreads
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.search.em import Point
from pgmpy_hd.uncertainty.mcmc.funnels import Funnels
from pgmpy_hd.uncertainty.mcmc.geometry import Geometry
from pgmpy_hd.uncertainty.mcmc.hamiltonian import Hamiltonian, Position
from pgmpy_hd.uncertainty.mcmc.spreads import SpreadStep

MAX_HAMILTONIAN_SIZE = 600  # each leapfrog step multiplies by a dense matrix of this size
_STEPS_PER_DRAW = 3.0  # E-steps for an independent Hamiltonian draw, times the step size
_SPARE_SWEEPS = 4  # iterations for each Gibbs sweep, where Hamiltonian steps move all that it does
_DISPERSION = 1.5  # of the starts, in posterior standard deviations
_ADAPTATION = (0.1, 0.6)  # the part of the warm-up whose draws correct the geometry


@dataclass(frozen=True)
class Chain:
    draws: Array  # draws by values
    history: Array  # iterations by (objective, log-likelihood)
    divergent: Array  # a mark for each draw
    sds: Array  # draws by laws


class Sampler:
    """Draws the unobserved values and then the tables, and adds Hamiltonian steps where that is slow."""

    def __init__(self, problem: Problem, engine: Engine, mode: Point) -> None:
        parameters, unsettled = problem.parameters, problem.cells_of(engine.unsettled())
        self._parameters, self._engine, self._mode = parameters, engine, mode
        self._parts = parameters.by_block(mode.values, mode.counts)
        self._exact = {
            number
            for number, (block, _, counts) in enumerate(self._parts)
            if block.exact_posterior(counts)
        }
        self._carried = _carried_values(problem)
        # Long steps would keep running into a confined block's constraints.
        self._cells = [
            None if block.is_confined else (marks > 0) & (block.alphas > 0)
            for block, _, marks in parameters.by_block(mode.values, unsettled)
        ]
        self._hamiltonian = self._hamiltonian_steps()
        self._spreads: SpreadStep | None = None
        if self._hamiltonian and any(law.learns_sd for law in problem.laws):
            space = self._hamiltonian.coordinates
            spreads = Spreads.observed(problem.laws, space, mode.values, mode.counts, engine)
            self._spreads = SpreadStep(spreads)
            self._hamiltonian = self._spreads.under(self._spreads.start, self._hamiltonian)

    def run(
        self,
        n_warmup: int,
        n_draws: int,
        seed: np.random.SeedSequence,
        on_iteration: Callable[[], object] | None = None,
    ) -> Chain:
        rng, hamiltonian = np.random.default_rng(seed), self._hamiltonian
        kernels = self._kernels()
        values, period = self._start(kernels, rng), self._sweep_period(kernels)
        position, seen = None, list[Position]()
        history, divergent = np.zeros((n_warmup + n_draws, 2)), np.zeros(n_draws, dtype=bool)
        sds = np.zeros((n_draws, len(self._parameters.laws)))
        chain = Chain(np.empty((n_draws, len(values))), history, divergent, sds)
        logs = self._spreads.start if self._spreads else np.zeros(0)
        for iteration in range(n_warmup + n_draws):
            # A Robbins-Monro rate: its sum diverges, and the sum of its squares does not.
            tuning = 1.5 / (iteration + 3) ** 0.6 if iteration < n_warmup else 0.0
            if (kernels or not hamiltonian) and iteration % period == 0:
                values, *scores = self._sweep(values, kernels, rng, tuning)
                position = None
            diverged = False
            if hamiltonian:
                transition = hamiltonian.step(position or hamiltonian.at(values), rng)
                position, diverged = transition.position, transition.diverged
                if self._spreads:
                    logs, hamiltonian, position = self._spreads.step(
                        logs, hamiltonian, position, rng
                    )
                values, scores = position.values, [position.objective, position.log_likelihood]
                hamiltonian = hamiltonian.tuned(transition.chance, tuning)
                if (
                    _ADAPTATION[0] * n_warmup < iteration <= _ADAPTATION[1] * n_warmup
                    and not self._spreads
                ):
                    seen.append(position)
                elif seen and iteration < n_warmup:
                    hamiltonian, seen = hamiltonian.adapted(seen), []
            chain.history[iteration] = scores
            if iteration >= n_warmup:
                chain.draws[iteration - n_warmup] = values
                divergent[iteration - n_warmup] = diverged
                if hamiltonian:
                    sds[iteration - n_warmup] = [law.sd for law in hamiltonian.coordinates.laws]
            if on_iteration:
                on_iteration()
        return chain

    def _kernels(self) -> dict[int, Kernel]:
        """An exact draw is always worth taking; any other only if no Hamiltonian step does its work."""
        moved = self._hamiltonian.coordinates.spans if self._hamiltonian else {}
        return {
            number: block.kernel(mode, counts)
            for number, (block, mode, counts) in enumerate(self._parts)
            if number in self._exact or (block.groups[0][0].independent() and number not in moved)
        }

    def _sweep(
        self, values: Array, kernels: dict[int, Kernel], rng: np.random.Generator, tuning: float
    ) -> tuple[Array, float, float]:
        log_tables, log_prior = self._parameters.evaluate(values)
        log_likelihood, counts = self._engine.expect(log_tables, rng)
        before, values, pooled = values, values.copy(), self._parameters.pool(counts)
        parts = self._parameters.split(values)
        for block, kernel in kernels.items():
            parts[block][:] = kernel.step(parts[block], pooled[block], rng, tuning)
        values[self._carried] = before[self._carried]
        return values, log_likelihood + log_prior, log_likelihood

    def _start(self, kernels: dict[int, Kernel], rng: np.random.Generator) -> Array:
        modes = enumerate(self._parameters.split(self._mode.values))
        values = joined([kernels[n].start if n in kernels else mode for n, mode in modes])
        if self._hamiltonian:
            coordinates, root = self._hamiltonian.coordinates, self._hamiltonian.geometry.root
            shift = np.clip(_DISPERSION * root @ rng.standard_normal(coordinates.size), -2, 2)
            moved = coordinates.to_values(coordinates.to_coordinates(values) + shift, values)
            if self._parameters.legal(moved):
                return moved
        return values

    def _sweep_period(self, kernels: dict[int, Kernel]) -> int:
        """A sweep costs two E-steps. Beside Hamiltonian steps it only helps to cross heavy tails."""
        pairs = [(self._cells[number], self._parts[number][0].alphas > 0) for number in kernels]
        is_spare = all(cells is not None and (cells == free).all() for cells, free in pairs)
        return _SPARE_SWEEPS if self._hamiltonian and is_spare else 1

    def _hamiltonian_steps(self) -> Hamiltonian | None:
        mode, parameters = self._mode, self._parameters
        coordinates = parameters.coordinates(mode.values, self._cells)
        # No block's own kernel knows of the laws that couple it to others.
        is_needed = parameters.laws or parameters.carried
        if not coordinates.size or (coordinates.size > MAX_HAMILTONIAN_SIZE and not is_needed):
            return None
        information = observed_information(coordinates, mode.values, self._engine)
        strengths, directions = np.linalg.eigh(information)
        root = directions / np.sqrt(np.maximum(strengths, LEAST_INFORMATION))
        # Leapfrog steps shrink with the fourth root of the dimension (Beskos and others 2013).
        step_size = (coordinates.size + 2) ** -0.25
        if self._exact.issuperset(coordinates.spans) and not is_needed:
            complete = coordinates.curvature(mode.values, mode.counts)
            if _sweeps_per_draw(root @ root.T, complete) < _STEPS_PER_DRAW / step_size:
                return None
        funnels = Funnels.found(coordinates, mode.values, (root**2).sum(axis=1))
        geometry = Geometry(funnels, funnels.centre, root)
        return Hamiltonian(coordinates, parameters.legal, self._engine.expect, geometry, step_size)


def _sweeps_per_draw(covariance: Array, complete: Array) -> float:
    """Give the longest autocorrelation time of a coordinate under data augmentation alone.

    With the covariance S and the complete-data information C, the lag-1 autocorrelation is the
    fraction of missing information (Liu, Wong and Kong 1994), and all lags sum to 2 S C S - S.
    """
    return float(
        (2 * ((covariance @ complete) * covariance).sum(axis=1) / covariance.diagonal() - 1).max()
    )


def _carried_values(problem: Problem) -> Array:
    """Mark the values under earlier batches' joint law, which only Hamiltonian steps may move."""
    parameters, marks = problem.parameters, np.zeros(len(problem.parameters.start), dtype=bool)
    nodes = parameters.carried.nodes if parameters.carried else []
    for place in filter(None, map(parameters.places.get, nodes)):
        if place.block.is_confined:
            raise InputError(
                f"MCMC cannot go on from the monotone table of {shown(place.member.shape.variable)}, "
                "which has learned incomplete cases. Fit all the cases at once, or use "
                "ParametricEMEstimator."
            )
        marks[place.values] = True
    return marks
