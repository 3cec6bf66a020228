"""`caption` and `Captioner`: videos into words, with a pretrained model, a server or a run."""

from collections.abc import Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from vidcap.api.describers import load_describer
from vidcap.errors import InputError, UsageError
from vidcap.output.inputs import VIDEO_EXTENSIONS, find_inputs
from vidcap.results import Caption, Failure
from vidcap.video.describer import Describer
from vidcap.video.inputs import each_video
from vidcap.video.options import DEFAULT_MODEL, Options, takes_options
from vidcap.video.pipeline import Pipeline


class Captioner:
    """Captions any number of videos with one model, which it loads once.

    `model` is a run, a transformers model by hub id or folder, or a name on the `server`. The
    other arguments are the flags of `vidcap caption`. The model is loaded for the first video
    that can be read, or by `load`.

    A video is a path, a file open for reading bytes, a file's bytes, or frames. Frames are a uint8
    RGB array of shape (frames, height, width, 3), or a list of arrays or PIL images.
    """

    @takes_options
    def __init__(self, model: str | PathLike[str] = DEFAULT_MODEL, **options: Any) -> None:
        self.options = Options(model=str(model), **options)
        self._pipeline = Pipeline(self.options, load_describer)

    def load(self) -> Describer:
        """Load the model now, and download it if need be."""
        return self._pipeline.load()

    def caption(self, video: Any, *, fps: float = 25) -> Caption:
        """Caption one video, or raise `InputError`. `fps` is the rate of frames given as such."""
        videos = list(islice(each_video([video]), 2))
        if len(videos) > 1:
            raise UsageError(f"{video} holds several videos. Use `stream` for those.")
        ((_, result),) = self._pipeline.results(videos, fps)
        if isinstance(result, InputError):
            raise result
        return result

    def stream(self, videos: Any, *, fps: float = 25) -> Iterator[Caption | Failure]:
        """Yield each video's result in order, as soon as it is made.

        `videos` is one video, a folder, or an iterable of them. A video that cannot be captioned
        gives a `Failure` in its place.
        """
        for video, result in self._pipeline.results(each_video(videos), fps):
            yield (
                result
                if isinstance(result, Caption)
                else Failure(video.id, video.name, str(result))
            )


@takes_options
def caption(
    videos: str | PathLike[str] | Sequence[str | PathLike[str]], **options: Any
) -> list[Caption | Failure]:
    """Describe video files and folders. One that cannot be read gives a `Failure` in its place.

    The arguments are those of `Captioner`, which is the better choice for repeated calls.
    """
    paths = [videos] if isinstance(videos, str | PathLike) else videos
    return list(Captioner(**options).stream(find_inputs([*map(Path, paths)], VIDEO_EXTENSIONS)))
