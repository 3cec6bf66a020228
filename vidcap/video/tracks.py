"""Which of a video's sound tracks is meant."""

from collections.abc import Iterable
from pathlib import Path

from vidcap.errors import InputError, UsageError
from vidcap.runtime.terminal import printable
from vidcap.video.languages import language_code, tagged_language
from vidcap.video.options import Options
from vidcap.video.read.sound import SoundTrack, sound_tracks


def wanted_track(options: Options) -> int | str | None:
    """The number that `--audio-track` gives, or the code of its language."""
    if (given := options.audio_track) is None:
        return None
    if not str(given).strip().removeprefix("-").isdecimal():
        return language_code(str(given))
    if int(given) < 1:
        raise UsageError(f"--audio-track counts from 1, so it cannot be {given}.")
    return int(given)


def choose_tracks(path: Path, options: Options) -> list[SoundTrack]:
    """Those that `--audio-track` allows: first any in `--language`, and then the default one."""
    tracks, wanted = sound_tracks(path), wanted_track(options)
    allowed = [t for t in tracks if not wanted or wanted in (t.number, tagged_language(t.tag))]
    if wanted and not allowed:
        others = f"Its tracks are {listed(tracks)}." if tracks else "It is silent."
        raise InputError(path, f"has no sound track {options.audio_track}. {others}")
    language = language_code(options.language) if options.language else ""
    return sorted(allowed, key=lambda t: (tagged_language(t.tag) != language, not t.is_default))


def listed(tracks: Iterable[SoundTrack]) -> str:
    """Such as "1 (spa), 2 (fra)"."""
    return ", ".join(
        f"{track.number} ({printable(track.tag)})" if track.tag else str(track.number)
        for track in sorted(tracks, key=lambda track: track.number)
    )
