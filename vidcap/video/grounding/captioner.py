"""The default captioner: SigLIP 2 chooses the frames, hints to SmolVLM, and judges its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from vidcap.results import Span
from vidcap.video.describer import DETAIL_QUESTION, SENTENCE_QUESTION, Description, Shown
from vidcap.video.grounding.evidence import Evidence, Grounding
from vidcap.video.grounding.judge import Judge, blank
from vidcap.video.grounding.wording import VERBS
from vidcap.video.models.smolvlm import SmolVlmEncoder
from vidcap.video.models.token_merging import MergingEncoder
from vidcap.video.models.vlm_search import SearchConfig, Steering, search
from vidcap.video.options import Options
from vidcap.video.read.frames import sample_frames
from vidcap.video.read.keyframes import Cover
from vidcap.video.read.picture import Picture
from vidcap.video.sentences import whole_sentences
from vidcap.video.smolvlm import SmolVlmCaptioner

_BEAMS, _SHORTEST, _LONGEST = 6, 3, 11  # on AVX2, six beams take one pass over the weights
_DELAY_COST = 1.0  # nats, for each token that puts off the verb
_DOUBT_COST = 100  # nats, for each unit by which a word falls short of being seen
_PADDING_COST = 5.0  # nats, for words that describe the video or its mood, and not its content
_PADDING = "video close scene shot image view seen cozy serene vibrant bustling lush dimly"
_DETAIL_FRAMES = 3
_SAME_SCENE = 0.85  # the cosine of two frames that SmolVLM need not both see


@dataclass(frozen=True, kw_only=True)
class _Clip(Shown):
    cover: Cover


class GroundedCaptioner:
    def __init__(self, options: Options, device: torch.device) -> None:
        self._options = options
        tower = MergingEncoder if device.type == "cpu" else SmolVlmEncoder
        self._smolvlm = smolvlm = SmolVlmCaptioner(options, device, tower)
        self.batch_size, self.workers = smolvlm.batch_size, smolvlm.workers
        self.grounding = Grounding(device)
        self._judge = Judge(self.grounding)
        padding = smolvlm.chat.single_tokens(f" {word}" for word in _PADDING.split())
        self._padding = dict.fromkeys(padding, _PADDING_COST)
        self._word_of_token = {
            token: index
            for index, word in enumerate(self.grounding.vocabulary.words)
            for token in smolvlm.chat.single_tokens(f" {form}" for form in word.forms)
        }

    def read(self, path: Path, span: Span | None = None) -> _Clip:
        cover, count = self.grounding.read(path, span), self._options.frames
        return _Clip(sample_frames(path, count, span=span) if count else cover.frames, cover=cover)

    def describe(self, clips: Sequence[_Clip]) -> list[Description]:
        shown = [clip for clip in clips if not clip.cover.is_blank]
        said = iter(self._describe(shown) if shown else ())
        return [blank(clip.cover) if clip.cover.is_blank else next(said) for clip in clips]

    def _describe(self, clips: Sequence[_Clip]) -> list[Description]:
        evidence = [self.grounding.look(clip.cover) for clip in clips]
        visuals = self._smolvlm.see([*map(self._pictures, clips, evidence)])
        said = self._sentences(visuals, evidence)
        return self._elaborated(clips, visuals, evidence, said) if self._options.detail else said

    def _pictures(self, clip: _Clip, evidence: Evidence) -> list[Picture]:
        """The most telling frame, and for --detail those of a few other scenes."""
        if self._options.frames:
            return clip.frames.images
        chosen, *others = [evidence.ranking[0]], *evidence.ranking[1:]
        for frame in others if self._options.detail else ():
            if (evidence.frames[chosen] @ evidence.frames[frame]).max() < _SAME_SCENE:
                chosen.append(frame)
        return [clip.frames.images[frame] for frame in sorted(chosen[:_DETAIL_FRAMES])]

    def _sentences(
        self, visuals: Sequence[Tensor], evidence: Sequence[Evidence]
    ) -> list[Description]:
        smolvlm, chat = self._smolvlm, self._smolvlm.chat
        questions = [_hinted(SENTENCE_QUESTION, own) for own in evidence]
        openings = [own.kind.opening for own in evidence]
        asked = smolvlm.ask(visuals, questions, openings)
        found = search(asked, self._rules(), [*map(self._steering, evidence, openings)])
        said = []
        for clip, (own, answers) in enumerate(zip(evidence, found, strict=True)):
            merits = {
                (openings[clip] + chat.decode(answer.tokens)).strip(): answer.merit
                for answer in answers
            }
            unhinted = partial(
                smolvlm.log_probabilities, asked, clip, len(visuals[clip]), SENTENCE_QUESTION
            )
            said.append(self._judge.choose(own, merits, unhinted, self._is_short))
        return said

    def _rules(self) -> SearchConfig:
        longest = min(self._options.max_tokens or _LONGEST, _LONGEST)
        return replace(
            self._smolvlm.rules(),
            beams=_BEAMS,
            shortest=min(_SHORTEST, longest),
            longest=longest,
            verbs=self._smolvlm.chat.single_tokens(f" {verb}" for verb in VERBS),
            patience=2.0,
        )

    def _is_short(self, text: str) -> bool:
        limit = self._options.max_tokens
        return not limit or len(self._smolvlm.chat.encode(f" {text}")) <= limit

    def _elaborated(
        self,
        clips: Sequence[_Clip],
        visuals: Sequence[Tensor],
        evidence: Sequence[Evidence],
        said: Sequence[Description],
    ) -> list[Description]:
        """Each caption, and then those of the model's further sentences that the frames support."""
        smolvlm, chat = self._smolvlm, self._smolvlm.chat
        rules = smolvlm.rules(detail=True)
        rules = replace(rules, shortest=min(30, rules.longest))
        questions = [
            c.ask(_hinted(DETAIL_QUESTION, e)) for c, e in zip(clips, evidence, strict=True)
        ]
        openings = [first.text for first in said]
        steering = [*map(self._steering, evidence, openings)]
        found = search(smolvlm.ask(visuals, questions, openings), rules, steering)
        results = []
        for own, first, answers in zip(evidence, said, found, strict=True):
            room = max(rules.longest - len(chat.encode(f" {first.text}")), 0)
            tokens = max((answer.tokens for answer in answers), key=len)[:room]
            sentences = whole_sentences(" ".join(chat.decode(tokens).split()))
            kept = [s for s in sentences if self._judge.is_supported(own, s)]
            results.append(replace(first, text=" ".join(dict.fromkeys([first.text, *kept]))))
        return results

    def _steering(self, evidence: Evidence, opening: str) -> Steering:
        costs = (_DOUBT_COST * evidence.doubts).tolist()
        tokens = self._padding | {token: costs[word] for token, word in self._word_of_token.items()}
        return Steering(tokens, 0.0 if {*opening.split()} & {*VERBS} else _DELAY_COST)


def _hinted(question: str, evidence: Evidence) -> str:
    return f"Keywords: {', '.join(evidence.tags)}. {question}" if evidence.tags else question
