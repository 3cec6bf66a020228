"""`search` among motion files: the takes that show an action, or that are like another take."""

import os
import time
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vidcap.api.aligner import load_captioner, model_folder
from vidcap.errors import InputError, UsageError
from vidcap.motion.actions import TAGGER_FILE, read_tagger_file
from vidcap.motion.search import TakeIndex, likeness_scores, understood, word_scores
from vidcap.output.inputs import MOTION_EXTENSIONS, Source
from vidcap.results import Failure, Match
from vidcap.runtime.fingerprint import fingerprint, stamp
from vidcap.runtime.terminal import log, progress

if TYPE_CHECKING:
    from vidcap.motion.tagger import ActionTagger

AnyPath = str | PathLike[str]

_LEAST_SCORE = 0.1
_MOMENTS, _MOMENT_SHARE = 5, 0.5  # further ones, and their least share of the best one's score
_SAVE_SECONDS = 60.0


def is_take(query: str) -> bool:
    """Whether a query names a motion file, with or without `#NAME` for one of its takes."""
    return _file_and_take(query)[0].suffix.lower() in MOTION_EXTENSIONS


def search_takes(
    query: str,
    sources: Sequence[Source],
    *,
    top: int = 10,
    cache: Path | None = None,
    device: str = "auto",
    min_score: float | None = None,
    model: AnyPath | None = None,
    fps: float | None = None,
    joint_map: AnyPath | None = None,
    layout: str | None = None,
) -> tuple[list[Match], list[Failure]]:
    """The `top` takes, best first. Only files that are new or changed are read."""
    library = _Library(model, device, cache or Path(".vidcap"), fps, joint_map, layout)
    example = None
    if is_take(query):
        example = library.example(*_file_and_take(query))
    else:
        wanted, ignored = understood(read_tagger_file(library.folder)[0], query)
        for words in ignored:
            log.warning("The motion model cannot look for '%s'. Its card lists the actions.", words)
        if not wanted:
            return [], []
    index, by_path, failures = library.updated(sources)
    if index is None or not len(index.segments):
        return [], failures
    scores = word_scores(index, wanted) if example is None else likeness_scores(index, example)
    takes, moments = scores

    edges = [*index.take_starts(), len(moments)]
    matches: list[Match] = []
    for place in np.argsort(-takes, kind="stable"):
        if len(matches) == top or takes[place] < (_LEAST_SCORE if min_score is None else min_score):
            break
        part = slice(edges[place], edges[place + 1])
        own = index.segments[part]
        source = by_path[index.files[own["file"][0]][0]]
        is_query = example is not None and source.path.samefile(_file_and_take(query)[0])
        if not (is_query and _are_same(own, example)):
            matches.append(_match(source, own, index.texts, takes[place], moments[part]))
    return matches, failures


def _file_and_take(query: str) -> tuple[Path, str | None]:
    file, mark, take = query.rpartition("#")
    is_marked = mark and not os.path.exists(query)  # noqa: PTH110 (never raises)
    return (Path(file), take) if is_marked else (Path(query), None)


def _are_same(one: np.ndarray, other: np.ndarray | None) -> bool:
    """Whether the segments are those of one take, since a file may hold several."""
    if other is None or len(one) != len(other):
        return False
    return np.allclose(one["states"], other["states"], atol=0.01)


def _match(
    source: Source, segments: np.ndarray, texts: list[str], score: float, moments: np.ndarray
) -> Match:
    take = segments["take"][0]
    name = source.id if take < 0 else f"{source.id}#{take}"

    def at(place: int, score: float, others: tuple[Match, ...] = ()) -> Match:
        start, end = (round(float(segments[key][place]), 3) for key in ("start", "end"))
        text = texts[segments["text"][place]]
        found = round(float(score), 4), start, end, "motion", text, others or None
        return Match(name, str(source.path), *found)

    best, *rest = np.argsort(-moments, kind="stable")[: 1 + _MOMENTS]
    further = sorted(place for place in rest if moments[place] >= _MOMENT_SHARE * moments[best])
    return at(best, score, tuple(at(place, moments[place]) for place in further))


class _Library:
    """The cached index of one model and one way of reading. The model loads only if needed."""

    def __init__(
        self,
        model: AnyPath | None,
        device: str,
        cache: Path,
        fps: float | None,
        joint_map: AnyPath | None,
        layout: str | None,
    ) -> None:
        self._model, self._device, self.folder = model, device, model_folder(model)
        self._options = fps, joint_map, layout
        deciding = [self.folder / TAGGER_FILE, self.folder / "weights.safetensors"]
        if not all(path.is_file() for path in deciding):
            raise UsageError(f"{self.folder}: is not a run of the method actions, as search needs.")
        if joint_map or layout or fps is not None:
            self._reading  # noqa: B018 (refuses bad options before they name a file)
        key = fingerprint(deciding + ([Path(joint_map)] if joint_map else []))
        name = "-".join(map(str, filter(None, (key, layout, fps))))
        self._path = cache / "takes" / f"{name}.npz"

    @cached_property
    def _reading(self) -> dict[str, Any]:
        from vidcap.motion.options import reading_options

        return reading_options(*self._options)

    @cached_property
    def _tagger(self) -> "ActionTagger":
        from vidcap.motion.tagger import ActionTagger

        teller = load_captioner(self._model, self._device).teller
        return teller if isinstance(teller, ActionTagger) else teller.model  # type: ignore[attr-defined]

    def example(self, path: Path, take: str | None) -> np.ndarray:
        from vidcap.motion.files import each_motion
        from vidcap.motion.indexing import indexed

        motion, *others = each_motion(path, **self._reading, take=take)
        if others:
            raise UsageError(f"{path}: holds {len(others) + 1} takes. Name one, as in {path}#0.")
        if isinstance(motion, InputError):
            raise motion
        return indexed(self._tagger, ("", ""), {-1: motion}).segments

    def updated(
        self, sources: Sequence[Source]
    ) -> tuple[TakeIndex | None, dict[str, Source], list[Failure]]:
        """The index of just these sources, and the sources by their paths in it."""
        by_path = {os.path.abspath(source.path): source for source in sources}  # noqa: PTH100
        stamps = {path: stamp(source.path) for path, source in by_path.items()}
        stored = TakeIndex.read(self._path)
        waiting = sorted(stamps.items() - set(stored.files if stored else ()))
        failures: list[Failure] = []
        if waiting:
            stored = self._with_files(stored, waiting, by_path, failures)
        return stored and stored.only(stamps.items()), by_path, failures

    def _with_files(
        self,
        stored: TakeIndex | None,
        waiting: list[tuple[str, str]],
        by_path: dict[str, Source],
        failures: list[Failure],
    ) -> TakeIndex | None:
        from vidcap.motion.files import each_motion
        from vidcap.motion.indexing import indexed

        def save() -> TakeIndex | None:
            if not new:
                return stored
            kept = stored and stored.only({f for f in stored.files if stamp(Path(f[0])) == f[1]})
            (whole := TakeIndex.joined([kept, *new] if kept else new)).write(self._path)
            return whole

        new: list[TakeIndex] = []
        saved_at, assumed = time.monotonic(), set()
        with progress("Reading takes", len(waiting), "files") as advance:
            for file in waiting:
                source = by_path[file[0]]
                try:
                    motions = each_motion(source.path, **self._reading)
                except InputError as error:
                    motions = [error]
                numbered = dict(enumerate(motions, 0 if motions[1:] else -1))
                for number, motion in numbered.items():
                    if isinstance(motion, InputError):
                        log.error("%s", motion)
                        name = source.id if number < 0 else f"{source.id}#{number}"
                        failures.append(Failure(name, str(source.path), str(motion)))
                if usable := {n: m for n, m in numbered.items() if not isinstance(m, InputError)}:
                    new.append(indexed(self._tagger, file, usable))
                    assumed |= {f"{m.fps:g}" for m in usable.values() if m.fps_is_assumed}
                advance(1)
                if time.monotonic() - saved_at > _SAVE_SECONDS:  # so that a stop loses little
                    stored, new, saved_at = save(), [], time.monotonic()
        if assumed:
            rates = " or ".join(sorted(assumed))
            log.info("Some takes state no frame rate; assuming %s fps. --fps sets it.", rates)
        return save()
