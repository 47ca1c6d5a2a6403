"""Where the repository is, if that is known. No address is ever made up."""

import os
import re
import subprocess

from builder import ROOT

# A remote's user name, token and SSH port are dropped. Folders and bare host names do not match.
_HOST = r"(?:[^@/]+@)?((?:[\w-]+\.)+[A-Za-z]{2,})"
_PATH = r"((?:[\w.-]+/)+[\w.-]+?)(?:\.git)?/?"
_REMOTES = [rf"https://{_HOST}/{_PATH}", rf"ssh://{_HOST}(?::\d+)?/{_PATH}", rf"{_HOST}:{_PATH}"]
NOTEBOOK_BRANCH = "executed-notebooks"
"""The Pages workflow pushes the executed notebooks there, since Colab opens them from a branch."""


def repository() -> str | None:
    """Return the repository's web address, from GitHub Actions or from the remote ``origin``."""
    if name := os.environ.get("GITHUB_REPOSITORY"):
        return from_remote(f"{os.environ.get('GITHUB_SERVER_URL')}/{name}")
    command = ["git", "-C", str(ROOT), "config", "--get", "remote.origin.url"]
    try:
        return from_remote(subprocess.run(command, capture_output=True, text=True).stdout.strip())
    except FileNotFoundError:  # no git
        return None


def from_remote(remote: str) -> str | None:
    """Return the web address that a git remote stands for, if it has one."""
    for pattern in _REMOTES:
        if found := re.fullmatch(pattern, remote):
            return f"https://{found[1]}/{found[2]}"
    return None


def install_line(address: str | None) -> str:
    """Return the command that installs what the notebooks need."""
    if address:
        return f'pip install "soesn[book] @ git+{address}"'
    return 'pip install ".[book]"  # in a copy of the repository'


def colab(address: str | None, page_name: str) -> str | None:
    """Return the address that opens a page's notebook in Colab, which reads only from GitHub."""
    if not address or not address.startswith("https://github.com/"):
        return None
    name = address.removeprefix("https://github.com/")
    return (
        f"https://colab.research.google.com/github/{name}/blob/{NOTEBOOK_BRANCH}/{page_name}.ipynb"
    )
