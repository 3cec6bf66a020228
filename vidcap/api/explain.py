"""`caption --explain`: a picture of how a MAMS or MoP-VC run decided."""

from pathlib import Path
from typing import Any

from vidcap.errors import UsageError
from vidcap.output.files import require_ours
from vidcap.results import Caption
from vidcap.runs.record import Record
from vidcap.runtime.terminal import log
from vidcap.video.options import Options


def require_explainable(chosen: Options, picture: Path, videos: int, force: bool) -> None:
    if videos != 1 or chosen.timeline or chosen.ground:
        raise UsageError("--explain draws one video, without --timeline or --ground.")
    if picture.suffix.lower() != ".png":
        raise UsageError(f"--explain writes a picture: name a .png file, and not '{picture}'.")
    if not chosen.is_run or Record.read(Path(chosen.model)).method not in ("mams", "mopvc"):
        raise UsageError("--explain needs a run of --method mams or mopvc as --model.")
    require_ours(picture, force=force)


def draw_explanation(model: Any, result: Caption, picture: Path, force: bool) -> None:
    from vidcap.methods.common.explanations import Selection
    from vidcap.report.explain import draw_experts, draw_selection

    frames, accounts = model.explain(Path(result.path))
    for account in accounts:
        path = picture
        if isinstance(account, Selection):
            seen = {"images": frames.images, "times": frames.times}
            draw_selection(path, **seen, **vars(account), caption=result.caption)
        else:
            if len(accounts) > 1:  # MAMS over MoP-VC has both to show
                path = picture.with_stem(f"{picture.stem}-experts")
                require_ours(path, force=force)
            draw_experts(path, **vars(account), caption=result.caption)
        log.info("Drew %s.", path)
