"""Tune a classifier with any optimiser."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial

from soesn._utils.types import Sequences
from soesn.checks import check_count
from soesn.models.base import EchoStateClassifier
from soesn.search.jobs import Optimiser, merit
from soesn.search.loop import work
from soesn.search.store import Folder, Storage
from soesn.search.task import ClassifierTask, Labelled


@dataclass(frozen=True)
class SearchResult:
    """A finished search.

    Attributes
    ----------
    study
        The Optuna study. A trial's value is its best validation accuracy, and its intermediate
        values are the accuracy after each epoch.
    best_trial
        The most accurate trial; on a tie, the one with the lowest validation loss.
    best_model
        The fitted classifier with that trial's weights at its best epoch. Use `refit` to train
        it again: a clone would follow neither PBT's schedule nor the search's random reservoirs.
    """

    study: optuna.Study
    best_trial: FrozenTrial
    best_model: EchoStateClassifier
    seed: int

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial: its number, value, parameters and user attributes."""
        trials = self.study.get_trials(deepcopy=False)
        return pd.DataFrame(
            {"number": t.number, "value": t.value, **t.params, **t.user_attrs} for t in trials
        )

    @property
    def lineage(self) -> list[FrozenTrial]:
        """The trials whose weights the best one inherited, oldest first, and then itself."""
        by_job = {t.user_attrs["job"]: t for t in self.study.get_trials(deepcopy=False)}
        lineage = [self.best_trial]
        while parent := lineage[0].user_attrs["parent"]:
            lineage.insert(0, by_job[parent])
        return lineage

    def refit(self, X: Sequences, y: ArrayLike) -> EchoStateClassifier:
        """Train anew on `X` as the best model was: same seed, learning rates and epochs."""
        task = ClassifierTask(self.best_model, (X, y), None, self.seed)
        state = None
        for trial in self.lineage:
            training = task.start(trial.params, trial.user_attrs["seed"])
            if state:
                training.restore(state)
            is_best = trial is self.best_trial
            end = trial.user_attrs["epoch"] if is_best else max(trial.intermediate_values)
            training.run(end - training.epoch, self.best_model.progress)
            state = training.state()
        return task.fitted_model(self.best_trial.params, training.state(weights_only=True))


def tune(
    model: EchoStateClassifier,
    space: Mapping[str, Any],
    optimiser: Optimiser,
    *,
    train: Labelled,
    validation: Labelled,
    seed: int = 0,
    folder: Folder = None,
    storage: Storage = None,
    n_jobs: int = 1,
) -> SearchResult:
    """Search for the settings, and the epoch, at which `model` is most accurate on `validation`.

    Parameters
    ----------
    model
        Gives every setting that is not searched. It is not changed.
    space
        For each parameter of the model: a list of choices, a `(low, high)` tuple of floats or of
        integers, or an Optuna distribution.
    optimiser
        `BayesianOptimisation`, `ASHA`, `PBT`, `RandomSearch`, `GridSearch` or `SamplerSearch`.
        It sets the number of epochs.
    train, validation
        Each a pair `(X, y)`.
    seed
        Fixes the search, and takes the place of the model's `random_state`.
    folder
        Keeps the study and its weights. The same call again resumes it, or joins it if it is
        still running. The study is named after the folder.
    storage
        Any Optuna storage or its URL, in place of `study.db` in the folder.
    n_jobs
        The number of joblib workers that run trials. More than one needs `folder`.

    Examples
    --------
    >>> from soesn import SOConvESNClassifier, datasets, search
    >>> data = datasets.load("simulated")
    >>> train, held_out = (data.subset(rows) for rows in data.splits()[0])
    >>> result = search.tune(
    ...     SOConvESNClassifier(data.skeleton),
    ...     {"n_filters": [8, 16], "learning_rate": (0.001, 0.003)},
    ...     search.ASHA(n_configurations=4, n_epochs=4),
    ...     train=(train.X, train.y),
    ...     validation=(held_out.X, held_out.y),
    ... )
    >>> result.best_model.score(held_out.X, held_out.y) == result.study.best_value
    True
    """
    if not isinstance(optimiser, Optimiser):
        raise ValueError(
            f"optimiser must be a search method, such as search.ASHA(), found {optimiser!r}"
        )
    if not isinstance(model, EchoStateClassifier):
        raise ValueError(
            "only an SOConvESNClassifier or the paper's model can be tuned epoch by epoch, not "
            f"{type(model).__name__}; use an Optuna study for it, or protocol='last' in evaluate"
        )
    seed = check_count("seed", seed, low=0, high=2**32 - 1)
    known = sorted(set(model.get_params()) - {"n_epochs", "random_state"})
    if unknown := sorted(set(space) - set(known)):
        raise ValueError(f"cannot search {unknown}; the space may hold {known}")
    task = ClassifierTask(model, train, validation, seed)
    if folder is not None:
        folder = Path(folder).resolve()  # A cluster's workers start in directories of their own.
    arguments = task, optimiser, distributions(space), seed, folder, storage
    if n_jobs != 1:
        if folder is None:
            raise ValueError(
                f"n_jobs={n_jobs} needs a folder in which the workers share the study; pass folder="
            )
        Parallel(n_jobs)(delayed(_help)(*arguments) for _ in range(effective_n_jobs(n_jobs)))
    store = work(*arguments, progress=model.progress)

    trials = store.study.get_trials(deepcopy=False)
    errors = [trial.user_attrs["error"] for trial in trials if trial.value is None]
    if len(errors) == len(trials):
        raise ValueError(f"every trial failed; the first error was {errors[0]}")
    if errors:
        message = f"{len(errors)} of {len(trials)} trials failed; the first error was {errors[0]}"
        warnings.warn(message, stacklevel=2)
    best = max(trials, key=merit)
    weights = store.load(f"{best.user_attrs['job']}-best")
    fitted = task.fitted_model(best.params | {"random_state": best.user_attrs["seed"]}, weights)
    return SearchResult(store.study, best, fitted, seed)


def distributions(space: Mapping[str, Any]) -> dict[str, BaseDistribution]:
    """Turn a space as `tune` takes it into Optuna's distributions."""
    return {name: _distribution(name, space[name]) for name in sorted(space)}


def _distribution(name: str, values: Any) -> BaseDistribution:
    if isinstance(values, list | tuple):
        values = type(values)(v.item() if isinstance(v, np.generic) else v for v in values)
        if not all(isinstance(v, int | float | str | None) for v in values):
            raise ValueError(f"{name}: a study stores only numbers, text and None, found {values}")
    match values:
        case BaseDistribution():
            return values
        case list() if values:
            return CategoricalDistribution(values)
        case tuple((int() as low, int() as high)) if low <= high:
            return IntDistribution(low, high)
        case tuple((int() | float() as low, int() | float() as high)) if low <= high:
            return FloatDistribution(low, high)
    raise ValueError(
        f"{name}: expected a list of choices, a (low, high) tuple or an Optuna distribution, "
        f"found {values!r}"
    )


def _help(*arguments: Any) -> None:
    work(*arguments)  # its store would be pickled if it were returned
