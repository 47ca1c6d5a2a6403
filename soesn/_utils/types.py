"""Type aliases."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
State = dict[str, NDArray[Any]]
Sequences = Iterable[ArrayLike]
