"""One slope, shared among nodes of different shapes and families by the linear map alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, network
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.special import expit, ndtr, softmax

import pgmpy_hd as hd
from pgmpy_hd.learning.coordinates import Information

THETA = np.array([-1.0, 0.0, 1.0])
SLOPES = {"A": "slopes[T]", "B": "slopes[T]", "C": "slopes"}
LAW = hd.Law("slopes", list(SLOPES), pd.DataFrame({"slope": 1}, list(SLOPES)), sd=0)


@dataclass(frozen=True)
class Probit(hd.Family):
    def parameters(self, shape):
        return {"slopes": hd.Parameter(1.0), "level": hd.Parameter(0.0)}

    def table(self, values, shape):
        chance = ndtr(values["slopes"] * THETA + values["level"])
        return np.column_stack([1 - chance, chance])


def joint(slope, a, b1, b2, c):
    """Give P(A, B, C), with T summed out."""
    of_a, of_c = (np.c_[1 - p, p] for p in (expit(slope * THETA + a), ndtr(slope * THETA + c)))
    of_b = softmax(np.outer(slope * THETA, [0, 1, 2]) + np.array([0, b1, b1 + b2]), axis=1)
    return np.einsum("ta,tb,tc->abc", of_a, of_b, of_c) / 3


COUNTS = np.random.default_rng(0).multinomial(1500, joint(1.1, 0.3, 0.5, -0.4, -0.2).ravel())


def deviance(x):
    return -COUNTS @ np.log(joint(*x).ravel())


def shared_fit(kind, **options):
    data = pd.DataFrame(np.ndindex(2, 3, 2), columns=list("ABC")).assign(NumCases=COUNTS)
    model = network(
        ["TA", "TB", "TC"], latents="T", cpds=[cpd("T", [1 / 3] * 3, states=[-1, 0, 1])]
    )
    families = {"A": hd.Regression(), "B": hd.Regression("partial_credit"), "C": Probit()}
    return kind(families, laws={"slope": LAW}, **options).fit(model, data)


@pytest.fixture(scope="module")
def direct():
    """Give the maximum, the slope and its standard error, by a general optimiser."""
    best, steps = optimize.minimize(deviance, [1, 0, 0, 0, 0], tol=1e-7), 1e-3 * np.eye(5)
    hessian = [
        [deviance(x + t) - deviance(x - t) - deviance(y + t) + deviance(y - t) for t in steps]
        for x, y in zip(best.x + steps, best.x - steps, strict=True)
    ]
    return -best.fun, best.x[0], np.linalg.inv(np.array(hessian) / 4e-6)[0, 0] ** 0.5


def test_em_and_standard_errors(direct):
    fit = shared_fit(hd.ParametricEMEstimator)
    assert (fit.log_likelihood_, fit.n_parameters_) == (pytest.approx(direct[0], abs=1e-5), 5)
    found = fit.summary().loc[list(SLOPES.items()), ["estimate", "sd"]]
    assert_allclose(found, [direct[1:]] * 3, rtol=1e-3)


def test_mcmc(direct):
    fit = shared_fit(hd.MCMCEstimator, n_draws=300, n_warmup=100, n_chains=2)
    found = fit.summary().loc[list(SLOPES.items())]
    assert np.ptp(found["estimate"]) < 1e-12
    assert (abs(found["estimate"] - direct[1]) < 4 * direct[2] / found["ess"] ** 0.5 + 0.01).all()
    assert_allclose(found["sd"], direct[2], rtol=0.15)


@pytest.mark.parametrize("size", [20, 400])  # factored as a dense matrix, and as a sparse one
def test_an_information_with_a_border_is_solved_as_its_whole_matrix(size):
    rng = np.random.default_rng(0)
    local = sparse.diags_array([1.0, 5.0, 1.0], offsets=[-1, 0, 1], shape=(size, size)).tocsr()
    border, weights = np.linalg.qr(rng.normal(size=(size, 2)))[0], np.array([2.0, -1.0])
    whole = local.toarray() - border * weights @ border.T + 0.5 * np.eye(size)
    factored = Information(local, sparse.csr_array(border), weights).factored(0.5)
    vector = rng.normal(size=size)
    assert_allclose(whole @ factored.solve(vector), vector, atol=1e-5)
    assert factored.log_determinant() == pytest.approx(np.linalg.slogdet(whole)[1], rel=1e-6)
