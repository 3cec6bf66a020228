"""Captions from a server, such as Ollama, vLLM, llama.cpp, OpenAI or Gemini."""

import base64
import io
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import httpx2 as httpx
from PIL import Image

from vidcap.errors import ModelError
from vidcap.results import Span
from vidcap.runtime.terminal import log
from vidcap.video.describer import Description, Shown, Unanswered
from vidcap.video.models.chat import OllamaChat, OpenAIChat, Prompt, Reply
from vidcap.video.models.connection import MODERATED, Connection
from vidcap.video.options import Options
from vidcap.video.read.frames import sample_frames
from vidcap.video.read.picture import Picture
from vidcap.video.sentences import without_markdown, without_reasoning

TIMEOUT_SECONDS = 120

_MOST_ALIKE = 8  # failures in a row with one cause, after which no clip is taken to be at fault
_SENTENCE_FRAMES, _DETAIL_FRAMES = 4, 8
_LONG_SIDE = 512
_INTRODUCTION = (
    "These are frames of one video, in order. Say only what the video shows, in plain text, and "
    "do not mention frames or times."
)
_WHOLE = ("stop", "stop_sequence", "end_turn", "eos", "eos_token")  # servers' words for `stop`
_JSON = re.compile(r'\{\s*"|\[\s*["{]')


class ServerCaptioner:
    batch_size = 1

    def __init__(self, options: Options) -> None:
        self._options = options
        self._frames = options.frames or (
            _SENTENCE_FRAMES if options.form == "sentence" else _DETAIL_FRAMES
        )
        self._connection = Connection(options.server or "", options.timeout or TIMEOUT_SECONDS)
        asking = self._connection, options.model, options.max_tokens
        is_ollama = OllamaChat.serves(self._connection)
        self._chat = OllamaChat(*asking, self._frames) if is_ollama else OpenAIChat(*asking)
        self.workers = options.requests or self._chat.requests
        self._thinks = False  # whether a whole reply has shown that the model does
        self._fatal: ModelError | None = None
        self._causes: deque[str] = deque(maxlen=_MOST_ALIKE)  # of the failures since an answer
        log.info("Captioning with %s at %s.", options.model, self._connection.url)

    def read(self, path: Path, span: Span | None = None) -> Shown:
        frames = sample_frames(path, self._frames, span=span, short_side=_LONG_SIDE)
        start = span[0] if span else 0
        return Shown(replace(frames, times=[max(time - start, 0) for time in frames.times]))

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
        question = clip.ask(options.prompt or f"{_INTRODUCTION} {options.question}")
        times = [f"At {round(time, 2):g} s." for time in clip.frames.times]
        images = clip.frames.images
        prompt = Prompt([*map(_as_jpeg, images)], images[0].shape, times, question)
        try:
            reply = self._chat.ask(prompt)
        except httpx.HTTPError as error:  # its own text may quote the key
            raise self._counted(self._connection.explained(error, options.model)) from None
        except Unanswered as error:
            raise self._counted(error) from None
        self._causes.clear()
        return self._description(reply)

    def _description(self, reply: Reply) -> Description:
        text = without_reasoning(self._connection.without_key(reply.text))
        text = text if _JSON.match(text) else without_markdown(text)  # which would undo escapes
        ending = self._connection.brief(reply.ending)
        if reply.refusal or ending.startswith("content_filter"):
            cause = self._connection.brief(reply.refusal or ending)
            raise Unanswered(f"the server refused it: {cause}")
        if ending.lower() in ("length", "max_tokens"):
            # Some models' thoughts have no opening tag, so unfinished ones look like an answer.
            may_be_thought = self._thinks and "</think>" not in reply.text
            if may_be_thought or not (text and self._options.max_tokens):
                raise Unanswered("the server's reply was cut off. Give a larger --max-tokens.")
            return Description(text, warning="the reply was cut off at --max-tokens.")
        if ending.lower() not in _WHOLE:
            raise Unanswered(f"the server's reply was cut off ({ending or 'no reason given'}).")
        if not text:
            raise Unanswered("the server's reply was empty.")
        self._thinks |= "</think>" in reply.text
        return Description(text)

    def _counted(self, error: Exception) -> Exception:
        """The error, or a `ModelError` once clip after clip has met it."""
        if isinstance(error, Unanswered) and not MODERATED.search(str(error)):
            cause = re.sub(r"\S*\d\S*", "", str(error))  # each request may have its own number
            self._causes.append(cause)
            if self._causes.count(cause) == _MOST_ALIKE:
                url = self._connection.url
                return ModelError(f"{_MOST_ALIKE} clips in a row failed at {url}: {error}")
        return error


def _as_jpeg(picture: Picture) -> str:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((_LONG_SIDE, _LONG_SIDE))
    image.save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
