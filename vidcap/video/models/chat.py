"""The two chat APIs that servers speak: OpenAI's, and Ollama's own."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import httpx2 as httpx

from vidcap.errors import ModelError
from vidcap.video.describer import Unanswered
from vidcap.video.models.connection import Connection

_FRAME_TOKENS, _REPLY_TOKENS = 1024, 4096  # a thinking model's reply is long
_MOST_DOUBLINGS = 2
_REFUSES_OVERFLOW = (0, 12, 6)  # the first Ollama that takes `truncate`
_TOKENS_READ = "prompt_eval_count"
_OVERFLOW = re.compile(r"exceeds the (available )?context")


class Reply(NamedTuple):
    text: str
    ending: str  # why the model stopped, in the server's word
    refusal: str = ""


class Prompt(NamedTuple):
    jpegs: Sequence[str]  # in base64
    size: tuple[int, ...]  # of each frame
    times: Sequence[str]
    question: str


class _FrameCheck:
    """Finds out whether a server that drops frames in silence has read all of a prompt.

    It drops from the front. So it had room if one more frame there raises its count of tokens.
    """

    def __init__(self) -> None:
        self._fitting: set[tuple[int, tuple[int, ...], int]] = set()

    def passes(self, prompt: Prompt, tokens: int, with_one_more: Callable[[], int]) -> bool:
        shape = len(prompt.jpegs), prompt.size, len(prompt.question)
        if shape in self._fitting or with_one_more() > tokens:
            self._fitting.add(shape)
        return shape in self._fitting


class OpenAIChat:
    requests = 4  # in flight, by default

    def __init__(self, connection: Connection, model: str, max_tokens: int | None) -> None:
        self._connection, self._model = connection, model
        self._url = f"{connection.url}/chat/completions"
        self._settings = {"temperature": 0} | ({"max_tokens": max_tokens} if max_tokens else {})
        self._has_answered, self._check = False, _FrameCheck()

    def ask(self, prompt: Prompt) -> Reply:
        content: list[dict[str, Any]] = []
        for jpeg, time in zip(prompt.jpegs, prompt.times, strict=True):
            image = {"url": f"data:image/jpeg;base64,{jpeg}"}
            content += [{"type": "text", "text": time}, {"type": "image_url", "image_url": image}]
        content.append({"type": "text", "text": prompt.question})
        body = self._post([{"role": "user", "content": content}], self._settings)
        body = body if isinstance(body, dict) else {}
        if body.get("error"):  # some gateways send this with HTTP 200
            raise Unanswered(f"the server refused it: {self._connection.brief(body)}")
        if not (self._has_answered or body.get("choices") or body.get("model")):
            url = self._connection.url
            raise ModelError(f"{url} does not answer as a chat API. Does it end in /v1?")
        self._has_answered = True
        if body.get("system_fingerprint") == "fp_ollama":  # behind a proxy that hides its own API
            self._require_read(prompt, content, body)
        choice = (body.get("choices") or [{}])[0]
        message = choice.get("message") or {}
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
        return Reply(text, choice.get("finish_reason", "stop") or "", message.get("refusal") or "")

    def _require_read(self, prompt: Prompt, content: list[Any], body: dict[str, Any]) -> None:
        def tokens(body: Any) -> int:
            return int(((body or {}).get("usage") or {}).get("prompt_tokens", 0))

        def with_one_more() -> int:
            messages = [{"role": "user", "content": [*content[:2], *content]}]
            request = {"model": self._model, "messages": messages, "max_tokens": 1}
            return tokens(self._connection.post(self._url, request))

        if not self._check.passes(prompt, tokens(body), with_one_more):
            context = _context(len(prompt.jpegs), self._settings.get("max_tokens"))
            raise ModelError(
                f"{len(prompt.jpegs)} frames do not fit the context of the Ollama behind "
                f"{self._connection.url}. Start it with OLLAMA_CONTEXT_LENGTH={context}, or give "
                "fewer --frames."
            )

    def _post(self, messages: list[Any], settings: dict[str, int]) -> Any:
        """Reasoning models take no temperature, and OpenAI's have another name for the limit."""
        try:
            body = self._connection.post(
                self._url, {"model": self._model, "messages": messages, **settings}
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
        # An unknown version may be an old one.
        self._check = _FrameCheck() if tuple(map(int, version[:3])) < _REFUSES_OVERFLOW else None

    @staticmethod
    def serves(connection: Connection) -> bool:
        root = connection.url.removesuffix("/v1")
        return connection.peek(f"{root}/").strip() == "Ollama is running"

    def ask(self, prompt: Prompt) -> Reply:
        context = self._context
        if (body := self._whole_answer(prompt, context)) is not None:
            return Reply(body.get("message", {}).get("content", ""), body.get("done_reason", ""))
        if context >= self._largest:
            raise ModelError(
                f"{len(prompt.jpegs)} frames do not fit the context of {self._model}. "
                "Give fewer --frames, or another model."
            )
        self._context = max(self._context, 2 * context)
        return self.ask(prompt)

    def _whole_answer(self, prompt: Prompt, context: int) -> dict[str, Any] | None:
        """None if the frames overflow the context."""

        def with_one_more() -> int:
            more = prompt._replace(jpegs=[prompt.jpegs[0], *prompt.jpegs])
            return int(self._post(more, num_ctx=context, num_predict=1).get(_TOKENS_READ, 0))

        try:
            body = self._post(prompt, num_ctx=context)
            check, tokens = self._check, body.get(_TOKENS_READ, 0)
            return None if check and not check.passes(prompt, tokens, with_one_more) else body
        except httpx.HTTPStatusError as error:
            if _OVERFLOW.search(error.response.text):
                return None
            raise

    def _post(self, prompt: Prompt, **options: int) -> dict[str, Any]:
        text = f"The frames, in order: {' '.join(prompt.times)}\n{prompt.question}"
        request = {
            "model": self._model,
            "messages": [{"role": "user", "content": text, "images": list(prompt.jpegs)}],
            "options": self._settings | options,
            **dict.fromkeys(("stream", "truncate", "shift"), False),
        }
        return self._connection.post(f"{self._root}/api/chat", request) or {}


def _context(frames: int, max_tokens: int | None) -> int:
    return _FRAME_TOKENS * frames + max(_REPLY_TOKENS, (max_tokens or 0) + _FRAME_TOKENS)
