"""A sidecar or a subtitle file for each result, beside files that a person may have written."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vidcap.errors import UsageError
from vidcap.output.files import back_up, require_writable
from vidcap.output.paths import published
from vidcap.output.provenance import FileNote, Provenance, Standing, hash_of, text_in, whole
from vidcap.output.records import ResultRecord
from vidcap.runtime.fingerprint import Digests
from vidcap.runtime.storage import replacing, writing
from vidcap.runtime.terminal import counted, log

Render = Callable[[ResultRecord], str]

_RENEWED = (Standing.STALE, Standing.MOVED)


class Document(NamedTuple):
    """A format that takes a whole file for each input."""

    suffix: str
    render: Render


class FileEach:
    """The files lie beside their inputs, or by their ids under `folder`.

    One that exists is kept, unless vidcap wrote it, nobody edited it, and its input has changed.
    """

    def __init__(
        self,
        kind: Document,
        sources: Mapping[str, Path],
        folder: Path | None,
        force: bool,
        is_certain: bool = True,  # that files will be written, so that their folders are checked
        digests: Digests | None = None,
    ) -> None:
        self._render, self._suffix, self._force = kind.render, kind.suffix, force
        self._sources, self._folder = sources, folder
        stems = Counter(_without_suffix(path).absolute() for path in sources.values())
        self._stems = {}
        for clip, path in sources.items():
            bare = _without_suffix(path)
            is_shared = stems[bare.absolute()] > 1  # a.mp4 and a.avi
            self._stems[clip] = folder / clip if folder else path if is_shared else bare
        wanted = {c: self._target(c) for c, at in sources.items() if folder or os.path.lexists(at)}
        digests = digests or Digests()
        self._provenance = Provenance((p.parent for p in wanted.values()), digests)
        self._standings = {clip: self._look_at(clip) for clip in wanted}
        if is_certain and not folder:
            self._follow_renames(wanted, digests)
        self.finished = {
            clip
            for clip, path in wanted.items()
            if not force and os.path.lexists(path) and self._standing(clip, path) not in _RENEWED
        }
        for path in {wanted[c].parent: wanted[c] for c in wanted.keys() - self.finished}.values():
            if is_certain:
                require_writable(path)
        self.sync = True  # unless the files can be made again at once, with no model
        self.has_reviews = False  # whether the records come from a results file
        self._written: list[Path] = []
        self._kept: list[Path] = []
        self._current: list[Path] = []
        self._copies: list[Path] = []

    def skip(self, clip: str) -> None:
        self._keep(clip, self._target(clip))

    def write(
        self, records: Sequence[ResultRecord], superseded: Collection[ResultRecord] = ()
    ) -> None:
        """The files of one input. One that says just what a `superseded` record said is ours."""
        made = [record for record in records if not record.is_failure]
        for record in made:
            earlier = [old for old in superseded if old.id == record.id]
            self._write(record, [record, record.unreviewed(), *earlier])
        if made:
            clip = made[0].input_id
            current = {self._target(clip, record.id) for record in records}
            for path, standing in sorted(self._standings.get(clip, {}).items()):
                is_lost = path not in current and standing is not Standing.CURRENT
                if is_lost and self._may_replace(clip, path):
                    _remove(path, "is of a take that its file no longer has")

    def close(self, has_ended_well: bool) -> None:
        if self._written:
            more = f" and {len(self._written) - 1:,} more" if self._written[1:] else ""
            log.info("Wrote %s%s", self._written[0], more)
        if self._copies:
            replaced = counted(len(self._copies), "earlier file")
            log.info("Kept a copy of %s, such as %s.", replaced, self._copies[0])
        if self._current:
            done = counted(len(self._current), f"{self._suffix} file")
            log.info("Keeping %s of these same inputs. --force makes them anew.", done)
        if self._kept:
            log.warning(
                "Keeping %s already there, such as %s. Use --force to replace.",
                *(counted(len(self._kept), f"{self._suffix} file"), self._kept[0]),
            )

    def _write(self, record: ResultRecord, versions: Sequence[ResultRecord]) -> None:
        clip, text = record.input_id, None if record.rejected else self._render(record)
        target = self._target(clip, record.id)
        exists, held = os.path.lexists(target), text_in(target)
        is_ours = not exists or any(held == self._render(version) for version in versions)
        if not is_ours and (record.is_reviewed or record.reviewed_at):  # perhaps for a second time
            is_ours = self._provenance.holds_review(target, self._target(clip))
        if not (is_ours or self._may_replace(clip, target)):
            return
        if text is None:
            if exists:
                _remove(target, "is of a rejected clip")
            return
        if held == text:
            self._note(record, target, text)
            return
        with replacing(target, sync=self.sync) as temporary:
            temporary.write_bytes(text.encode(errors="backslashreplace"))
            self._note(record, target, text)  # first, or a full disk would leave it unknown
        self._written.append(target)

    def _follow_renames(self, wanted: Mapping[str, Path], digests: Digests) -> None:
        """Move a renamed video's file after it, since a person may have edited that."""
        now = {whole(path): self._standings[clip].get(path) for clip, path in wanted.items()}
        waiting = [clip for clip, path in wanted.items() if now[whole(path)] != Standing.CURRENT]
        edited = {path for path in now if now[path] in (Standing.EDITED, Standing.REVIEWED)}
        left = self._provenance.left_behind(self._suffix, edited) if waiting else {}
        found = ((left.pop(digests.of(self._sources[c]), None), c) for c in waiting if left)
        moves = {old: clip for old, clip in found if old}

        def is_free(path: Path) -> bool:
            return path in moves or now[path] is Standing.STALE or not os.path.lexists(path)

        while blocked := [old for old, clip in moves.items() if not is_free(whole(wanted[clip]))]:
            del moves[blocked[0]]
        if moves:
            self._provenance.move({old: (wanted[c], self._sources[c]) for old, c in moves.items()})
            self._standings = {clip: self._look_at(clip) for clip in wanted}
            files = counted(len(moves), f"{self._suffix} file")
            log.info("Moved %s after the inputs, which were renamed.", files)

    def _note(self, record: ResultRecord, target: Path, text: str) -> None:
        if "digest" in record.source:
            names = target.name, self._target(record.input_id).name
            own = hash_of(text, record.is_reviewed)
            way = published(self._sources[record.input_id], target.parent)
            digest = None if record.fields.get("undecoded") else record.digest
            note = FileNote(*names, own, way, digest, record.source.get("stamp"))
            self._provenance.add(target.parent, note)

    def _may_replace(self, clip: str, path: Path) -> bool:
        """Whether a file that says something else may go. If so, any copy of it is made now."""
        standing = self._standing(clip, path)
        is_outdated = standing in _RENEWED or (standing is Standing.REVIEWED and self.has_reviews)
        if not (is_outdated or self._force):
            self._keep(clip, path)
            return False
        # In a folder of its own, it may be of a video that still exists, as on another memory card.
        if (self._folder or standing is not Standing.STALE) and (copy := back_up(path, quiet=True)):
            self._copies.append(copy)
        return True

    def _keep(self, clip: str, path: Path) -> None:
        standing, source = self._standing(clip, path), self._sources[clip]
        if standing in (Standing.EDITED, Standing.REVIEWED):
            log.warning(
                "%s has changed since a person edited %s, which is kept. --force replaces it.",
                source,
                path,
            )
        else:
            (self._current if standing else self._kept).append(path)

    def _look_at(self, clip: str) -> dict[Path, Standing]:
        """Fails if a file under this input's name is that of another one."""
        source, target = self._sources[clip], self._target(clip)
        standings = self._provenance.standings(target, source)
        for path in (path for path in standings if standings[path] is not Standing.CURRENT):
            other = self._provenance.source_of(path, target)
            if other and not self._force and os.path.exists(other) and not other.samefile(source):  # noqa: PTH110
                raise UsageError(
                    f"{path}: was made from {other.resolve()}, and would now be taken for that of "
                    f"{source}. Give both videos to one command, or move that file away."
                )
        return standings

    def _standing(self, clip: str, path: Path) -> Standing | None:
        standing = self._standings.get(clip, {}).get(path)
        if standing in (
            *_RENEWED,
            Standing.REVIEWED,
        ):  # a person may have edited it since the job began
            return self._provenance.standings(self._target(clip), self._sources[clip]).get(path)
        return standing

    def _target(self, clip: str, result_id: str = "") -> Path:
        return Path(f"{self._stems[clip]}{result_id.removeprefix(clip)}{self._suffix}")


def _remove(path: Path, reason: str) -> None:
    with writing(path):
        path.unlink()
    log.info("Removed %s, which %s.", path, reason)


def _without_suffix(path: Path) -> Path:
    """A folder of pictures keeps its whole name, and `.` gets its real one."""
    if os.path.isdir(path):  # noqa: PTH112
        return path.resolve() if path.name in ("", "..") else path
    return path.parent / path.stem
