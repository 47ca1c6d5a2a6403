"""Show something as a notebook output, or print it where there is no notebook."""

import sys
from typing import Any


def show(
    text: str,
    rich: dict[str, str] | None = None,
    metadata: dict[str, Any] | None = None,
    **facts: Any,
) -> None:
    """Display ``text``, or its ``rich`` forms by MIME type, with ``facts`` for programs to read.

    The facts travel in the output's metadata, under ``"soesn"``.
    """
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        print(text)
        return
    from IPython.display import display

    data = {"text/plain": text, **(rich or {})}
    display(data, raw=True, metadata={**(metadata or {}), "soesn": facts})
