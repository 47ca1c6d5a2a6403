"""Which columns of a table name and order its recordings, and which hold measurements."""

from collections.abc import Sequence

from soesn.datasets.cells import Table, column_name
from soesn.datasets.columns import is_joint_column


class Roles:
    """The columns that the user named for each job, which match in any letter case.

    Attributes
    ----------
    keys
        The name, in lower case, of the column for "sequence", "label", "subject" and "frame".
    channels
        The measurements, or None for all the other columns.
    """

    def __init__(self, channels: Sequence[str] | None, **keys: str) -> None:
        self.keys = {role: column_name(name).casefold() for role, name in keys.items()}
        self.channels = None if channels is None else list(map(column_name, channels))
        self._named = {*self.keys.values(), *map(str.casefold, self.channels or ())}
        self._texts = {name for role, name in self.keys.items() if role != "frame"}

    def expects(self, name: str) -> bool:
        """Whether a header is likely to hold this name."""
        return name.casefold() in self._named or is_joint_column(name)

    def holds_names(self, name: str) -> bool:
        """Whether a column is text even where it looks like numbers."""
        return name.casefold() in self._texts

    def holds_numbers(self, name: str) -> bool:
        """Whether a column may be wanted as numbers."""
        chosen = self.channels is None or name.casefold() in self._named
        return chosen and not self.holds_names(name)

    def find(self, table: Table) -> dict[str, int]:
        """The position of each key column. A file's path in a folder may stand in for one."""
        header = [name.casefold() for name in table.header]
        path = table.path
        needed = {"sequence": path is None, "label": path is None or not path.parent.name}
        for role, name in self.keys.items():
            if name not in header and (name != role or needed.get(role)):
                raise ValueError(
                    f"{table.where}: has no column {name!r}; its header starts "
                    f"{[*filter(None, table.header)][:8]}. Add one, or name yours with {role}='...'"
                )
        return {role: header.index(name) for role, name in self.keys.items() if name in header}
