"""Frames in, a checked caption out. This is the path of a default caption, from top to bottom.

A small model guesses where it cannot see, and its guesses differ from sample to sample. So it
writes many sentences, and the words that they share are taken to be seen. Then it is asked whether
the best sentences are true, which it judges better than it writes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from vidcap.results import Span
from vidcap.video.claims import Samples, actionless, claims, subject_of
from vidcap.video.describer import QUESTIONS, Description, Shown, Unanswered
from vidcap.video.models.vlm import Answer, Asking, Viewing, Vlm
from vidcap.video.options import Options
from vidcap.video.read.frames import Frames, sample_frames
from vidcap.video.read.keyframes import PROBES, blank_colour, telling_frames
from vidcap.video.screens import describe_screen
from vidcap.video.sentences import whole_sentences, without_markdown, without_reasoning

FRAMES = 4
DOUBTFUL_BELOW = 0.7

_SAMPLES, _SHORTLIST, _SENTENCE_TOKENS = 12, 9, 22
_ASPECT_SAMPLES, _ASPECT_SHORTLIST, _ASPECT_TOKENS = 5, 3, 14
_SURE = 0.8  # the confidence that an action, or a further sentence, needs to be said
# Chosen on the `tune` clips of benchmarks/truth: what a claim costs, and a logistic regression of
# "nothing is false" on belief and agreement.
_CLAIM_COST = 0.35
_BIAS, _PER_BELIEF, _PER_AGREEMENT = -2.35, 0.78, 2.9

# What a paragraph goes on to say: a question, and how its answer begins.
_LOOK = "What does the {subject} look like?", "The {subject}"
_SETTING = "What is in the background?", "The background shows"
_LIGHT = "What is the lighting like?", "The lighting is"
_SHOT = "Is this a close-up or a wide shot?", "It is a"
_ASPECTS = {"paragraph": (_LOOK, _SETTING, _LIGHT), "training": (_LOOK, _SETTING, _LIGHT, _SHOT)}


@dataclass(frozen=True)
class Seen(Shown):
    known: Description | None = None  # of a clip that needs no model: a blank, or a slide


@dataclass(frozen=True)
class Sentence:
    text: str
    shares: list[float]  # for each of its claims, the share of samples that make it too
    belief: float  # the model's log-odds of "yes" when asked whether it is true

    @property
    def merit(self) -> float:
        return sum(share - _CLAIM_COST for share in self.shares) + self.belief

    @property
    def confidence(self) -> float:
        """The chance that it says nothing false."""
        odds = _BIAS + _PER_BELIEF * self.belief + _PER_AGREEMENT * fmean(self.shares or [0])
        return (1 + math.tanh(odds / 2)) / 2


class VlmCaptioner:
    """Unless `is_checked`, the caption is simply the model's likeliest answer."""

    def __init__(self, model: Vlm, options: Options, *, is_checked: bool) -> None:
        self._model, self._options, self._is_checked = model, options, is_checked
        self.batch_size, self.workers = model.batch_size, model.workers
        self.quotes_screens = is_checked

    def read(self, path: Path, span: Span | None = None) -> Seen:
        probes = sample_frames(path, PROBES, span=span)
        if self._is_checked and (known := _without_a_model(probes)):
            return Seen(replace(probes, images=[], times=[]), known=known)
        if count := self._options.frames:
            frames = sample_frames(path, count, span=span)
        else:
            frames = telling_frames(probes, FRAMES if self._model.chats else 1)
        start = span[0] if span else 0
        return Seen(replace(frames, times=[max(time - start, 0) for time in frames.times]))

    def describe(self, clips: Sequence[Seen]) -> list[Description]:
        shown = [clip for clip in clips if not clip.known]
        caption = self._checked if self._is_checked else self._likeliest
        said = iter(caption(self._model.watch([c.frames for c in shown]), shown) if shown else ())
        return [clip.known or next(said) for clip in clips]

    def _checked(self, viewing: Viewing, clips: Sequence[Seen]) -> list[Description]:
        limit = self._options.max_tokens or _SENTENCE_TOKENS
        questions = [clip.ask(QUESTIONS["sentence"]) for clip in clips]
        asking = Asking(questions, min(limit, _SENTENCE_TOKENS), _SAMPLES, True)
        samples = [*map(_samples, viewing.answer(asking))]
        weighed = _weigh(viewing, samples, [own.shortlist(_SHORTLIST) for own in samples])
        if not all(weighed):
            raise Unanswered("the model's answer was empty.")
        firsts = [max(own, key=lambda sentence: sentence.merit) for own in weighed]

        # Where even the best is unsure, try saying only what is there, and not what it does.
        doubts = [actionless(s.text) if s.confidence < _SURE else [] for s in firsts]
        plain = _weigh(viewing, samples, doubts)
        paragraphs = [
            [max([first, *own], key=lambda sentence: sentence.confidence)]
            for first, own in zip(firsts, plain, strict=True)
        ]
        for aspect in _ASPECTS.get(self._options.form, ()):
            self._go_on(viewing, paragraphs, *aspect)
        return [*map(_description, paragraphs, samples)]

    def _go_on(
        self, viewing: Viewing, paragraphs: list[list[Sentence]], question: str, opening: str
    ) -> None:
        """Add to each paragraph its best answer to one more question, if that is sure and new."""
        subjects = [subject_of(own[0].text) or "main subject" for own in paragraphs]
        questions = [
            f"{question.format(subject=s)} Answer in one short sentence." for s in subjects
        ]
        openings = [opening.format(subject=subject) for subject in subjects]
        asking = Asking(questions, _ASPECT_TOKENS, _ASPECT_SAMPLES, True, openings)
        samples = [*map(_samples, viewing.answer(asking), openings)]
        weighed = _weigh(viewing, samples, [own.shortlist(_ASPECT_SHORTLIST) for own in samples])
        for paragraph, begun, candidates in zip(paragraphs, openings, weighed, strict=True):
            said = " ".join(sentence.text for sentence in paragraph)
            room = (self._options.max_tokens or math.inf) - len(said.split())
            sure = [
                sentence
                for sentence in candidates
                if sentence.confidence >= _SURE
                and claims(sentence.text).keys() - claims(f"{said} {begun}").keys()
                and len(sentence.text.split()) <= room
            ]
            if sure:
                paragraph.append(max(sure, key=lambda sentence: sentence.merit))

    def _likeliest(self, viewing: Viewing, clips: Sequence[Seen]) -> list[Description]:
        options = self._options
        is_brief = options.form == "sentence" and not options.prompt
        questions = [clip.ask(options.question) for clip in clips]
        longest = options.max_tokens or (64 if is_brief else 256)
        asking = Asking(questions, longest, is_brief=is_brief, is_custom=bool(options.prompt))
        return [_as_it_came(answers[0]) for answers in viewing.answer(asking)]


def _without_a_model(probes: Frames) -> Description | None:
    if colour := blank_colour(probes.images):
        return Description(f"A blank {colour} screen.", ("blank",), 1.0, doubtful=False)
    return describe_screen(Frames(probes.images[::2], probes.times[::2], probes.duration))


def _samples(answers: Sequence[Answer], opening: str = "") -> Samples:
    texts = [without_markdown(without_reasoning(answer.text)) for answer in answers]
    return Samples(texts, [answer.is_whole for answer in answers], opening)


def _weigh(
    viewing: Viewing, samples: Sequence[Samples], texts: Sequence[Sequence[str]]
) -> list[list[Sentence]]:
    beliefs = viewing.believe(texts)
    return [
        [Sentence(text, own.shares(text), belief) for text, belief in zip(*pair, strict=True)]
        for own, *pair in zip(samples, texts, beliefs, strict=True)
    ]


def _description(sentences: Sequence[Sentence], samples: Samples) -> Description:
    confidence = round(math.prod(sentence.confidence for sentence in sentences), 2)
    return Description(
        " ".join(sentence.text for sentence in sentences),
        tags=samples.agreed_words(sentences[0].text),
        confidence=confidence,
        doubtful=confidence < DOUBTFUL_BELOW,
    )


def _as_it_came(answer: Answer) -> Description:
    text = without_markdown(without_reasoning(answer.text))
    if not text:
        raise Unanswered("the model's answer was empty. If it was thinking, raise --max-tokens.")
    if answer.is_whole:
        return Description(text)
    if whole := whole_sentences(text):
        return Description(" ".join(whole))
    return Description(text, warning="the answer was cut off. Give a larger --max-tokens.")
