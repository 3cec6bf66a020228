"""The two chat APIs that servers speak: OpenAI's, and Ollama's own."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import httpx2 as httpx

from vidcap.errors import ModelError
from vidcap.runtime.terminal import log
from vidcap.video.describer import Unanswered
from vidcap.video.models.connection import Connection

_FRAME_TOKENS, _REPLY_TOKENS = 1024, 4096  # a thinking model's reply is long
_MOST_DOUBLINGS = 2
_REFUSES_OVERFLOW = (0, 12, 6)  # the first Ollama that takes `truncate`
_OVERFLOW = re.compile(r"exceeds the (available )?context")


class Reply(NamedTuple):
    text: str
    ending: str  # why the model stopped, in the server's word
    refusal: str = ""


class OpenAIChat:
    requests = 4  # in flight, by default

    def __init__(self, connection: Connection, model: str, max_tokens: int | None) -> None:
        self._connection, self._model = connection, model
        self._settings = {"temperature": 0} | ({"max_tokens": max_tokens} if max_tokens else {})
        self._has_answered = self._has_warned = False

    def ask(self, jpegs: Sequence[str], times: Sequence[str], question: str) -> Reply:
        """`jpegs` are in base64."""
        content: list[dict[str, Any]] = []
        for jpeg, time in zip(jpegs, times, strict=True):
            image = {"url": f"data:image/jpeg;base64,{jpeg}"}
            content += [{"type": "text", "text": time}, {"type": "image_url", "image_url": image}]
        content.append({"type": "text", "text": question})
        body = self._post([{"role": "user", "content": content}], self._settings)
        body = body if isinstance(body, dict) else {}
        if body.get("error"):  # some gateways send this with HTTP 200
            raise Unanswered(f"the server refused it: {self._connection.brief(body)}")
        if not (self._has_answered or body.get("choices") or body.get("model")):
            url = self._connection.url
            raise ModelError(f"{url} does not answer as a chat API. Does it end in /v1?")
        self._has_answered = True
        if body.get("system_fingerprint") == "fp_ollama" and not self._has_warned:
            self._has_warned = True
            log.warning(
                "This is Ollama without its own API, so it drops any frames that overflow its "
                "context. Start it with OLLAMA_CONTEXT_LENGTH=%d.",
                _context(len(jpegs), self._settings.get("max_tokens")),
            )
        choice = (body.get("choices") or [{}])[0]
        message = choice.get("message") or {}
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
        return Reply(text, choice.get("finish_reason", "stop") or "", message.get("refusal") or "")

    def _post(self, messages: list[Any], settings: dict[str, int]) -> Any:
        """Reasoning models take no temperature, and OpenAI's have another name for the limit."""
        url = f"{self._connection.url}/chat/completions"
        try:
            body = self._connection.post(
                url, {"model": self._model, "messages": messages, **settings}
            )
        except httpx.HTTPStatusError as error:
            named = [name for name in settings if name in error.response.text.lower()]
            refused = next((name for name in named if name != "max_completion_tokens"), None)
            if error.response.status_code not in (400, 422) or not refused:
                raise
            kept = {name: value for name, value in settings.items() if name != refused}
            if refused == "max_tokens":
                kept["max_completion_tokens"] = settings[refused]
            return self._post(messages, kept)
        self._settings = settings
        return body


class OllamaChat:
    """Ollama's copy of OpenAI's API makes a message of each frame, and silently drops the first
    ones if its context is too small. Only its own API can set the context, and forbid that."""

    requests = 1  # all that it answers at once, unless it was told otherwise

    def __init__(
        self, connection: Connection, model: str, max_tokens: int | None, frames: int
    ) -> None:
        self._connection, self._model = connection, model
        self._root = connection.url.removesuffix("/v1")
        self._settings = {"temperature": 0} | ({"num_predict": max_tokens} if max_tokens else {})
        self._context = _context(frames, max_tokens)  # kept for all clips, as a change reloads it
        self._largest = self._context * 2**_MOST_DOUBLINGS
        version = re.findall(r"\d+", connection.peek(f"{self._root}/api/version"))
        if (0, 0, 0) < tuple(map(int, version[:3])) < _REFUSES_OVERFLOW:
            log.warning("Update Ollama: this one drops frames that overflow a model's own limit.")

    @staticmethod
    def serves(connection: Connection) -> bool:
        root = connection.url.removesuffix("/v1")
        return connection.peek(f"{root}/").strip() == "Ollama is running"

    def ask(self, jpegs: Sequence[str], times: Sequence[str], question: str) -> Reply:
        text, context = f"The frames, in order: {' '.join(times)}\n{question}", self._context
        request = {
            "model": self._model,
            "messages": [{"role": "user", "content": text, "images": list(jpegs)}],
            "options": {**self._settings, "num_ctx": context},
            **dict.fromkeys(("stream", "truncate", "shift"), False),
        }
        try:
            body = self._connection.post(f"{self._root}/api/chat", request) or {}
        except httpx.HTTPStatusError as error:
            if not _OVERFLOW.search(error.response.text):
                raise
            if context >= self._largest:
                raise ModelError(
                    f"{len(jpegs)} frames do not fit the context of {self._model}. "
                    "Give fewer --frames, or another model."
                ) from None
            self._context = max(self._context, 2 * context)
            return self.ask(jpegs, times, question)
        return Reply(body.get("message", {}).get("content", ""), body.get("done_reason", ""))


def _context(frames: int, max_tokens: int | None) -> int:
    return _FRAME_TOKENS * frames + max(_REPLY_TOKENS, (max_tokens or 0) + _FRAME_TOKENS)
