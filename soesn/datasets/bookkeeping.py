"""Columns that tell the time or name the recording, from which a model would learn the answer."""

import warnings
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soesn.datasets.dataset import Frames

MIN_STEPS = 8
"""With fewer steps from one frame to the next, any measurement may rise or rest by chance."""

_CONSTANT = "are constant within each recording"
_ONE_WAY = "only rise or only fall, as a clock does"


class _Finding(NamedTuple):
    reason: str
    certain: bool  # No measurement would look like this, however few the recordings.


def find_bookkeeping(
    where: str,
    columns: dict[str, Frames],
    lengths: Sequence[int],
    *,
    texts: Collection[str],
    for_training: bool,
    others_remain: bool,
) -> list[str]:
    """The columns to leave out, which a warning names.

    Parameters
    ----------
    columns, lengths
        The values to judge, and the lengths of the recordings that follow each other in them.
    texts
        The columns whose values only stand for words or dates.
    for_training
        Whether the data has classes to learn. In a few new recordings a real signal may well rest
        or rise throughout, and the model needs it. So there, only what is certain is left out.
    others_remain
        Whether there are measurements besides `columns`. The last one is never left out.
    """
    if sum(lengths) - len(lengths) < MIN_STEPS:
        return []
    owners = np.repeat(np.arange(len(lengths)), lengths)
    found = {name: finding for name in columns if (finding := _judge(columns[name], owners))}
    certain = [name for name in found if found[name].certain or name in texts]
    choices = [list(found), certain] if for_training else [certain]
    spare = next((names for names in choices if others_remain or len(names) < len(columns)), [])
    for reason in (_CONSTANT, _ONE_WAY):
        if names := [name for name in spare if found[name].reason == reason]:
            warnings.warn(
                f"{where}: left out the columns {names}, which {reason}. A model could learn the "
                "label from such a column and ignore the movement. If one holds the label, the "
                "subject or the time, name it with label=, subject= or frame=. To keep one, list "
                "all your measurements in channels=[...]",
                stacklevel=2,
            )
    return spare


def _judge(values: Frames, owners: NDArray[np.intp]) -> _Finding | None:
    first_steps = _steps(values[:100], owners[:100])
    if (first_steps > 0).any() and (first_steps < 0).any():  # Nearly every measurement ends here.
        return None
    steps, seen = _steps(values, owners), values[~np.isnan(values)]
    if not steps.any():
        return _Finding(_CONSTANT, certain=bool((seen != seen[:1]).any()))
    is_switch = np.isin(seen, [seen.min(), seen.max()]).all()
    if is_switch or len(steps) < MIN_STEPS or steps.min() < 0 < steps.max():
        return None
    short, long = np.percentile(np.abs(steps), [10, 90])
    return _Finding(_ONE_WAY, certain=bool(0 < long <= 1.05 * short))


def _steps(values: Frames, owners: NDArray[np.intp]) -> Frames:
    """The changes from each value to the next one of the same recording."""
    seen = ~np.isnan(values)
    return np.diff(values[seen])[np.diff(owners[seen]) == 0]
