"""The model that the options of `caption` choose. Each kind is imported only when it is used."""

from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.errors import ModelError
from vidcap.runtime.model_names import ALIASES
from vidcap.runtime.terminal import log
from vidcap.video.describer import Describer
from vidcap.video.options import DEFAULT_MODEL, Options

if TYPE_CHECKING:
    import torch

    from vidcap.video.models.vlm import Vlm

_HUB_SMOLVLMS = "HuggingFaceTB/SmolVLM"


def load_describer(options: Options, device: "torch.device | None") -> Describer:
    """`device` is None where no model runs on this machine."""
    model: Describer
    checker: Vlm | None = None
    if options.server:
        from vidcap.video.models.server import ServerCaptioner

        model = ServerCaptioner(options)
    else:
        assert device is not None
        log.info("Captioning with %s on %s.", options.model, device)
        if options.is_run:
            from vidcap.api.run_describer import TrainedCaptioner
            from vidcap.api.selecting_describer import SelectingCaptioner
            from vidcap.runs.record import Record

            folder = Path(options.model)
            kind = (
                SelectingCaptioner if "scorer" in Record.read(folder).inputs else TrainedCaptioner
            )
            model = kind(folder, device=device, beam=options.beam, encoder=options.encoder)
        else:
            from vidcap.video.caption import VlmCaptioner

            name = ALIASES.get(options.model, options.model)
            vlm = load_vlm(name, device)
            if not vlm.chats and (options.frames or 1) > 1:
                raise ModelError(f"{options.model} has no chat template, so it takes one frame.")
            is_wanted = name.startswith(_HUB_SMOLVLMS) if options.ground is None else options.ground
            is_checked = is_wanted and vlm.chats and not options.prompt
            model = VlmCaptioner(vlm, options, is_checked=is_checked)
            if is_checked:
                return model
            checker = vlm if vlm.chats else None
    if not options.ground:
        return model
    from vidcap.video.checked import CheckedCaptioner

    assert device is not None
    return CheckedCaptioner(model, checker or load_vlm(DEFAULT_MODEL, device))


def load_vlm(name: str, device: "torch.device") -> "Vlm":
    from vidcap.video.models.smolvlm import is_smolvlm
    from vidcap.video.models.smolvlm_shortcut import SmolVlm
    from vidcap.video.models.vlm import TransformersVlm

    return SmolVlm(name, device) if is_smolvlm(name) else TransformersVlm(name, device)
