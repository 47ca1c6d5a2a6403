"""`load`: a public or simulated dataset by its name, or your own files by their path."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from soesn.datasets import frame_tables, paths, uea
from soesn.datasets.dataset import Dataset, content_hash
from soesn.datasets.files import Location, holds
from soesn.datasets.public.catalogue import SOURCES, load_public
from soesn.datasets.simulated import bodies, garage, home, series

SIMULATORS: dict[str, Callable[[], Dataset]] = {
    "simulated": cache(bodies.simulate),
    "simulated_home": cache(home.simulate_home),
    "simulated_garage": cache(garage.simulate_garage),
    "simulated_series": cache(series.simulate_series),
    "simulated_untrimmed": cache(bodies.simulate_untrimmed),
}
"""The simulated datasets, which are generated when loaded. No verdict is based on one."""

STAND_INS = dict.fromkeys(SOURCES, "simulated") | {
    "casas_adlnormal": "simulated_home",
    "kasteren": "simulated_home",
    "wifi_garage": "simulated_garage",
    "precog": "simulated_untrimmed",
    "utkinect_uncut": "simulated_untrimmed",
    "basic_motions": "simulated_series",
    "japanese_vowels": "simulated_series",
    "racket_sports": "simulated_series",
    "natops": "simulated_series",
    "handwriting": "simulated_series",
}
"""For each public dataset, the simulated one that replaces it if it cannot be loaded."""

TITLES = {name: source.title for name, source in SOURCES.items()} | {
    "simulated": bodies.TITLE,
    "simulated_home": home.TITLE,
    "simulated_garage": garage.TITLE,
    "simulated_series": series.TITLE,
    "simulated_untrimmed": bodies.UNTRIMMED_TITLE,
}
"""The name to print for each dataset that `load` knows."""


def load(name_or_path: Location, **options: Any) -> Dataset:
    """A named dataset, or your own recordings.

    A named dataset is looked for in `$SOESN_DATA/<name>/`, then in the cache, and is then
    downloaded unless `SOESN_OFFLINE=1`. A copy that differs from the published one is refused.
    Each dataset is read only once in a process, and then kept in memory.

    Parameters
    ----------
    name_or_path
        A key of `TITLES`, or a file, folder or archive. A path is read by `read_ts` if it holds a
        `*_TRAIN.ts` file or only .ts files, and otherwise by `read_csv`.
    **options
        For `read_csv` or `read_ts`, such as `label="exercise"`.

    Examples
    --------
    >>> from soesn.datasets import load
    >>> load("simulated")
    <Dataset Simulated: 108 recordings, 6 actions, 6 subjects>
    """
    if not (isinstance(name_or_path, str) and name_or_path in TITLES):
        return _read_own(name_or_path, options)
    if options:
        raise ValueError(
            f"{name_or_path} is a named dataset, which takes no options; remove {list(options)}"
        )
    if name_or_path in SOURCES:
        return load_public(name_or_path)
    return replace(SIMULATORS[name_or_path]())  # With a list of its own, which may be reordered.


def available(name_or_path: Location) -> bool:
    """Whether the data is on this machine. Nothing is read or downloaded."""
    if isinstance(name_or_path, str) and name_or_path in SOURCES:
        return SOURCES[name_or_path].locate() is not None
    return name_or_path in SIMULATORS or Path(name_or_path).expanduser().exists()


def fingerprint(name_or_path: Location) -> str:
    """A hash of the recordings and labels. A public dataset's is known without the data."""
    if isinstance(name_or_path, str) and name_or_path in SOURCES:
        return SOURCES[name_or_path].fingerprint
    data = load(name_or_path)
    # The names of the columns decide the body parts, so the same numbers may be other data.
    return sha256(f"{content_hash(data)} {data.skeleton}".encode()).hexdigest()


def n_folds(name_or_path: Location) -> int:
    """The length of `load(...).splits()`. A public dataset's is known without the data."""
    if isinstance(name_or_path, str) and name_or_path in SOURCES:
        return SOURCES[name_or_path].n_folds
    return len(load(name_or_path).splits())


def _read_own(path: Location, options: dict[str, Any]) -> Dataset:
    if not available(path):
        raise FileNotFoundError(
            f"{path}: is neither a file or folder, nor the name of a dataset; the names are "
            f"{list(TITLES)}"
        )
    # The archive hands out a problem in several formats at once, of which .tsv has no header.
    has_tables = holds(path, paths.TABLE_NAMES)
    if not holds(path, r".*_TRAIN\.ts" if has_tables else r".*\.ts"):
        return frame_tables.read_csv(path, **options)
    options = {name: value for name, value in options.items() if value is not None}
    if foreign := sorted(options.keys() - {"problem", "encoding"}):
        raise ValueError(f"{path}: the options {foreign} are for CSV files, not for .ts files")
    return uea.read_ts(path, **options)
