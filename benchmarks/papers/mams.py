"""MAMS's tables. The large module reads all of the data set's frames."""

import time
from dataclasses import replace

import vidcap
from benchmarks.papers.bench import Bench, Row
from benchmarks.papers.padding import TRUE_FRAMES, write_padded
from vidcap.features.store import dataset_settings, open_cached
from vidcap.runs.folds import fold_runs
from vidcap.runtime.devices import resolve_device
from vidcap.runtime.terminal import counted

_CLIPS_TIMED = 4


def _pair(bench: Bench) -> tuple[Row, Row]:
    """MAMS, and the baseline on the same frames and tokens."""
    count = bench.dataset.config.frames
    if bench.preset == "paper":
        return Row("mams", {"frames": count}), Row("baseline", {"frames": count, "pooled": False})
    # With half of the clips on each route, this reads 60% of the frames.
    small = max(count // 5, 1)
    return Row("mams", {"frames": count, "small_frames": small}), Row("baseline", {"frames": count})


def frames(bench: Bench) -> None:
    """CIDEr against frames read."""
    (mams, baseline), most = _pair(bench), bench.dataset.config.frames
    counts = sorted({most, *(max(round(most * share), 1) for share in (0, 0.2, 0.6))}, reverse=True)
    rows = {f"baseline, {counted(count, 'frame')}": baseline.but(frames=count) for count in counts}
    rows |= {"mams": mams, "random": mams.but(route="random"), "even": mams.but(route="even")}
    bench.print_scores(rows, [("mams", "random"), ("mams", "even")])


def ablations(bench: Bench) -> None:
    mams, baseline = _pair(bench)
    rows = {
        "mams": mams,
        "baseline": baseline,
        "selection alone": mams.but(mask="none"),
        "adaptive mask alone": mams.but(route="large"),
        "fixed mask": mams.but(mask="fixed"),
        "reversed routes": mams.but(route="reversed"),
        "inverted scores": mams.but(invert_scores=True),
    }
    bench.print_scores(rows, [("selection alone", "baseline")], controls=False)


def modules(bench: Bench) -> None:
    mams, most = _pair(bench)[0], bench.dataset.config.frames
    rows = {"2 modules": mams}
    for count in (3, 4):
        sizes = [most * part // count for part in range(1, count)]
        rows[f"{count} modules"] = mams.but(small_frames=sizes)
    bench.print_scores(rows, controls=False)


def padded(bench: Bench) -> None:
    """Ours: clips in which two frames of three are blank, repeated or from another video."""
    dataset, device = bench.dataset, resolve_device(bench.device)
    store = open_cached(dataset, dataset.clips, dataset_settings(dataset), device, None)
    data = write_padded(store, bench.work / f"{dataset.name}-{store.folder.name}-padded")
    mams = Row("mams", {"small_frames": TRUE_FRAMES})
    rows = {"mams": mams, "even": mams.but(route="even"), "random": mams.but(route="random")}
    replace(bench, data=data, name=None).print_scores(rows, controls=False)


def pretrained(bench: Bench) -> None:
    """Quality against cost over SmolVLM. The data set's encoder scores the frames."""
    most = int(bench.changes.get("frames", 8))
    small, encoder = max(most // 4, 1), dataset_settings(bench.dataset).encoder
    mams = Row("mams-finetune", {"frames": most, "small_frames": small, "scorer_encoder": encoder})
    rows = {counted(count, "frame"): Row("finetune", {"frames": count}) for count in (most, small)}
    rows |= {"mams": mams, "even": mams.but(route="even")}
    runs = bench.print_scores(rows, [("mams", "even")], controls=False)
    first, *videos = [clip.path for clip in bench.dataset.clips[: 1 + _CLIPS_TIMED]]
    for name, (run, *_) in runs.items():
        captioner = vidcap.Captioner(model=(fold_runs(run) or [run])[0], device=bench.device)
        captioner.caption(first)
        started = time.perf_counter()
        list(captioner.stream(videos))
        each = (time.perf_counter() - started) / len(videos)
        print(f"- {name} takes {each:.2f} s for a raw video, with the encoders")


TABLES = [frames, ablations, modules, padded]
