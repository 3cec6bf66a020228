"""Any vision-language model of transformers, through its own processor, template and `generate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from PIL import Image

from vidcap.errors import ModelError
from vidcap.runtime.devices import has_fast_bfloat16
from vidcap.runtime.hub import fetch
from vidcap.video.read.frames import Frames

TEMPERATURE = 0.8
IS_IT_TRUE = 'Is this true of the video? "{}" Answer yes or no.'
MIN_P = 0.1  # a token is drawn only if it is this likely, relative to the likeliest

_GPU_BATCH = 8
_LONG_SIDE = 512  # models of any resolution spend tokens by the pixel
# Models with no chat template that must be told their task: for a sentence, and for more.
_TASKS = {
    "paligemma": ("caption en", "describe en"),
    "florence2": ("<CAPTION>", "<MORE_DETAILED_CAPTION>"),
}


@dataclass(frozen=True)
class Asking:
    """One question for each clip, and how they are to be answered."""

    questions: Sequence[str]
    longest: int  # tokens
    samples: int = 0  # besides the greedy answer
    is_brief: bool = False  # one sentence is wanted, so a model may stop at its end
    openings: Sequence[str] = ()  # how each answer begins, if that is given
    is_custom: bool = False  # the user wrote the question


class Answer(NamedTuple):
    text: str
    is_whole: bool  # it was not cut off at the longest length


class Viewing(Protocol):
    """Clips that a model has been shown."""

    def answer(self, asking: Asking) -> list[list[Answer]]:
        """For each clip, the greedy answer and then the samples."""

    def believe(self, statements: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each statement about each clip, the log-odds that the model calls it true."""


class Vlm(Protocol):
    batch_size: int
    workers: int
    chats: bool  # if not, it sees one frame and can only caption it

    def watch(self, clips: Sequence[Frames]) -> Viewing:
        """Show it the clips, of which it can then be asked any number of questions."""


class TransformersVlm:
    workers = 1

    def __init__(self, name: str, device: torch.device) -> None:
        import transformers

        snapshot = fetch(name)
        config = snapshot.part(transformers.AutoConfig)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise ModelError(
                f"{name} is a '{config.model_type}' model, which does not turn pictures into "
                "text. Give an image-text-to-text model, or a run."
            )
        self._name, self._tasks = name, _TASKS.get(config.model_type)
        # An encoder that was joined to a decoder, such as ViT-GPT2, has no processor of its own.
        self._reads_text = config.model_type != "vision-encoder-decoder"
        kind = transformers.AutoProcessor if self._reads_text else transformers.AutoImageProcessor
        self._processor = snapshot.part(kind)
        self._tokenizer = snapshot.part(transformers.AutoTokenizer)
        dtype = "auto" if device.type != "cpu" or has_fast_bfloat16(device) else torch.float32
        model = snapshot.model(transformers.AutoModelForImageTextToText, dtype=dtype)
        self._model = model.to(device)
        self.chats = bool(getattr(self._processor, "chat_template", None))
        self.batch_size = 1 if device.type == "cpu" else _GPU_BATCH

    def watch(self, clips: Sequence[Frames]) -> Viewing:
        return _Unread(self, clips)

    def answer(self, clips: Sequence[Frames], asking: Asking) -> list[list[Answer]]:
        answers = {}
        for count in {len(clip.images) for clip in clips}:  # processors stack a batch's videos
            group = [n for n, clip in enumerate(clips) if len(clip.images) == count]
            inputs = self.inputs(clips, asking, group)
            greedy = self._generate(inputs, asking.longest, do_sample=False)
            sampled, each = self._sample(inputs, asking), asking.samples
            for place, n in enumerate(group):
                own = [greedy[place], *sampled[place * each : (place + 1) * each]]
                opening = asking.openings[n] if asking.openings else ""
                answers[n] = [one._replace(text=opening + one.text) for one in own]
        return [answers[n] for n in range(len(clips))]

    @torch.no_grad()
    def believe(self, clip: Frames, statements: Sequence[str]) -> list[float]:
        if not statements:
            return []
        asking = Asking([*map(IS_IT_TRUE.format, statements)], 1)
        inputs = self.inputs([clip] * len(statements), asking, range(len(statements)))
        rules = {"do_sample": False, "return_dict_in_generate": True, "output_logits": True}
        (logits,) = self._model.generate(**inputs, max_new_tokens=1, num_beams=1, **rules).logits

        def weight(word: str) -> torch.Tensor:  # templates differ in whether a space comes first
            spellings = self._tokenizer([word, f" {word}"], add_special_tokens=False).input_ids
            return logits[:, [*{tokens[-1] for tokens in spellings}]].logsumexp(-1)

        return (weight("Yes") - weight("No")).tolist()

    def inputs(self, clips: Sequence[Frames], asking: Asking, group: Sequence[int]) -> Any:
        """The model's inputs for a group of the clips, which have equally many frames."""
        inputs = self._processed([clips[n] for n in group], asking, group)
        return inputs.to(self._model.device, self._model.dtype)

    def _processed(self, shown: Sequence[Frames], asking: Asking, group: Sequence[int]) -> Any:
        clips = [[_shrunk(picture) for picture in clip.images] for clip in shown]
        if not self.chats:
            task = self._task(asking)
            text = {"text": [task] * len(clips)} if task else {}
            return self._processor(images=[own[0] for own in clips], **text, return_tensors="pt")
        seen: list[list[dict[str, Any]]]
        options: dict[str, Any] = {"padding": True, "padding_side": "left"}
        if hasattr(self._processor, "video_processor") and len(clips[0]) > 1:
            seen = [[{"type": "video", "video": np.array(images)}] for images in clips]
            options |= {"video_metadata": [*map(_times, shown)]}
            options |= {"do_sample_frames": False}
        else:
            seen = [[{"type": "image", "image": image} for image in images] for images in clips]
            # Tiling would cost a dozen pictures for each frame.
            tilings = ("do_image_splitting", "crop_to_patches")
            options |= {
                key: False for key in tilings if hasattr(self._processor.image_processor, key)
            }
        chats = [
            [_turn("user", asking.questions[n], *own)] for n, own in zip(group, seen, strict=True)
        ]
        for n, chat in zip(group, chats, strict=True) if asking.openings else ():
            chat.append(_turn("assistant", asking.openings[n]))
        return self._processor.apply_chat_template(
            chats,
            add_generation_prompt=not asking.openings,
            continue_final_message=bool(asking.openings),
            enable_thinking=False,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=options,
        )

    def _task(self, asking: Asking) -> str | None:
        """The prompt of a model that does not chat."""
        if asking.is_custom and self._reads_text:
            return asking.questions[0]
        if self._tasks:
            return self._tasks[not asking.is_brief]
        if not asking.is_brief:
            raise ModelError(f"{self._name} only writes a caption. Leave out --style and --prompt.")
        return None

    def _sample(self, inputs: Any, asking: Asking) -> list[Answer]:
        if not asking.samples:
            return []
        rules = {"temperature": TEMPERATURE, "min_p": MIN_P, "num_beams": 1}
        with torch.random.fork_rng([self._model.device] * (self._model.device.type == "cuda")):
            torch.manual_seed(0)
            return self._generate(
                inputs, asking.longest, do_sample=True, num_return_sequences=asking.samples, **rules
            )

    @torch.no_grad()
    def _generate(self, inputs: Any, longest: int, **rules: Any) -> list[Answer]:
        rows = self._model.generate(**inputs, max_new_tokens=longest, **rules)
        prompt = inputs["input_ids"][0] if "input_ids" in inputs else rows[0, :0]
        if torch.equal(rows[0, : len(prompt)], prompt):  # a decoder-only model repeats its prompt
            rows = rows[:, len(prompt) :]
        special = {*self._tokenizer.all_special_ids}
        thought = self._tokenizer.get_added_vocab().get("</think>")  # may be a special token
        answers = []
        for row in rows.tolist():
            said = row[row.index(thought) + 1 :] if thought in row else row
            text = self._tokenizer.decode(said, skip_special_tokens=True)
            answers.append(Answer(text, len(row) < longest or row[-1] in special))
        return answers


class _Unread(NamedTuple):
    """`generate` cannot keep what it has read, so each question shows the frames again."""

    model: TransformersVlm
    clips: Sequence[Frames]

    def answer(self, asking: Asking) -> list[list[Answer]]:
        return self.model.answer(self.clips, asking)

    def believe(self, statements: Sequence[Sequence[str]]) -> list[list[float]]:
        return [*map(self.model.believe, self.clips, statements)]


def _turn(role: str, text: str, *media: dict[str, Any]) -> dict[str, Any]:
    return {"role": role, "content": [*media, {"type": "text", "text": text}]}


def _shrunk(picture: np.ndarray) -> Image.Image:
    image = Image.fromarray(picture)
    image.thumbnail((_LONG_SIDE, _LONG_SIDE))
    return image


def _times(clip: Frames) -> dict[str, Any]:
    """Processors take times as frame numbers and a rate, so the numbers here are milliseconds."""
    return {
        "fps": 1000,
        "frames_indices": [round(1000 * second) for second in clip.times],
        "total_num_frames": round(1000 * clip.duration),
        "duration": clip.duration,
    }
