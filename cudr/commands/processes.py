"""Processes that end with the cudr process that started them: a study's stages, and DDP ranks."""

import os
import threading
import time

_STARTER = "CUDR_STARTED_BY"  # the number of the latest cudr process, which children inherit
_POLL_SECONDS = 0.2


def end_with_starter() -> None:
    """If a cudr process started this one, exit as soon as that process is gone.

    A process left behind by a kill would hold its folder's lock, or wait for its peers.
    """
    parent = os.getppid()
    if os.environ.get(_STARTER) == str(parent):
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    os.environ[_STARTER] = str(os.getpid())


def _watch(parent: int) -> None:
    """The system gives an orphan another parent."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)
