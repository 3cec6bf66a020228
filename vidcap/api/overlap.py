"""Refusing to score a run on clips that it has learned from."""

from pathlib import Path

from vidcap.corpus.dataset import Dataset
from vidcap.errors import UsageError
from vidcap.methods.common.method import Inputs
from vidcap.runs.record import Record
from vidcap.runs.seen import captions_digest, clip_digests
from vidcap.runtime.terminal import counted, log


def require_unseen(
    folder: Path, record: Record, dataset: Dataset, scored: Inputs, *, allow: bool
) -> list[str]:
    """The ids of held-out clips that the run trained on, which only `allow` lets through."""
    if record.trained_on is None:
        kept = [clip for clip in dataset.clips if clip.split != "test"]
        if dataset.name == record.dataset.name and captions_digest(kept) != record.dataset.digest:
            log.warning(
                "%s is too old to know its clips by content, and the clips, splits or captions of "
                "'%s' differ from what it saw. It may have trained on those that are scored.",
                *(folder, dataset.name),
            )
        return []

    clips = list(zip(scored.clips, clip_digests(scored), strict=True))
    trained, validated = set(record.trained_on), set(record.validated_on or ())
    seen = [clip.id for clip, digest in clips if clip.split != "train" and digest in trained]
    if seen and not allow:
        raise UsageError(
            f"{folder}: was trained on {len(seen)} of the {counted(len(clips), 'clip')} to be "
            f"scored, such as '{seen[0]}', so its score would be too high. Either the splits have "
            "changed, or a clip is in the data set twice. Restore the splits, or train again. "
            "--allow-overlap scores them anyway."
        )
    if used := sum(clip.split == "test" and digest in validated for clip, digest in clips):
        log.warning("%s chose its epoch on %d of the clips that are scored.", folder, used)
    return seen
