import itertools
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy.linalg import LinAlgWarning
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from soesn import LSSVMClassifier, LSSVMRegressor
from soesn.lssvm import KERNELS, MAX_SAMPLES

every_kernel = pytest.mark.parametrize("kernel", KERNELS)


def sample(n=60, repeats=0, seed=0):
    """Inputs, two outputs and new inputs. Repeated rows disagree about their outputs."""
    rng = np.random.default_rng(seed)
    X = rng.normal(1.0, 1.0, (n, 4))
    X = np.vstack([X, X[rng.integers(n // 4, size=repeats)]])
    return X, np.sin(X[:, :2]) + rng.normal(0, 0.1, (len(X), 2)), rng.normal(1.0, 1.0, (25, 4))


def gram(kernel, A, B, sigma):
    if kernel == "rbf":
        return np.exp(-cdist(A, B, "sqeuclidean") / (2 * sigma**2))
    return A @ B.T if kernel == "linear" else (1 + A @ B.T / sigma**2) ** 3


def bordered(border, matrix, right):
    system = np.block([[np.zeros((1, 1)), border[None]], [border[:, None], matrix]])
    solution = np.linalg.solve(system, np.concatenate([np.zeros_like(right[:1]), right]))
    return solution[0], solution[1:]


@parametrize_with_checks([LSSVMRegressor(gamma=10.0), LSSVMClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_kernel
@pytest.mark.parametrize(("n", "repeats"), [(60, 0), (60, 30), (400, 5)])
@pytest.mark.parametrize(("gamma", "sigma"), [(0.01, 5.0), (3.0, 1.5), (100.0, 2.0)])
def test_regression_equals_the_bordered_system(kernel, n, repeats, gamma, sigma):
    X, y, new = sample(n, repeats)
    b, alpha = bordered(np.ones(len(X)), gram(kernel, X, X, sigma) + np.eye(len(X)) / gamma, y)
    model = LSSVMRegressor(gamma, sigma, kernel=kernel).fit(X, y)
    np.testing.assert_allclose(
        model.predict(new), gram(kernel, new, X, sigma) @ alpha + b, atol=1e-8
    )
    assert len(model.support_vectors_) == n


def test_the_linear_kernel_is_ridge_regression_even_far_from_the_origin():
    X, y, new = sample()
    ours = LSSVMRegressor(4.0, kernel="linear").fit(X + 1e7, y).predict(new + 1e7)
    np.testing.assert_allclose(ours, Ridge(alpha=1 / 4.0).fit(X, y).predict(new), atol=1e-7)


@every_kernel
def test_each_class_gets_suykens_and_vandewalles_classifier(kernel):
    X, y, new = sample(repeats=10)
    labels = np.array(["low", "middle", "high"])[np.digitize(y[:, 0], [0.3, 0.8])]
    model = LSSVMClassifier(2.0, 1.5, kernel=kernel).fit(X, labels)
    for column, name in enumerate(model.classes_):
        signs = np.where(labels == name, 1.0, -1.0)
        omega = np.outer(signs, signs) * gram(kernel, X, X, 1.5)
        b, alpha = bordered(signs, omega + np.eye(len(X)) / 2.0, np.ones(len(X)))
        expected = gram(kernel, new, X, 1.5) @ (alpha * signs) + b
        np.testing.assert_allclose(model.decision_function(new)[:, column], expected, atol=1e-8)
        binary = clone(model).fit(X, labels == name)
        np.testing.assert_allclose(binary.decision_function(new), expected, atol=1e-8)


@every_kernel
@pytest.mark.parametrize("n_groups", [2, 7, None])
def test_cross_predict_equals_refitting(kernel, n_groups):
    X, y, _ = sample(40, repeats=12)
    groups = n_groups and np.random.default_rng(0).integers(n_groups, size=len(X)).astype(str)
    folds = {"cv": LeaveOneGroupOut(), "groups": groups if n_groups else np.arange(len(X))}
    model = LSSVMRegressor(20.0, 2.0, kernel=kernel)
    for targets in (y, y[:, 0]):
        expected = cross_val_predict(model, X, targets, **folds)
        np.testing.assert_allclose(model.cross_predict(X, targets, groups), expected, atol=1e-8)
    model, labels = LSSVMClassifier(20.0, 2.0, kernel=kernel), np.digitize(y[:, 0], [0.3, 0.8])
    expected = cross_val_predict(model, X, labels, **folds)
    np.testing.assert_array_equal(model.cross_predict(X, labels, groups), expected)
    assert not hasattr(model, "n_features_in_")


@every_kernel
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("scale", [1.0, 100.0])
def test_the_corners_of_the_search_and_beyond_are_finite(kernel, scale):
    X, y, new = sample(repeats=20)
    X[1] = X[0] + 1e-12
    for gamma, sigma in itertools.product([0.001, 1000.0, 1e16], [0.001, 1000.0]):
        model = LSSVMRegressor(gamma, sigma, kernel=kernel).fit(X * scale, y)
        assert np.isfinite(model.predict(new * scale)).all()
        assert np.isfinite(model.cross_predict(X * scale, y, np.arange(len(X)) % 5)).all()


def test_a_singular_system_still_gives_the_least_squares_line():
    X, _, new = sample()
    with pytest.warns(LinAlgWarning, match="lost in rounding"):
        model = LSSVMRegressor(1e18, kernel="linear").fit(X, X @ [1, 2, 3, 4] + 5)
    np.testing.assert_allclose(model.predict(new), new @ [1, 2, 3, 4] + 5, atol=1e-6)


def test_a_polynomial_fit_is_accurate_or_warns():
    X, y, new = sample()
    warned = []
    for sigma in np.logspace(-3, 0, 19):
        # (1 + x x′ / σ²)³ in one dimension is an inner product of these three features, plus 1.
        x, x_new = (np.sqrt([3, 3, 1]) * (A[:, :1] / sigma) ** [1, 2, 3] for A in (X, new))
        expected = Ridge(alpha=1 / 1000, solver="svd").fit(x, y).predict(x_new)
        with warnings.catch_warnings(record=True, action="always") as caught:
            predicted = (
                LSSVMRegressor(1000, sigma, kernel="poly").fit(X[:, :1], y).predict(new[:, :1])
            )
        warned.append(bool(caught))
        if not caught:
            np.testing.assert_allclose(predicted, expected, atol=1e-4)
    assert warned[0] and not warned[-1]


@pytest.mark.filterwarnings("error")
def test_repeated_rows_at_a_huge_gamma_get_their_mean():
    model = LSSVMRegressor(1e16, 0.5).fit([[0.0], [-0.0], [1.0]], [1.0, 3.0, 7.0])
    np.testing.assert_allclose(model.predict([[0.0], [1.0]]), [2.0, 7.0])


def test_a_narrow_kernel_memorises_and_otherwise_predicts_the_mean():
    X, y, new = sample()
    model = LSSVMRegressor(1e9, 0.001).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)
    np.testing.assert_allclose(model.predict(new), np.tile(y.mean(axis=0), (len(new), 1)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sigma": 0}, "sigma must be a finite number above 0"),
        ({"sigma": 1e-200}, "sigma must lie between"),
        ({"gamma": np.inf}, "gamma must be a finite number"),
        ({"gamma": "scale"}, "gamma must be a finite number"),
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"kernel": "poly", "degree": 1.5}, "degree must be a whole number"),
        ({"kernel": "poly", "degree": 500}, "poly kernel overflows"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        LSSVMRegressor(**settings).fit(*sample()[:2])


def test_bad_data_is_named():
    X, y, _ = sample()
    with pytest.raises(ValueError, match="NaN"):
        LSSVMRegressor().fit(np.where(X > 3, np.nan, X), y)
    with pytest.raises(ValueError, match="overflows"):
        LSSVMRegressor().fit(X * 1e200, y)
    with pytest.raises(ValueError, match=r"60 rows, but groups has shape \(3,\)"):
        LSSVMRegressor().cross_predict(X, y, [1, 2, 3])
    with pytest.raises(ValueError, match="two groups or more"):
        LSSVMRegressor().cross_predict(X, y, np.zeros(60))


@pytest.mark.parametrize("model", [LSSVMRegressor(), LSSVMClassifier()])
@pytest.mark.parametrize("method", ["fit", "cross_predict"])
def test_too_many_samples_are_refused_before_allocating(model, method):
    X = np.arange(MAX_SAMPLES + 1.0)[:, None]
    tracemalloc.start()
    with pytest.raises(ValueError, match="at most 20,000 samples, found 20,001"):
        getattr(model, method)(X, np.arange(len(X)) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
