"""Building the part-of-speech pool of a training split, and keeping it beside the cache."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.methods.common.captions import tokenised
from vidcap.methods.common.features import InputSpec
from vidcap.methods.common.method import Inputs
from vidcap.methods.common.neighbours import clip_vector, unit
from vidcap.methods.common.ranker import Ranker
from vidcap.methods.common.usage import Usage, usage_of
from vidcap.methods.common.word_vectors import has_text_tower, word_vectors
from vidcap.methods.mopvc.pool import POOL_FILE, Entry, Pool, choose_candidates, entries_of
from vidcap.methods.mopvc.tagging import DEFAULT_TAGGER, tag_captions
from vidcap.runtime.storage import locked
from vidcap.runtime.terminal import log

Captions = dict[str, list[list[str]]]  # each clip's, tokenised


@dataclass(frozen=True)
class TrainingPool:
    pool: Pool
    tags: dict[str, list[int]]  # by caption
    captions: Captions
    entries: dict[str, set[Entry]]  # what each training clip's captions hold
    clip_vectors: NDArray[np.float64]  # (training clips, D)
    path: Path

    def ranker(self, groups: NDArray[np.int64], kind: type[Usage]) -> Ranker:
        pool = self.pool
        used = [[entries_of([words], self.tags) for words in own] for own in self.captions.values()]
        text = None
        if pool.ranker == "text" and pool.candidates:
            text = unit(pool.vectors).astype(np.float32)
            text -= text.mean(0)
        return Ranker.fit(self.clip_vectors, usage_of(used, pool.candidates), text, groups, kind)


def open_pool(inputs: Inputs, tagger: str | None, candidates: int) -> TrainingPool:
    """The stored pool, built first if it is missing, or does not fit the captions or tagger."""
    assert inputs.folder is not None
    path = inputs.folder / POOL_FILE
    clips = inputs.split("train")
    captions = tokenised(clips)
    # Read on every call: prototypes must come from the very frames that a run looks at.
    vectors = np.stack([clip_vector(inputs.read(clip)) for clip in clips])

    def stored() -> Pool | None:
        try:
            return Pool.load(path) if path.exists() else None
        except ValueError:
            log.warning("%s is damaged.", path)
            return None

    def fits(pool: Pool) -> bool:
        every = (" ".join(words) for own in captions.values() for words in own)
        if tagger not in (None, pool.notes["tagger"]) or {*every} - pool.notes["tags"].keys():
            return False
        entries = (entries_of(own, pool.notes["tags"]) for own in captions.values())
        return pool.candidates == choose_candidates(entries, candidates)

    pool = stored()
    if not (pool and fits(pool)):
        with locked(inputs.folder, wait=True):
            pool = stored()  # another process may have built it meanwhile
            if not (pool and fits(pool)):
                name = tagger or (pool.notes["tagger"] if pool else DEFAULT_TAGGER)
                log.info("Building the part-of-speech pool with %s.", name)
                tags = _tags(captions, name, pool)
                pool = _build(inputs, captions, tags, vectors, candidates)
                pool.notes.update(tagger=name, tags=tags)
                pool.save(path)

    tags = pool.notes["tags"]
    entries = {clip_id: set(entries_of(own, tags)) for clip_id, own in captions.items()}
    if pool.ranker == "prototypes":
        pool = Pool.from_prototypes(pool.candidates, vectors, entries.values())
    return TrainingPool(replace(pool, notes={}), tags, captions, entries, vectors, path)


def _tags(captions: Captions, tagger: str, earlier: Pool | None) -> dict[str, list[int]]:
    """An earlier pool's tags are kept, so that folds do not tag the same captions again."""
    known = earlier.notes["tags"] if earlier and earlier.notes["tagger"] == tagger else {}
    new = [words for own in captions.values() for words in own if " ".join(words) not in known]
    return known | tag_captions(new, tagger) if new else known


def _build(
    inputs: Inputs, captions: Captions, tags: dict[str, list[int]], vectors: np.ndarray, most: int
) -> Pool:
    entries = [entries_of(own, tags) for own in captions.values()]
    candidates = choose_candidates(entries, most)
    features, folder = InputSpec.from_json(inputs.input_spec).settings, inputs.folder
    if not (features and folder and has_text_tower(features)):
        return Pool.from_prototypes(candidates, vectors, entries)
    return Pool.from_text(
        candidates, lambda words: word_vectors(words, features, folder), vectors.shape[1]
    )
