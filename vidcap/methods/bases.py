"""Every base, by the name that `--set base=` takes."""

from vidcap.errors import UsageError, suggest
from vidcap.methods.captioner_base import Base
from vidcap.methods.mopvc_base import MopVcBase
from vidcap.methods.video_settings import CaptionerSettings, SyntaxSettings
from vidcap.models.baseline import EncoderDecoder
from vidcap.models.single_stream import SingleStream


class EncoderDecoderBase(Base):
    captioner_type = EncoderDecoder


class SingleStreamBase(Base):
    captioner_type = SingleStream


BASES: dict[str, type[Base]] = {
    "encoder-decoder": EncoderDecoderBase,
    "single-stream": SingleStreamBase,
    "mopvc": MopVcBase,
}


def base_class(settings: CaptionerSettings) -> type[Base]:
    if settings.base not in BASES:
        raise UsageError(f"Unknown base '{settings.base}'. {suggest(settings.base, BASES)}")
    if settings.base == "mopvc" and not isinstance(settings, SyntaxSettings):
        raise UsageError("base=mopvc goes with --method mams. To train it alone: --method mopvc.")
    return BASES[settings.base]
