"""GUM and STAC at the commits that the shipped counterfactuals point into."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import NamedTuple

import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter

from cudr.console import say, track
from cudr.discourse.retries import (
    FAULT_PATIENCE,
    RATE_LIMIT_PATIENCE,
    Retries,
    retry_after,
    when_to_return,
)
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint, replacing
from cudr.files.tables import read_table
from cudr.resources import RESOURCES

SOURCE = "https://raw.githubusercontent.com"
MANIFEST = RESOURCES / "standoff" / "files.csv"
_MAX_BYTES = 20_000_000  # the largest file has 1.6 MB
_CONNECTIONS = 8
_OFFLINE_PATIENCE = 3  # seconds: a machine without a network is told so at once


class Release(NamedTuple):
    folder: str  # repository/commit/path on the server
    licence: str


RELEASES = {
    "gum": Release(
        "amir-zeldes/gum/72ce5ac14978a324c2fd18d49484e65292cbe316",
        "GUM 11.1 with GDTB (Zeldes 2017; Liu et al. 2024): annotations CC BY 4.0; texts under "
        "the Creative Commons licences of their sources, some non-commercial. See gum/LICENSE.txt.",
    ),
    "stac": Release(
        "disrpt/sharedtask2023/944b8c26264be60cd2d07e9ebd3adaf427540872/data/eng.sdrt.stac",
        "STAC (Asher et al. 2016), from DISRPT 2023: CC BY-NC-SA 4.0, for non-commercial use "
        "only. See stac/README.md.",
    ),
}


def cache_folder() -> Path:
    """Where downloads and a writer's replies are kept."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CUDR_CACHE") or caches / "cudr").expanduser()


def download_corpora(
    folder: Path | None = None, source: str = SOURCE, overwrite: bool = False
) -> Path:
    """Fetch the files that are missing, and return the folder that holds them all.

    Args:
        folder: Where they go. By default, the cache.
        source: raw.githubusercontent.com, or a mirror of it.
        overwrite: Whether to replace files that differ from the pinned ones. A download is whole
            or absent, so such a file is a person's: another release, or one with restored text.
    """
    folder = folder or cache_folder() / "corpora"
    folder.mkdir(parents=True, exist_ok=True)
    for release in RELEASES.values():
        say(release.licence)
    digests = {row["file"]: row["sha256"] for row in read_table(MANIFEST, ["file", "sha256"]).rows}
    with FileLock(folder / ".lock"):  # a second run waits, and then finds the files
        wanted = {
            name: digest
            for name, digest in digests.items()
            if not (folder / name).is_file() or content_fingerprint(folder / name) != digest
        }
        differing = [folder / name for name in wanted if (folder / name).exists()]
        if differing and not overwrite:
            raise InputError(
                f"{differing[0]} was changed, or is from another release. To build from the files "
                f"as they are, give {folder} to `cudr corpus build`. To replace them, run `cudr "
                "corpus download` with --overwrite."
            )
        _Download(source, folder).fetch_all(wanted)
    return folder


class _Download:
    def __init__(self, source: str, folder: Path) -> None:
        self._source, self._folder = source.rstrip("/"), folder
        self._session, self._stop = requests.Session(), Event()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))

    def fetch_all(self, digests: dict[str, str]) -> None:
        with self._session, ThreadPoolExecutor(_CONNECTIONS) as pool:
            try:
                done = pool.map(self._fetch, digests, digests.values())
                for _ in track(done, "Downloading", len(digests), show=bool(digests)):
                    pass
            finally:
                self._stop.set()  # or other files would wait out a rate limit after the error

    def _fetch(self, name: str, digest: str) -> None:
        corpus, path = name.split("/", 1)
        url = f"{self._source}/{RELEASES[corpus].folder}/{path}"
        retries = Retries(self._stop)
        while True:
            try:
                return self._save(url, self._folder / name, digest)
            except requests.RequestException as error:
                cause, patience, asked = _diagnose(error)
                if not retries.wait(f"{path}: {cause}.", patience, asked):
                    raise InputError(
                        f"{url} cannot be fetched ({cause}). Run the command again "
                        f"{when_to_return(asked)} to resume, or give `cudr corpus build` a folder "
                        "that holds the corpora."
                    ) from error

    def _save(self, url: str, path: Path, digest: str) -> None:
        with self._session.get(url, timeout=30, stream=True) as reply, replacing(path) as scratch:
            if not reply.ok:
                raise requests.HTTPError(reply.text, response=reply)
            with scratch.open("wb") as file:
                for chunk in reply.iter_content(2**16):
                    file.write(chunk)
                    if file.tell() > _MAX_BYTES:
                        break
            if content_fingerprint(scratch) != digest:
                raise InputError(f"{url} is not the pinned file: its checksum differs.")


def _diagnose(error: requests.RequestException) -> tuple[str, float, float | None]:
    """The cause in words, for how many seconds to try again, and the wait that the server asks."""
    if error.response is None:
        is_bad_address = isinstance(error, ValueError)
        return type(error).__name__, 0 if is_bad_address else _OFFLINE_PATIENCE, None
    status, headers = error.response.status_code, error.response.headers
    asked = retry_after(headers)
    # GitHub reports a rate limit as 429, or as 403 with a header or a text that says so.
    used_up = headers.get("x-ratelimit-remaining") == "0"
    says_so = used_up or asked is not None or "rate limit" in str(error).lower()
    if status == 429 or (status == 403 and says_so):
        if (
            asked is None
            and used_up
            and (reset := headers.get("x-ratelimit-reset", "")).isdecimal()
        ):
            asked = int(reset) - time.time()
        return f"status {status}, a rate limit", RATE_LIMIT_PATIENCE, asked
    return f"status {status}", FAULT_PATIENCE if status >= 500 else 0, asked
