"""One video's result, from the descriptions of its parts and the survey of the whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from vidcap.output.cues import sentences
from vidcap.results import Caption, Segment
from vidcap.runtime.model_names import WHISPER
from vidcap.video.batching import Stretch
from vidcap.video.options import Options
from vidcap.video.summary import summarise
from vidcap.video.survey import Survey
from vidcap.video.timeline import Scene, merge_alike


def uncaptioned(found: Survey, options: Options) -> Caption:
    """All of a result that needs no captioning model."""
    heard = found.transcript
    texts = dict.fromkeys(line for lines in found.texts.values() for line in lines)
    return Caption(
        id=found.video.id,
        path=found.video.name,
        caption="",
        duration=round(found.duration, 3),
        model=str(options.speech_model or WHISPER),
        segments=(),
        language=heard.language if heard else None,
        speech=heard.cues if heard else None,
        untranscribed=heard.untranscribed or None if heard else None,
        on_screen=tuple(texts) if options.ocr else None,
    )


def assemble(
    found: Survey,
    parts: Sequence[Stretch],
    options: Options,
    say_the_same: Callable[[str, str], bool],
) -> Caption:
    """Parts that have no description are listed as `undecoded`."""
    track, cues = found.camera, found.transcript.cues if found.transcript else ()
    scenes = [
        Scene(
            *(part.span or (0.0, part.duration)),
            said=part.said,
            camera=track.move(part.span) if track else None,
            screen=found.screens.get(part.span),
            on_screen=found.texts.get(part.span, ()),
        )
        for part in parts
        if part.said
    ]
    scenes = merge_alike(scenes, say_the_same)
    whole = summarise(scenes, sentences(cues)) if options.timeline else scenes[0].said
    camera = track.move() if track and len(scenes) > 1 else scenes[0].camera
    is_one_move = all(scene.camera == camera for scene in scenes)
    lost = sorted([*found.undecoded, *(part.span for part in parts if part.span and not part.said)])
    return replace(
        uncaptioned(found, options),
        caption=options.shape(whole.text, _in_words(camera) if is_one_move else ""),
        duration=round(found.duration or scenes[-1].end, 3),
        model=options.model,
        segments=tuple(_as_segment(scene, cues, options) for scene in scenes),
        route=whole.route,
        frames=whole.frames,
        tags=whole.tags,
        confidence=whole.confidence,
        doubtful=whole.doubtful,
        undecoded=tuple((round(start, 3), round(end, 3)) for start, end in lost) or None,
        watched_camera=options.camera,
        camera=camera,
    )


def _as_segment(scene: Scene, cues: Sequence[Segment], options: Options) -> Segment:
    said = scene.said
    text = options.shape(said.text, _in_words(scene.camera))
    # A program has no heading. Its first line stands in only where nobody says what goes on.
    is_narrated = any(scene.start < cue.end and cue.start < scene.end for cue in cues)
    is_program = scene.screen is not None and scene.screen.kind == "screen"
    return Segment(
        round(scene.start, 3),
        round(scene.end, 3),
        text,
        said.confidence,
        said.doubtful,
        scene.camera,
        description=said.text if text != said.text else None,
        on_screen=scene.on_screen if options.ocr else None,
        heading=None if is_program and is_narrated else scene.heading,
    )


def _in_words(move: str | None) -> str:
    if move is None:
        return ""
    from vidcap.video.scenes.camera import in_words  # imports OpenCV

    return in_words(move)
