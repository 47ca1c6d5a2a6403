"""Fetch files over HTTP: wait out a busy server, and say why a request failed."""

import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import MaxRetryError, ProtocolError, ReadTimeoutError

from soesn._utils.atomic import replacing

TIMEOUT_SECONDS = (10, 30)  # To connect, and between two bytes of the answer.
LONGEST_WAIT_SECONDS = 300


class UnreachableError(OSError):
    """No connection to a server could be made, so none of its files can be fetched."""


class _AnnouncedRetry(Retry):
    """Says why it waits, and gives up if the server asks for too long a wait."""

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        seconds = (response and self.get_retry_after(response)) or self.get_backoff_time()
        cause = f"HTTP {response.status}" if response else "a failed connection"
        if seconds > LONGEST_WAIT_SECONDS:
            raise OSError(f"{cause}, with a request to wait for {seconds:,.0f} s")
        if seconds:
            tqdm.write(f"Trying again in {seconds:.0f} s, after {cause}", sys.stderr)
        super().sleep(response)


# Unless the server names a delay, the waits are 0, 2, 4, 8, 16 and 32 s. A server that cannot be
# reached gets fewer tries, since that usually means that the machine has no network.
RETRY = _AnnouncedRetry(
    total=6,
    connect=2,
    other=2,
    backoff_factor=1,
    status_forcelist=[408, 429, 500, 502, 503, 504],
    raise_on_status=False,
)


class Downloader(requests.Session):
    """Fetches many files over one connection."""

    def __init__(self) -> None:
        super().__init__()
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=RETRY))

    def save(self, url: str, path: Path) -> None:
        """Write a file whole or not at all. An `OSError` names the address and the cause."""
        try:
            content = self._read(url)
        except (requests.RequestException, MaxRetryError) as error:
            raise _explain(url, error) from error
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content)

    def _read(self, url: str) -> bytes:
        retry = RETRY
        while True:
            with self.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
                if not response.ok:
                    raise OSError(f"{url} gave HTTP {response.status_code} {response.reason}")
                try:
                    return response.content
                except requests.RequestException as error:
                    # The adapter's retries end with the headers, so they miss a cut in the body.
                    retry = retry.increment("GET", url, error=ProtocolError(error))
            retry.sleep()


def is_offline() -> bool:
    """Whether `$SOESN_OFFLINE` forbids downloads."""
    return os.environ.get("SOESN_OFFLINE", "").lower() not in ("", "0", "false", "no")


def _explain(url: str, error: Exception) -> OSError:
    """Dig the cause out of the layers that requests and urllib3 wrap around it."""
    inner = error.args[0] if isinstance(error, requests.RequestException) else error
    if not isinstance(inner, MaxRetryError):
        return OSError(f"{url} gave {inner}")
    if isinstance(inner.reason, ReadTimeoutError):
        return OSError(f"{url} gave no answer within {TIMEOUT_SECONDS[1]} s")
    if isinstance(inner.reason, ProtocolError):
        return OSError(f"the connection to {url} was cut before the file had arrived")
    cause = getattr(inner.reason, "__cause__", None) or inner.reason
    return UnreachableError(f"{urlsplit(url).netloc} could not be reached ({cause})")
