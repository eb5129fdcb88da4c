"""A model behind any OpenAI-compatible endpoint."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import openai

from cudr.console import track
from cudr.errors import InputError
from cudr.files.storage import fingerprint

_RETRIES = 6  # the client waits longer each time, and as long as a rate limit asks
_TIMEOUT_SECONDS = 120


class EndpointModel:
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
            max_retries=_RETRIES,
            timeout=_TIMEOUT_SECONDS,
        )

    def ask(self, prompts: Sequence[str], keep: Callable[[str, str], None]) -> None:
        stop = Event()

        def answer(prompt: str) -> None:
            # Kept in the worker: replies under way when another request fails are paid for too.
            if not stop.is_set():
                try:
                    keep(prompt, self._reply(prompt))
                except BaseException:
                    stop.set()
                    raise

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for _ in track(pool.map(answer, prompts), "Writing", len(prompts)):
                    pass
            finally:
                stop.set()

    def _reply(self, prompt: str) -> str:
        try:
            completion = self._client.chat.completions.create(
                model=self._name, messages=[{"role": "user", "content": prompt}]
            )
        except (openai.OpenAIError, ValueError) as error:
            # `from None`: the server's own words may quote the key.
            raise InputError(self._explain(error)) from None
        if not getattr(completion, "choices", None):
            raise InputError(
                "The endpoint sent no chat completion. Its address mostly ends in /v1."
            )
        choice = completion.choices[0]
        text = getattr(choice.message, "content", None)
        whole = isinstance(text, str) and choice.finish_reason not in ("length", "content_filter")
        return self._without_key(str(text)) if whole else ""

    def _explain(self, error: Exception) -> str:
        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            return f"The endpoint refused the key. Set {self._key_variable} to a valid one."
        cause = str(error)
        if isinstance(error, openai.APIStatusError):
            cause = f"status {error.status_code}, {error.body}."
        return (
            f"The endpoint failed: {self._without_key(cause)[:300]} "
            "The replies so far are cached; run the command again to go on."
        )

    def _without_key(self, text: str) -> str:
        # A short key is a placeholder, such as "none", and may be a word of the reply.
        return text.replace(self._key, "<key>") if len(self._key) >= 8 else text
