"""Score a model under the paper or the strict protocol, with confidence intervals over subjects."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn.base import clone

from soesn import search
from soesn._utils.types import Array
from soesn.checks import check_choice, check_count
from soesn.datasets import Dataset
from soesn.search.jobs import Optimiser

Protocol = Literal["paper", "strict", "last"]


class Interval(NamedTuple):
    """An estimate and its 95% interval, in percentage points. One subject gives NaN bounds."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        """As "80.1 (75.0 to 85.2)". A format that ends in % puts that sign after the mean.

        A signed difference gets a second decimal if one would hide which side of zero a bound is.
        """
        digits, unit, _ = spec.partition("%")
        if "+" in digits and any(0 < abs(bound) < 0.05 for bound in self[1:]):
            digits = digits.replace(".1f", ".2f")
        mean, low, high = (format(value, digits or ".1f").replace("-", "−") for value in self)
        mean += unit
        return mean if np.isnan(self.low) else f"{mean} ({low} to {high})"


def evaluate(
    model: Any,
    data: Dataset,
    fold: int | tuple[ArrayLike, ArrayLike],
    protocol: Protocol = "strict",
    seed: int = 0,
    optimiser: Optimiser | None = None,
    space: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Train on one fold, score its test subjects, and return a row for a result table.

    Parameters
    ----------
    model
        An `SOConvESNClassifier`, or the paper's model from its `paper(...)`. Under "last", any
        scikit-learn classifier of sequences.
    data, fold
        A dataset, and the number of one of its `splits()` or a `(train, test)` pair of indices.
    protocol
        Under "paper", the best trial and epoch are picked on the test set, which is optimistic.
        Under "strict", they are picked on a validation set of training subjects (see
        `validation_subjects`), and the model is then refitted on all training subjects. Under
        "last", the model is fitted with the settings that it has, and scored after its last epoch.
    seed
        Takes the place of the model's `random_state`.
    optimiser, space
        A search, as for `search.tune`. Without one, only the epoch is chosen.

    Returns
    -------
    dict
        The fields of `outcome`. If anything was chosen, also `epoch`, `params` and
        `validation_accuracy`; and under "paper", `last_epoch_accuracy` of the chosen trial.
        After a search, also each trial's `trial_epochs` and `trial_accuracy`.
    """
    check_choice("protocol", protocol, ["paper", "strict", "last"])
    if (optimiser is None) != (space is None) or (optimiser and protocol == "last"):
        raise ValueError(
            "a search needs both optimiser= and space=, and the protocol 'paper' or 'strict'"
        )
    if not isinstance(fold, tuple):
        splits = data.splits()
        fold = splits[check_count("fold", fold, low=0, high=len(splits) - 1)]
    train, test = data.subset(fold[0]), data.subset(fold[1])
    settings = {"random_state": seed, "progress": False}
    own_names = {name: name.rpartition("__")[2] for name in model.get_params()}
    changes = {name: settings[own] for name, own in own_names.items() if own in settings}
    model = clone(model).set_params(**changes)
    if protocol == "last":
        return outcome(test, model.fit(train.X, train.y).predict(test.X))

    fitting, choosing = train, test
    if protocol == "strict":
        held_out = np.isin(train.subjects, validation_subjects(train.subjects, seed))
        fitting, choosing = train.subset(~held_out), train.subset(held_out)
    result = search.tune(
        model,
        space or {},
        optimiser
        or search.GridSearch(
            n_epochs=model.setting("n_epochs") if hasattr(model, "setting") else 1
        ),
        train=(fitting.X, fitting.y),
        validation=(choosing.X, choosing.y),
        seed=seed,
    )
    final = result.refit(train.X, train.y) if protocol == "strict" else result.best_model
    best = result.best_trial
    row = outcome(test, final.predict(test.X))
    row |= {"epoch": final.n_epochs, "params": best.params, "validation_accuracy": best.value}
    if protocol == "paper":
        row["last_epoch_accuracy"] = best.user_attrs["last_accuracy"]
    if optimiser is not None:
        trials = result.trials
        row["trial_epochs"] = trials["epochs_spent"].tolist()
        row["trial_accuracy"] = trials["value"].astype(float).round(4).tolist()
    return row


def validation_subjects(subjects: ArrayLike, seed: int) -> NDArray[Any]:
    """The training subjects who form the validation set under the strict protocol.

    They are two people, or a fifth of the training subjects if that is more. Successive seeds take
    successive people, so that all of them get a turn.

    Examples
    --------
    >>> from soesn.evaluation import validation_subjects
    >>> [validation_subjects([1, 3, 5, 7, 9], seed).tolist() for seed in range(3)]
    [[1, 3], [5, 7], [9, 1]]
    """
    people = np.unique(np.asarray(subjects))
    if len(people) < 3:
        raise ValueError(
            f"the strict protocol needs 3 training subjects or more, found {len(people)}; two of "
            "them form the validation set. Use protocol='last' to train without one"
        )
    count = max(2, len(people) // 5)
    return np.asarray(people.take(np.arange(count) + count * seed, mode="wrap"))


def outcome(test: Dataset, predicted: ArrayLike) -> dict[str, Any]:
    """The `accuracy` (Eq. 24), and each sequence's subject, actual and predicted class.

    `actual` and `predicted` are indices into `classes`, which keeps stored rows small.
    """
    labels = np.asarray(predicted)
    if labels.shape != test.y.shape:
        raise ValueError(
            f"there are {len(test)} test sequences, but predictions of shape {labels.shape}; give "
            "one label for each sequence"
        )
    indices, classes = pd.factorize(np.concatenate([test.y, labels]))
    return {
        "accuracy": float(np.mean(labels == test.y)),
        "classes": classes.tolist(),
        "actual": indices[: len(test)].tolist(),
        "predicted": indices[len(test) :].tolist(),
        "subjects": test.subjects.tolist(),
    }


def predictions(rows: pd.DataFrame) -> pd.DataFrame:
    """Unpack `outcome` rows into a row for each test sequence, with its labels as names."""
    if rows.empty:
        raise ValueError("there are no rows to score")
    if missing := [column for column in ("fold", "seed") if column not in rows]:
        raise ValueError(
            f"the table lacks the columns {missing}; add them to each row, or to the grid that you "
            "pass to results.run"
        )
    lengths = rows["actual"].map(len).to_numpy()
    lines = pd.DataFrame(
        {key: np.repeat(rows[key].to_numpy(), lengths) for key in ("fold", "seed")}
    )
    lines["subject"] = np.concatenate(rows["subjects"].tolist())
    for column in ("actual", "predicted"):
        pairs = zip(rows["classes"], rows[column], strict=True)
        lines[column] = np.concatenate([np.take(classes, indices) for classes, indices in pairs])
    return lines.assign(correct=lines["actual"] == lines["predicted"])


def accuracy(rows: pd.DataFrame) -> Interval:
    """The mean over folds and seeds, in %, with a 95% interval over test subjects.

    The interval is a jackknife with Student's t: each subject is left out in turn. With one test
    subject in each fold, that is the usual t interval of the folds' accuracies.
    """
    mean, without = _leave_subjects_out(rows)
    _, low, high = _jackknife(mean, without.to_numpy())
    return Interval(mean, float(np.maximum(low, 0)), float(np.minimum(high, 100)))


def compare(rows: pd.DataFrame, others: pd.DataFrame) -> Interval:
    """The accuracy of `rows` minus that of `others`, in points, paired by test subject."""
    (mean, without), (other_mean, other_without) = map(_leave_subjects_out, (rows, others))
    if not without.index.equals(other_without.index) or {*rows["fold"]} != {*others["fold"]}:
        raise ValueError("a paired comparison needs the same folds and test subjects on both sides")
    return _jackknife(mean - other_mean, (without - other_without).to_numpy())


def mean_interval(values: ArrayLike) -> Interval:
    """The mean of independent values, such as paired differences, and Student's 95% interval.

    Examples
    --------
    >>> from soesn.evaluation import mean_interval
    >>> f"{mean_interval([1, 2, 3]):.2f}"  # t is 4.303 for two degrees of freedom
    '2.00 (−0.48 to 4.48)'
    """
    array = np.asarray(values, dtype=float)
    return _jackknife(float(array.mean()), (array.sum() - array) / max(len(array) - 1, 1))


def summarise(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """For each group of rows: `accuracy`, `low`, `high` and `seed_sd` (over seeds), all in %."""
    lines = []
    for key, rows in table.groupby(list(by), sort=False, dropna=False):
        mean, low, high = accuracy(rows)
        spread = 100 * rows.groupby("seed")["accuracy"].mean().std()
        line = {"accuracy": mean, "low": low, "high": high, "seed_sd": spread}
        lines.append(dict(zip(by, key, strict=True)) | line)
    return pd.DataFrame(lines)


def _leave_subjects_out(rows: pd.DataFrame) -> tuple[float, pd.Series]:
    """The mean accuracy over folds, and the same without each subject."""
    groups = predictions(rows).groupby(["subject", "fold"])["correct"]
    if rows.duplicated(["fold", "seed"]).any():
        raise ValueError(
            "the same fold and seed occur twice, so these rows mix several settings or datasets; "
            "select the rows of one, or group them with summarise"
        )
    right, asked = groups.sum().unstack(fill_value=0), groups.size().unstack(fill_value=0)
    # A fold that only the left-out subject was in gives NaN, which the mean skips.
    without = ((right.sum() - right) / (asked.sum() - asked)).mean(axis=1)
    return 100 * float((right.sum() / asked.sum()).mean()), 100 * without


def _jackknife(estimate: float, without: Array) -> Interval:
    n = len(without)
    margin = stats.t.ppf(0.975, n - 1) * np.sqrt((n - 1) * np.var(without)) if n > 1 else np.nan
    return Interval(estimate, estimate - float(margin), estimate + float(margin))
