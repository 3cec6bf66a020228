"""Captions from a server that speaks OpenAI's chat API, such as Ollama, vLLM or llama.cpp."""

import base64
import io
import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import openai
from PIL import Image

from vidcap.errors import ModelError, UsageError
from vidcap.results import Span
from vidcap.runtime.terminal import log
from vidcap.video.describer import Description, Shown, Unanswered
from vidcap.video.options import Options
from vidcap.video.read.frames import sample_frames
from vidcap.video.read.picture import Picture

KEY_VARIABLES = ("VIDCAP_API_KEY", "OPENAI_API_KEY")
REQUESTS, TIMEOUT_SECONDS, RETRIES = 4, 120, 3

_MOST_ALIKE = 8  # failures in a row with one cause, after which no clip is taken to be at fault
_SENTENCE_FRAMES, _DETAIL_FRAMES = 4, 8
_LONG_SIDE = 512
_OPENAI_KEY_HOSTS = ("api.openai.com", "localhost", "127.0.0.1", "::1")
_INTRODUCTION = "These are frames of one video, in order. Say only what they show."
_BAD_KEY = re.compile("api.?key", re.IGNORECASE)
_MODERATED = re.compile("moderat|flagged|content|policy|safety", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|pinned to"
    r"|model\b.{0,200}(not found|does not exist|is not a (valid|local))",
    re.IGNORECASE,
)


class ServerCaptioner:
    batch_size = 1

    def __init__(self, options: Options) -> None:
        self._url = _checked_url(options.server or "")
        self._options = options
        self._key = _key(self._url)
        self._has_answered = False
        self._fatal: ModelError | None = None
        self._causes: deque[str] = deque(maxlen=_MOST_ALIKE)  # of the failures since an answer
        self._timeout = options.timeout or TIMEOUT_SECONDS
        self.workers = options.requests or REQUESTS
        # Frames go only to the URL given: no redirect is followed, and no proxy sees plain HTTP.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=urlsplit(self._url).scheme == "https"
        )
        self._client = openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=openai.Timeout(self._timeout, connect=min(self._timeout, 10)),
            max_retries=RETRIES,  # the client waits out Retry-After, up to two minutes
            http_client=http,
        )
        self._settings: dict[str, Any] = {"temperature": 0}
        if options.max_tokens:
            self._settings["max_tokens"] = options.max_tokens
        log.info("Captioning with %s at %s.", options.model, self._url)

    def read(self, path: Path, span: Span | None = None) -> Shown:
        options = self._options
        count = options.frames or (_DETAIL_FRAMES if options.detail else _SENTENCE_FRAMES)
        return Shown(sample_frames(path, count, span=span, short_side=_LONG_SIDE))

    def describe(self, clips: Sequence[Shown]) -> list[Description]:
        if self._fatal:  # clips that were queued behind the one that met it are not sent
            raise self._fatal
        try:
            return [self._describe(clip) for clip in clips]
        except ModelError as error:
            self._fatal = error
            raise

    def _describe(self, clip: Shown) -> Description:
        options = self._options
        question = options.prompt or f"{_INTRODUCTION} {options.question}"
        content = [*map(_image_part, clip.frames.images)]
        content.append({"type": "text", "text": clip.ask(question)})
        try:
            reply = self._ask([{"role": "user", "content": content}], self._settings)
        except openai.APIError as error:
            raise self._counted(self._explained(error)) from None  # its text may quote the key
        if error_body := getattr(reply, "error", None):  # some gateways send this with HTTP 200
            raise self._counted(Unanswered(f"the server refused it: {self._brief(error_body)}"))
        if not getattr(reply, "choices", None):
            if not self._has_answered and not getattr(reply, "model", None):
                raise ModelError(f"{self._url} does not answer as a chat API. Does it end in /v1?")
            raise Unanswered("the server's reply was empty.")
        self._has_answered = True
        self._causes.clear()
        return self._description(reply.choices[0])

    def _ask(self, messages: Any, settings: dict[str, Any]) -> Any:
        try:
            return self._client.chat.completions.create(
                model=self._options.model, messages=messages, **settings
            )
        except openai.BadRequestError as error:
            if error.param not in settings:
                raise
            # OpenAI's reasoning models take no temperature, and have another name for the limit.
            kept = {name: value for name, value in settings.items() if name != error.param}
            if error.param == "max_tokens":
                kept["max_completion_tokens"] = settings["max_tokens"]
            self._settings = kept
            return self._ask(messages, kept)

    def _description(self, choice: Any) -> Description:
        content = choice.message.content or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        text = self._without_key(content).strip()
        if choice.finish_reason == "error":
            raise Unanswered("the server's reply was cut off by an error of its own.")
        refusal = getattr(choice.message, "refusal", None)
        if refusal or choice.finish_reason == "content_filter":
            raise Unanswered(f"the server refused it: {self._brief(refusal or 'content filter')}")
        if choice.finish_reason == "length":
            if not (text and self._options.max_tokens):
                raise Unanswered("the server's reply was cut off. Give a larger --max-tokens.")
            return Description(text, warning="the reply was cut off at --max-tokens.")
        if not text:
            raise Unanswered("the server's reply was empty.")
        return Description(text)

    def _explained(self, error: openai.APIError) -> Exception:
        """A `ModelError` for a fault that every clip would meet, and else `Unanswered`."""
        url, model = self._url, self._options.model
        never_connected = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
        if isinstance(error, openai.APITimeoutError) and not never_connected:
            return Unanswered(f"the server timed out after {self._timeout:g} s. Raise --timeout.")
        if not isinstance(error, openai.APIStatusError):
            cause = self._brief(error.__cause__ or error)
            if self._has_answered or not never_connected:
                return Unanswered(f"the connection to the server failed: {cause}")
            return ModelError(f"Cannot reach {url}: {cause}. Is the server running?")
        status, body = error.status_code, error.body
        message = body.get("message", body.get("detail", body)) if isinstance(body, dict) else body
        said = f"HTTP {status}: {self._brief(message)}"
        is_forbidden = status == 403 and not _MODERATED.search(str(body))
        if status == 401 or is_forbidden or (status == 400 and _BAD_KEY.search(str(body))):
            return ModelError(f"{url} did not accept the key ({said}). Set {KEY_VARIABLES[0]}.")
        if status == 402 or "insufficient_quota" in str(body):
            return ModelError(f"{url} says that the account has no credit left ({said}).")
        if 300 <= status < 400:
            return ModelError(f"{url} redirects, which vidcap never follows. Give the final URL.")
        if status in (404, 405) or _NO_SUCH_MODEL.search(str(body)):
            return ModelError(
                f"{url} has no model '{model}' ({said}). Check --model, and the URL's /v1."
            )
        return Unanswered(f"the server refused it ({said}).")

    def _counted(self, error: Exception) -> Exception:
        """The error, or a `ModelError` once clip after clip has met it."""
        if isinstance(error, Unanswered) and not _MODERATED.search(str(error)):
            cause = re.sub(r"\S*\d\S*", "", str(error))  # each request may have its own number
            self._causes.append(cause)
            if self._causes.count(cause) == _MOST_ALIKE:
                return ModelError(f"{_MOST_ALIKE} clips in a row failed at {self._url}: {error}")
        return error

    def _brief(self, said: object) -> str:
        return " ".join(self._without_key(str(said)).split())[:300]

    def _without_key(self, text: str) -> str:
        # A short key, such as "ollama", is a placeholder that may also be a word.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _key(url: str) -> str:
    """Many keep OpenAI's key in their environment for good, and no other company should get it."""
    for name in KEY_VARIABLES if urlsplit(url).hostname in _OPENAI_KEY_HOSTS else KEY_VARIABLES[:1]:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise UsageError(f"{name} holds characters that no key has. Set it again.")
            return key
    return ""


def _checked_url(url: str) -> str:
    if re.search("[@?]", url):
        raise UsageError(f"--server takes no password or query. Put the key in {KEY_VARIABLES[0]}.")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\S*)?", url):
        raise UsageError(f"--server takes a URL such as http://localhost:11434/v1, not '{url}'.")
    return url


def _image_part(picture: Picture) -> dict[str, Any]:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((_LONG_SIDE, _LONG_SIDE))
    image.save(file, "JPEG", quality=85)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
