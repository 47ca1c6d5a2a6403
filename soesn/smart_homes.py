"""The protocol of Tong & Yu §4.2: a sensor log cut into training, validation and test blocks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import f1_score

from soesn import datasets, evaluation
from soesn.lstm import LSTMClassifier


class Block(NamedTuple):
    """Consecutive steps of a log: `(steps, window, channels)`, their labels and their subjects."""

    X: NDArray[np.float32]
    y: NDArray[np.str_]
    subjects: NDArray[Any]


@lru_cache(maxsize=2)
def blocks(log: str | datasets.Dataset) -> tuple[Block, Block, Block]:
    """The training, validation and test blocks of a sensor log, or of the one with this name.

    Examples
    --------
    >>> from soesn.smart_homes import blocks
    >>> train, validation, test = blocks("simulated_home")
    >>> train.X.shape[1:], len(train.y) > len(test.y)
    ((8, 8), True)
    """
    data = datasets.load(log) if isinstance(log, str) else log
    ((train, validation),), ((_, test),) = data.splits("validation"), data.splits("test")

    def block(steps: NDArray[np.intp]) -> Block:
        X = np.array([data.X[i] for i in steps], np.float32)
        arrays = Block(X, data.y[steps], data.subjects[steps])
        for array in arrays:
            array.flags.writeable = False  # Every caller gets these same arrays.
        return arrays

    return block(train), block(validation), block(test)


def trained_lstm(log: str, seed: int, **settings: Any) -> LSTMClassifier:
    """An `LSTMClassifier` fitted to the training block of a named log.

    The 128 most recently used models are cached, so a search that returns to the same settings does
    not train again. All callers get the same objects, so clone one before you change it.
    """
    return _trained_lstm(log, seed, tuple(sorted(settings.items())))


@lru_cache(maxsize=128)
def _trained_lstm(log: str, seed: int, settings: tuple[tuple[str, Any], ...]) -> LSTMClassifier:
    train = blocks(log)[0]
    model = LSTMClassifier(**dict(settings), progress=False, random_state=seed)
    return model.fit(train.X, train.y)


def outcome(block: Block, predicted: ArrayLike) -> dict[str, Any]:
    """A row for a result table: `accuracy`, `macro_f1`, and every step's prediction.

    Macro-F1 is the mean over the classes that occur in the block. `steps` has three rows: the
    actual and the predicted index into `classes`, and the index of the subject. As an array it is
    stored compressed, in a hundredth of the room that lists would take.
    """
    labels = np.asarray(predicted)
    if labels.shape != block.y.shape:
        raise ValueError(
            f"the block has {len(block.y)} steps, but predictions of shape {labels.shape}; give "
            "one label for each step"
        )
    classes, indices = np.unique(np.concatenate([block.y, labels]), return_inverse=True)
    actual, guessed = indices.reshape(2, -1)
    steps = np.array([actual, guessed, np.unique(block.subjects, return_inverse=True)[1]])
    return {
        "accuracy": float(np.mean(actual == guessed)),
        "macro_f1": float(f1_score(actual, guessed, labels=np.unique(actual), average="macro")),
        "classes": classes.tolist(),
        "steps": steps.astype(np.min_scalar_type(steps.max())),
    }


def summarise(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`evaluation.summarise` of `outcome` rows, and the mean `macro_f1`, all in %.

    Neighbouring steps are far from independent, so an interval leaves out whole participants, or
    whole days of a single resident.
    """
    macro_f1 = table.groupby(list(by), sort=False, dropna=False)["macro_f1"].mean()
    return evaluation.summarise(expand(table), by).assign(macro_f1=100 * macro_f1.to_numpy())


def compare(rows: pd.DataFrame, others: pd.DataFrame) -> evaluation.Interval:
    """The accuracy of `rows` minus that of `others`, in points, paired by participant or day."""
    return evaluation.compare(expand(rows), expand(others))


def expand(table: pd.DataFrame) -> pd.DataFrame:
    """`outcome` rows in the form that every function of `evaluation` takes."""
    names = ("actual", "predicted", "subjects")
    columns = {name: [steps[i] for steps in table["steps"]] for i, name in enumerate(names)}
    return table.assign(fold=0, **columns)
