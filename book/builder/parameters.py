"""Check a user's notebook parameters, which papermill would pass on unread."""

import ast
import difflib
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml
from nbformat import NotebookNode

from builder import BuildError
from soesn.results.grids import PROFILES

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def defaults(notebook: NotebookNode) -> dict[str, Any]:
    """Return the value of each of a notebook's parameters under the paper profile."""
    declared = {}
    for cell in notebook.cells:
        if "parameters" not in cell.metadata.get("tags", []):
            continue
        for statement in ast.parse(cell.source).body:
            try:
                [target] = statement.targets
                declared[target.id] = ast.literal_eval(statement.value)
            except (AttributeError, ValueError):
                raise BuildError(
                    f"a parameters cell holds only `name = literal`, not `{ast.unparse(statement)}`"
                ) from None
    return declared | {name: value for name, value in _picked(notebook) if name in declared}


def _picked(notebook: NotebookNode) -> Iterator[tuple[str, Any]]:
    """The name and the literal of each ``pick(name, paper=literal, quick=...)``."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    for call in ast.walk(ast.parse(code)):
        match call:
            case ast.Call(ast.Name("pick"), [ast.Name(name)], [ast.keyword("paper", value), _]):
                try:
                    yield name, ast.literal_eval(value)
                except ValueError:
                    raise BuildError(f"the paper's value of {name} must be a literal") from None


def read(given: Mapping[str, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given values, each read as the type of its default."""
    values = {}
    for name, value in given.items():
        if name not in declared:
            close = difflib.get_close_matches(str(name), declared, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            known = "".join(f"\n  {known} = {default!r}" for known, default in declared.items())
            raise BuildError(
                f"unknown parameter {name}.{hint} The parameters are:{known or ' none'}"
            )
        try:
            values[name] = _as_type_of(declared[name], value)
        except ValueError as error:
            raise BuildError(f"{name} {error} (its default is {declared[name]!r})") from None
    if values.get("profile", PROFILES[0]) not in PROFILES:
        raise BuildError(f"profile must be {' or '.join(PROFILES)}, not {values['profile']!r}")
    return values


def from_yaml(text: str) -> dict[str, Any]:
    """Read ``name: value`` pairs, leaving every scalar as text for :func:`read` to interpret."""
    try:
        given = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise BuildError(f"-y is not valid YAML: {error}") from None
    if not isinstance(given, dict):
        raise BuildError(f"-y takes `name: value` pairs, not {text!r}")
    return given


def _as_type_of(default: Any, value: Any) -> Any:
    if isinstance(value, str) and not isinstance(default, str) and value.startswith(("[", "{")):
        try:
            value = yaml.load(value, yaml.BaseLoader)
        except yaml.YAMLError:
            raise ValueError(f"has an unfinished list or dictionary, {value!r}") from None
    if isinstance(default, list | tuple):
        if isinstance(value, str) and "," in value:
            raise ValueError(f"is a list, so write [{value}], with brackets")
        items = value if isinstance(value, list) else [value]
        return [_as_type_of(_example(default), item) for item in items]
    if isinstance(default, dict):
        if not isinstance(value, dict):
            raise ValueError(f"must be a dictionary, not {value!r}")
        example = _example(list(default.values()))
        return {key: _as_type_of(default.get(key, example), item) for key, item in value.items()}
    if default is None:
        return _guess(value)
    if isinstance(default, str) and isinstance(value, str):
        return value
    guess = _guess(value)
    if type(guess) is type(default) or (type(default), type(guess)) == (float, int):
        return type(default)(guess)
    raise ValueError(f"must be {_KINDS[type(default)]}, not {value!r}")


def _example(items: list[Any] | tuple[Any, ...]) -> Any:
    """Return an item whose type suits them all, or None."""
    kinds = {type(item) for item in items}
    return 0.0 if kinds == {int, float} else items[0] if len(kinds) == 1 else None


def _guess(value: Any) -> Any:
    if isinstance(value, list):
        return [_guess(item) for item in value]
    if isinstance(value, dict):
        return {key: _guess(item) for key, item in value.items()}
    for kind in (int, float):
        with suppress(ValueError):
            if math.isfinite(number := kind(value)):
                return number
    return {"true": True, "false": False, "none": None, "null": None}.get(value.lower(), value)
