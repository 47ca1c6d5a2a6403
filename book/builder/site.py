"""Gather the pages into a source folder, and build it with Jupyter Book."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import nbformat
import yaml

from builder import (
    ROOT,
    BuildError,
    address,
    api,
    assets,
    contents,
    downloads,
    exhibits,
    ranking,
    rendering,
    scorecard,
    status,
)
from builder.contents import Page
from builder.execution import gather, without_colour
from builder.scorecard import Executed
from soesn import report

MAX_PAGE_BYTES = 3_000_000


def build(folder: Path, executed: Executed, only: Collection[Page] | None = None) -> list[str]:
    """Build the site in ``folder/_build/html``, and return Sphinx's warnings and our own.

    With ``only``, the other pages are mere titles, so that links to them still resolve.
    """
    source, repository = folder / "_build" / "source", address.repository()
    _synchronise(source, _shared_files(repository) | _pages(executed, only, repository))
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(source), "--path-output", str(folder), "-W", "--keep-going", "--quiet"]
    process = subprocess.run(
        command, cwd=ROOT / "book", capture_output=True, encoding="utf-8", errors="replace"
    )
    log = without_colour(process.stderr).replace(f"{source}{os.sep}", "")
    warnings = re.findall(r"^.*\b(?:WARNING|ERROR|CRITICAL)\b.*$", log, re.MULTILINE)
    if process.returncode:
        # Sphinx warns only as it reads a page, so the next build must read them all again.
        shutil.rmtree(doctree_folder(folder), ignore_errors=True)
        if not warnings:
            raise BuildError(f"Jupyter Book failed:\n{process.stdout}{log}")
    claims = scorecard.claims()
    for page, notebook in executed.items():
        download = downloads.for_jupyter(notebook, claims, repository)
        _save_download(download, html_folder(folder) / "_sources" / f"{page.name}.ipynb")
    return warnings or list(overweight(html_folder(folder), only or contents.pages()))


def overweight(html: Path, pages: Iterable[Page]) -> Iterator[str]:
    """Name the pages that are too heavy with their images. Scripts and styles are shared."""
    for page in pages:
        path = html / f"{page.name}.html"
        images = set(re.findall(r'src="[./]*(_images/[^"]+)"', path.read_text("utf-8")))
        size = sum(file.stat().st_size for file in [path, *(html / name for name in images)])
        if size > MAX_PAGE_BYTES:
            yield f"{page.name}: {size / 1e6:.2f} MB with its images, over {MAX_PAGE_BYTES / 1e6:g}"


def html_folder(folder: Path) -> Path:
    """Return where :func:`build` puts the site."""
    return folder / "_build" / "html"


def doctree_folder(folder: Path) -> Path:
    """Return where Sphinx keeps the pages that it has read."""
    return folder / "_build" / ".doctrees"


def _save_download(notebook: nbformat.NotebookNode, path: Path) -> None:
    """Write the notebook, and a copy as the script that `book.js` saves it from."""
    text = nbformat.writes(notebook)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    path.with_suffix(".ipynb.js").write_text(f"saveNotebook({json.dumps(text)});\n")


def _shared_files(repository: str | None) -> dict[str, bytes]:
    """The settings, the contents, and the scripts and styles of all pages."""
    files = {f"_static/{path.name}": path.read_bytes() for path in ROOT.glob("book/_static/*")}
    files |= {name: (ROOT / name).read_bytes() for name in ("_toc.yml", "book/references.bib")}
    texts = {page.name: page.source.read_text("utf-8") for page in contents.pages()}
    files["extra/_static/ranking.js"] = ranking.script(texts).encode()

    config = yaml.safe_load((ROOT / "_config.yml").read_bytes())
    settings = config["sphinx"]["config"]
    settings["myst_substitutions"] = report.published
    # Jupyter Book would load a script in _static on every page. Those in "extra" are only copied.
    settings["html_extra_path"] = ["extra"]
    if repository:
        settings["html_theme_options"]["icon_links"] = [
            {"name": "Repository", "url": repository, "icon": "fa-brands fa-git-alt"}
        ]
    if mathjax := assets.mathjax():
        files["extra/_static/mathjax.js"] = mathjax.read_bytes()
        settings["mathjax_path"] = "mathjax.js"
    else:
        print("MathJax could not be fetched, so formulas will need the network.")
        settings["mathjax_path"] = assets.MATHJAX_CDN
    return files | {"_config.yml": yaml.safe_dump(config).encode()}


def _pages(
    executed: Executed, only: Collection[Page] | None, repository: str | None
) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for page in contents.pages():
        in_full = only is None or page in only or page.name == "book/bibliography"
        files |= _in_full(page, executed, repository) if in_full else _title_only(page, executed)
    if only is None or Page("book/api") in only:
        files |= {f"{name}.md": text.encode() for name, text in api.pages().items()}
    return files


def _in_full(page: Page, executed: Executed, repository: str | None) -> dict[str, bytes]:
    if not page.is_notebook:
        text = _filled(page.source.read_text("utf-8"), executed, repository)
        return {f"{page.name}.md": text.encode()}
    notebook, images = rendering.for_site(executed[page], scorecard.claims())
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _filled(cell.source, executed, repository)
    if page.name.startswith("notebooks/"):
        footer = nbformat.v4.new_markdown_cell(_how_to_run(page, repository), id="how-to-run")
        notebook.cells.append(footer)
    return {f"{page.name}.ipynb": nbformat.writes(notebook).encode(), **images}


def _filled(text: str, executed: Executed, repository: str | None) -> str:
    """Put the generated part in place of each line such as ``<!-- generated: tally -->``."""
    parts = {
        "api": api.index,
        "figures": lambda: scorecard.figures(executed),
        "install": lambda: _how_to_install(repository),
        "limits": api.limits,
        "run-times": lambda: status.run_times(executed),
        "scorecard": lambda: scorecard.tables(executed),
        "tally": lambda: scorecard.tally(executed),
        "versions": status.versions,
    }
    return re.sub(r"<!-- generated: ([\w-]+) -->", lambda found: parts[found[1]](), text)


def _how_to_install(repository: str | None) -> str:
    source = f"The source is at <{repository}>.\n\n" if repository else ""
    return f"{source}```bash\n{address.install_line(repository)}\n```"


def _how_to_run(page: Page, repository: str | None) -> str:
    colab = address.colab(repository, page.name)
    button = f"\n\n```{{button-link}} {colab}\n:color: primary\n:outline:\nOpen in Colab\n```"
    return (
        "::::{div} how-to-run\nThe download button at the top gives this page as a notebook. "
        f"To run it, or a cell of it, [install the package](/book/installing.md).\n\n"
        f"{_how_to_install(repository)}{button if colab else ''}\n::::"
    )


def _title_only(page: Page, executed: Executed) -> dict[str, bytes]:
    """A page with nothing but the headings and anchors that other pages may link to."""
    marker = "# " if page.is_notebook else ""
    title, *headings = re.findall(rf"(?m)^{marker}(#{{1,3}} .+)$", page.source.read_text("utf-8"))
    # A comment in a block of code looks like a title.
    sections = [heading for heading in headings if heading.startswith("##")]
    targets = [
        f"(claim-{claim['id']})=\nA verdict."
        for claim in scorecard.claims().values()
        if claim["page"] == page.short_name
    ]
    captions = gather(executed[page], "caption") if page in executed else []
    targets += [f'<div id="{anchor}"></div>' for anchor in exhibits.anchors(captions)]
    outline = "\n\n".join([title, *sections, *targets])
    if not page.is_notebook:
        return {f"{page.name}.md": outline.encode()}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(outline, id="title")])
    return {f"{page.name}.ipynb": nbformat.writes(notebook).encode()}


def _synchronise(folder: Path, files: dict[str, bytes]) -> None:
    """Make the folder hold these files, touching only those that changed: Sphinx goes by time."""
    for path in list(folder.rglob("*")):
        if path.is_file() and path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for name, content in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
