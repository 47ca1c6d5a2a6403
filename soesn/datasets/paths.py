"""What a file's path below its folder says: its action and its performer."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from soesn.datasets.cells import Table, tidy
from soesn.datasets.files import File, Location, is_single_file, places, read_file, walk
from soesn.datasets.roles import PERSON, Keys

TABLE_NAMES = r".*\.[ct]sv"

_LETTER = r"[^\W\d_]"
_FURTHER_WORDS = rf"(?:[-_ ]{_LETTER}+)*"
_WHOLE_WORD = rf"(?!(?<={_LETTER}){_LETTER}|(?<=\d)\d)"
_NUMBERED_PERSON = re.compile(rf"({PERSON.pattern}|sub|[sp])[-_ ]?\d+", re.IGNORECASE)


class Naming:
    """The files to read, and what their paths say: by a pattern, or else by their subfolders.

    Attributes
    ----------
    roles
        Which of "label" and "subject" the pattern gives, in place of any column.
    """

    def __init__(self, path: Location, pattern: str | None, wants_labels: bool) -> None:
        self._path, self._pattern = path, pattern
        self._by_folder, self._checked = wants_labels and pattern is None, False
        self._matches = {} if pattern is None else _match(path, pattern)
        self.roles = [role for role in ("label", "subject") if f"{{{role}}}" in (pattern or "")]

    def files(self) -> Iterator[tuple[PurePosixPath | None, File]]:
        """Each file with its path below the folder, which a file on its own does not have."""
        if is_single_file(self._path):
            yield None, read_file(self._path)
            return
        for place, file in walk(self._path, _file_names(self._pattern)):
            if self._pattern is None or place in self._matches:
                yield place, file

    def read(self, table: Table, keys: Keys) -> dict[str, str]:
        """The "label" and the "subject" in a table's path, as far as it has them."""
        if self._matches:
            fields = self._matches[table.path or next(iter(self._matches))]
            return {role: tidy(value) for role, value in fields.items()}
        has_labels = "label" in keys or "frame_label" in keys
        if has_labels or not (self._by_folder and table.path and table.path.parent.name):
            return {}
        if not self._checked:
            people = table.names(keys["subject"])[1] if "subject" in keys else []
            _check_folders_are_actions(self._path, bool(people), table.path.parent.name in people)
            self._checked = True
        return {"label": table.path.parent.name}


def _file_names(pattern: str | None) -> str:
    """The names of the files to look at: tables, and those that end as the pattern does."""
    suffix = PurePosixPath((pattern or "").removesuffix(".gz")).suffix
    return rf"{TABLE_NAMES}|.*\{suffix}" if suffix[1:].isalnum() else TABLE_NAMES


def _match(path: Location, pattern: str) -> dict[PurePosixPath, dict[str, str]]:
    """For each file that fits the pattern, the "label" and "subject" that it has there."""
    shortest, wordy = (_compile(pattern, tail) for tail in ("", _FURTHER_WORDS))
    found = places(path, ".*" if is_single_file(path) else _file_names(pattern))
    fitting = {place: fit for place in found if (fit := shortest.fullmatch(str(place)))}
    others = [str(place) for place in found if place not in fitting]
    if others and not fitting:
        raise ValueError(f"{path}: no file fits pattern={pattern!r}; the first is {others[0]!r}")
    if others:
        warnings.warn(
            f"{path}: left out {len(others)} of {len(found)} files, which do not fit "
            f"pattern={pattern!r}: {others[:5]}",
            stacklevel=2,
        )
    return _settle_labels(path, fitting, wordy)


def _settle_labels(
    path: Location, fitting: dict[PurePosixPath, re.Match[str]], wordy: re.Pattern[str]
) -> dict[PurePosixPath, dict[str, str]]:
    """Each file's fields. Beside `ann-wave-1.csv`, `ann-sit-down-1.csv` has a two-word label."""
    short = {place: fit.groupdict() for place, fit in fitting.items()}
    long = {place: (wordy.fullmatch(fit[0]) or fit).groupdict() for place, fit in fitting.items()}
    sure = {short[place].get("label") for place in fitting if short[place] == long[place]}
    doubtful = [p for p in fitting if short[p] != long[p] and short[p]["label"] in sure]
    for place in doubtful[:1]:
        warnings.warn(
            f"{path}: took {short[place]['label']!r} for the label of {str(place)!r}. If the "
            f"label is {long[place]['label']!r}, replace the * in the pattern with {{sequence}}, "
            "which skips exactly one word",
            stacklevel=2,
        )
    return long | {place: short[place] for place in doubtful} if sure else short


def _compile(pattern: str, label_tail: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{[^{}]*\}|\*+)", pattern.removesuffix(".gz").replace("\\", "/"))
    fields = [piece for piece in pieces[1::2] if piece.startswith("{")]
    if len(set(fields) & {"{label}", "{subject}", "{sequence}"}) < len(fields):
        raise ValueError(
            f"pattern may hold {{label}} and {{subject}} once each, and * for any other text; "
            f"found {pattern!r}"
        )
    meanings = {
        "{label}": f"(?P<label>[^/]+?{label_tail})",
        "{subject}": "(?P<subject>[^/]+?)",
        "{sequence}": r"[^\W_]+",  # Only skipped, since the whole path names the recording.
    }
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (meanings.get(piece, ".*?") for piece in pieces[1::2])
    # With nothing between a field and a *, the field must not end after its first letter.
    return re.compile("".join(pieces).replace(").*?", f"){_WHOLE_WORD}.*?"), re.IGNORECASE)


def _check_folders_are_actions(path: Location, knows_people: bool, named_after_one: bool) -> None:
    """Take a subfolder's name for the action only where nothing else in the path could be it.

    `knows_people` says that the files have a subject column, and `named_after_one` that a folder
    has the name that stands in it.
    """
    found = [place for place in places(path, TABLE_NAMES) if place.parent.name]
    folders_of_word = defaultdict(set)
    for place in found:
        own, above = (
            re.findall(f"{_LETTER}+", part.stem.casefold()) for part in (place, place.parent)
        )
        folders_of_word["".join(word for word in own if word not in above)].add(place.parent)
    # As in ann/wave.csv and bob/wave.csv. Takes have numbers or single letters.
    recurring = [word for word, folders in folders_of_word.items() if word[1:] and len(folders) > 1]
    either_way = len(recurring) > 1 and not knows_people
    numbered = all(_NUMBERED_PERSON.fullmatch(place.parent.name) for place in found)
    of_people = named_after_one or (numbered and not knows_people)
    nested = len({place.parent.parent for place in found}) > 1
    if not (nested or of_people or either_way):
        return

    example = max(found, key=lambda place: len(place.parts))
    end = re.sub(
        r"^\D*?(?:([-_ ]?)\d.*)?$", lambda m: f"{m[1]}*" * (m[1] is not None), example.stem
    )
    forms = ["{subject}/{label}" + end, "{label}/{subject}" + end, "{label}/*"]
    if nested:
        forms = ["{label}/{subject}/*", "{subject}/{label}/*", "*/{label}/*"]
    folders = "*/" * (len(example.parts) - forms[0].count("/") - 1)
    doubt = (
        f"{path}: which part of {str(example)!r} is the action? Say so with "
        + " or ".join(f"pattern={folders + form + example.suffix!r}" for form in forms)
        + ", or pass label=None"
    )
    if nested or of_people or not end:
        raise ValueError(doubt)
    # Numbered files, such as wave/ann_1.csv, most often lie in the folder of their action.
    warnings.warn(f"{doubt}. For now, the folder's name was read as the action", stacklevel=2)
