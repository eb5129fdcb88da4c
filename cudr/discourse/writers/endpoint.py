"""A model behind any OpenAI-compatible endpoint.

What becomes of a request that brings no text depends on its cause:

    the prompt is refused, or the reply cut off   the reply is empty, and the run goes on
    a rate limit, or a fault of the server        tried again for a while, then the run stops
    the server breaks off this one reply          tried again, then left for a later run
    anything else, such as a wrong key            the run stops at once
"""

import json
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import openai

from cudr.console import say, track
from cudr.discourse.retries import (
    FAULT_PATIENCE,
    RATE_LIMIT_PATIENCE,
    Retries,
    retry_after,
    when_to_return,
)
from cudr.errors import InputError
from cudr.files.storage import fingerprint

_TIMEOUT_SECONDS = 120
_MAX_BROKEN_IN_A_ROW = 20
_BUSY_STATUSES = (429, 503, 529)
# Providers have no common code for a prompt that they refuse, so their error's text tells.
_REFUSED_PROMPT = re.compile(
    r"content.?(filter|policy|management|exists risk)|ResponsibleAIPolicy|invalid_prompt|moderation"
    r"|flagged|safety|prohibited|guardrail|data_inspection_failed|context.(length|size|window)",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit")
# Values of finish_reason.
_BROKEN_OFF = re.compile(r"error|abort|cancel|fail|timeout|insufficient", re.IGNORECASE)
_TOO_LONG = re.compile(r"length|max_tokens", re.IGNORECASE)
_FILTERED = re.compile(r"filter|refusal|safety|recitation", re.IGNORECASE)

Body = dict[str, Any]


@dataclass
class _RequestError(Exception):
    status: int | None  # None where no reply came
    text: str  # the server's own words, which may quote the key
    asked_wait: float | None = None


class _BrokenReplyError(Exception):
    """The server began a reply and could not finish it."""


class EndpointModel:
    """A model on a server.

    Args:
        url: The server's address, which mostly ends in /v1.
        name: The name under which the server knows the model.
        key_variable: The environment variable that holds the key.
        concurrency: How many requests are under way at a time.
    """

    def __init__(self, url: str, name: str, key_variable: str, concurrency: int) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InputError(
                "--endpoint must start with http:// or https://, and mostly ends in /v1."
            )
        self.identity = fingerprint(url.rstrip("/"), name)
        self._name, self._key_variable, self._concurrency = name, key_variable, concurrency
        self._key = os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{key_variable} holds characters that no API key has.")
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",  # local servers take any
            max_retries=0,  # its own give a rate limit no more time than a wrong address
            timeout=_TIMEOUT_SECONDS,
        )

    def ask(self, prompts: Sequence[str], keep: Callable[[str, str], None]) -> None:
        """Put each prompt as a user's turn, and `keep` it with its reply."""
        bodies = [{"messages": [{"role": "user", "content": prompt}]} for prompt in prompts]
        self.complete(bodies, lambda number, reply: keep(prompts[number], reply))

    def complete(self, bodies: Sequence[Body], keep: Callable[[int, str], None]) -> None:
        """Send requests, each with `messages` or with a bare `prompt`, and `keep` each one's number
        with its reply. A reply that reaches its request's own `max_tokens` counts as whole.
        """
        stop, failures = Event(), []

        def answer(number: int) -> str | None:
            try:
                reply = None if stop.is_set() else self._reply(bodies[number], Retries(stop))
                # Kept here, since replies under way when another request fails are paid for too.
                if reply is not None:
                    keep(number, reply)
            except Exception as error:
                failures.append(error)
                stop.set()
                return None
            return reply

        replies: list[str | None] = []
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for reply in track(pool.map(answer, range(len(bodies))), "Writing", len(bodies)):
                    if failures:
                        raise failures[0]  # later ones are only waits that it cut short
                    replies.append(reply)
                    if replies[-_MAX_BROKEN_IN_A_ROW:].count(None) == _MAX_BROKEN_IN_A_ROW:
                        raise InputError(_stopped("The endpoint breaks off every reply.", "later"))
            finally:
                stop.set()
        if empty := replies.count(""):
            say(f"The endpoint refused or cut off {empty} of {len(bodies)} requests.")
        if broken := replies.count(None):
            say(f"warning: the endpoint broke off {broken} replies. A second run asks again.")

    def _reply(self, body: Body, retries: Retries) -> str | None:
        """The reply's text. It is empty if refused or cut off, and None if it always broke off."""
        while True:
            try:
                return self._without_key(self._request(body))
            except _BrokenReplyError:
                if not retries.wait("The endpoint broke off a reply.", FAULT_PATIENCE):
                    return None
            except _RequestError as error:
                if error.status in (400, 403, 413, 422) and _REFUSED_PROMPT.search(error.text):
                    return ""
                cause = f"The endpoint is busy or failing (status {error.status or 'none'})."
                if not retries.wait(cause, _patience(error), error.asked_wait):
                    raise InputError(self._explain(error)) from None  # which might show the key

    def _request(self, body: Body) -> str:
        api: Any = self._client.chat.completions if "messages" in body else self._client.completions
        try:
            response = api.with_raw_response.create(model=self._name, **body)
        except openai.APIStatusError as error:
            asked = retry_after(error.response.headers)
            raise _RequestError(error.status_code, str(error.body), asked) from None
        except (openai.OpenAIError, ValueError) as error:
            raise _RequestError(None, str(error)) from None
        try:
            return _completion_text(json.loads(response.content), "max_tokens" in body)
        except ValueError, LookupError, TypeError, AttributeError:
            raise InputError(
                f"The endpoint sent no {'chat ' * ('messages' in body)}completion. Its address "
                "mostly ends in /v1."
            ) from None

    def _explain(self, error: _RequestError) -> str:
        if error.status in (401, 403):
            return f"The endpoint refused the key. Set {self._key_variable} to a valid one."
        cause = "failed"
        if error.status == 429:
            cause = "has no credit left" if _NO_CREDIT.search(error.text) else "is rate-limiting"
        status = f"status {error.status}, " if error.status else ""
        return _stopped(
            f"The endpoint {cause}: {status}{self._without_key(error.text)[:300].rstrip('.')}.",
            when_to_return(error.asked_wait),
        )

    def _without_key(self, text: str) -> str:
        # A short key is a placeholder, such as "none", and may be a word of the reply.
        return text.replace(self._key, "<key>") if len(self._key) >= 8 else text


def _completion_text(completion: dict[str, Any], is_limited: bool = False) -> str:
    """
    >>> parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "it rained"}]
    >>> _completion_text({"choices": [{"message": {"content": parts}, "finish_reason": "stop"}]})
    'it rained'
    """
    if error := completion.get("error"):  # gateways pass a provider's error on under status 200
        code = str(error.get("code")) if isinstance(error, dict) else ""
        unnumbered = 400 if _REFUSED_PROMPT.search(str(error)) else 502
        raise _RequestError(int(code) if code.isdecimal() else unnumbered, str(error))
    choice = completion["choices"][0]
    finish = choice.get("finish_reason") or ""
    if choice.get("error") or _BROKEN_OFF.search(finish):
        raise _BrokenReplyError
    if _FILTERED.search(finish) or (_TOO_LONG.search(finish) and not is_limited):
        return ""
    content = (choice["message"].get("content") if "message" in choice else choice["text"]) or ""
    parts = content if isinstance(content, list) else [content]
    return "".join(map(_part_text, parts))


def _part_text(part: str | dict[str, Any]) -> str:
    """Of a reply in parts, only the text counts, and not the model's reasoning."""
    if isinstance(part, str):
        return part
    return part["text"] if part.get("type", "text") in ("text", "output_text") else ""


def _patience(error: _RequestError) -> float:
    """The seconds for which it is worth trying again."""
    if error.status in _BUSY_STATUSES:
        return 0 if _NO_CREDIT.search(error.text) else RATE_LIMIT_PATIENCE
    may_pass = error.status in (None, 408, 409) or (error.status or 0) >= 500
    return FAULT_PATIENCE if may_pass else 0


def _stopped(cause: str, when: str) -> str:
    return f"{cause} The replies so far are cached; run the command again {when} to go on."
