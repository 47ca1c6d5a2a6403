"""The kernels of an LS-SVM and the linear system that trains it (Tong & Yu, section 3.1)."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgWarning, eigh, lapack

from soesn._utils.types import Array
from soesn.checks import check_count, check_number

Indices = NDArray[np.intp]

KERNELS = ("rbf", "linear", "poly")
MAX_SAMPLES = 20_000  # The kernel matrix then takes 3.2 GB.

# Kernel values are made in strips of about this many, which stay in the processor's cache.
_STRIP = 2**16
# Kernel values below exp(-80) change no digit of a solution. We set them to zero, because their
# products are subnormal numbers, on which the factorisation runs many times slower.
_LOWEST_EXPONENT = -80.0
# A pivot below this share of the largest diagonal entry leaves only a few correct digits.
_SMALLEST_PIVOT = 1e-11


@dataclass(frozen=True)
class Kernel:
    """A kernel function, with its settings checked."""

    name: str
    sigma: float
    degree: int

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise ValueError(f"kernel must be one of {KERNELS}, found {self.name!r}")
        check_scale("sigma", self.sigma)
        check_count("degree", self.degree)

    def matrix(self, X: Array) -> Array:
        """K(X, X). Only the upper triangle is filled: it is all that LAPACK reads."""
        left, right = self._factors(X, X)
        matrix = np.zeros((len(X), len(X)))
        height = max(16, _STRIP // len(X))
        for i in range(0, len(X), height):
            products = np.matmul(left[i : i + height], right[i:].T, out=matrix[i : i + height, i:])
            if self.name == "rbf":
                np.fill_diagonal(products, 0.0)  # Rounding leaves a distance from x to itself.
            self._finish(products)
        return matrix

    def apply(self, X: Array, support: Array, weights: Array) -> Array:
        """K(X, support) @ weights, without ever holding that matrix."""
        left, right = self._factors(X, support)
        height = max(16, _STRIP // len(support))
        strips = (left[i : i + height] @ right.T for i in range(0, len(X), height))
        return np.concatenate([self._finish(products) @ weights for products in strips])

    def _factors(self, X: Array, support: Array) -> tuple[Array, Array]:
        """Two matrices whose product is the kernel's argument, so that BLAS does the work."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "poly":
                left, right = X / self.sigma, support / self.sigma
            else:
                # The bias absorbs a shift of the inputs, and centred ones keep their digits.
                centre = support.mean(axis=0)
                scale = self.sigma if self.name == "rbf" else 1.0
                left, right = (X - centre) / scale, (support - centre) / scale
            lengths = [np.einsum("ij,ij->i", side, side) for side in (left, right)]
        largest = np.max([length.max() for length in lengths])
        power = self.degree if self.name == "poly" else 1
        if not np.log10(largest + 1) * power < 150:
            raise ValueError(
                f"the {self.name} kernel overflows at sigma={self.sigma:g} on inputs as large as "
                f"{max(np.abs(X).max(), np.abs(support).max()):g}; standardise them"
            )
        if self.name != "rbf":
            return left, right
        return (
            np.column_stack([left, -lengths[0] / 2, np.ones(len(left))]),
            np.column_stack([right, np.ones(len(right)), -lengths[1] / 2]),
        )

    def _finish(self, products: Array) -> Array:
        """Turn the products of `_factors` into kernel values, in place."""
        if self.name == "poly":
            products += 1
            products **= self.degree
        elif self.name == "rbf":
            matters = products > _LOWEST_EXPONENT
            np.exp(np.clip(products, _LOWEST_EXPONENT, 0, out=products), out=products)
            if not matters.all():
                products *= matters
        return products


def check_size(n_samples: int) -> None:
    """Refuse a training set whose kernel matrix would be too large."""
    if n_samples > MAX_SAMPLES:
        raise ValueError(
            f"an LS-SVM takes at most {MAX_SAMPLES:,} samples, found {n_samples:,}: its kernel "
            f"matrix would need {8e-9 * n_samples**2:,.1f} GB. Train on a subset"
        )


def check_scale(name: str, value: Any) -> float:
    """Return γ or σ if its square and its reciprocal are still ordinary numbers."""
    if not 1e-100 <= check_number(name, value) <= 1e100:
        raise ValueError(f"{name} must lie between 1e-100 and 1e100, found {value!r}")
    return float(value)


def merge_repeats(X: Array, targets: Array) -> tuple[Indices, Array, Indices, Indices]:
    """Merge equal rows: the first of each kind, its mean target, its count, and each row's kind.

    Under a squared loss, m copies of a row equal one row of weight m with their mean target.
    So the model is the same, from a system that is smaller and better conditioned.
    """
    rows = np.ascontiguousarray(X + 0.0)  # Adding zero turns -0.0 into 0.0.
    keys = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    first, kinds = np.unique(first[kinds], return_inverse=True)  # In the order of `X`.
    counts = np.bincount(kinds)
    sums = np.zeros((len(first), targets.shape[1]))
    np.add.at(sums, kinds, targets)
    return first, sums / counts[:, None], counts, kinds


class System:
    """The bordered system ``[[0, 1ᵀ], [1, K + diag(ridge)]] [b; α] = [0; y]``, factorised.

    H = K + diag(ridge) is positive definite, so one Cholesky factorisation gives H⁻¹1 and H⁻¹y,
    and those give b and α. Where the ridge is too small to survive rounding, H is singular in
    floating point, and we raise its smallest eigenvalues to the level of that rounding.
    The result is then finite but not exact, so we warn, as we do when H is nearly singular.
    """

    def __init__(self, kernel: Kernel, X: Array, ridge: Array | float) -> None:
        def regularised() -> Array:
            matrix = kernel.matrix(X)
            matrix.flat[:: len(X) + 1] += ridge
            return matrix.T  # In Fortran order, which LAPACK factorises in place.

        matrix = regularised()
        largest = matrix.diagonal().max()
        self._factor, failed = lapack.dpotrf(matrix, lower=1, overwrite_a=1, clean=0)
        if failed or self._factor.diagonal().min() ** 2 < _SMALLEST_PIVOT * largest:
            warnings.warn(
                f"1/gamma is lost in rounding beside the values of the {kernel.name} kernel, so "
                "the fit may be inaccurate. Lower gamma or standardise the inputs"
                + (", or raise sigma" if kernel.name == "poly" else ""),
                LinAlgWarning,
                stacklevel=4,
            )
        self._root: Array | None = None  # H⁻¹ = rootᵀ root, if Cholesky's method fails.
        if failed:
            del self._factor, matrix
            values, vectors = eigh(regularised(), overwrite_a=True, check_finite=False)
            floor = values[-1] * len(X) * np.finfo(float).eps
            vectors /= np.sqrt(np.maximum(values, floor))
            self._root = vectors.T

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """α, of shape (samples, outputs), and b, of shape (outputs,)."""
        mean = targets.mean(axis=0)
        solved = self._divide(np.column_stack([np.ones(len(targets)), targets - mean]))
        ones, rest = solved[:, :1], solved[:, 1:]
        bias = rest.sum(axis=0) / ones.sum()
        return rest - ones * bias, bias + mean

    def held_out_residuals(self, targets: Array, ends: Indices) -> Array:
        """y − f(x) for each block of rows, where f is trained on all the other blocks.

        With C the block of the bordered matrix's inverse that gives α from y, the residuals of the
        rows g are C[g, g]⁻¹ α[g]. Blocks are consecutive and stop at `ends`. This call uses up the
        factorisation.
        """
        alpha, _ = self.solve(targets)
        ones = self._divide(np.ones((len(targets), 1)))
        border = ones / np.sqrt(ones.sum())
        triangular = self._root is None
        root = self._root
        if root is None:
            root = lapack.dtrtri(self._factor, lower=1, overwrite_c=1)[0]
            del self._factor
        residuals = np.empty_like(alpha)
        for start, end in pairwise([0, *ends]):
            rows = slice(start, end)
            if triangular:
                root[rows, rows] = np.tril(root[rows, rows])
            columns = root[start if triangular else 0 :, rows]
            block = columns.T @ columns - border[rows] @ border[rows].T
            residuals[rows] = np.linalg.solve(block, alpha[rows])
        return residuals

    def _divide(self, columns: Array) -> Array:
        """H⁻¹ @ columns."""
        if self._root is not None:
            return self._root.T @ (self._root @ columns)
        return np.asarray(lapack.dpotrs(self._factor, columns, lower=1)[0])
