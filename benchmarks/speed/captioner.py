"""A training epoch and beam search, each beside the same model without its savings.

The weights, features and captions are random, of the sizes that the presets meet on MSR-VTT.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.speed.measure import Row, best_in_turns, best_seconds
from vidcap.corpus.vocabulary import SPECIALS, Vocabulary
from vidcap.methods.baseline.method import Baseline
from vidcap.methods.baseline.settings import CaptionerSettings
from vidcap.methods.common.beam import beam_search, forbid
from vidcap.methods.common.captioner import BOS, EOS, UNK, Captioner, Clips
from vidcap.methods.common.features import InputSpec
from vidcap.methods.common.settings import PRESETS
from vidcap.runtime.devices import resolve_device
from vidcap.training.batches import Batch
from vidcap.training.optimiser import Optimiser

CLIPS, BATCH, WORDS, CAPTION_WORDS = 64, 16, 2500, 10
SLOTS, WIDTH = 5, 384


def run(data: Path, work: Path) -> Iterator[Row]:
    torch.manual_seed(0)
    device = resolve_device()
    for preset in PRESETS:
        settings = CaptionerSettings.from_preset(preset, {"batch_size": BATCH})
        input_spec = InputSpec(None, tuple(range(settings.frames)), SLOTS, WIDTH)
        method = Baseline(settings, input_spec, Vocabulary([*SPECIALS, *map(str, range(WORDS))]))
        method.model.to(device)
        # A step of the paper's size takes a CPU many seconds, and every step is alike.
        clips = BATCH if (preset, device.type) == ("paper", "cpu") else CLIPS
        features = torch.randn(clips, settings.frames, SLOTS, WIDTH).half()
        if preset == "cpu":
            yield _search(method, features.to(device))
        yield _epoch(method, preset, features, device)


def _epoch(method: Baseline, preset: str, features: Tensor, device: torch.device) -> Row:
    count, size = method.settings.captions_per_clip, method.settings.batch_size
    words = torch.randint(UNK + 1, WORDS, (len(features), count, CAPTION_WORDS + 1))
    shared = {"features": features, "words": words[..., :-1], "targets": words[..., 1:]}
    apart = {name: tensor.flatten(0, 1)[:, None] for name, tensor in shared.items()}
    apart["features"] = features.repeat_interleave(count, 0)
    with torch.no_grad():
        ours, theirs = (
            method.model.eval()(**{name: t.to(device) for name, t in side.items()}).total.item()
            for side in (shared, apart)
        )
    optimiser = Optimiser(method, device, steps=1000)

    def epoch(tensors: dict[str, Tensor], rows: int) -> None:
        for start in range(0, len(tensors["words"]), rows):
            batch = {name: tensor[start : start + rows] for name, tensor in tensors.items()}
            optimiser.step(Batch(batch))
        optimiser.take_sums()  # waits for the device

    return Row(
        f"A training epoch of {len(features)} clips, preset `{preset}`",
        "encoding the clip once per caption",
        *best_in_turns(lambda: epoch(shared, size), lambda: epoch(apart, size * count), repeats=5),
        target=3,
        check=f"the losses differ by {abs(ours / theirs - 1):.0e} of their value",
    )


@torch.no_grad()
def _search(method: Baseline, features: Tensor) -> Row:
    captioner, beams = method.model.eval().body, method.settings.beam
    clips = method.model.project(features[: method.decode_batch_size])
    ours = beam_search(captioner, clips, beams, CAPTION_WORDS)
    seconds = best_seconds(lambda: beam_search(captioner, clips, beams, CAPTION_WORDS))
    started = time.perf_counter()
    theirs = [
        _plain_search(captioner, clips[row], beams) for row in torch.arange(len(ours))[:, None]
    ]
    peer_seconds = time.perf_counter() - started
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    check = f"{same} of {len(ours)} captions are the same"
    return Row("Beam search", "no cache, no batching", seconds, peer_seconds, 5, check)


def _plain_search(captioner: Captioner, clip: Clips, width: int) -> list[int]:
    """One clip, encoded once; each beam's whole prefix is decoded again for every word."""
    memory, beams = captioner.encode(clip), [(0.0, [BOS])]
    for step in range(CAPTION_WORDS + 1):
        grown = [beam for beam in beams if beam[1][-1] == EOS]
        for score, words in (beam for beam in beams if beam[1][-1] != EOS):
            prefix = torch.tensor([[words]], device=clip.tokens.device)
            log_p = captioner.head(captioner.decode(memory, prefix)[:, :, -1]).log_softmax(-1)
            forbid(log_p, prefix, prefix.new_tensor([step]), CAPTION_WORDS)
            values, best = (part.tolist() for part in log_p[0, 0].topk(width))
            grown += [(score + v, [*words, word]) for v, word in zip(values, best, strict=True)]
        beams = sorted(grown, reverse=True)[:width]
    return max(beams, key=lambda beam: beam[0] / (len(beam[1]) - 1))[1][1:-1]
