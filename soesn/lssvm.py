"""Least squares support vector machines (Tong & Yu, section 3.1; Suykens & Vandewalle, 1999)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from soesn._utils.types import Array
from soesn.lssvm_system import Kernel, System, check_scale, check_size, merge_repeats


class _LSSVM(BaseEstimator):
    def __init__(
        self, gamma: float = 1.0, sigma: float = 1.0, *, kernel: str = "rbf", degree: int = 3
    ) -> None:
        self.gamma = gamma
        self.sigma = sigma
        self.kernel = kernel
        self.degree = degree

    def _settings(self, n_samples: int) -> tuple[float, Kernel]:
        check_size(n_samples)
        return check_scale("gamma", self.gamma), Kernel(self.kernel, self.sigma, self.degree)

    def _fit(self, X: Array, targets: Array) -> None:
        """Fit `targets` of shape (samples,) or (samples, outputs)."""
        gamma, kernel = self._settings(len(X))
        first, means, counts, _ = merge_repeats(X, targets.reshape(len(X), -1))
        support = X[first]
        alpha, bias = System(kernel, support, 1 / (gamma * counts)).solve(means)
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
        first, means, counts, kinds = merge_repeats(
            np.column_stack([X, folds])[order], targets.reshape(len(X), -1)[order]
        )
        system = System(kernel, X[order[first]], 1 / (gamma * counts))
        ends = np.bincount(folds[order[first]]).cumsum()
        outputs = np.empty((len(X), means.shape[1]))
        outputs[order] = (means - system.held_out_residuals(means, ends))[kinds]
        return outputs.reshape(targets.shape)

    def _outputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "dual_coef_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return self.kernel_.apply(rows, self.support_vectors_, self.dual_coef_) + self.intercept_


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
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> model = LSSVMClassifier(gamma=10, sigma=0.5).fit(X, ["same", "same", "differ", "differ"])
    >>> model.predict([[0.9, 0.1]]).tolist()
    ['differ']
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve for α and b, with one output a class, or one in all for two classes."""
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


def _encode(labels: NDArray[Any]) -> tuple[NDArray[Any], Array]:
    """The classes, and targets of ±1: a column for each class, or a vector for two."""
    check_size(len(labels))
    check_classification_targets(labels)
    classes, indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds one class, {classes.tolist()}; training needs two or more")
    signs = np.where(indices[:, None] == np.arange(len(classes)), 1.0, -1.0)
    return classes, signs[:, 1] if len(classes) == 2 else signs


def _decode(classes: NDArray[Any], outputs: Array) -> NDArray[Any]:
    return classes[(outputs > 0).astype(int) if outputs.ndim == 1 else outputs.argmax(axis=1)]
