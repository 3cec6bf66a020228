"""The one batch job: which inputs there are, which are done, and where their results go."""

import os
import stat
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from vidcap.errors import StorageError, UsageError, VidcapError
from vidcap.output import documents
from vidcap.output.draft import Draft
from vidcap.output.file_each import FileEach
from vidcap.output.files import is_device, is_split_folder, split_folder_of
from vidcap.output.inputs import Source, find_inputs, misfit, parse_shard
from vidcap.output.jsonl import ResultLog
from vidcap.output.records import Result, ResultRecord
from vidcap.output.resume import Looks, Origins, Resumable
from vidcap.output.sinks import Outlet, Stream
from vidcap.results import Failure
from vidcap.runtime.parallel import own_share, world_size
from vidcap.runtime.storage import holding, optional_path
from vidcap.runtime.terminal import counted, log, progress

AnyPath = str | os.PathLike[str]
Work = Callable[[Sequence[Source]], Iterable[Sequence[Result]]]  # each input's results, in order
Gather = Callable[[Any], list[Any]]  # every process's value, once all have come this far


class Job:
    """Its arguments are the flags. With no `format` or `output`, it prints nothing."""

    def __init__(
        self,
        paths: Iterable[AnyPath],
        extensions: Collection[str],
        *,
        format: str | None = None,
        output: AnyPath | None = None,
        sidecar: bool = False,
        force: bool = False,
        files_from: AnyPath | None = None,
        shard: str | None = None,
        exclude: str | Sequence[str] = (),
    ) -> None:
        self.output, self.sidecar, self.force = documents.as_output(output), sidecar, force
        self.format = documents.choose_format(format, self.output) if format or output else None
        self.given = given = [*map(Path, paths)]
        self._extensions, part = extensions, parse_shard(shard) if shard else None
        self.sources = find_inputs(
            given, extensions, files_from=optional_path(files_from), shard=part, exclude=exclude
        )
        # The output has one shape for a folder or a list, even if that holds a single file.
        self.several = bool(files_from or shard or self.sources[1:]) or os.path.isdir(given[0])  # noqa: PTH112

    def run(
        self,
        work: Work,
        settings: Mapping[str, str],
        label: str,
        unit: str,
        *,
        redo: bool = False,
        page: documents.Page | None = None,
        looks: Looks | None = None,
        gather: Gather | None = None,
    ) -> Iterator[Result]:
        """Yield each result once it is written, and those that the output held already.

        Every conflict is found before `work` is called. `settings` are what one file may not mix.
        With `redo`, `work` also gets the finished inputs, for its side effects. `page` makes the
        review page, and `looks` tells whether a review still holds. With `gather`, the processes of
        a launcher share the inputs, and each yields its own results, and then the failures of all.
        """
        gather = gather if world_size() > 1 else None
        failures = []
        with ExitStack() as stack:
            outputs = _Outputs(self, stack, settings, page, looks, is_shared=bool(gather))
            sources, done = self.sources, set() if redo else outputs.finished()
            if gather:
                done = gather(done)[0]  # before any has written, so that all divide alike
                parts = ([s for s in sources if (s.id in done) == state] for state in (True, False))
                sources = [source for part in parts for source in own_share(part)]
            waiting = [source for source in sources if source.id not in done]
            made = self._attempts(work, waiting)
            with progress(label, len(waiting), unit) as advance:
                for source in sources:
                    if source.id in done:
                        results = outputs.recall(source)
                    else:
                        results = outputs.keep(source, next(made))
                        advance(1)
                    for result in results:
                        if gather and fault_of(result):
                            failures.append(result)
                        else:
                            yield result
            next(made, None)  # lets the work run to its end
        if outputs.results_file and waiting:
            log.info("The results are in %s", self.output)
        # A launcher stops every process when one exits with an error, so none ends before the rest.
        for own in gather(failures) if gather else ():
            yield from own

    def _attempts(self, work: Work, sources: Sequence[Source]) -> Iterator[Sequence[Result]]:
        causes = {source.id: misfit(source.path, self._extensions) for source in sources}
        made = iter(work([source for source in sources if not causes[source.id]]))
        for clip, path in sources:
            cause = causes[clip]
            yield [Failure(clip, str(path), f"{path}: {cause}")] if cause else next(made)
        next(made, None)


def fault_of(result: Result) -> str | None:
    """What went wrong. A timeline with a gap is written, and still counts as a failure."""
    if gaps := getattr(result, "undecoded", None):
        return f"{result.path}: is captioned without {counted(len(gaps), 'damaged part')}."
    return result.error if isinstance(result, Failure) else None


def collect(results: Iterable[Any], max_failures: int | None) -> list[Any]:
    """All the results. Too many failures raise an error, once everything else is done."""
    every = list(results)
    failures = [fault for fault in map(fault_of, every) if fault]
    if max_failures is not None and len(failures) > max_failures:
        raise VidcapError(f"{counted(len(failures), 'input')} failed, such as {failures[0]}")
    return every


class _Outputs:
    """A results file, a stream or a document for each input, and perhaps sidecars besides."""

    def __init__(
        self,
        job: Job,
        stack: ExitStack,
        settings: Mapping[str, str],
        page: documents.Page | None,
        looks: Looks | None,
        is_shared: bool,
    ) -> None:
        form, output, force, paths = job.format, job.output, job.force, dict(job.sources)
        self._origins = Origins(job.sources)
        digests = self._origins.digests
        self.results_file: Resumable | None = None
        self._stream: Stream | None = None
        self._document: documents.DocumentSink | None = None
        self._sidecars: FileEach | None = None
        self._settings, self._is_echo = settings, form in (None, "text") and output is None
        self._is_redirected = output is None and _is_stdout_a_file()
        is_stream = output is None or is_device(output)

        has_own_files = (self._is_echo and job.sidecar) or form in documents.DOCUMENTS
        if is_shared and not (has_own_files or (form == "jsonl" and not is_stream)):
            raise UsageError(
                "Several processes need --output FILE.jsonl, which they can share. "
                "`vidcap export` then turns that into any format."
            )
        if form == "html" and not page:
            raise UsageError("--format html is for videos. For motion, try --format segments.")
        beside = {path.parent for path in paths.values()} if job.sidecar else ()
        if folder := split_folder_of(output) or next(filter(is_split_folder, beside), None):
            raise UsageError(  # the new captions would pass for a person's edits
                f"{folder}: --split made this folder, and keeps its table and text files. To "
                "caption its clips anew, repeat that command with --force, or write elsewhere."
            )
        if output:
            documents.require_not_an_input(output, paths.values())
        if form in documents.MANIFESTS and not force:
            documents.require_no_login(output, paths.values())
        if job.sidecar:
            self._sidecars = FileEach(documents.SIDECAR, paths, None, force, digests=digests)
            _closing(stack, self._sidecars)
        if form is None:
            return
        if kind := documents.DOCUMENTS.get(form):
            self._document = documents.document_sink(kind, output, paths, job.several, force)
            _closing(stack, self._document)
        elif output is None or is_stream:
            if form not in documents.STREAMS:
                raise UsageError(f"--format {form} writes a file. Name it with --output.")
            self._stream = Stream(form, stack.enter_context(Outlet(output)).put, job.several)
            _closing(stack, self._stream)
        else:
            documents.prepare_file(output, force=True)  # each store knows a file of its own
            store: ResultLog | Draft
            if form == "jsonl":
                store = ResultLog(output, settings)
            else:

                def render(records: Sequence[ResultRecord]) -> str:
                    return documents.render_whole(form, records, output, job.several, page)

                stack.enter_context(holding(output))
                store = Draft(output, form, render, paths, settings, digests, force)
                _closing(stack, store)
            holds_reviews = form in ("json", "jsonl", "html")
            self.results_file = Resumable(
                store, job.sources, settings, self._origins, force, looks, holds_reviews
            )
            if self._sidecars:
                self._sidecars.has_reviews = True

    def finished(self) -> set[str]:
        if self.results_file:
            return self.results_file.finished
        sinks = [] if self._is_echo else [self._document]
        sinks += [self._sidecars] if self._sidecars else []
        held = [sink.finished if isinstance(sink, FileEach) else set() for sink in sinks]
        return set.intersection(*held) if held else set()

    def keep(self, source: Source, results: Sequence[Result]) -> Sequence[Result]:
        """Write one input's new results. Returns them with any corrections that the file has."""
        if not results:
            return results
        if self.results_file:
            self.results_file.add(source, results)
            kept = {result.id: result for result in self.recall(source)}
            return [r if isinstance(r, Failure) else kept.get(r.id, r) for r in results]
        records = [*map(ResultRecord.bare, results)]
        if sinks := [sink for sink in (self._sidecars, self._document) if sink]:
            known = {"settings": dict(self._settings), "source": self._origins.of(source)}
            for sink in sinks:
                sink.write([record.changed(**known) for record in records])
        if self._stream:
            for record in records:
                if self._is_redirected:
                    record = ResultRecord(record.to_dict(Path()))
                self._stream.write(record)
        return results

    def recall(self, source: Source) -> Sequence[Result]:
        """The stored results of an input. Its sidecars are made from them, with no model."""
        if not self.results_file:
            for sink in (self._sidecars, self._document):
                if isinstance(sink, FileEach):
                    sink.skip(source.id)
            return []
        records = self.results_file.ledger.of(source.id)
        if self._sidecars and os.path.lexists(source.path):
            self._sidecars.write(records, self.results_file.superseded.get(source.id, ()))
        return [replace(record.result, path=str(source.path)) for record in records]


class _Closable(Protocol):
    def close(self, has_ended_well: bool) -> None: ...


def _closing(stack: ExitStack, sink: _Closable) -> None:
    def close(kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            sink.close(has_ended_well=True)
        else:
            with suppress(OSError, StorageError):  # the first error is the one to report
                sink.close(has_ended_well=False)

    stack.push(close)


def _is_stdout_a_file() -> bool:
    """What is redirected may be published. A pipe gets the paths as they were typed."""
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except (AttributeError, OSError, ValueError):
        return False
