"""HTTP to a captioning server: the key that it gets, the waiting, and what went wrong."""

import os
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2 as httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential_jitter

from vidcap.errors import ModelError, UsageError
from vidcap.runtime.terminal import log
from vidcap.video.describer import Unanswered

KEY_VARIABLE = "VIDCAP_API_KEY"
RETRIES, BUSY_RETRIES = 3, 8
MODERATED = re.compile("moderat|flagged|content|policy|safety", re.IGNORECASE)

_LONGEST_WAIT_SECONDS = 120
_QUEUE_PATIENCE = 4  # times the timeout, at a server that keeps our requests waiting in turn
_BACKOFF = wait_exponential_jitter(max=60, jitter=0.5)
_OPENAI_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
_DELAY = re.compile(r"(?:retry_?delay\W+|(?:retry|again) (?:in|after) )((?:[\d.]+ ?[a-z]+)+)")
_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
_BAD_KEY = re.compile("api.?key", re.IGNORECASE)
_USED_UP = re.compile("insufficient_quota|PerDay")
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|pinned to"
    r"|model\b.{0,200}(not found|does not exist|is not a (valid|local))",
    re.IGNORECASE,
)


class Connection:
    """Safe to use from several threads."""

    def __init__(self, url: str, timeout: float) -> None:
        self.url, self._timeout = _checked(url).rstrip("/"), timeout
        headers = credentials(self.url)
        self._key = headers.get("Authorization", "").removeprefix("Bearer ")
        # Frames go only to the host given: no redirect is followed, and no proxy sees plain HTTP.
        self._client = httpx.Client(
            headers=headers,
            follow_redirects=False,
            trust_env=self.url.startswith("https:"),
            limits=httpx.Limits(max_connections=None),
        )
        self._answered_at = self._busy_until = 0.0
        self._patience = 1

    def peek(self, url: str) -> str:
        """A small page's text, or nothing if the server has no such page."""
        with suppress(httpx.HTTPError):
            response = self._client.get(url, timeout=min(self._timeout, 10))
            return response.text if response.is_success else ""
        return ""

    def post(self, url: str, body: dict[str, Any]) -> Any:
        """The reply's JSON, or None if it is not JSON. Raises httpx's error once tries run out."""
        retrying = Retrying(
            retry=retry_if_exception(_may_pass), stop=_is_spent, wait=self._wait, reraise=True
        )
        return _json(retrying(self._post_once, url, body))

    def explained(self, error: httpx.HTTPError, model: str) -> Exception:
        """A `ModelError` for a fault that every clip would meet, and else `Unanswered`."""
        url = self.url
        if not isinstance(error, httpx.HTTPStatusError):
            is_unreached = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            if is_unreached and not self._answered_at:
                cause = self.brief(error)
                return ModelError(f"Cannot reach {url}: {cause}. Is the server running?")
            if isinstance(error, httpx.TimeoutException) and not is_unreached:
                seconds = self._timeout * self._patience
                return Unanswered(f"the server timed out after {seconds:g} s. Raise --timeout.")
            return Unanswered(f"the connection to the server failed: {self.brief(error)}")
        status, body = error.response.status_code, error.response.text
        said = f"HTTP {status}: {self.brief(_json(error.response) or body)}"
        is_forbidden = status == 403 and not MODERATED.search(body)
        if status == 401 or is_forbidden or (status == 400 and _BAD_KEY.search(body)):
            return ModelError(f"{url} did not accept the key ({said}). Set {KEY_VARIABLE}.")
        if status == 402 or _USED_UP.search(body):
            return ModelError(f"{url} says that the account has no credit or quota left ({said}).")
        if (seconds := _asked_delay(error) or 0) > _LONGEST_WAIT_SECONDS:
            return ModelError(f"{url} asks to be left for {seconds:.0f} s ({said}). Try later.")
        if 300 <= status < 400:
            return ModelError(f"{url} redirects, which vidcap never follows. Give the final URL.")
        if status in (404, 405) or _NO_SUCH_MODEL.search(body):
            return ModelError(
                f"{url} has no model '{model}' ({said}). Check --model, and the URL's /v1."
            )
        return Unanswered(f"the server refused it ({said}).")

    def brief(self, said: object) -> str:
        """An error's message, out of whichever lists and objects the server wraps it in."""
        if isinstance(said, list) and said:
            return self.brief(said[0])
        for name in ("error", "message", "detail"):
            if isinstance(said, dict) and said.get(name):
                return self.brief(said[name])
        return " ".join(self.without_key(str(said)).split())[:300]

    def without_key(self, text: str) -> str:
        # A short key, such as "ollama", is a placeholder that may also be a word.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _post_once(self, url: str, body: dict[str, Any]) -> httpx.Response:
        time.sleep(max(self._busy_until - time.monotonic(), 0))
        sent_at = time.monotonic()
        timeout = httpx.Timeout(self._timeout * self._patience, connect=min(self._timeout, 10))
        try:
            response = self._client.post(url, json=body, timeout=timeout).raise_for_status()
        except httpx.ReadTimeout:
            if self._answered_at > sent_at:  # it was at work, on another of our requests
                self._patience = _QUEUE_PATIENCE
            raise
        self._answered_at = time.monotonic()
        return response

    def _wait(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        seconds = _asked_delay(error) or _BACKOFF(state)
        if _status(error) == 429:  # the limit is the account's, so the other requests wait too
            if seconds > 10 and self._busy_until < time.monotonic():
                log.info("The server is at its rate limit. Waiting %.0f s.", seconds)
            self._busy_until = max(self._busy_until, time.monotonic() + seconds)
        return seconds


def credentials(url: str) -> dict[str, str]:
    """Many keep OpenAI's secrets in their environment for good, and nobody else should get them."""
    parts, headers = urlsplit(url), {}
    is_openai = parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")
    if is_openai:
        headers = {header: _variable(name) for name, header in _OPENAI_HEADERS.items()}
        lines = (line.partition(":") for line in _variable("OPENAI_CUSTOM_HEADERS").splitlines())
        headers |= {name.strip().title(): value.strip() for name, _, value in lines}
    for name in (KEY_VARIABLE, "OPENAI_API_KEY") if is_openai else (KEY_VARIABLE,):
        if key := _variable(name):
            if not (key.isascii() and key.isprintable()):
                raise UsageError(f"{name} holds characters that no key has. Set it again.")
            headers["Authorization"] = f"Bearer {key}"
            break
    return {name: value for name, value in headers.items() if value}


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _checked(url: str) -> str:
    if re.search("[@?]", url):
        raise UsageError(f"--server takes no password or query. Put the key in {KEY_VARIABLE}.")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\S*)?", url):
        raise UsageError(f"--server takes a URL such as http://localhost:11434/v1, not '{url}'.")
    return url


def _json(response: httpx.Response) -> Any:
    with suppress(ValueError):
        return response.json()
    return None


def _status(error: BaseException | None) -> int:
    return error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 0


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.TransportError)
    return (
        (_status(error) in (408, 409, 429) or _status(error) >= 500)
        and not _USED_UP.search(error.response.text)
        and (_asked_delay(error) or 0) <= _LONGEST_WAIT_SECONDS
    )


def _is_spent(state: RetryCallState) -> bool:
    is_busy = state.outcome and _status(state.outcome.exception()) == 429
    return state.attempt_number > (BUSY_RETRIES if is_busy else RETRIES)


def _asked_delay(error: BaseException | None) -> float | None:
    """The seconds of a `Retry-After`, or of a body that says `"retryDelay": "34s"` or "in 1m2s"."""
    if not isinstance(error, httpx.HTTPStatusError):
        return None
    header = error.response.headers.get("Retry-After", "")
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with suppress(ValueError):
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return max(map(_in_seconds, _DELAY.findall(error.response.text.lower())), default=None)


def _in_seconds(duration: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|mil|[smh])", duration)
    return sum(float(count) * _UNITS[unit] for count, unit in parts)
