"""Which columns of a table name and order its recordings, and which hold measurements."""

import re
from collections.abc import Sequence

from soesn.datasets.cells import Table, column_name
from soesn.datasets.columns import fields_of_a_point, is_joint_column

Names = str | Sequence[str] | None
Keys = dict[str, list[int]]  # For each role that a table fills, the positions of its columns.

_PERSON = "subject|subj|participant|person|patient|user|actor|performer|volunteer"
_NUMBERED = "[-_. ]?(id|idx|no|nr|num|number|index|name|code|#)"
PERSON = re.compile(rf"({_PERSON})({_NUMBERED})?")

# The content cannot tell a person from any other name, or a count of frames from a measured time.
_OTHER_NAMES = {
    "subject": PERSON,
    "frame": re.compile(rf"frame{_NUMBERED}"),
    "frame_label": re.compile(r"frame[-_. ]?labels?"),
    "joint": re.compile(rf"(joint|landmark|key_?point|body[_ ]?part|marker|node)({_NUMBERED})?"),
}


class Roles:
    """The columns that the user named for each job, which match in any letter case.

    Attributes
    ----------
    keys
        The names, in lower case, of the columns for "sequence", "label", "subject", "frame",
        "joint" and "frame_label". A role that was set to None has none.
    channels
        The measurements, or None for all the other columns.
    """

    def __init__(self, channels: Sequence[str] | None, **keys: Names) -> None:
        if isinstance(channels, str):
            raise ValueError(f"channels must be a list of column names, found {channels!r}")
        self.channels = None if channels is None else list(map(column_name, channels))
        self.keys = {role: _as_list(names) for role, names in keys.items()}
        for role in ("frame", "frame_label"):
            if len(self.keys[role]) > 1:
                raise ValueError(f"{role} must be one column, found {keys[role]!r}")
        if self.keys["label"] == self.keys["frame_label"] == ["label"]:
            self.keys["label"] = []
        elif self.keys["label"] == ["frame_label"]:
            self.keys["frame_label"] = []
        self._chosen = set(map(str.casefold, self.channels or ()))

    def of(self, name: str) -> set[str]:
        """The roles that the user gave a column, or else those that its name suggests."""
        name = name.casefold()
        given = {role for role, names in self.keys.items() if name in names}
        if given - {"sequence"} or name in self._chosen:
            return given
        free = (role for role in _OTHER_NAMES if self.keys[role] == [role])
        return given | {role for role in free if _OTHER_NAMES[role].fullmatch(name)}

    def expects(self, name: str) -> bool:
        """Whether a header is likely to hold this name."""
        named = name.casefold() in self._chosen | {"x", "y"}
        return named or bool(self.of(name)) or is_joint_column(name)

    def holds_names(self, name: str) -> bool:
        """Whether a column is text even where it looks like numbers."""
        return bool(self.of(name) - {"frame"}) and name.casefold() not in self._chosen

    def holds_numbers(self, name: str) -> bool:
        """Whether a column may be wanted as numbers."""
        chosen = self.channels is None or name.casefold() in self._chosen
        return (chosen or "frame" in self.of(name)) and not self.holds_names(name)

    def positions(self, where: str, header: Sequence[str]) -> Keys:
        """The key columns, by the header alone. Only a column that the user named must be there."""
        names = [name.casefold() for name in header]
        keys = {}
        for role, wanted in self.keys.items():
            if wanted == [role]:
                found = [i for i, name in enumerate(names) if role in self.of(name)]
                keys[role] = [names.index(role)] if role in names else found[:1]
                continue
            for name in (name for name in wanted if name not in names):
                raise ValueError(
                    f"{where}: has no column {name!r}; its header starts "
                    f"{[*filter(None, header)][:8]}. Add one, or name yours with {role}='...'"
                )
            keys[role] = list(map(names.index, wanted))
        return {role: columns for role, columns in keys.items() if columns}

    def find(self, table: Table) -> tuple[Keys, list[str]]:
        """A table's key columns, and the names of those that it offers as measurements."""
        keys = self.positions(table.where, table.header)
        if self.keys["joint"] == ["joint"] and not _is_long(table, keys.get("joint")):
            keys.pop("joint", None)
        if self.keys["frame"] == ["frame"] and not _counts_frames(table, keys.get("frame")):
            keys.pop("frame", None)
        taken = {column for columns in keys.values() for column in columns}
        unwanted = {"", *(role for role, names in self.keys.items() if not names)}
        others = [
            name
            for column, name in enumerate(table.header)
            if column not in taken and name.casefold() not in unwanted
        ]
        for role in ("label", "frame_label", "subject"):  # New recordings may leave these empty.
            if role in keys and table.cells.iloc[:, keys[role]].isna().all(axis=None):
                del keys[role]
        return keys, others if self.channels is None else self.channels


def _as_list(names: Names) -> list[str]:
    several = names if isinstance(names, list | tuple) else [] if names is None else [names]
    return [column_name(name).casefold() for name in several]


def _counts_frames(table: Table, frame: list[int] | None) -> bool:
    """Whether a column named like `frame_id` numbers the frames. In ROS, it names the axes."""
    if not frame or table.header[frame[0]].casefold() == "frame":
        return bool(frame)
    cells = table.cells.iloc[:, frame[0]]
    return cells.dtype.kind in "iuf" and bool(cells.notna().all() and cells.nunique() > 1)


def _is_long(table: Table, joint: list[int] | None) -> bool:
    """Whether a row is one point, and several take turns. A column that marks events does not."""
    if not joint or not fields_of_a_point(table.header):
        return False
    return bool(table.cells.iloc[:, joint[0]].value_counts().max() <= 0.6 * len(table.cells))
