"""Find which of the papers' values a function reads, so that only those enter its key."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

import soesn


def narrow(reads: dict[str, Any], definitions: Sequence[ast.AST]) -> dict[str, Any]:
    """Return a function's global values by name, with the parts of ``published.toml`` it uses.

    Constant subscripts are followed, also through local names. Any other use of a table, such as
    ``table[dataset]``, counts as reading all of it.
    """
    nodes = [node for definition in definitions for node in ast.walk(definition)]
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    def follow(node: ast.AST, value: Any, names: list[str]) -> list[Any]:
        match parents[node]:
            case ast.Subscript(slice=ast.Constant(key)) if isinstance(value, dict) and key in value:
                return follow(parents[node], value[key], names)
            case ast.Assign(targets=[ast.Name(name)]) if name not in names:
                return uses(name, value, names)
        return [value]

    def uses(name: str, value: Any, names: list[str]) -> list[Any]:
        loads = [node for node in nodes if _loads(node, name)]
        return [part for node in loads for part in follow(node, value, [*names, name])]

    everything = soesn.report.published
    tables = {id(table) for table in _tables(everything)}
    narrowed = {
        name: uses(name, value, []) if id(value) in tables else value
        for name, value in reads.items()
    }
    spellings = {"report", "soesn.report", *(n for n, v in reads.items() if v is soesn.report)}
    for node in nodes:
        match node:
            case ast.Attribute(module, "published") if ast.unparse(module) in spellings:
                parts = follow(node, everything, [])
            case ast.alias("published", name):  # imported inside the function
                parts = uses(name or "published", everything, [])
            case _:
                continue
        narrowed.setdefault("report.published", []).extend(parts)
    return narrowed


def _loads(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)


def _tables(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield table
    for value in table.values():
        if isinstance(value, dict):
            yield from _tables(value)
