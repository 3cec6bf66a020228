"""Cut some videos, caption their clips, and go on with the next."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from vidcap.errors import InputError
from vidcap.output.files import back_up
from vidcap.output.inputs import Source, clean_id, stable_hash
from vidcap.output.paths import relative
from vidcap.output.records import ResultRecord
from vidcap.results import Caption, Failure
from vidcap.runtime.fingerprint import Digests
from vidcap.runtime.terminal import log, progress
from vidcap.video.duplicates import first_alike, perceptual_hash
from vidcap.video.options import Options
from vidcap.video.read.file import blaming
from vidcap.video.read.frames import Damaged, look_of, probe, steady_rate
from vidcap.video.scenes.camera import track_camera
from vidcap.video.split.encode import SOUND_RATE, Tape, write_clip
from vidcap.video.split.folder import Cut, SplitFolder
from vidcap.video.split.plan import clip_name, free_stem, plan_clips
from vidcap.video.tracks import choose_tracks

_ROUND = 64  # clips to cut before they are captioned: enough to fill any model's batches

Captioning = Callable[[Sequence[Source]], Iterator[Caption | Failure]]


class SplitJob:
    def __init__(
        self, folder: SplitFolder, options: Options, limits: tuple[float, float], force: bool
    ) -> None:
        self._folder, self._options, self._limits, self._force = folder, options, limits, force
        self._digests = Digests()
        self._hashes: dict[str, bytes] = {}
        self._take_stock()
        self.left_out: Counter[str] = Counter()

    def cuts_to_replace(self, sources: Sequence[Source]) -> list[Cut]:
        """The older cuts of these videos, and all that were made with other flags."""
        cuts = {
            c.stem: c for c in self._folder.cuts.values() if c.settings != self._folder.settings
        }
        for _, path in sources:
            if digest := self._digest(path):  # a video that is gone cannot be cut again
                found = self._by_place.get(self._place(path)), self._by_digest.get(digest)
                cuts |= {cut.stem: cut for cut in found if cut}
        return list(cuts.values())

    def run(self, sources: Sequence[Source], caption: Captioning) -> Iterator[Caption | Failure]:
        """Each clip's result, whether it is new or was there, and each video that failed."""
        folder = self._folder
        folder.open()
        self._take_stock()
        for name, record in folder.records.items():
            if "look" in record.source:
                self._hashes[folder.video(name).name] = bytes.fromhex(record.source["look"])
        waiting: dict[str, Cut] = {}
        seen: dict[str, Source] = {}
        for source in sources:
            try:
                cut = self._cut_of(source)
                if (first := seen.setdefault(cut.stem, source)) != source:
                    log.info("%s is a copy of %s, and is passed over.", source.path, first.path)
                    continue
                cut = self._write_clips(source.path, cut)
            except InputError as error:
                yield Failure(source.id, str(source.path), str(error))
                continue
            self.left_out.update(cut.left_out)
            for name in cut.clips:
                if name not in folder.records:
                    waiting[name] = cut
                elif folder.is_wanted(name):
                    yield self._result(folder.records[name])
            if len(waiting) >= _ROUND:
                yield from self._caption(waiting, caption)
                waiting = {}
        yield from self._caption(waiting, caption)

    def _take_stock(self) -> None:
        self._by_place = {cut.place: cut for cut in self._folder.cuts.values()}
        self._by_digest = {cut.digest: cut for cut in self._folder.cuts.values()}
        self._stems = {stem.casefold() for stem in self._folder.cuts}

    def _place(self, path: Path) -> str:
        return f"{stable_hash(relative(path, self._folder.path), 'split'):x}"

    def _digest(self, path: Path) -> str:
        noted = self._by_place.get(self._place(path))
        return self._digests.of(path, (noted.stamp, noted.digest) if noted else (None, None))

    def _cut_of(self, source: Source) -> Cut:
        """The cut that the folder has of this content, or a new one."""
        folder, path = self._folder, source.path
        digest, place = self._digest(path), self._place(path)
        if digest and digest in self._by_digest:
            return self._by_digest[digest]
        probe(path)
        if place in self._by_place:
            raise InputError(
                path, f"has changed since it was cut. --force replaces its clips in {folder.path}."
            )
        with blaming(path):
            rate = steady_rate(path)
            spans, left_out = plan_clips(path, rate, *self._limits)
        stem = free_stem(source.id, self._stems)
        clips = {clip_name(stem, span, rate): span for span in spans}
        for file in (file for name in clips for file in (folder.video(name), folder.text(name))):
            if os.path.lexists(file) and not self._force:
                raise InputError(path, f"would replace {file}. Move that, or add --force.")
            back_up(file)
            file.unlink(missing_ok=True)
        has_suffix = path.is_dir() or source.id.endswith(clean_id(path.name))
        video = source.id + ("" if has_suffix else clean_id(path.suffix))
        stamp = self._digests.lasting_stamp(path)
        cut = Cut(
            stem, video, place, digest, stamp, folder.settings, str(rate), clips, {**left_out}
        )
        folder.note(cut)
        self._by_place[place] = self._by_digest[digest] = cut
        self._stems.add(stem.casefold())
        return cut

    def _write_clips(self, path: Path, cut: Cut) -> Cut:
        folder = self._folder
        names = [n for n in cut.clips if folder.is_wanted(n) and not folder.video(n).exists()]
        if not names:
            return cut
        tracks = choose_tracks(path, self._options)
        with (
            closing(block for track in tracks[:1] for block in track.stereo(SOUND_RATE)) as sound,
            progress("Cutting", len(names)) as advance,
            blaming(path),
        ):
            tape = Tape(sound)
            for name in names:
                try:
                    write_clip(path, cut.clips[name], Fraction(cut.rate), tape, folder.video(name))
                except Damaged as error:
                    log.warning("%s That clip is left out.", error)
                    clips = {other: span for other, span in cut.clips.items() if other != name}
                    left_out = Counter(cut.left_out) + Counter(damaged=1)
                    cut = self._by_digest[cut.digest] = replace(
                        cut, clips=clips, left_out={**left_out}
                    )
                    folder.note(cut)
                advance(1)
        return cut

    def _caption(self, clips: dict[str, Cut], caption: Captioning) -> Iterator[Caption | Failure]:
        folder = self._folder
        with progress("Captioning", len(clips)) as advance:
            for result in (
                caption([Source(name, folder.video(name)) for name in clips]) if clips else ()
            ):
                if isinstance(result, Failure):
                    yield result
                elif not (record := self._finish(clips[result.id], result)).rejected:
                    yield self._result(record)
                advance(1)

    def _finish(self, cut: Cut, result: Caption) -> ResultRecord:
        folder, path = self._folder, self._folder.video(result.id)
        track, look, (start, end) = track_camera(path), look_of(path), cut.clips[result.id]
        hashed = perceptual_hash(path)
        details = {
            "source_video": cut.video,
            "source_start": round(start, 3),
            "source_end": round(end, 3),
            "seconds": round(result.duration, 3),
            "frame_count": probe(path).frame_count,
            "width": look.width,
            "height": look.height,
            "fps": round(float(Fraction(cut.rate)), 3),
            "motion": round(track.motion(), 4),
            "camera": track.move(),
            "duplicate_of": first_alike(hashed, self._hashes),
        }
        self._hashes[path.name] = bytes.fromhex(hashed)
        digest = self._digests.of(path)
        record = ResultRecord.of(result, folder.settings, folder.path, digest=digest, look=hashed)
        return folder.add(cut, record.changed(path=path.name, details=details))

    def _result(self, record: ResultRecord) -> Any:
        return replace(record.result, path=str(self._folder.video(record.id)))
