"""The model that the options of `caption` choose. Each kind is imported only when it is used."""

from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.runs.record import Record
from vidcap.runtime.model_names import ALIASES
from vidcap.runtime.terminal import log
from vidcap.video.describer import Describer
from vidcap.video.options import DEFAULT_MODEL, Options

if TYPE_CHECKING:
    import torch

_HUB_SMOLVLMS = "HuggingFaceTB/SmolVLM"


def load_describer(options: Options, device: "torch.device | None") -> Describer:
    """`device` is None where no model runs on this machine."""
    name = ALIASES.get(options.model, options.model)
    if not options.server:
        log.info("Captioning with %s on %s.", options.model, device)
    if not is_grounded(options):
        return _plain(options, name, device)
    from vidcap.video.grounding.checked import CheckedCaptioner
    from vidcap.video.models.smolvlm import is_smolvlm

    assert device is not None
    _announce_downloads(name)
    takes_hints = not (options.server or options.is_run or options.prompt) and is_smolvlm(name)
    if takes_hints:
        from vidcap.video.grounding.captioner import GroundedCaptioner

        return GroundedCaptioner(options, device)
    return CheckedCaptioner(_plain(options, name, device), device)


def is_grounded(options: Options) -> bool:
    """By default, only what comes from the hub is grounded: a folder must go on working offline."""
    if options.ground is not None:
        return options.ground
    if options.server or options.prompt:
        return False
    name = ALIASES.get(options.model, options.model)
    if options.is_run:
        record = Record.read(Path(name))
        if record.method != "finetune":
            return False
        name = record.inputs["settings"]["encoder"]
    return name.startswith(_HUB_SMOLVLMS)


def _plain(options: Options, name: str, device: "torch.device | None") -> Describer:
    if options.server:
        from vidcap.video.models.server import ServerCaptioner

        return ServerCaptioner(options)
    assert device is not None
    if options.is_run:
        from vidcap.api.run_describer import TrainedCaptioner

        folder = Path(options.model)
        return TrainedCaptioner(folder, device=device, beam=options.beam, encoder=options.encoder)
    from vidcap.video.models.smolvlm import is_smolvlm

    if is_smolvlm(name):
        from vidcap.video.smolvlm import SmolVlmCaptioner

        return SmolVlmCaptioner(options, device)
    from vidcap.video.image_text import ImageTextCaptioner

    return ImageTextCaptioner(options, device)


def _announce_downloads(name: str) -> None:
    """Each download gives its own size as it starts. This says beforehand that there are two."""
    from huggingface_hub import try_to_load_from_cache

    def is_missing(model: str) -> bool:
        return not isinstance(try_to_load_from_cache(model, "model.safetensors"), str)

    if is_missing(ALIASES["siglip2"]):
        both = name == DEFAULT_MODEL and is_missing(name)
        log.info(
            "The first run downloads %sSigLIP 2 (1.5 GB), which checks captions against the "
            "frames. --no-ground does without SigLIP 2.",
            "SmolVLM (1.0 GB), and " if both else "",
        )
