"""Reading and describing clips side by side, so that results come early and in order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any, NamedTuple, TypeVar

from vidcap.errors import InputError, VidcapError, first_line
from vidcap.results import Span
from vidcap.runtime.memory import is_out_of_memory
from vidcap.runtime.parallel import reader_count
from vidcap.video.describer import Describer, Description, Unanswered
from vidcap.video.read.file import blaming

T = TypeVar("T")


class Stretch(NamedTuple):
    """A whole video, or one stretch of its timeline."""

    video: Any  # the caller's own record of it
    path: Path
    span: Span | None = None
    speech: str = ""  # what the model is told that somebody says
    quote: Description | None = None  # the text of a slide or screen, as a caption
    error: InputError | None = None
    duration: float = 0.0
    content: Any = None  # what the model's `read` gave, until it has been described
    said: Description | None = None

    @property
    def is_unreadable(self) -> bool:
        """Whether it failed before the model saw it, so that another try would not help."""
        return self.error is not None and not self.duration


def described(
    model: Describer, parts: Iterable[Stretch], device_type: str | None
) -> Iterator[Stretch]:
    """Each part in order, with either `said` or `error`. `device_type` is None for a server."""

    def read(part: Stretch) -> Stretch:
        if part.error:
            return part
        if part.quote and part.span and getattr(model, "quotes_screens", False):
            return part._replace(said=part.quote, duration=part.span[1] - part.span[0])
        try:
            with blaming(part.path):
                content = model.read(part.path, part.span)
        except InputError as error:
            return part._replace(error=error)
        if part.speech:
            content = replace(content, speech=part.speech)
        return part._replace(content=content, duration=content.duration)

    def describe(batch: list[Stretch]) -> list[Stretch]:
        good = [part.content for part in batch if not (part.error or part.said)]
        try:
            said = iter(model.describe(good) if good else ())
        except VidcapError:
            raise
        except Exception as error:
            if len(batch) > 1:  # find the clip that is at fault
                return [describe([part])[0] for part in batch]
            return [batch[0]._replace(content=None, error=InputError(batch[0].path, _cause(error)))]
        return [
            p if p.error else p._replace(content=None, said=p.said or next(said)) for p in batch
        ]

    readers = reader_count(on_cpu=device_type == "cpu")
    ready = _as_ready(read, parts, readers, ahead=readers + model.batch_size)
    batches = _growing_batches(ready, model.batch_size)
    if model.workers == 1 and device_type:
        done: Iterable[list[Stretch]] = map(describe, batches)
    elif device_type == "cpu":
        done = _sharing_cores(describe, batches, model.workers)
    else:  # slow answers do not hold up later requests, and a hung one does not hold up Ctrl-C
        done = _as_ready(describe, batches, model.workers, 4 * model.workers, abandon=True)
    for batch in done:
        yield from batch


def _cause(error: Exception) -> str:
    if isinstance(error, Unanswered):
        return str(error)
    if is_out_of_memory(error):
        return "there is not enough memory to caption it. Try fewer --frames."
    return f"the model failed on it ({type(error).__name__}: {first_line(error)})."


def _growing_batches(items: Iterator[T], largest: int) -> Iterator[list[T]]:
    """Batches of 1, 2, 4 and so on, so that the first result does not wait for a full one."""
    size, batch = 1, []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                size, batch = min(2 * size, largest), []
    except Exception:
        yield batch  # what came before the error is still described
        raise
    if batch:
        yield batch


def _sharing_cores(work: Callable[[T], T], items: Iterator[T], workers: int) -> Iterator[T]:
    """The first item gets every core. Later ones get a share each, which is faster in all."""
    import torch

    yield from map(work, islice(items, 1))
    threads = torch.get_num_threads()

    def on_a_share(item: T) -> T:
        torch.set_num_threads(max(1, threads // workers))
        return work(item)

    try:
        yield from _as_ready(on_a_share, items, workers, ahead=2 * workers)
    finally:
        torch.set_num_threads(threads)


def _as_ready(
    work: Callable[[T], T], items: Iterable[T], workers: int, ahead: int, *, abandon: bool = False
) -> Iterator[T]:
    """`map(work, items)` in threads. A result never waits for a later item, nor is lost with one.

    At the end, work in progress is waited for, unless `abandon` leaves it to its daemon thread.
    """
    pool, room = ThreadPool(workers), Semaphore(ahead)
    results: SimpleQueue[AsyncResult[T] | BaseException | None] = SimpleQueue()

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                results.put(pool.apply_async(work, [item]))  # raises once the pool has ended
            results.put(None)
        except BaseException as error:
            results.put(error)

    Thread(target=feed, daemon=True).start()
    try:
        while (result := results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            yield result.get()
            room.release()
    finally:
        pool.terminate()
        room.release()
        if not abandon:
            pool.join()
