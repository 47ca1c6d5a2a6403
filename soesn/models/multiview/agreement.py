"""A quick measure of whether something goes with the class."""

import numpy as np

from soesn._utils.types import Array, Integers


def agreement(values: Array, labels: Integers) -> float:
    """The share of its mean square that a row has in common with the others of its class.

    It is near 0 for rows that are independent and centred, however few they are.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.models.multiview.agreement import agreement
    >>> round(agreement(np.array([1.0, 1.0, -1.0, -1.0]), np.array([0, 0, 1, 1])), 3)
    1.0
    """
    rows, counts = values.reshape(len(values), -1), np.bincount(labels)
    sums = np.eye(len(counts))[labels].T @ rows
    has_others = counts[labels] > 1
    rows, labels = rows[has_others], labels[has_others]
    others = (sums[labels] - rows) / (counts[labels, None] - 1)
    return float(np.sum(rows * others) / (np.sum(rows**2) or 1.0))
