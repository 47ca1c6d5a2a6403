"""Run notebooks through papermill, and keep what has not changed."""

import hashlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

from builder import BUILD, ROOT, BuildError
from builder.contents import Page
from soesn._utils.atomic import replacing
from soesn.results.tables import stored_folder

CACHE = BUILD / "executed"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_UNSEEN = frozenset({"hide-input", "hide-cell", "remove-input", "remove-cell"})
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def read_source(page: Page) -> NotebookNode:
    """Return a notebook as written, with no outputs."""
    if not page.is_notebook:
        raise BuildError(f"{page.short_name} is a page of prose, not a notebook")
    return jupytext.read(page.source, fmt="py:percent")


def execute(
    page: Page,
    parameters: Mapping[str, Any] | None = None,
    environment: Mapping[str, str] | None = None,
    watched: bool = False,
    without: Set[str] = frozenset(),
) -> NotebookNode:
    """Run a notebook in a new kernel, less the cells that have a tag in ``without``.

    If ``watched``, it prints and shows its progress bars.
    """
    notebook = read_source(page)
    notebook.cells = [c for c in notebook.cells if without.isdisjoint(c.metadata.get("tags", []))]
    notebook.metadata = nbformat.from_dict({"kernelspec": _KERNEL})
    quiet = {} if watched else {"TQDM_DISABLE": "1"}
    # Importing Optuna in a kernel without ipywidgets warns of progress bars that we do not use.
    quiet["PYTHONWARNINGS"] = "ignore:IProgress not found"
    # A kernel called python3 that the user installed elsewhere must not stand in for this one.
    variables = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"} | quiet | dict(environment or {})
    start = time.perf_counter()
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "source.ipynb"), Path(folder, "output.ipynb")
        nbformat.write(notebook, source)
        command = [sys.executable, "-m", "papermill", str(source), str(output)]
        command += ["--no-progress-bar", "--no-request-save-on-cell-execute"]
        command += ["-y", yaml.safe_dump(dict(parameters), sort_keys=False)] if parameters else []
        command += ["--stdout-file", "-", "--stderr-file", "-"] if watched else []
        process = subprocess.run(command, env=variables, stderr=subprocess.PIPE)
        notebook = nbformat.read(output, as_version=4) if output.exists() else notebook
    if process.returncode:
        errors = [out for out in outputs(notebook) if out.output_type == "error"]
        log = process.stderr.decode(errors="replace")
        cause = "\n".join(errors[0].traceback) if errors else log
        raise BuildError(f"{page.short_name} failed:\n{without_colour(cause)}")
    _tidy(notebook)
    notebook.metadata["soesn"] = {"seconds": time.perf_counter() - start}
    return notebook


def execute_all(
    pages: Sequence[Page],
    data_present: Sequence[str],
    environment: Mapping[str, str] | None = None,
) -> dict[Page, NotebookNode]:
    """Return each notebook with its default outputs, from the cache where that is up to date."""
    inputs = _hash_inputs(data_present, environment or {})

    def cached(page: Page) -> NotebookNode:
        key = hashlib.sha256(inputs + page.source.read_bytes()).hexdigest()
        notebook = last_executed(page)
        if notebook is None or notebook.metadata["soesn"].get("key") != key:
            notebook = execute(page, environment=_ONE_THREAD | dict(environment or {}))
            notebook.metadata["soesn"]["key"] = key
            save(notebook, CACHE / f"{page.name}.ipynb")
            print(f"{page.short_name}: {seconds(notebook):.0f} s", flush=True)
        return notebook

    return _on_all_cores(cached, pages)


def execute_quick(pages: Sequence[Page], environment: Mapping[str, str], deadline: float) -> None:
    """Run each notebook's quick profile, but start none after ``deadline``."""

    def quick(page: Page) -> NotebookNode:
        if time.monotonic() > deadline:
            print(f"{page.short_name}, quick: not run, for lack of time", flush=True)
            return read_source(page)
        notebook = execute(page, {"profile": "quick"}, _ONE_THREAD | dict(environment))
        print(f"{page.short_name}, quick: {seconds(notebook):.0f} s", flush=True)
        return notebook

    _on_all_cores(quick, pages)


def execute_visible(pages: Sequence[Page], environment: Mapping[str, str]) -> None:
    """Run only the cells that each page shows unfolded, as a reader who pastes them would."""
    variables = _ONE_THREAD | dict(environment)
    _on_all_cores(lambda page: execute(page, environment=variables, without=_UNSEEN), pages)
    print(f"The visible cells of {len(pages)} notebooks run alone")


def last_executed(page: Page) -> NotebookNode | None:
    """Return the cached run of a notebook, up to date or not."""
    path = CACHE / f"{page.name}.ipynb"
    return nbformat.read(path, as_version=4) if path.exists() else None


def save(notebook: NotebookNode, path: Path) -> None:
    """Write a notebook whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(nbformat.writes(notebook).encode())


def seconds(notebook: NotebookNode) -> float:
    """Return the wall time that a notebook took to run."""
    return notebook.metadata["soesn"]["seconds"]


def outputs(notebook: NotebookNode) -> Iterator[NotebookNode]:
    """Yield every output of a notebook."""
    for cell in notebook.cells:
        yield from cell.get("outputs", [])


def facts(output: NotebookNode) -> dict[str, Any]:
    """Return what :func:`soesn._utils.outputs.show` attached to an output."""
    return output.get("metadata", {}).get("soesn", {})


def gather(notebook: NotebookNode, kind: str) -> list[Any]:
    """Return a notebook's facts of one kind: verdict, caption, table or simulated."""
    return [facts(output)[kind] for output in outputs(notebook) if kind in facts(output)]


def without_colour(text: str) -> str:
    """Strip a terminal's colour codes."""
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _on_all_cores(
    function: Callable[[Page], NotebookNode], pages: Sequence[Page]
) -> dict[Page, NotebookNode]:
    """Run every page before reporting failures, so that one run shows them all."""
    pool = ThreadPoolExecutor(joblib.cpu_count())
    try:
        futures = {page: pool.submit(function, page) for page in pages}
        errors = [future.exception() for future in futures.values()]
    finally:
        pool.shutdown(cancel_futures=True)
    if failures := [str(error) for error in errors if isinstance(error, BuildError)]:
        raise BuildError("\n\n".join(failures))
    return {page: future.result() for page, future in futures.items()}


def _hash_inputs(data_present: Sequence[str], environment: Mapping[str, str]) -> bytes:
    """Hash everything but its own source that a notebook's outputs depend on."""
    libraries = sorted(f"{found.name} {found.version}" for found in metadata.distributions())
    replay = environment.get("SOESN_REPLAY", os.environ.get("SOESN_REPLAY"))
    digest = hashlib.sha256(repr([libraries, list(data_present), replay]).encode())
    package = [*ROOT.glob("soesn/**/*.py"), *ROOT.glob("soesn/*.toml"), Path(__file__)]
    # Arrays are named after their rows' keys, so the tables stand for them.
    tables = [*stored_folder().glob("*.csv"), *stored_folder().glob("*.journal")]
    for path in sorted(package + tables):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.digest()


def _tidy(notebook: NotebookNode) -> None:
    """Drop papermill's bookkeeping, which holds local paths, and progress bars."""
    notebook.metadata.pop("papermill", None)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.get("tags", [])})
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]


def _is_progress(output: NotebookNode) -> bool:
    return output.get("name") == "stderr" and ("\r" in output.text or not output.text.strip())
