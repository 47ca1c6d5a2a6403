"""Open the built site in headless Chromium, as a reader with no network would."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import nbformat
from playwright.sync_api import Page as Tab
from playwright.sync_api import Route, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeout

from builder import BuildError

WIDE, PHONE = 1280, 390
_SLICE_HEIGHT = 1500
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

_FIND_FAULTS = """async () => {
  await window.MathJax?.startup?.promise;
  const all = selector => [...document.querySelectorAll(selector)];
  const quote = element => element.textContent.trim().slice(0, 120);
  const isTooWide = code => {
    code.style.whiteSpace = "pre"; // Wrapping would hide it.
    const found = code.scrollWidth > code.clientWidth;
    code.style.whiteSpace = "";
    return found;
  };
  const prose = all("article p").filter(p => !p.closest(".cell_output, dl.py")).map(p => {
    const copy = p.cloneNode(true);
    // soesn.report puts a dollar sign that is meant as text in a bare span.
    copy.querySelectorAll("code, .math, span:not([class])").forEach(part => part.remove());
    return copy;
  });
  return [
    ...all(".math").filter(e => !e.querySelector("svg")).map(e => `formula not drawn: ${quote(e)}`),
    ...all("[data-mjx-error]").map(e => `bad formula: ${e.dataset.mjxError}`),
    ...all('.math [data-mml-node=mtext][fill=red]').map(() => "unknown command in a formula"),
    ...prose.filter(p => /\\$\\S|\\*\\*|\\{\\{/.test(p.textContent))
      .map(p => `raw markup: ${quote(p)}`),
    ...all("img[src]").filter(e => !e.naturalWidth).map(e => `broken image: ${e.src.slice(-80)}`),
    ...all("article figure img").filter(e => !e.alt).map(() => "figure without alt text"),
    ...all(".output.traceback, .output.stderr").map(e => `error output: ${quote(e)}`),
    ...all("article div.highlight").filter(e => !e.closest(".cell_output"))
      .filter(e => !e.querySelector(".copybtn")).map(e => `no copy button: ${quote(e)}`),
    ...all(".cell_input pre").filter(e => innerWidth >= 1280 && isTooWide(e))
      .map(e => `code is wider than its box: ${quote(e)}`),
    ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the window"] : []),
  ];
}"""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


class Reader:
    """One browser tab on a site that is served from this machine."""

    def __init__(self, tab: Tab, html: Path, address: str) -> None:
        self.tab, self.html, self.address = tab, html, address
        self.faults: list[str] = []
        self._read = cache(lambda path: path.read_text("utf-8"))
        tab.route(lambda url: not url.startswith(address), self._refuse)
        tab.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        tab.on("response", self._note_failure)

    def check(self, name: str) -> list[str]:
        """Open a page, and return what is wrong with it."""
        self.faults = []
        self.tab.goto(f"{self.address}{name}.html")
        self.faults += self.tab.evaluate(_FIND_FAULTS)
        links = self.tab.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")
        self.faults += [f"broken link: {link}" for link in links if self._is_broken(link)]
        return [f"{name}: {fault}" for fault in dict.fromkeys(self.faults)]

    def check_search(self, query: str, page: str) -> list[str]:
        """Search the book. The page with this name must be among the first three results."""
        self.faults = []
        self.tab.goto(f"{self.address}search.html?q={quote(query)}")
        self.tab.wait_for_selector("#search-results .search-summary:has-text('search')")
        links = self.tab.eval_on_selector_all(
            "#search-results ul.search li > a", "links => links.map(a => a.pathname.slice(1))"
        )
        if f"{page}.html" not in links[:3]:
            self.faults.append(f"{query!r} gives {links[:3]}, and not {page}")
        return [f"search: {fault}" for fault in self.faults]

    def check_download(self, name: str) -> list[str]:
        """Open a page from disk. Its download button must save a notebook."""
        self.tab.unroute_all()
        self.tab.goto((self.html / f"{name}.html").as_uri())
        try:
            with self.tab.expect_download(timeout=20_000) as saved:
                self.tab.locator("a.btn[href$='.ipynb']").first.dispatch_event("click")
        except BrowserTimeout:
            return [f"{name}: the download button saves nothing"]
        nbformat.validate(nbformat.read(saved.value.path(), as_version=4))
        return []

    def screenshots(self, folder: Path) -> list[Path]:
        """Photograph the open page, in slices short enough to read."""
        shutil.rmtree(folder, ignore_errors=True)
        width, height = self.tab.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        paths = []
        for number, top in enumerate(range(0, height, _SLICE_HEIGHT), start=1):
            paths.append(folder / f"{number:02}.png")
            clip: Any = {"x": 0, "y": top, "width": width, "height": _SLICE_HEIGHT}
            self.tab.screenshot(path=paths[-1], full_page=True, clip=clip, animations="disabled")
        return paths

    def _refuse(self, route: Route) -> None:
        self.faults.append(f"request off the machine: {route.request.url}")
        route.abort()

    def _note_failure(self, response: Any) -> None:
        if response.status >= 400 and not response.url.endswith("favicon.ico"):
            self.faults.append(f"missing file: {response.url}")

    def _is_broken(self, link: str) -> bool:
        if not link.startswith(self.address):
            return False
        parts = urlsplit(link)
        target = self.html / unquote(parts.path).lstrip("/")
        if not target.is_file():
            return True
        return bool(parts.fragment) and f'id="{unquote(parts.fragment)}"' not in self._read(target)


@contextmanager
def reading(html: Path, width: int = WIDE, dark: bool = False) -> Iterator[Reader]:
    """Serve a site on the loopback address, and open a browser on it."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    chromium = next(filter(None, map(shutil.which, names)), None)
    if not chromium:
        raise BuildError("Chromium was not found: install it, or give its path in CHROMIUM")
    handler = partial(_QuietHandler, directory=str(html))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
            tab = browser.new_page(
                viewport={"width": width, "height": 900}, color_scheme="dark" if dark else "light"
            )
            tab.set_default_timeout(120_000)
            yield Reader(tab, html, f"http://127.0.0.1:{server.server_port}/")
        finally:
            server.shutdown()
