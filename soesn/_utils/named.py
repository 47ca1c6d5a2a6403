"""An array that knows its columns and its performer, so that both reach the model with it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Recording(np.ndarray):
    """One recording of a `Dataset`. `np.asarray` gives the bare array.

    A copy, a cut in time and arithmetic keep the attributes. Picking columns drops them, as they
    may no longer be true.

    Attributes
    ----------
    column_names
        The joints or channels along the second axis; empty if they have no names.
    person
        Who was recorded, or None.
    """

    column_names: tuple[str, ...] = ()
    person: Any = None

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Recording) and source.shape[1:] == self.shape[1:]:
            self.column_names, self.person = source.column_names, source.person

    def __array_wrap__(self, array: Any, *_: Any, **__: Any) -> Any:
        """A sum or a mean is a plain array or number."""
        if array.ndim < 2 or array.shape != self.shape:
            return np.asarray(array)[()]
        return array if array is self else recording(array, self.column_names, self.person)

    def __getitem__(self, key: Any) -> Any:
        others = key[1:] if isinstance(key, tuple) else ()
        whole = all(k is ... or (isinstance(k, slice) and k == slice(None)) for k in others)
        part = np.asarray(self)[key]
        if whole and np.ndim(part) > 1 and part.shape[1:] == self.shape[1:]:
            return recording(part, self.column_names, self.person)
        return part

    def take(self, *args: Any, **kwargs: Any) -> Any:
        """As numpy's, without the attributes."""
        return np.asarray(self).take(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return recording, (np.asarray(self), self.column_names, self.person)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def recording(values: ArrayLike, column_names: tuple[str, ...], person: Any) -> NDArray[Any]:
    """A view of `values` that carries these attributes."""
    view = np.asarray(values).view(Recording)
    view.column_names, view.person = column_names, person
    return view
