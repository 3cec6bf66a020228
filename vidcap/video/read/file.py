"""Opening a video so that nothing else gets opened, and saying why a file is not one."""

import codecs
import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vidcap.errors import InputError, VidcapError
from vidcap.runtime.fingerprint import stamp
from vidcap.runtime.memory import is_out_of_memory
from vidcap.runtime.storage import full_disk_behind

MAX_PIXELS = 8192 * 8192
MAX_ASPECT = 50  # encoders enlarge the short side, which turns a sliver into gigabytes
DECODER_OPTIONS = {"max_pixels": str(2 * MAX_PIXELS)}  # FFmpeg counts its padding too
OUT_OF_MEMORY = "needs more memory than is free. Scale it down, or ask for fewer frames."
CHANGED = "changed while it was read. Repeat the command once it has been written."

_PACKETS_TO_COUNT = 200
# FFmpeg picks a format by content, and playlists among them open further files and addresses.
_VIDEO_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,gif,flv,ogg,mxf,dv,rm,nut,wtv,ivf,apng,yuv4mpegpipe,"
    "h264,hevc,mpegvideo,m4v,obu"
)
_SOUND_FORMATS = "mp3,aac,flac,wav,aiff"  # admitted only to be refused as sound
_CONFINED = {"protocol_whitelist": "file", "format_whitelist": f"{_VIDEO_FORMATS},{_SOUND_FORMATS}"}

_PLAYLIST_MARKS = ("#extm3u", "ffconcat", "[playlist]", "<mpd", "<asx", "<playlist", "file '")
_PICTURE_MARKS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*", b"BM")
_DAMAGED = "is damaged or unfinished, or not in a video format that vidcap reads. Copy it again."


@contextmanager
def open_video(path: Path) -> Iterator[VideoStream]:
    """Yield the file's main video stream, or raise `InputError` with the cause."""
    require_file(path)
    with _open_container(path) as container:
        streams = [
            s for s in container.streams.video if not s.disposition & Disposition.attached_pic
        ]
        if not streams:
            sound = "holds sound but no video (cover art does not count). Give a video file."
            raise unreadable(path, sound if container.streams.audio else _DAMAGED)
        streams = [stream for stream in streams if stream.codec_context is not None]
        if not streams:
            raise InputError(path, "uses a codec that FFmpeg cannot decode. Convert it to H.264.")
        stream = _main_stream(path, streams) if len(streams) > 1 else streams[0]
        check_size(path, stream.width, stream.height)
        yield stream


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn any unforeseen error into one about this input, so that the batch goes on."""
    try:
        yield
    except VidcapError:
        raise
    except Exception as error:
        # A full disk ends the job. FFmpeg uses the same codes for its own buffers.
        if not isinstance(error, av.FFmpegError) and (full_disk := full_disk_behind(error)):
            raise full_disk from error
        if is_out_of_memory(error):
            raise InputError(path, OUT_OF_MEMORY) from error
        if isinstance(error, PermissionError):
            raise InputError(path, f"cannot be read: {error.strerror}.") from error
        cause = f"cannot be decoded ({type(error).__name__}: {error}). Convert it to H.264."
        raise InputError(path, cause) from error


def require_unchanged(path: Path, before: str) -> None:
    """Fail if the file's `stamp` is no longer `before`: what was read may mix two videos."""
    if stamp(path) != before:
        raise InputError(path, CHANGED)


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        limit = f"the limit is {MAX_PIXELS:,} pixels. Scale it down"
    elif 0 < MAX_ASPECT * min(width, height) < max(width, height):
        limit = f"one side may be at most {MAX_ASPECT} times the other. Crop it"
    else:
        return
    raise InputError(path, f"has frames of {width}x{height}, and {limit} first.")


def unreadable(path: Path, otherwise: str = _DAMAGED) -> InputError:
    """The error for a file that gave no picture, by what its first bytes show it to be."""
    try:
        with path.open("rb") as file:
            head = file.read(2048)
    except OSError as error:
        return InputError(path, f"cannot be read: {error.strerror}.")
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if wide else "utf-8", "replace").lower()
    if all(character >= " " or character.isspace() for character in text):
        if any(mark in text for mark in _PLAYLIST_MARKS):
            return InputError(path, "is a playlist, which vidcap never follows. Give the videos.")
        if text.startswith("version https://git-lfs"):
            return InputError(path, "is a Git LFS pointer, not the video. Run `git lfs pull`.")
        return InputError(path, "is text, not a video. If it was downloaded, download it again.")
    if head.startswith(_PICTURE_MARKS) or head[8:12] == b"WEBP":
        return InputError(path, "is a picture, not a video. Give a video, or a folder of frames.")
    return InputError(path, otherwise)


def require_file(path: Path) -> os.stat_result:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise InputError(path, "no such file. Check the path.") from None
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device may never end
        raise InputError(path, "is not a regular file. Save the video to a file and give that.")
    if status.st_size == 0:
        raise InputError(path, "is empty (0 bytes). Copy or download it again.")
    return status


def _open_container(path: Path) -> InputContainer:
    av.logging.set_level(None)  # importing torchvision before 0.26 turns on FFmpeg's own messages
    try:
        return av.open(
            str(path.absolute()),  # a relative `take:1.mp4` would be read as an address
            options=DECODER_OPTIONS,
            container_options=_CONFINED,
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise unreadable(path) from error


def _main_stream(path: Path, streams: list[VideoStream]) -> VideoStream:
    """Cameras add previews, posters and depth maps as further tracks.

    Matroska does not say how many frames a track has, so the first packets are counted.
    """
    packets: Counter[int] = Counter()
    with _open_container(path) as container, suppress(av.FFmpegError, IndexError):
        for packet in islice(container.demux(*container.streams.video), _PACKETS_TO_COUNT):
            packets[packet.stream_index] += packet.size > 0

    def prominence(stream: VideoStream) -> tuple[bool, bool, int]:
        moves = (stream.frames or packets[stream.index]) > 1
        return moves, bool(stream.disposition & Disposition.default), stream.width * stream.height

    return max(streams, key=prominence)
