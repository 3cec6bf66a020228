"""A MoP-VC run on raw video, beside the default model. With and without start-up."""

import json
import shutil
import sys
from pathlib import Path

import vidcap
from benchmarks.speed.measure import Row, best_seconds, run_process
from vidcap.runtime.model_names import ALIASES

CLIPS = 8


def run(data: Path, work: Path) -> list[Row]:
    """The run is trained on the few clips themselves, which gives it a small vocabulary.

    That hardly changes its speed, since encoding the frames takes nearly all the time.
    """
    videos = sorted((data / "msvd-clips").iterdir())[:CLIPS]
    labels = json.loads((data / "annotations" / "msvd" / "testing_label.json").read_bytes())
    captions = {Path(label["id"]).stem: label["caption"] for label in labels}
    (work / "clips").mkdir()
    for video in videos:
        shutil.copy(video, work / "clips")
    (work / "captions.json").write_text(json.dumps({v.stem: captions[v.stem] for v in videos}))
    (work / "data.toml").write_text(
        "[datasets.few]\nvideos = 'clips'\ncaptions.train = 'captions.json'\n"
        "encoder = 'siglip2'\nframes = 4\n"
    )
    settings = {"pooled": True, "epochs": 40}
    model = vidcap.train(
        method="mopvc", data=work / "data.toml", settings=settings, out=work / "run"
    ).run

    command = sys.executable, "-m", "vidcap", "caption", *videos
    seconds, megabytes, _ = run_process([*command, "--model", model])
    peer_seconds, peer_megabytes, _ = run_process(command)
    job = f"`caption` with a MoP-VC run on 4 frames of SigLIP 2, {CLIPS} clips"
    default = ALIASES["smolvlm"]
    peer, loaded = "the default model", [_once_loaded(own, videos) for own in (model, default)]
    return [
        Row(job, peer, seconds, peer_seconds, 4, "", megabytes, peer_megabytes),
        Row("The same, with the models loaded", peer, *loaded, 4),
    ]


def _once_loaded(model: Path | str, videos: list[Path]) -> float:
    captioner = vidcap.Captioner(model=model)
    captioner.caption(videos[0])
    return best_seconds(lambda: [*captioner.stream(videos)], repeats=1)
