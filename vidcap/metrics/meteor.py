"""METEOR 1.5 (Denkowski and Lavie, 2014), through the jar that pycocoevalcap ships.

The jar aligns each clip and gives its counts. The score of any set of clips follows from their
sum, which lets the bootstrap resample clips without calling Java again.
"""

import shutil
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from vidcap.metrics.ngrams import Sentence

# The jar's parameters for English, and its weights of exact, stem, synonym and paraphrase matches.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])

# The columns of its counts. Each pair is (hypothesis, reference).
_WORDS, _FUNCTION_WORDS, _STAGES = slice(0, 2), slice(2, 4), slice(4, 20)
_CHUNKS, _MATCHED, _COLUMNS = 20, slice(21, 23), 23

_JAVA_OPTIONS = ("-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")
_START_SECONDS, _SECONDS_A_REFERENCE = 180, 0.02


class MeteorUnavailable(Exception):
    """METEOR cannot be computed here. The message has the cause and the remedy."""


def meteor_statistics(
    hypotheses: Sequence[Sentence], references: Sequence[Sequence[Sentence]]
) -> np.ndarray:
    """(clips, 23): the counts of each hypothesis against its best reference."""
    requests = "".join(
        " ||| ".join(["SCORE", *map(_field, theirs), _field(ours)]) + "\n"
        for ours, theirs in zip(hypotheses, references, strict=True)
    )
    seconds = _START_SECONDS + _SECONDS_A_REFERENCE * sum(map(len, references))
    answer = _run_jar(requests, seconds)
    try:
        counts = np.array(answer.split(), dtype=float).reshape(len(hypotheses), _COLUMNS)
    except ValueError:
        raise MeteorUnavailable(
            "Java did not answer for every clip. Check that `java -version` works"
        ) from None
    # A sentence matched whole and in order is not fragmented at all.
    whole = (counts[:, _MATCHED] == counts[:, _WORDS]).all(axis=1) & (counts[:, _CHUNKS] == 1)
    counts[whole, _CHUNKS] = 0
    return counts


def meteor_scores(totals: np.ndarray) -> np.ndarray:
    """(..., 1) from counts summed over clips, (..., 23)."""
    function = totals[..., _FUNCTION_WORDS]
    size = _DELTA * (totals[..., _WORDS] - function) + (1 - _DELTA) * function
    stages = totals[..., _STAGES].reshape(*totals.shape[:-1], 4, 2, 2)  # stage, word class, side
    matched = np.einsum("...scd,s,c->...d", stages, _STAGE_WEIGHTS, [_DELTA, 1 - _DELTA])
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = np.moveaxis(matched / size, -1, 0)
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = totals[..., _CHUNKS] / totals[..., _MATCHED].mean(axis=-1)
    return np.nan_to_num(mean * (1 - _GAMMA * fragmentation**_BETA))[..., None]


def _field(sentence: Sentence) -> str:
    return " ".join(" ".join(sentence).replace("|||", " ").split())


def _run_jar(requests: str, seconds: float) -> str:
    java = shutil.which("java")
    if java is None:
        raise MeteorUnavailable(
            "it needs Java. Install a runtime (apt install default-jre-headless, or "
            "brew install openjdk) and evaluate again"
        )
    jar = _find_jar()
    command = [java, *_JAVA_OPTIONS, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]
    try:
        # All the input goes in at once and both outputs are drained, so neither side can block.
        done = subprocess.run(
            command, input=requests.encode(errors="replace"), capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise MeteorUnavailable(
            f"Java was stopped after {seconds:.0f} s. Evaluate again with 2 GB of memory free"
        ) from None
    except OSError as error:
        raise MeteorUnavailable(f"{java} does not start ({error.strerror}). Reinstall it") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip().partition("\n")[0]
        raise MeteorUnavailable(
            f"Java failed ({said[:200] or f'status {done.returncode}'}). "
            "It needs a working runtime and 2 GB of memory"
        )
    return done.stdout.decode(errors="replace")


def _find_jar() -> Path:
    package = find_spec("pycocoevalcap")
    for folder in (package and package.submodule_search_locations) or ():
        if (jar := Path(folder, "meteor", "meteor-1.5.jar")).is_file():
            return jar
    raise MeteorUnavailable("its jar is missing. Run: pip install --force-reinstall pycocoevalcap")
