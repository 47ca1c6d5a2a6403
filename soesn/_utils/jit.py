"""Compilation by numba, cached on disk wherever that is possible."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit(cache=True, **options)`, but uncached if no folder for the cache is writable."""

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # numba looks for its folder at once, so this would stop the import.
            return cast(Function, njit(**options)(function))

    return decorate
