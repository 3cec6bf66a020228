"""`caption` and `Captioner`: videos into words, with a pretrained model, a server or a run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from vidcap.api.describers import load_describer
from vidcap.api.explain import draw_explanation, require_explainable
from vidcap.api.export import review_page
from vidcap.api.keywords import share_of, takes, without_share_of
from vidcap.errors import InputError, UsageError
from vidcap.output.inputs import VIDEO_EXTENSIONS, Source
from vidcap.output.job import Job, collect
from vidcap.results import Caption, Failure
from vidcap.runtime.cluster import gather
from vidcap.runtime.parallel import world_size
from vidcap.runtime.storage import optional_path
from vidcap.video.describer import Describer
from vidcap.video.duplicates import looks_of
from vidcap.video.inputs import each_video
from vidcap.video.options import DEFAULT_MODEL, Options
from vidcap.video.pipeline import Pipeline


class Captioner:
    """Captions any number of videos with one model, which it loads once.

    `model` is a run, a transformers model by hub id or folder, or a name on the `server`. The
    other arguments are the flags of `vidcap caption`. The model is loaded for the first video
    that can be read, or by `load`.

    A video is a path, a file open for reading bytes, a file's bytes, or frames. Frames are a uint8
    RGB array of shape (frames, height, width, 3), or a list of arrays or PIL images.
    """

    @takes(Options)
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


@takes(Job, Options)
def caption(
    videos: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    split: str | PathLike[str] | None = None,
    min_seconds: float | None = None,
    max_seconds: float | None = None,
    explain: str | PathLike[str] | None = None,
    max_failures: int | None = None,
    **options: Any,
) -> list[Caption | Failure]:
    """Describe video files and folders. One that cannot be read gives a `Failure` in its place.

    The arguments are the flags of `vidcap caption`. Nothing is written without `output`, `format`,
    `sidecar` or `split`, which gives a result for each clip. A repeated call resumes, and also
    returns what `output` held already. A video that is skipped because its sidecar or subtitles
    exist gives no result. More than `max_failures` failures raise `VidcapError` at the end.
    `Captioner` keeps a model loaded between calls.
    """
    paths = [videos] if isinstance(videos, str | PathLike) else videos
    job = Job(paths, VIDEO_EXTENSIONS, **share_of(Job, options))
    options = without_share_of(Job, options)
    lengths = {"min_seconds": min_seconds, "max_seconds": max_seconds}
    results = run_job(job, optional_path(explain), optional_path(split), lengths, **options)
    return collect(results, max_failures)


def run_job(
    job: Job,
    explain: Path | None,
    split: Path | None,
    lengths: Mapping[str, float | None],
    **options: Any,
) -> Iterator[Any]:
    """Yield each result once it is written. `lengths` limit the clips of `split`."""
    if split:
        from vidcap.api.split import split_sources

        _require_splittable(job, split, explain)
        return split_sources(job.sources, split, Captioner(**options), force=job.force, **lengths)
    if any(seconds is not None for seconds in lengths.values()):
        raise UsageError("--min-seconds and --max-seconds limit the clips of --split. Add that.")
    if job.format == "chapters":
        options |= {"timeline": True, "speech": True}
    captioner = Captioner(**options)
    if explain:
        require_explainable(captioner.options, explain, len(job.sources), job.force)

    def work(sources: Sequence[Source]) -> Iterator[list[Caption | Failure]]:
        for result in captioner.stream(sources):
            yield [result]
            if explain and isinstance(result, Caption):
                draw_explanation(captioner.load(), result, explain, job.force)

    settings = captioner.options.identity()
    return job.run(
        work,
        settings,
        "Captioning",
        "videos",
        redo=bool(explain),
        page=review_page,
        looks=lambda result: looks_of(Path(result.path)),
        gather=gather,
    )


def _require_splittable(job: Job, folder: Path, explain: Path | None) -> None:
    if job.output or job.format not in (None, "text") or job.sidecar or explain:
        raise UsageError(
            "--split writes its own files, so it takes no --output, --format, --sidecar or "
            f"--explain. Afterwards, `vidcap export {folder / 'captions.jsonl'}` makes any format."
        )
    if world_size() > 1:
        raise UsageError("--split runs in one process. Give each --shard a folder of its own.")
