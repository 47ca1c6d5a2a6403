"""Import a package's names on first use, so that the readers and samplers need no PyTorch."""

import ast
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def importer(package: str, init_file: str) -> Callable[[str], Any]:
    """A `__getattr__` for the package's modules, and for what it imports under TYPE_CHECKING."""
    nodes = ast.walk(ast.parse(Path(init_file).read_bytes()))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: str(node.module) for node in imports for alias in node.names}

    def find(name: str) -> Any:
        if (home := homes.get(name, package)) != package:
            return getattr(__import__(home, fromlist=[name]), name)  # from home import name
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
