"""What is known in closed form about rows whose posterior is exactly Dirichlet."""

import numpy as np
from scipy import stats
from scipy.special import gammaln, xlogy

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.learning.rows import DirichletRows
from pgmpy_hd.uncertainty.fit import Columns, Fit


def beta_summary(law: DirichletRows, cells: Array, means: Array, level: float) -> Columns:
    alphas, totals = law.alphas[cells], law.rows.sums(law.alphas)[cells]
    spread = (alphas > 0) & (alphas < totals)
    columns = {"sd": np.sqrt(means * (1 - means) / (totals + 1))}
    for name, share in (("lower", (1 - level) / 2), ("upper", (1 + level) / 2)):
        columns[name] = means.copy()
        columns[name][spread] = stats.beta.ppf(share, alphas[spread], (totals - alphas)[spread])
    unknown = _of_unknown_spread(law)[cells]
    return {"mean": means} | {name: np.where(unknown, np.nan, c) for name, c in columns.items()}


def dirichlet_covariance(law: DirichletRows, cells: Array, means: Array) -> Array:
    rows = np.searchsorted(law.rows.starts, cells, side="right")
    within_rows = (np.diag(means) - np.outer(means, means)) * (rows[:, None] == rows)
    covariance = within_rows / (law.rows.sums(law.alphas)[cells] + 1)
    return np.where(_of_unknown_spread(law)[cells], np.nan, covariance)


def log_evidence_ratio(fit: Fit) -> float:
    """Give the log probability of complete data under the prior, less that under the estimates."""
    total = 0.0
    for block, values, counts in fit.problem.parameters.by_block(fit.values, fit.counts):
        if (prior := block.exact_posterior(np.zeros(len(counts)))) is None:
            raise InputError("The marginal likelihood needs free tables. Compare bic_ instead.")
        total += _log_evidence(prior, counts) - xlogy(counts, values).sum()
    return total


def _log_evidence(prior: DirichletRows, counts: Array) -> float:
    if ((prior.alphas == 0) & (counts != 0)).any() or (counts < 0).any():
        raise InputError(
            "The marginal likelihood needs an alpha above 0 in each cell that has cases."
        )

    def log_rising_factorials(alphas: Array, counts: Array) -> float:
        seen = counts > 0
        return (gammaln(alphas[seen] + counts[seen]) - gammaln(alphas[seen])).sum()

    by_cell = log_rising_factorials(prior.alphas, counts)
    by_row = log_rising_factorials(prior.rows.totals(prior.alphas), prior.rows.totals(counts))
    return float(by_cell - by_row)


def _of_unknown_spread(law: DirichletRows) -> Array:
    """A zero that the model declared is known. One that merely was not seen is not."""
    unseen = (law.alphas == 0) & (law.given != 0)
    lonely = (law.alphas == law.rows.sums(law.alphas)) & (law.rows.sums(unseen) > 0)
    return unseen | lonely
