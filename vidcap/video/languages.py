"""Languages: their codes, their scripts, and which is spoken when."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from langcodes import Language, LanguageTagError
from numpy.typing import NDArray

from vidcap.errors import UsageError, suggest

# Where Whisper's code is not the standard one.
_WHISPERS = {"jv": "jw", "nb": "no", "fil": "tl", "cmn": "zh"}
_SWITCH_COST = 2.0  # in nats: a change of language must be 7 times as likely as none
_CLEAR_SECONDS = 3  # what is heard in a shorter stretch counts for less


def tagged_language(tag: str) -> str | None:
    """The code for a track's tag, such as `fr` for `fra` and `fre`. `und` gives None."""
    try:
        code = Language.get(tag).language
    except LanguageTagError:
        return None
    return _WHISPERS.get(code, code) if code else None


def language_code(given: str) -> str:
    """Whisper's code for a language, given as `de`, `deu`, `de-AT` or `German`."""
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    name = re.split("[-_]", given.strip().lower())[0]
    code = name if name in LANGUAGES else TO_LANGUAGE_CODE.get(name) or tagged_language(name)
    if code is None or code not in LANGUAGES:
        raise UsageError(
            f"Whisper knows no language '{given}'. {suggest(name, [*LANGUAGES, *TO_LANGUAGE_CODE])}"
        )
    return code


def chinese_script(given: str | None) -> Callable[[str], str]:
    """Whisper changes script at whim. This gives Simplified, unless the tag asks for the other."""
    from opencc import OpenCC

    parts = set(re.split("[-_]", (given or "").strip().lower()))
    is_traditional = "hans" not in parts and parts & {"hant", "tw", "hk", "mo"}
    conversion = "t2s" if not is_traditional else "s2hk" if parts & {"hk", "mo"} else "s2tw"
    convert: Callable[[str], str] = OpenCC(conversion).convert
    return convert


def likeliest_path(chances: NDArray[np.float32], seconds: Sequence[float]) -> list[int]:
    """A language for each stretch, by Viterbi's method. `chances` is (stretches, languages).

    A few unclear words keep the language around them, and a clear passage in another does not.
    """
    weights = np.minimum(np.array(seconds) / _CLEAR_SECONDS, 1)
    totals, origins = np.zeros(chances.shape[1]), []
    for scores in np.log(chances + 1e-6) * weights[:, None]:
        switched = totals.max() - _SWITCH_COST
        origins.append(np.where(totals < switched, totals.argmax(), np.arange(len(totals))))
        totals = np.maximum(totals, switched) + scores
    path = [int(totals.argmax())]
    for origin in origins[:0:-1]:
        path.append(int(origin[path[-1]]))
    return path[::-1]
