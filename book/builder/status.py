"""Run times and versions, for the status page."""

from builder import execution
from builder.scorecard import Executed, markdown_table
from soesn.results import provenance
from soesn.results.store import Store
from soesn.results.tables import duration, stored_folder


def run_times(executed: Executed) -> str:
    """Return a table of each page's time in this build, and of its stored rows."""
    rows, total_rows, total_seconds = [], 0, 0.0
    for page, notebook in executed.items():
        tables = execution.gather(notebook, "table")
        n_rows = sum(table["read"] + table["computed"] for table in tables)
        seconds = sum(table["seconds"] for table in tables)
        stored = [f"{n_rows:,}", duration(seconds)] if tables else ["–", "–"]
        link = f"[{page.short_name}](/{page.name}.ipynb)"
        rows.append([link, duration(execution.seconds(notebook)), *stored])
        total_rows, total_seconds = total_rows + n_rows, total_seconds + seconds
    this_build = sum(map(execution.seconds, executed.values()))
    rows.append(["**All**", duration(this_build), f"{total_rows:,}", duration(total_seconds)])
    return markdown_table(["Notebook", "In this build", "Stored rows", "Their CPU time"], rows)


def versions() -> str:
    """Return a table of what this build ran on, beside what the stored rows were made with."""
    stores = [Store(path.parent, path.stem) for path in sorted(stored_folder().glob("*.json"))]
    runs = [_flat(run) for store in stores for run in store.runs().values()]
    now = _flat(provenance.describe())
    rows = [
        [name, now.get(name, "–"), ", ".join(sorted({run[name] for run in runs if name in run}))]
        for name in dict.fromkeys(name for run in [now, *runs] for name in run)
    ]
    return markdown_table(["", "This build", "The stored rows"], rows)


def _flat(run: dict) -> dict[str, str]:
    return {"hardware": run["hardware"], **run["versions"]}
