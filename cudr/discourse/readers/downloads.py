"""GUM and STAC at the commits that the shipped counterfactuals point into."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter, Retry

from cudr.console import say, track
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint, replacing
from cudr.files.tables import read_table
from cudr.resources import RESOURCES

SOURCE = "https://raw.githubusercontent.com"
MANIFEST = RESOURCES / "standoff" / "files.csv"
_MAX_BYTES = 20_000_000  # the largest file has 1.6 MB
_CONNECTIONS = 8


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
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CUDR_CACHE") or caches / "cudr").expanduser()


def download_corpora(folder: Path | None = None, source: str = SOURCE) -> Path:
    """Fetch the files that are missing or damaged, and return the folder that holds them all."""
    folder = folder or cache_folder() / "corpora"
    folder.mkdir(parents=True, exist_ok=True)
    for release in RELEASES.values():
        say(release.licence)
    digests = {row["file"]: row["sha256"] for row in read_table(MANIFEST, ["file", "sha256"]).rows}
    with FileLock(folder / ".lock"):  # a second run waits, and then finds the files
        missing = [
            name
            for name, digest in digests.items()
            if not (folder / name).is_file() or content_fingerprint(folder / name) != digest
        ]
        with _session() as session, ThreadPoolExecutor(_CONNECTIONS) as pool:
            done = pool.map(
                lambda name: _fetch(session, source, name, digests[name], folder), missing
            )
            for _ in track(done, "Downloading", len(missing), show=bool(missing)):
                pass
    return folder


def _session() -> requests.Session:
    session = requests.Session()
    retry = Retry(total=3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry, pool_maxsize=_CONNECTIONS))
    return session


def _fetch(session: requests.Session, source: str, name: str, digest: str, folder: Path) -> None:
    corpus, path = name.split("/", 1)
    url = f"{source.rstrip('/')}/{RELEASES[corpus].folder}/{path}"
    try:
        with (
            session.get(url, timeout=30, stream=True) as reply,
            replacing(folder / name) as scratch,
        ):
            reply.raise_for_status()
            with scratch.open("wb") as file:
                for chunk in reply.iter_content(1 << 16):
                    file.write(chunk)
                    if file.tell() > _MAX_BYTES:
                        break
            if content_fingerprint(scratch) != digest:
                raise InputError(f"{url} is not the pinned file: its checksum differs.")
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        raise InputError(
            f"{url} cannot be fetched ({cause}). Run the command again to resume, or give "
            "`cudr corpus build` a folder that holds the corpora."
        ) from error
