"""The options of `caption`. They are declared here, and once more as flags in `cli/caption.py`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from vidcap.errors import UsageError, suggest
from vidcap.runtime.fingerprint import fingerprint
from vidcap.runtime.model_names import ALIASES
from vidcap.video.describer import QUESTIONS
from vidcap.video.sentences import as_sentence, shortened

DEFAULT_MODEL = ALIASES["smolvlm-500m"]
CAPTIONER_VERSION = 3  # raised whenever a pretrained model would caption a clip differently
_FEWEST_WORDS = 3  # that a description may be cut to, to make room for the camera's move

# The options that only some kinds of model take.
_RUN, _PRETRAINED, _SERVER = "a run", "a pretrained model", "a server's model"
_NEEDS = {
    **dict.fromkeys(("prompt", "style", "detail", "frames", "max_tokens"), (_PRETRAINED, _SERVER)),
    **dict.fromkeys(("beam", "encoder"), (_RUN,)),
    **dict.fromkeys(("requests", "timeout"), (_SERVER,)),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    model: str = DEFAULT_MODEL
    prompt: str | None = None
    style: str | None = None
    detail: bool = False
    frames: int | None = None
    beam: int | None = None
    encoder: str | None = None
    timeline: bool = False
    prefix: str = ""
    max_words: int | None = None
    max_tokens: int | None = None
    ground: bool | None = None
    server: str | None = None
    requests: int | None = None
    timeout: float | None = None
    speech: bool = False
    language: str | None = None
    speech_model: str | PathLike[str] | None = None
    speech_only: bool = False
    speech_prompt: str | None = None
    translate: bool = False
    audio_track: int | str | None = None
    ocr: bool = False
    camera: bool = False
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("frames", "beam", "max_words", "max_tokens", "requests", "timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                least = "more than 0" if name == "timeout" else "1 or more"
                raise UsageError(f"{_flag(name)} must be {least}, not {value}.")
        if self.style not in (None, *QUESTIONS):
            raise UsageError(
                f"There is no style '{self.style}'. {suggest(str(self.style), QUESTIONS)}"
            )
        if self.detail and self.style not in (None, "paragraph"):
            raise UsageError(f"--detail is --style paragraph, so it cannot go with {self.style}.")
        for name in ("camera", "prompt", "style", "detail", "server") if self.speech_only else ():
            if getattr(self, name):
                raise UsageError(
                    f"--speech-only describes nothing. For {_flag(name)}, use --speech."
                )
        if self.translate and not self.transcribes:
            raise UsageError("--translate is for transcribing. Add --speech.")
        for name in ("language", "speech_model", "speech_prompt", "audio_track"):
            if getattr(self, name) is not None and not self.transcribes:
                raise UsageError(f"{_flag(name)} is for transcribing. Add --speech.")
        kind = _SERVER if self.server else _RUN if self.is_run else _PRETRAINED
        for name, kinds in _NEEDS.items():
            if getattr(self, name) and kind not in kinds:
                raise UsageError(
                    f"{_flag(name)} needs {kinds[0]} as --model, and {self.model} is not one."
                )

    @property
    def transcribes(self) -> bool:
        return self.speech or self.speech_only

    @property
    def form(self) -> str:
        """Which style is wanted."""
        return self.style or ("paragraph" if self.detail else "sentence")

    @property
    def is_run(self) -> bool:
        return not self.server and (Path(self.model) / "run.json").exists()

    @property
    def _is_tuned(self) -> bool:
        return self.is_run and b'"finetune"' in (Path(self.model) / "run.json").read_bytes()

    @property
    def question(self) -> str:
        return self.prompt or QUESTIONS[self.form]

    def identity(self) -> dict[str, str]:
        """What decides the captions, so that one output file never mixes two kinds."""
        ignored = ("encoder", "requests", "timeout", "device", "style", "detail")
        identity = {k: str(value) for k, value in vars(self).items() if value and k not in ignored}
        identity["model"] = self.model if self.server else ALIASES.get(self.model, self.model)
        if self.form != "sentence":
            identity["style"] = self.form
        if not (self.speech_only or self.is_run) or self._is_tuned:
            identity["captioner"] = str(CAPTIONER_VERSION)
        if self.ground is False:
            identity["ground"] = "False"
        if self.audio_track is not None:
            identity["audio_track"] = str(self.audio_track)
        if self.server:  # its address may change between runs
            identity["server"] = "True"
        elif Path(self.model).is_dir():  # a folder goes by its weights, however its path is spelt
            files = (sorted(Path(self.model).glob(kind)) for kind in ("*.safetensors", "*.bin"))
            identity["model"] = f"weights {fingerprint(next(filter(None, files), []))}"
        return identity

    def shape(self, text: str, addition: str = "") -> str:
        """Apply `max_words` and `prefix`. The added sentence stays whole, or is left out."""
        room = self.max_words and self.max_words - len(addition.split())
        if addition and (room is None or room >= _FEWEST_WORDS):
            text = f"{as_sentence(shortened(text, room) if room else text)} {addition}"
        text = shortened(text, self.max_words) if self.max_words else text
        space = " " if self.prefix and not self.prefix[-1].isspace() else ""
        return f"{self.prefix}{space}{text}"


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
