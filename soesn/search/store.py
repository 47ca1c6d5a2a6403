"""Where a search keeps its trials and weights, and how workers share them."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import optuna
from filelock import FileLock, Timeout
from optuna.storages import BaseStorage
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from sqlalchemy import URL

from soesn._utils.types import State
from soesn.models.loading import FORMAT_3_VIEWS

Folder = str | PathLike[str] | None
Storage = str | BaseStorage | None

FORMAT_VERSION = 1


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Keep Optuna from announcing every study and trial."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


class Store:
    """A study with its checkpoints: in memory, or in a folder that workers can share.

    A trial enters the study only when it has ended, in one transaction and after its checkpoints.
    Until then its job is held by a file lock, which the system frees if the worker dies. So a
    kill at any moment costs the running trial and nothing else.
    """

    def __init__(self, folder: Folder, storage: Storage, settings: dict[str, str]) -> None:
        if folder is None and storage is not None:
            raise ValueError(
                "storage= needs a folder too, in which the trials' weights are kept; pass folder=, "
                "and choose one that all workers can reach"
            )
        self._folder = None if folder is None else Path(folder).resolve()
        self._memory: dict[str, State] = {}
        if self._folder is None:
            self.study = _open(None, None, settings)
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        if storage is None:
            address = URL.create("sqlite", database=str(self._folder / "study.db"))
            storage = address.render_as_string()
        with FileLock(self._folder / "study.lock"):
            # The weights belong to one study, so its name must outlive a move of the folder.
            record = self._folder / "study.name"
            record.touch()
            if not record.stat().st_size:
                record.write_text(self._folder.name, "utf-8")
            self.study = _open(storage, record.read_text("utf-8"), settings)

    @contextmanager
    def claim(self, job: str) -> Iterator[bool]:
        """Hold `job` against other workers; gives False if one of them has it."""
        if self._folder is None:
            yield True
            return
        lock = FileLock(self._folder / "locks" / job, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def save(self, name: str, state: State) -> None:
        """Keep a checkpoint. Nothing reads it before its trial is in the study."""
        if self._folder is None:
            self._memory[name] = state
        else:
            save_file(state, self._folder / f"{name}.safetensors")

    def load(self, name: str) -> State:
        """Read a checkpoint."""
        if self._folder is None:
            return self._memory[name]
        path = self._folder / f"{name}.safetensors"
        try:
            return load_file(path)
        except (OSError, SafetensorError) as error:
            raise OSError(f"{path}: this checkpoint of the study is missing or damaged") from error


def _open(storage: Storage, name: str | None, settings: dict[str, str]) -> optuna.Study:
    with quiet_optuna():
        study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize", load_if_exists=True
        )
    settings = {"format": str(FORMAT_VERSION), **settings}
    stored = study.user_attrs.get("soesn")
    if stored is None and study.get_trials(deepcopy=False):
        raise ValueError(f"the study {name!r} holds trials of another program; use another folder")
    if stored is None:
        study.set_user_attr("soesn", settings)
    elif changed := [key for key in settings if upgraded(stored.get(key, "")) != settings[key]]:
        raise ValueError(
            f"the study {name!r} was started with another {changed[0]} ({stored.get(changed[0])}, "
            f"now {settings[changed[0]]}); restore that setting to resume the study, or use "
            "another folder"
        )
    return study


def upgraded(model: str) -> str:
    """A model's stored settings, with what two of them meant in version 0.2.0 written out."""
    if "'views': " not in model or "'views': None" in model:
        return model  # It is the paper's model.
    if "'skeleton': None" in model:
        return model.replace("'cnn_share': None", "'cnn_share': 0.25")
    model = model.replace("'views': 'auto'", f"'views': {FORMAT_3_VIEWS}")
    return model.replace("'cnn_share': None", "'cnn_share': 0.4")
