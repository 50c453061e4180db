"""REML for a linear mixed model with effects by respondent, crossed with independent effects by scenario.

    Var(y) = σ² (D + W T² W′),    D = blockdiag(I + Zᵢ Λ Λ′ Zᵢ′),    T diagonal

D has one small block for each respondent and W one column for each effect of each scenario, so by Woodbury's identity
the cost is linear in the respondents and no n × n matrix is needed. Bates et al. (2015) give the criterion.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from epistemic_modality.core.errors import NotEstimable

SINGULAR = 1e-4
"""lme4's threshold for a relative standard deviation of zero."""


@dataclass(frozen=True)
class Blocks:
    """The model's matrices as arrays of (respondent, row, column), all respondents having as many rows.

    The likelihood does not change when a respondent's rows are rotated, so a long block is replaced by the R
    of its QR decomposition. A short one is padded with zeros. `n` remembers the true number of rows.
    """

    x: NDArray
    z: NDArray
    w: NDArray
    y: NDArray
    n: int
    z_terms: NDArray | None = None
    """Numbers each column's term, from 0. A term's effects are independent and share a variance. With None, each
    column has a variance of its own, and all are correlated."""
    w_terms: NDArray | None = None
    """The same for `w`. With None, its columns are one term."""

    @classmethod
    def of(cls, x: NDArray, z: NDArray, w: NDArray, y: NDArray, respondent: NDArray) -> "Blocks":
        columns = np.column_stack([x, z, w, y])[np.argsort(respondent, kind="stable")]
        sizes = np.unique(respondent, return_counts=True)[1]
        stack = np.zeros((len(sizes), min(sizes.max(), columns.shape[1]), columns.shape[1]))
        for padded, rows in zip(stack, np.split(columns, np.cumsum(sizes)[:-1]), strict=True):
            padded[: len(rows)] = np.linalg.qr(rows, mode="r") if len(rows) > len(padded) else rows
        x, z, w, y = np.split(stack, np.cumsum([x.shape[1], z.shape[1], w.shape[1]]), axis=2)
        return cls(x, z, w, y[..., 0], len(columns))

    @cached_property
    def z_pattern(self) -> NDArray:
        """For each parameter of Λ, a matrix with 1 where it stands."""
        identity = np.eye(self.z.shape[2])
        if self.z_terms is not None:
            return _members(self.z_terms)[:, None] * identity
        rows, columns = np.tril_indices(len(identity))
        return identity[rows, :, None] * identity[columns, None]

    @cached_property
    def w_pattern(self) -> NDArray:
        """For each parameter of T, a row with 1 where it stands on the diagonal."""
        return np.ones((1, self.w.shape[2])) if self.w_terms is None else _members(self.w_terms)


def _members(terms: NDArray) -> NDArray:
    return np.eye(terms.max() + 1)[:, terms]


@dataclass(frozen=True)
class Fit:
    blocks: Blocks
    coefficients: NDArray
    respondent_covariance: NDArray
    scenario_variances: NDArray
    """One for each term of `w`."""
    residual_variance: float
    criterion: float
    singular: bool


def flat(blocks: NDArray) -> NDArray:
    """Respondents' rows, one below the other."""
    *lead, respondents, rows, columns = blocks.shape
    return blocks.reshape(*lead, respondents * rows, columns)


def fit_reml(blocks: Blocks) -> Fit:
    theta = np.append(blocks.z_pattern.trace(axis1=1, axis2=2) > 0, np.ones(len(blocks.w_pattern)))
    # Below this gradient, rounding hides any further gain.
    tol = 2e-8 * blocks.n
    # Signs of Λ's columns and of T don't matter, so the search needs no bounds and a zero is an ordinary point.
    for _ in range(3):
        search = optimize.minimize(lambda at: _profile(at, blocks)[:2], theta, jac=True, method="BFGS", tol=tol)
        theta = search.x
        if np.abs(search.jac).max() < 1e-6 * blocks.n:
            return _profile(theta, blocks)[2]
    raise NotEstimable("The mixed model did not converge.")


def _profile(theta: NDArray, blocks: Blocks) -> tuple[float, NDArray, Fit]:
    """The REML criterion with β and σ² profiled out, its gradient, and the fit at this point."""
    rows, p = blocks.x.shape[1:]
    lambdas, tau = np.split(theta, [len(blocks.z_pattern)])
    factor = np.einsum("r,rij->ij", lambdas, blocks.z_pattern)
    scaled = blocks.z @ factor
    d = np.eye(rows) + scaled @ scaled.mT
    d_inverse = np.linalg.inv(d)

    # Scenario effects join the fixed effects as penalised columns.
    t = np.concatenate([blocks.x, (tau @ blocks.w_pattern) * blocks.w], axis=2)
    dt = d_inverse @ t
    normal = flat(t).T @ flat(dt) + np.diag(np.arange(t.shape[2]) >= p)
    normal_inverse = np.linalg.inv(normal)
    solution = normal_inverse @ (flat(dt).T @ blocks.y.ravel())
    py = d_inverse @ (blocks.y - t @ solution)[..., None]
    variance = float(blocks.y.ravel() @ py.ravel()) / (blocks.n - p)
    criterion = (
        np.linalg.slogdet(d)[1].sum()
        + np.linalg.slogdet(normal)[1]
        + (blocks.n - p) * (1 + np.log(2 * np.pi * variance))
    )

    # With P the REML projection, the derivative by the covariance of effects E is E′PE − (E′Py)(E′Py)′ / σ².
    def derivative(ede: NDArray, edt: NDArray, epy: NDArray) -> NDArray:
        return ede - edt @ normal_inverse @ edt.mT - epy @ epy.mT / variance

    zt, wt = blocks.z.mT, flat(blocks.w).T
    by_respondent = derivative(zt @ d_inverse @ blocks.z, zt @ dt, zt @ py).sum(axis=0)
    by_scenario = blocks.w_pattern @ np.diag(derivative(wt @ flat(d_inverse @ blocks.w), wt @ flat(dt), wt @ flat(py)))
    gradient = 2 * np.append(np.einsum("rij,ij->r", blocks.z_pattern, by_respondent @ factor), by_scenario * tau)

    deviations = [*np.linalg.svd(factor, compute_uv=False), *(abs(tau) if blocks.w.size else [])]
    fit = Fit(
        blocks,
        solution[:p],
        variance * factor @ factor.T,
        variance * tau**2,
        variance,
        float(criterion),
        singular=bool(min(deviations, default=1) < SINGULAR),
    )
    return criterion, gradient, fit
