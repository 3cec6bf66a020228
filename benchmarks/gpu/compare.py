"""Each job on the CPU and on another device: do the answers agree, and how long does each take?

`benchmarks.gpu.check` runs this. It exits with 1 if any job fails or disagrees.
"""

import json
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import transformers

import vidcap
from benchmarks.gpu import CHECKOUT, models, operations, stock
from benchmarks.gpu.tagger import replace_spacy
from benchmarks.markdown import print_table
from tests import tiny
from tests.tiny_vlm import save_tiny_smolvlm
from tests.training.precision import in_float32
from vidcap.api.cost import measure_cost
from vidcap.api.datasets import open_dataset
from vidcap.features.cache import FeatureCache
from vidcap.methods.common.method import Request
from vidcap.methods.common.predict import predict
from vidcap.methods.table import METHODS, method_class, reads_motion
from vidcap.runs.run import load_run
from vidcap.runtime.devices import resolve_device
from vidcap.runtime.hub import quiet_transformers
from vidcap.video.models.smolvlm import SmolVlmEncoder

CACHED_TARGET_MS = 10
FRAMES, TOKENS = 4, 22  # as in a default caption


class Row(NamedTuple):
    seconds: Sequence[float]  # on the CPU, and on the device
    agrees: bool
    finding: str


class Bench:
    """The data and models in `work`, and a method for each job."""

    def __init__(self, device: str, is_small: bool, work: Path) -> None:
        self.devices, self.is_small, self.work = ("cpu", device), is_small, work
        smolvlm = models.save_smolvlm(work / "smolvlm", is_small)
        siglip = models.save_siglip(work / "siglip", smolvlm / "tokenizer.json", is_small)
        self.smolvlm, self.siglip = smolvlm, siglip
        self.tiny_vlm = save_tiny_smolvlm(work / "tiny-vlm")
        self.videos = tiny.write_videos(work / "videos", tiny.save_encoder(work / "tiny-encoder"))
        self.motions = tiny.write_motions(work / "motions")
        red = work / "videos" / "clips" / "test-red-fades-0.mp4"
        self.clips = [CHECKOUT / "examples" / "video.mp4", red]

    def timed(self, job: Callable[[int], Any]) -> tuple[list[float], list[Any]]:
        """Run `job(0)` for the CPU and `job(1)` for the device. Each must wait for its answer."""
        seconds, answers = [], []
        for side in (0, 1):
            started = time.perf_counter()
            answers.append(job(side))
            seconds.append(time.perf_counter() - started)
        return seconds, answers

    def extract(self) -> Row:
        def features(side: int) -> torch.Tensor:
            out, device = self.work / f"cache-{side}", self.devices[side]
            done = vidcap.extract(
                self.clips, encoder=str(self.siglip), frames=4, out=out, device=device
            )
            cache = FeatureCache(done.cache)
            return torch.tensor(np.stack([cache.read(clip.stem) for clip in self.clips])).float()

        seconds, (ours, theirs) = self.timed(features)
        least = torch.cosine_similarity(ours, theirs, dim=-1).min()
        control = torch.cosine_similarity(ours[0], ours[1], dim=-1).min()
        finding = f"least cosine {least:.4f}, against {control:.2f} between two clips"
        return Row(seconds, bool(least > 0.98 > control), finding)

    def caption(self) -> Row:
        """It is timed as users run it, and compared in float32: rounding changes random words."""

        def captions(side: int) -> list[str]:
            results = vidcap.caption(
                self.clips, model=self.smolvlm, ground=True, device=self.devices[side]
            )
            return [f"{result.caption} {result.tags}" for result in results]

        seconds, _ = self.timed(captions)
        # Only a CPU merges tokens to save time, which changes random words too.
        unmerged = patch("vidcap.video.models.smolvlm_shortcut.MergingEncoder", SmolVlmEncoder)
        with in_float32(), unmerged:
            exact = [captions(side) for side in (0, 1)]
        return Row(seconds, *same_captions(*exact))

    def many_clips(self) -> list[Path]:
        """They differ in a byte after the video's end, so that no cache takes one for another."""
        folder = self.work / "many"
        folder.mkdir(exist_ok=True)
        paths = [folder / f"{number}.mp4" for number in range(2 if self.is_small else 64)]
        for number, path in enumerate(paths):
            path.write_bytes(self.clips[0].read_bytes() + bytes([number]))
        return paths

    def extract_rate(self) -> Row:
        """Both sides load their model within the time."""
        videos, device, frames = self.many_clips(), self.devices[1], 20
        options = {"encoder": str(self.siglip), "frames": frames, "device": device}
        ours = partial(vidcap.extract, videos, out=self.work / "many-cache", **options)
        theirs = partial(stock.extract, self.siglip, videos, frames, device)
        seconds, (done, _) = self.timed(lambda side: (ours, theirs)[side]())
        finding = "{:.1f} clips a second, against {:.1f} with stock transformers"
        rates = (len(videos) / own for own in seconds)
        return Row([np.nan, seconds[0]], done.extracted == len(videos), finding.format(*rates))

    def caption_rate(self) -> Row:
        """With the models loaded. Random weights seldom end an answer before its limit."""
        videos, device = self.many_clips(), self.devices[1]
        options = {"frames": FRAMES, "max_tokens": TOKENS, "device": device}
        theirs, rates = stock.StockCaptioner(self.smolvlm, FRAMES, TOKENS, device), []
        streams = [
            vidcap.Captioner(self.smolvlm, ground=g, **options).stream for g in (True, False)
        ]
        for stream in (*streams, partial(map, theirs.caption)):
            said = [*stream(videos[:1])]
            started = time.perf_counter()
            said += stream(videos)
            rates.append(len(videos) / (time.perf_counter() - started))
            if failures := [one for one in said if isinstance(one, vidcap.Failure)]:
                return Row([np.nan] * 2, False, failures[0].error)
        finding = "{:.2f} clips a second, {:.2f} unchecked, and {:.2f} with stock transformers"
        return Row([np.nan, len(videos) / rates[0]], True, finding.format(*rates))

    def align(self) -> Row:
        files = [CHECKOUT / "examples" / "motion.npy", *sorted(self.work.glob("motions/*/test-*"))]
        seconds, both = self.timed(lambda side: vidcap.align(files, device=self.devices[side]))
        agrees, finding = same_captions(*([result.caption for result in own] for own in both))
        shift = max(
            (
                max(abs(ours.start - theirs.start), abs(ours.end - theirs.end))
                for first, second in zip(*both, strict=True)
                if first.caption == second.caption
                for ours, theirs in zip(first.words, second.words, strict=True)
            ),
            default=0,
        )
        return Row(seconds, agrees and shift <= 0.2, f"{finding}; times within {shift:.2f} s")

    def train(self, name: str) -> Row:
        """Train on each, and then let both caption with the weights that the device has made."""
        data = self.motions if reads_motion(name) else self.videos
        known = method_class(name).settings_type.model_fields
        wanted = {"epochs": 12, "validate_every": 12, "learning_rate": 0.01, "dropout": 0.0}
        settings = tiny.SETTINGS[name] | {key: v for key, v in wanted.items() if key in known}
        if name.endswith("finetune"):
            settings["model"] = str(self.tiny_vlm)

        def run(side: int) -> vidcap.Training:
            out, device = self.work / f"{name}-{side}", self.devices[side]
            return vidcap.train(method=name, data=data, settings=settings, out=out, device=device)

        seconds, runs = self.timed(run)
        dataset, said = open_dataset(None, data), []
        for device in map(resolve_device, self.devices):
            with in_float32():
                loaded = load_run(runs[1].run, device)
            request = Request(dataset, dataset.clips, device, input_spec=loaded.record.inputs)
            inputs = loaded.method.open_inputs(loaded.method.settings, request)
            said.append([own.text for own in predict(loaded.method, inputs, inputs.clips)])
        agrees, finding = same_captions(*said)
        if "loss" not in runs[0].epochs[0]:
            return Row(seconds, agrees, finding)
        # The devices draw different random numbers, so their losses can only be near each other.
        start, (ours, theirs) = runs[0].epochs[0]["loss"], (r.epochs[-1]["loss"] for r in runs)
        learns = abs(ours - theirs) < 0.3 * (start - ours)
        losses = f"loss from {start:.2f} to {ours:.2f} and {theirs:.2f}"
        return Row(seconds, agrees and learns, f"{losses}; {finding}")

    def cached(self) -> Row:
        """The model is untrained, so every caption runs to the limit of 12 words."""
        dataset = open_dataset(None, write_cached_set(self.work / "cached"))
        kind, cpu = method_class("mopvc"), torch.device("cpu")
        preset = "cpu" if self.is_small else "paper"
        settings = kind.settings_type.from_preset(preset, {"max_words": 12, "min_count": 1})
        inputs = kind.open_inputs(settings, Request(dataset, dataset.clips, cpu, is_training=True))
        torch.manual_seed(0)
        method, clips = kind.create(settings, inputs), inputs.split("test")

        seconds, said = [], []
        for device in map(resolve_device, self.devices):
            method.model.to(device)
            predict(method, inputs, clips[:1])  # the first call loads the kernels
            started = time.perf_counter()
            said.append([own.text for own in predict(method, inputs, clips)])
            seconds.append(time.perf_counter() - started)
        agrees, finding = same_captions(*said)
        alone = measure_cost(method, inputs, 0, 0)["ms_per_caption"]
        times = f"{alone:.1f} ms for a caption alone (aim: {CACHED_TARGET_MS}), and "
        times += f"{1000 * seconds[1] / len(clips):.1f} in a batch of {len(clips)}"
        return Row(seconds, agrees, f"{times}; {finding}")


def write_cached_set(folder: Path) -> Path:
    """Random features of CLIP's shape, and random captions from 3,000 words."""
    random, entries = np.random.default_rng(0), []
    (folder / "features").mkdir(parents=True)
    for number, split in enumerate(["train"] * 64 + ["test"] * 32):
        features = random.normal(size=512) + random.normal(size=(20, 5, 512))
        np.save(folder / "features" / f"{number}.npy", features.astype(np.float16))
        captions = [" ".join(f"w{n}" for n in own) for own in random.integers(3000, size=(20, 10))]
        entries.append({"id": str(number), "split": split, "captions": captions})
    (folder / "captions.json").write_text(json.dumps(entries))
    entry = "[datasets.cached]\ncaptions = 'captions.json'\nfeatures = 'features'\n"
    (folder / "data.toml").write_text(entry)
    return folder / "data.toml"


def same_captions(ours: list[str], theirs: list[str]) -> tuple[bool, str]:
    """A near tie may turn one in ten. Captions that are all alike would prove nothing."""
    same = sum(first == second for first, second in zip(ours, theirs, strict=True))
    finding = f"{same} of {len(ours)} captions equal, {len(set(ours))} distinct"
    return same >= 0.9 * len(ours) and len(set(ours)) > 1, finding


def main(device: str, size: str, work: str) -> None:
    where = resolve_device(device)
    name = torch.cuda.get_device_name(where) if where.type == "cuda" else device
    print(f"{name}, torch {torch.__version__}, transformers {transformers.__version__}.")
    print(f"The pretrained models have random weights, at {size} size. A word list replaces spaCy.")
    quiet_transformers()
    replace_spacy()
    patch("vidcap.video.caption.describe_screen", return_value=None).start()  # the host has no OCR
    bench, verdicts = Bench(device, size == "small", Path(work)), []
    jobs = {"extract": bench.extract, "caption": bench.caption, "align": bench.align}
    jobs |= {f"train --method {method}": partial(bench.train, method) for method in METHODS}
    jobs["MoP-VC from cached features"] = bench.cached
    jobs |= {"extract, many clips": bench.extract_rate, "caption, many clips": bench.caption_rate}

    def rows() -> Iterator[list[str]]:
        for title, job in jobs.items():
            try:
                row = job()
            except Exception as error:  # time on a GPU is scarce, so the other jobs go on
                traceback.print_exc()
                row = Row([np.nan] * 2, False, type(error).__name__)
            verdicts.append(row.agrees)
            times = ["" if np.isnan(seconds) else f"{seconds:.2f}" for seconds in row.seconds]
            yield [title, *times, "ok" if row.agrees else "**FAILED**", row.finding]

    print_table(["Job", "Seconds on the CPU", f"On {device}", "Verdict", "Finding"], rows())
    print()
    operations.main()
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main(*sys.argv[1:])
