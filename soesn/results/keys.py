"""The key of a row: a hash of its parameters, its data and its function's code.

A change to what is hashed here orphans stored rows. It needs a new ``VERSION``, and the keys of
earlier versions must stay computable. Version 1 took a tuple for a list, and did not see what a
function reads from ``report.published``.
"""

import ast
import dataclasses
import dis
import functools
import hashlib
import inspect
import json
import linecache
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from soesn.results import published

VERSION = 2

# Annotations and string prefixes do not change what code does.
_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "kind", "ctx"}


def code_hash(function: Callable[..., Any], version: int = VERSION) -> str:
    """Hash a function's code, with the functions and values of its notebook that it uses.

    Comments, docstrings, annotations and layout do not count. Imported things count by name.
    """
    root = function
    while isinstance(root, functools.partial):
        root = root.func
    namespace = getattr(inspect.unwrap(root), "__globals__", None)
    if namespace is None:
        raise TypeError(f"the experiment must be a Python function, not {function!r}")
    return digest(_Describer(namespace, version).describe(function, "the experiment"))


def point_key(
    code: str, point: Mapping[str, Any], data_hash: str | None, version: int = VERSION
) -> str:
    """Return the key of the rows that the function with hash ``code`` gives at ``point``."""
    describer = _Describer({}, version)
    parameters = {name: describer.describe(value, name) for name, value in point.items()}
    return digest([code, parameters, data_hash])


def digest(description: Any) -> str:
    """Hash anything that JSON can hold."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]


class _Describer:
    """Turns values into JSON-like trees that are equal when the values act alike."""

    def __init__(self, namespace: dict[str, Any], version: int) -> None:
        self.namespace = namespace
        self.version = version
        self.entered: list[int] = []

    def describe(self, value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            # The last digits of a computed grid, such as a logspace, differ between machines.
            value = value if value.is_integer() else float(f"{value:.12g}")
            return int(value) if value.is_integer() else value
        if id(value) in self.entered:
            return {"recursion": self.entered.index(id(value))}
        self.entered.append(id(value))
        description = self._compound(value, name)
        self.entered.pop()
        return description

    def _compound(self, value: Any, name: str) -> Any:
        if isinstance(value, tuple) and self.version > 1:
            # In a search space [1, 4] is two choices, (1, 4) four, and (1.0, 4.0) an interval.
            real = [isinstance(item, float | np.floating) for item in value]
            return {"tuple": [self.describe(item, name) for item in value], "real": real}
        if isinstance(value, list | tuple | range):
            return [self.describe(item, name) for item in value]
        if isinstance(value, Mapping):
            return {"dict": self.describe(_pairs(value.items()), name)}
        if isinstance(value, set | frozenset):
            return {"set": sorted(digest(self.describe(item, name)) for item in value)}
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, slice | bytes | complex):
            return {"literal": repr(value)}
        if isinstance(value, pd.DataFrame | pd.Series):
            return {"table": self.describe(pd.DataFrame(value).to_dict("split"), name)}
        if isinstance(value, functools.partial):
            keywords = _pairs(sorted(value.keywords.items()))
            return {"partial": self.describe([value.func, list(value.args), keywords], name)}
        if inspect.ismethod(value):
            return {"method": self.describe([value.__func__, value.__self__], name)}
        if isinstance(value, ModuleType):
            return {"import": value.__name__}
        if inspect.isclass(value) and value.__module__ == self.namespace.get("__name__"):
            return self._class(value)
        if callable(value) and hasattr(value, "__name__"):
            return self._callable(value)
        state = _pairs(sorted(_state(value, name).items()))
        return {"object": self.describe([type(value), state], name)}

    def _callable(self, value: Any) -> Any:
        if self._is_local(value):
            return self._function(value)
        wrapped = getattr(value, "__wrapped__", None)
        if self._is_local(inspect.unwrap(value)):
            return self.describe(wrapped, value.__name__)
        # A lambda has no name to stand for its code.
        return self._function(value) if value.__name__ == "<lambda>" else {"import": value.__name__}

    def _is_local(self, value: Any) -> bool:
        return isinstance(value, FunctionType) and value.__globals__ is self.namespace

    def _function(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        reads = {name: scope[name] for name in _global_names(code) if name in scope}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            reads[name] = cell.cell_contents
        definitions = _definitions(function)
        if self.version > 1:
            reads = published.narrow(reads, definitions)
        defaults = [list(function.__defaults__ or ()) or None, function.__kwdefaults__]
        return {
            "code": [{**_canonical(node), "name": ""} for node in definitions],
            "reads": {name: self.describe(value, name) for name, value in reads.items()},
            "defaults": self.describe(defaults, f"a default of {function.__name__}"),
        }

    def _class(self, cls: type) -> Any:
        members = {}
        for name, member in vars(cls).items():
            member = getattr(member, "fget", None) or getattr(member, "__func__", member)
            # Methods that a decorator generated have no source file.
            written = self._is_local(member) and member.__code__.co_filename != "<string>"
            plain = isinstance(member, int | float | str | list | tuple | dict)
            if written or (plain and not name.startswith("__")):
                members[name] = self.describe(member, name)
        return {"class": members, "bases": self.describe(list(cls.__bases__), cls.__name__)}


def _pairs(items: Iterable[tuple[Any, Any]]) -> list[list[Any]]:
    return [list(item) for item in items]


def _state(value: Any, name: str) -> dict[str, Any]:
    # An estimator may be a dataclass too, but what it has learnt is in none of its fields.
    if dataclasses.is_dataclass(value) and not hasattr(value, "get_params"):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not getattr(value, "__dict__", None):
        raise TypeError(
            f"{name} holds a {type(value).__name__}, whose content cannot be hashed to identify a "
            "stored result; create it inside the function, from plain parameters"
        )
    return vars(value)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _definitions(function: FunctionType) -> list[ast.FunctionDef | ast.Lambda]:
    """Find a function in its file or cell. Only lambdas that share a line give several nodes."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    # By name first, so that editing the prose of a running script does not move the function.
    nodes = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
    ]
    if len(nodes) > 1:
        nodes = [node for node in nodes if _first_line(node) == code.co_firstlineno]
    if not nodes:
        raise ValueError(
            f"cannot find the source of {code.co_name} in {code.co_filename}; "
            "define it in a notebook cell or in a file"
        )
    return nodes


def _first_line(node: ast.FunctionDef | ast.Lambda) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _canonical(node: Any) -> Any:
    """Like ``ast.dump``, less the empty fields, which differ between Python versions."""
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_inert(item)]
    if isinstance(node, ast.Constant):
        return {"constant": ascii(node.value)}
    if not isinstance(node, ast.AST):
        return node
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):
        # Some versions pad a format specification with empty strings.
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    return {"node": type(node).__name__} | {
        field: _canonical(value)
        for field, value in fields.items()
        if field not in _IGNORED_FIELDS and value is not None and value != []
    }


def _is_inert(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
