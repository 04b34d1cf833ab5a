"""One Markov chain over all that is learned."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.charts import Chart, FamilyChart, JointChart, TableChart, family_chart
from pgmpy_hd.learning.em import Point
from pgmpy_hd.learning.family_tables import FamilyTables, MonotoneBlock
from pgmpy_hd.learning.free_tables import FreeTables
from pgmpy_hd.learning.gibbs import LangevinKernel, MonotoneKernel, draw_dirichlet
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.uncertainty.hamiltonian import HamiltonianKernel
from pgmpy_hd.uncertainty.information import observed_information

MAX_HAMILTONIAN_SIZE = 600
_MIXES_WELL = 0.3  # if the data hold this share of the information in every direction
_DISPERSION = 1.5  # of the starts, in posterior standard deviations


@dataclass(frozen=True)
class Chain:
    draws: Array  # draws by values
    history: Array  # iterations by (objective, log-likelihood)


class Sampler:
    """Draws the unobserved values and then the tables, and adds Hamiltonian steps where that is slow."""

    def __init__(
        self, parameters: Parameters, e_step: Callable[..., Any], mode: Point, unsettled: Array
    ) -> None:
        """``e_step`` draws counts if it is given a generator. ``unsettled`` marks the network's cells."""
        self._parameters, self._e_step, self._mode = parameters, e_step, mode.values
        self._hamiltonian = self._hamiltonian_kernel(mode, unsettled)
        self._kernels: dict[int, Any] = {}
        parts = zip(
            parameters.blocks,
            parameters.split(mode.values),
            parameters.pool(mode.counts),
            strict=True,
        )
        for number, (block, values, counts) in enumerate(parts):
            if isinstance(block, MonotoneBlock):
                self._kernels[number] = MonotoneKernel(block, values)
            elif isinstance(block, FreeTables):
                self._kernels[number] = None
            elif (
                isinstance(block, FamilyTables)
                and not self._hamiltonian
                and block.batch.coordinates.named
            ):
                self._kernels[number] = LangevinKernel(block, values, counts)

    def run(
        self, n_warmup: int, n_draws: int, seed: Any, on_iteration: Callable[[], Any] | None = None
    ) -> Chain:
        rng = np.random.default_rng(seed)
        kernels = {number: copy.copy(kernel) for number, kernel in self._kernels.items()}
        hamiltonian = copy.copy(self._hamiltonian)
        values, seen = self._start(rng), []
        chain = Chain(np.empty((n_draws, len(values))), np.zeros((n_warmup + n_draws, 2)))
        for iteration in range(n_warmup + n_draws):
            tuning = 1.5 / (iteration + 3) ** 0.6 if iteration < n_warmup else 0.0
            if kernels or not hamiltonian:
                values, *chain.history[iteration] = self._sweep(values, kernels, rng, tuning)
            if hamiltonian:
                values, *chain.history[iteration] = hamiltonian.step(
                    values, self._e_step, rng, tuning
                )
                if 0.1 * n_warmup < iteration <= 0.6 * n_warmup:
                    seen.append(values)
                elif seen and iteration < n_warmup:
                    hamiltonian.rescale(seen)
                    seen = []
            if iteration >= n_warmup:
                chain.draws[iteration - n_warmup] = values
            if on_iteration:
                on_iteration()
        return chain

    def _sweep(
        self, values: Array, kernels: dict[int, Any], rng: np.random.Generator, tuning: float
    ) -> tuple[Array, float, float]:
        parameters = self._parameters
        log_tables, log_prior = parameters.evaluate(values)
        log_likelihood, counts = self._e_step(log_tables, rng)
        values, pooled = values.copy(), parameters.pool(counts)
        parts = parameters.split(values)
        for number, kernel in kernels.items():
            block = parameters.blocks[number]
            if kernel is None and isinstance(block, FreeTables):
                parts[number][:] = draw_dirichlet(block, block.posterior(pooled[number]), rng)
            else:
                parts[number][:] = kernel.step(parts[number], pooled[number], rng, tuning)
        return values, log_likelihood + log_prior, log_likelihood

    def _start(self, rng: np.random.Generator) -> Array:
        values = self._mode.copy()
        for block, own in zip(self._parameters.blocks, self._parameters.split(values), strict=True):
            if isinstance(block, MonotoneBlock):  # the mode may lie on a constraint
                own += 1e-3 * (block.order.rising(np.ones(len(block.by_node(own)))).ravel() - own)
        if self._hamiltonian:
            chart, root = self._hamiltonian.chart, self._hamiltonian.root
            shift = np.clip(_DISPERSION * root @ rng.standard_normal(chart.size), -2, 2)
            moved = chart.values(chart.free(values) + shift, values)
            if self._parameters.legal(moved):
                return moved
        return values

    def _hamiltonian_kernel(self, mode: Point, unsettled: Array) -> HamiltonianKernel | None:
        parameters = self._parameters
        exact: dict[int, Chart] = {}
        smooth: dict[int, Chart] = {}
        parts = zip(
            parameters.blocks,
            parameters.split(mode.values),
            parameters.pool(unsettled),
            strict=True,
        )
        for number, (block, values, marks) in enumerate(parts):
            if isinstance(block, FamilyTables):
                exact[number], smooth[number] = FamilyChart(block), family_chart(block, values)
            elif type(block) is FreeTables:
                exact[number] = smooth[number] = TableChart(
                    block, values, (marks > 0) & (block.alphas > 0)
                )
        chart = JointChart(parameters, exact)
        if not 0 < chart.size <= MAX_HAMILTONIAN_SIZE:
            return None
        information = observed_information(
            JointChart(parameters, smooth), mode.values, self._e_step
        )
        scales = 1 / np.sqrt(np.maximum(chart.complete_information(mode.values, mode.counts), 0.1))
        shares = np.linalg.eigvalsh(information * scales * scales[:, None])
        if shares.min() > _MIXES_WELL and not any(
            isinstance(c, FamilyChart) for c in chart.charts.values()
        ):
            return None
        strengths, directions = np.linalg.eigh(information)
        return HamiltonianKernel(chart, directions / np.sqrt(np.maximum(strengths, 0.1)))
