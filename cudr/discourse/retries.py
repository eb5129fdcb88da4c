"""How long to wait for a server that is busy, and when to give up."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from threading import Event

from cudr.console import say

# The seconds that one request may spend waiting. A rate limit passes, and a fault may well not.
RATE_LIMIT_PATIENCE, FAULT_PATIENCE = 15 * 60, 30
_LONGEST_OWN_WAIT = 60
_ANNOUNCED_WAIT = 10


class Retries:
    """The waits between the tries of one request.

    Args:
        stop: Once it is set, a wait ends at once and nothing is tried again.
    """

    def __init__(self, stop: Event) -> None:
        self._stop, self._tries, self._waited = stop, 0, 0.0

    def wait(self, cause: str, patience: float, asked: float | None = None) -> bool:
        """Wait for the next try, and return whether to make it.

        Args:
            cause: A sentence that is shown during a long wait.
            patience: The most seconds that all waits may add up to.
            asked: The seconds that the server asked for. Without them, each wait doubles.
        """
        seconds = min(2**self._tries, _LONGEST_OWN_WAIT) if asked is None else max(asked, 1)
        self._tries += 1
        self._waited += seconds
        if self._waited > patience or self._stop.is_set():
            return False
        if seconds >= _ANNOUNCED_WAIT:
            say(f"{cause} Trying again in {seconds:.0f} s.")
        _sleep(self._stop, seconds)
        return not self._stop.is_set()


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply asks to wait, whether it gives a number or a date.

    >>> retry_after({"retry-after": "120"}), retry_after({"retry-after": "soon"})
    (120.0, None)
    """
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else None
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


def when_to_return(asked: float | None) -> str:
    """
    >>> when_to_return(3500), when_to_return(None)
    ('in 59 minutes', 'later')
    """
    return f"in {math.ceil(asked / 60)} minutes" if asked and asked > 60 else "later"


def _sleep(stop: Event, seconds: float) -> None:
    stop.wait(seconds)
