"""Least squares support vector machines (Tong & Yu, section 3.1; Suykens & Vandewalle, 1999).

The model is f(x) = Σ αᵢ K(x, xᵢ) + b, and training solves one linear system::

    ⎡ 0   1ᵀ ⎤ ⎡ b ⎤   ⎡ 0 ⎤
    ⎣ 1   H  ⎦ ⎣ α ⎦ = ⎣ y ⎦,   where H = K + I / γ.
"""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import LinAlgError, LinAlgWarning, cho_solve, cholesky, lapack
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from soesn._utils.types import Array
from soesn.checks import check_choice, check_count, check_number

Indices = NDArray[np.intp]

KERNELS = ("rbf", "linear", "poly")
MAX_SAMPLES = 20_000  # The kernel matrix then takes 3.2 GB.

_ROWS_PREDICTED_AT_ONCE = 1000
# Smaller values of the RBF kernel change no digit of a solution. We set them to zero, because their
# products are subnormal numbers, on which the factorisation runs many times slower.
_NEGLIGIBLE = 1e-35
# A pivot below this share of the largest diagonal entry leaves only a few correct digits.
_SMALLEST_PIVOT = 1e-11


@dataclass(frozen=True)
class _Kernel:
    name: str
    sigma: float
    degree: int

    def __call__(self, support: Array, X: Array | None = None) -> Array:
        """K(support, X), or K(support, support)."""
        if self.name != "poly":
            # The bias absorbs a shift of the inputs, and centred ones keep their digits.
            centre = support.mean(axis=0)
            support, X = support - centre, None if X is None else X - centre
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "linear":
                K = linear_kernel(support, X)
            elif self.name == "poly":
                K = polynomial_kernel(support, X, self.degree, gamma=1 / self.sigma**2, coef0=1)
            else:
                K = rbf_kernel(support, X, gamma=1 / (2 * self.sigma**2))
                K *= K > _NEGLIGIBLE
        if not K.max() < 1e150:
            raise ValueError(
                f"the {self.name} kernel overflows at sigma={self.sigma:g}; standardise the inputs"
            )
        return K


def _factorise(kernel: _Kernel, X: Array, ridge: Array) -> Array:
    """The lower triangular L with L Lᵀ = H = K + diag(ridge)."""
    H = kernel(X).T  # In Fortran order, which is factorised in place.
    diagonal = H.diagonal() + ridge
    np.fill_diagonal(H, diagonal)
    try:
        L = cholesky(H, lower=True, overwrite_a=True, check_finite=False)
        if L.diagonal().min() ** 2 >= _SMALLEST_PIVOT * diagonal.max():
            return L
    except LinAlgError:
        # H is singular in floating point. A ridge as large as the rounding errors mends that.
        H = kernel(X).T
        np.fill_diagonal(H, diagonal + len(X) * np.finfo(float).eps * diagonal.sum())
        L = cholesky(H, lower=True, overwrite_a=True, check_finite=False)
    warnings.warn(
        f"1/gamma is so small beside the values of the {kernel.name} kernel that it is lost in "
        "rounding, and the fit may be inaccurate. Lower gamma or standardise the inputs"
        + (", or raise sigma" if kernel.name == "poly" else ""),
        LinAlgWarning,
        stacklevel=4,
    )
    return L


def _solve(L: Array, y: Array) -> tuple[Array, Array]:
    """α and b for each column of y: b = 1ᵀH⁻¹y / 1ᵀH⁻¹1, and α = H⁻¹(y − b)."""
    mean = y.mean(axis=0)  # Centred targets keep their digits.
    from_ones = cho_solve((L, True), np.ones((len(y), 1)), check_finite=False)
    from_y = cho_solve((L, True), y - mean, check_finite=False)
    b = from_y.sum(axis=0) / from_ones.sum()
    return from_y - from_ones * b, b + mean


def _held_out_residuals(L: Array, y: Array, group_sizes: Indices) -> Array:
    """y − f(x) for each group of consecutive rows, where f is trained on all the other groups.

    With α = C y, the residuals of the rows g are C[g, g]⁻¹ α[g]. This overwrites L.
    """
    alpha, _ = _solve(L, y)
    from_ones = cho_solve((L, True), np.ones(len(y)), check_finite=False)
    L_inverse, _ = lapack.dtrtri(L, lower=True, overwrite_c=True)
    residuals = np.empty_like(alpha)
    for start, stop in pairwise([0, *group_sizes.cumsum()]):
        g = slice(start, stop)
        columns = L_inverse[start:, g]  # The rows above are zero.
        C = columns.T @ columns - np.outer(from_ones[g], from_ones[g] / from_ones.sum())
        residuals[g] = np.linalg.solve(C, alpha[g])
    return residuals


def _merge_repeats(X: Array, targets: Array) -> tuple[Indices, Array, Indices, Indices]:
    """Merge equal rows: the first of each kind, its mean target, its count, and each row's kind.

    Under a squared loss, m copies of a row equal one row of weight m with their mean target.
    So the model is the same, from a system that is smaller and better conditioned.
    """
    _, first, kinds = np.unique(X, axis=0, return_index=True, return_inverse=True)
    first, kinds = np.unique(first[kinds.ravel()], return_inverse=True)  # In the order of `X`.
    counts = np.bincount(kinds)
    sums = np.zeros((len(first), targets.shape[1]))
    np.add.at(sums, kinds, targets)
    return first, sums / counts[:, None], counts, kinds


class _LSSVM(BaseEstimator):
    def __init__(
        self, gamma: float = 1.0, sigma: float = 1.0, *, kernel: str = "rbf", degree: int = 3
    ) -> None:
        self.gamma = gamma
        self.sigma = sigma
        self.kernel = kernel
        self.degree = degree

    def _settings(self, n_samples: int) -> tuple[float, _Kernel]:
        """γ and the kernel, checked."""
        _check_size(n_samples)
        check_choice("kernel", self.kernel, KERNELS)
        for name, value in {"gamma": self.gamma, "sigma": self.sigma}.items():
            if not 1e-100 <= check_number(name, value) <= 1e100:
                raise ValueError(f"{name} must lie between 1e-100 and 1e100, found {value!r}")
        degree = check_count("degree", self.degree)
        return float(self.gamma), _Kernel(self.kernel, float(self.sigma), degree)

    def _fit(self, X: Array, targets: Array) -> None:
        """Fit `targets` of shape (samples,) or (samples, outputs)."""
        gamma, kernel = self._settings(len(X))
        first, means, counts, _ = _merge_repeats(X, targets.reshape(len(X), -1))
        support = X[first]
        alpha, bias = _solve(_factorise(kernel, support, 1 / (gamma * counts)), means)
        if targets.ndim == 1:
            alpha, bias = alpha[:, 0], bias[0]
        self.kernel_, self.support_vectors_ = kernel, support
        self.dual_coef_, self.intercept_ = alpha, bias

    def _held_out_outputs(self, X: Array, targets: Array, groups: ArrayLike | None) -> Array:
        gamma, kernel = self._settings(len(X))
        labels = np.arange(len(X)) if groups is None else np.asarray(groups)
        if labels.shape != (len(X),):
            raise ValueError(f"X has {len(X)} rows, but groups has shape {labels.shape}")
        folds = np.unique(labels, return_inverse=True)[1]
        if not folds.any():
            raise ValueError("holding out a group needs two groups or more, found one")
        order = np.argsort(folds, kind="stable")
        # Copies of a row merge only within a group, since they are held out together.
        first, means, counts, kinds = _merge_repeats(
            np.column_stack([X, folds])[order], targets.reshape(len(X), -1)[order]
        )
        L = _factorise(kernel, X[order[first]], 1 / (gamma * counts))
        residuals = _held_out_residuals(L, means, np.bincount(folds[order[first]]))
        outputs = np.empty((len(X), means.shape[1]))
        outputs[order] = (means - residuals)[kinds]
        return outputs.reshape(targets.shape)

    def _outputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "dual_coef_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        sums = [
            self.kernel_(self.support_vectors_, rows[batch]).T @ self.dual_coef_
            for batch in gen_batches(len(rows), _ROWS_PREDICTED_AT_ONCE)
        ]
        return np.concatenate(sums) + self.intercept_


class LSSVMRegressor(MultiOutputMixin, RegressorMixin, _LSSVM):
    """Least squares support vector regression, with one output or several.

    It minimises ½‖w‖² + ½γ Σ eᵢ², where eᵢ = yᵢ − wᵀφ(xᵢ) − b, and predicts
    f(x) = Σ αᵢ K(x, xᵢ) + b. Training takes memory n² and time n³ for n distinct rows, and
    more than 20,000 rows are refused. The inputs are not scaled: standardise them first.

    Parameters
    ----------
    gamma : float
        γ, the paper's `gam`: the weight of the errors, like an SVM's C. A small value smooths.
        It is not scikit-learn's `gamma`, which sets a kernel's width.
    sigma : float
        σ, the kernel's width, in the units of the inputs.
    kernel : {"rbf", "linear", "poly"}
        exp(−‖x − x′‖² / 2σ²), xᵀx′, or (1 + xᵀx′ / σ²) to the power `degree`.
    degree : int
        The degree of the polynomial kernel.

    Attributes
    ----------
    support_vectors_ : array of shape (distinct rows, features)
        The training rows. Copies of a row are merged, which leaves the model as it is.
    dual_coef_ : array of shape (distinct rows,) or (distinct rows, outputs)
        α. The linear kernel measures x from the mean of the support vectors.
    intercept_ : float or array of shape (outputs,)
        b.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn import LSSVMRegressor
    >>> X = np.linspace(0, 6, 30)[:, None]
    >>> model = LSSVMRegressor(gamma=1000, sigma=1.0).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve for α and b. `y` has shape (samples,) or (samples, outputs)."""
        rows, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        self._fit(rows, np.asarray(targets, dtype=np.float64))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """f(x) for each row of `X`."""
        return self._outputs(X)

    def cross_predict(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Array:
        """Predict each group of rows from a model trained on all the other groups.

        This equals scikit-learn's `cross_val_predict` with `LeaveOneGroupOut`, but any number of
        groups costs about as much as two or three fits. The estimator itself stays as it is.

        Parameters
        ----------
        groups : array of shape (samples,), optional
            The fold of each row. By default each row is held out alone.

        Examples
        --------
        >>> from soesn import LSSVMRegressor
        >>> model = LSSVMRegressor(gamma=1e6, kernel="linear")
        >>> model.cross_predict([[0], [1], [2], [3]], [0, 1, 2, 9]).round(2)[-1:]
        array([3.])
        """
        rows, targets = check_X_y(X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        return self._held_out_outputs(rows, np.asarray(targets, dtype=np.float64), groups)


class LSSVMClassifier(ClassifierMixin, _LSSVM):
    """A least squares support vector classifier, for two classes or more.

    It regresses on +1 for a class and −1 for the rest, and predicts the class with the largest
    output. All classes share one factorisation. For two classes this is Suykens and Vandewalle's
    classifier. The parameters, attributes and limit are those of `LSSVMRegressor`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels, sorted.

    Examples
    --------
    >>> from soesn import LSSVMClassifier
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> model = LSSVMClassifier(gamma=10, sigma=0.5).fit(X, ["same", "same", "differ", "differ"])
    >>> model.predict([[0.9, 0.1]]).tolist()
    ['differ']
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve for α and b, with one output for each class, or a single one for two classes."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        classes, signs = _encode(labels)
        self._fit(rows, signs)
        self.classes_ = classes
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """The output for each class; for two classes, that of `classes_[1]` alone."""
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label with the largest output."""
        outputs = self.decision_function(X)
        return _decode(self.classes_, outputs)

    def cross_predict(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Label each group of rows from all the others, as `LSSVMRegressor.cross_predict` does."""
        rows, labels = check_X_y(X, y, dtype=np.float64)
        classes, signs = _encode(labels)
        return _decode(classes, self._held_out_outputs(rows, signs, groups))


def _check_size(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise ValueError(
            f"an LS-SVM takes at most {MAX_SAMPLES:,} samples, found {n_samples:,}: its kernel "
            f"matrix would need {8e-9 * n_samples**2:,.1f} GB. Train on a subset"
        )


def _encode(labels: NDArray[Any]) -> tuple[NDArray[Any], Array]:
    """The classes, and targets of ±1: a column for each class, or a vector for two."""
    _check_size(len(labels))
    check_classification_targets(labels)
    classes, indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds one class, {classes.tolist()}; training needs two or more")
    signs = np.where(indices[:, None] == np.arange(len(classes)), 1.0, -1.0)
    return classes, signs[:, 1] if len(classes) == 2 else signs


def _decode(classes: NDArray[Any], outputs: Array) -> NDArray[Any]:
    return classes[(outputs > 0).astype(int) if outputs.ndim == 1 else outputs.argmax(axis=1)]
