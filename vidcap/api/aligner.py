"""The model that `align` uses: the starter, or a run of the method actions or sync."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.errors import UsageError
from vidcap.motion.actions import STARTER
from vidcap.runtime.fingerprint import fingerprint
from vidcap.runtime.terminal import log

if TYPE_CHECKING:
    from vidcap.motion.align import MotionCaptioner
    from vidcap.motion.story import Teller

STARTER_NAME = "starter"


def model_folder(model: str | PathLike[str] | None) -> Path:
    is_starter = str(model) == STARTER_NAME and not Path(STARTER_NAME).exists()
    return STARTER if model is None or is_starter else Path(model)


def load_captioner(model: str | PathLike[str] | None, device: str = "auto") -> "MotionCaptioner":
    from vidcap.motion.align import MotionCaptioner
    from vidcap.motion.tagger import ActionTagger
    from vidcap.runtime.devices import resolve_device

    name, folder = STARTER_NAME if model is None else str(model), model_folder(model)
    if folder == STARTER:
        teller: Teller = ActionTagger.load(folder).to(resolve_device(device))
    else:
        teller = _load_run(folder, device)
    log.info("Using the %s.", "starter model" if folder == STARTER else f"model {name}")
    identity = {"model": f"weights {fingerprint([folder / 'weights.safetensors'])}"}
    return MotionCaptioner(teller, name, identity)


def _load_run(folder: Path, device: str) -> "Teller":
    from vidcap.methods.common.motion import MotionMethod
    from vidcap.methods.table import reads_motion
    from vidcap.runs.record import Record
    from vidcap.runs.run import load_run
    from vidcap.runtime.devices import resolve_device

    if not reads_motion(Record.read(folder).method):
        raise UsageError(
            f"{folder}: captions video, not motion. Use it with `vidcap caption`, or train "
            "one with --method sync."
        )
    method = load_run(folder, resolve_device(device)).method
    assert isinstance(method, MotionMethod)
    return method
