# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 3.1 The least squares SVM
#
# The first model that {cite:t}`tong2022` tune is the least squares support vector machine, or
# LS-SVM {cite:p}`suykens1999`. An ordinary SVM needs an iterative solver. The LS-SVM minimises
# squared errors, so it is trained by solving one linear system.
#
# The paper says that two hyperparameters, γ and σ, directly affect how well it does. We solve the
# system by hand, see what those two do, and show a shortcut that makes tuning them fast.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
n_examples = 30  # for the regression example
n_points = None  # for the classification example; None takes the profile's value, below
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from soesn import LSSVMClassifier, LSSVMRegressor, plots, report, results

plots.use_style()
pick = results.picker(profile)
n_points = pick(n_points, paper=150, quick=60)

# %% [markdown]
# ## The model
#
# Given examples $(x_i, y_i)$, the LS-SVM fits a linear function of features $\varphi(x)$, with
# weights $w$ and a bias $b$. It trades the size of the weights against the errors $e_i$, and γ sets
# how much the errors count:
#
# $$
# \begin{gathered}
# \min_{w, b, e}\ \tfrac12 \lVert w \rVert^2 + \tfrac{\gamma}{2} \sum_i e_i^2 \\
# \text{subject to} \quad y_i = w^\top \varphi(x_i) + b + e_i.
# \end{gathered}
# $$ (lssvm-problem)
#
# The features enter only through a *kernel*, $K(x, x') = \varphi(x)^\top \varphi(x')$. The solution
# is
#
# $$
# f(x) = \sum_i \alpha_i K(x, x_i) + b,
# $$ (lssvm-decision)
#
# where $\alpha$ and $b$ solve
#
# $$
# \begin{bmatrix} 0 & \mathbf{1}^\top \\ \mathbf{1} & K + I/\gamma \end{bmatrix}
# \begin{bmatrix} b \\ \alpha \end{bmatrix} = \begin{bmatrix} 0 \\ y \end{bmatrix}.
# $$ (lssvm-system)
#
# The paper names three kernels and uses the radial basis function (RBF), whose width is σ. Our copy
# of the paper lacks the formulas, so we state ours.
#
# | `kernel` | $K(x, x')$ |
# |---|---|
# | `"rbf"` | $\exp(-\lVert x - x' \rVert^2 / 2\sigma^2)$ |
# | `"linear"` | $x^\top x'$ |
# | `"poly"` | $(1 + x^\top x' / \sigma^2)^\mathrm{degree}$ |
#
# Here we solve Eq. {eq}`lssvm-system` as written, for examples from a noisy sine wave. The package
# gives the same curve.


# %%
def by_hand(X, y, X_new, gamma, sigma):
    def kernel(A, B):
        return np.exp(-cdist(A, B, "sqeuclidean") / (2 * sigma**2))

    ones = np.ones((len(X), 1))
    system = np.block([[0, ones.T], [ones, kernel(X, X) + np.eye(len(X)) / gamma]])
    b, *alpha = np.linalg.solve(system, np.r_[0, y])
    return kernel(X_new, X) @ alpha + b


# %%
rng = np.random.default_rng(seed)
X, X_new = rng.uniform(0, 10, (n_examples, 1)), np.linspace(0, 10, 600)[:, None]
y = np.sin(X[:, 0]) + rng.normal(0, 0.2, len(X))

model = LSSVMRegressor(gamma=10, sigma=1).fit(X, y)
assert np.allclose(model.predict(X_new), by_hand(X, y, X_new, gamma=10, sigma=1))

# %% [markdown]
# ## What γ and σ do

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, 2, figsize=(5.6, 5.4), sharex=True, sharey=True)
for row, sigma in zip(axes, [0.05, 1, 20], strict=True):
    for ax, gamma in zip(row, [0.01, 100], strict=True):
        curve = LSSVMRegressor(gamma, sigma).fit(X, y).predict(X_new)
        ax.plot(X_new, np.sin(X_new), "--", color=plots.COLOURS[-1], lw=1, label="true wave")
        ax.plot(X, y, ".", color="#333333", ms=5, label="examples")
        ax.plot(X_new, curve, label="LS-SVM")
        ax.set(title=f"γ = {gamma}, σ = {sigma}", xlabel="x", ylabel="y", ylim=(-1.7, 1.7))
        ax.label_outer()
plots.legend_below(fig)
report.figure(
    fig,
    None,
    """With a small γ (left) the model predicts the mean, whatever σ is. With a large γ (right) and
    a small σ, the curve passes through the examples and falls back to the mean between them. With a
    large σ it is nearly straight.""",
    alt="Six fits to a noisy wave, for two values of gamma and three of sigma.",
)

# %% [markdown]
# The upper right curve overfits: it has the smallest training error, and is useless away from the
# training examples. That matters in [§4.1](4_1_positioning.ipynb), where the paper tunes on the
# training error.
#
# ## Classification
#
# To classify, we fit one output for each class, with the target $+1$ for that class and $-1$ for
# the rest. The prediction is the class with the largest output. The matrix of
# Eq. {eq}`lssvm-system` does not depend on $y$, so it is factorised once for all classes.

# %%
points, labels = make_blobs(
    n_points, centers=[(0, 0), (3, 0), (6, 0)], cluster_std=0.9, random_state=seed
)
kernels = ["linear", "poly", "rbf"]
classifiers = [LSSVMClassifier(gamma=10, sigma=2, kernel=k).fit(points, labels) for k in kernels]

# %% tags=["hide-input"]
blobs = pd.DataFrame(points, columns=["first input", "second input"]).assign(label=labels)
dots = {"hue": "label", "style": "label", "palette": list(plots.COLOURS[:3]), "s": 18}
fig, axes = plt.subplots(3, 1, figsize=(4.6, 5.6), sharex=True)
plane = np.stack(np.meshgrid(np.linspace(-3, 9, 240), np.linspace(-3, 3, 120)), axis=-1)
for ax, classifier in zip(axes, classifiers, strict=True):
    regions = classifier.predict(plane.reshape(-1, 2)).reshape(plane.shape[:2])
    ax.contourf(*plane.T, regions.T, [-0.5, 0.5, 1.5, 2.5], colors=plots.COLOURS[:3], alpha=0.2)
    sns.scatterplot(blobs, x="first input", y="second input", legend=False, ax=ax, **dots)
    accuracy = classifier.score(points, labels)
    title = f"“{classifier.kernel}” kernel: training accuracy {accuracy:.0%}"
    ax.set(title=title, xlim=(-3, 9), ylim=(-3, 3))
    ax.label_outer()
report.figure(
    fig,
    None,
    """Three classes side by side, with each region shaded by its predicted class. A linear function
    cannot be high in the middle and low on both sides, so the linear kernel misclassifies most of
    the middle class. The other two kernels can fit curved boundaries.""",
    alt="The regions that a linear, a polynomial and an RBF kernel give to three classes.",
)

# %% [markdown]
# ## Cross-validation from one factorisation
#
# A search should score each setting on held-out examples. Cross-validation usually takes one fit
# for each fold, but the LS-SVM has an exact shortcut. Invert the matrix of
# Eq. {eq}`lssvm-system`, and let $C$ be the block that turns $y$ into $\alpha$. If a group $g$ of
# examples were left out of training, the resulting model $f_{-g}$ would have these errors on that
# group:
#
# $$
# y_g - f_{-g}(x_g) = C_{gg}^{-1}\, \alpha_g.
# $$ (lssvm-held-out)
#
# `cross_predict` computes this for every group at once.

# %%
groups = np.arange(len(X)) % 5
refitted = cross_val_predict(model, X, y, groups=groups, cv=LeaveOneGroupOut())
assert np.allclose(model.cross_predict(X, y, groups), refitted)

# %% [markdown]
# So the more folds a search uses, the more time the shortcut saves.
# [We time it](../beyond/speed.ipynb) with five folds.
#
# ## Limits
#
# - Memory grows as $n^2$ and time as $n^3$ for $n$ rows. Past [the limit](../../book/limits.md), a
#   fit is refused before anything is allocated.
# - Copies of a row are merged into one weighted row. The model is the same, and data with few
#   distinct rows is quick to fit.
# - If $1/\gamma$ is so much smaller than the kernel's values that it is lost in rounding, `fit`
#   gives a warning. The solution is then finite but may be inaccurate. This happens most easily
#   with a polynomial kernel and a small σ.
# - σ is in the units of the inputs, so standardise them first.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/3_1_lssvm ARGS="-p n_examples 100 -p seed 1"
# ```
#
# Everything here is computed on the spot, in a few seconds.
