"""Choosing among a clip's candidate captions, and saying how likely the choice is to be true."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from vidcap.video.describer import Description
from vidcap.video.grounding.evidence import Evidence, Grounding
from vidcap.video.grounding.vocabulary import SUBJECTS
from vidcap.video.grounding.wording import Wording, is_whole
from vidcap.video.read.keyframes import Cover
from vidcap.video.sentences import as_sentence, whole_sentences

DOUBTFUL_BELOW = 0.6

# How many sentences of SmolVLM and of the vocabulary are looked at, and how many are then scored.
_WRITTEN, _WRITTEN_SCORED, _LISTED, _LISTED_SCORED = 20, 3, 8, 4
_SHORTLIST_AGREEMENT = 15.0  # nats, beside a sentence's merit
# The weights of the choice, which were tuned on MSR-VTT clips.
_AGREEMENT, _FIT, _NAT, _WORD = 27.0, 70.0, 0.2, -0.2
# If SmolVLM fits this much better than any listed sentence, the list lacks what the clip shows.
_UNLISTED, _UNLISTED_SCREEN = 0.04, 0.015
_NATS_PER_COSINE = 100.0  # about SigLIP's own scale
_SAMPLES_SCORED, _SAMPLE_AGREEMENT, _SAMPLE_FIT = 5, 30.0, 200.0
# Logistic regressions on model-labelled captions: the bias, the weight of the log-probability
# without the hint, that of the agreement, and what stands for it where the list lacks the clip.
_CALIBRATION = 1.74, 0.155, 9.76, 1.19
_FIT_CALIBRATION = -0.1, 9.9  # the bias and the weight of the fit, for other models' captions
_SUPPORTED_FIT, _SLIGHT_DOUBT = 0.1, 0.015

Witness = Callable[[Sequence[str]], list[Tensor]]


class Judge:
    def __init__(self, grounding: Grounding) -> None:
        self._grounding = grounding
        self._wording = Wording([sentence.text for sentence in grounding.vocabulary.sentences])

    def choose(
        self,
        evidence: Evidence,
        merits: Mapping[str, float],
        unhinted: Witness,
        is_short: Callable[[str], bool] = lambda _: True,
    ) -> Description:
        """The best of SmolVLM's sentences, given best first, and of the vocabulary's guesses.

        `unhinted` gives the log-probabilities of each text's tokens without the hint. That is a
        second witness: what SmolVLM says only when it is told to is often false.
        """
        subject = _likeliest_subject(evidence.subjects)
        guesses = {guess.sentence.about(subject): guess for guess in evidence.guesses}
        chances = {text: guess.chance for text, guess in guesses.items()}
        listed = [*filter(is_short, guesses)][:_LISTED]
        listed = _top(listed, self._wording.agreement(listed, chances), _LISTED_SCORED)
        written = self._shortlist(merits, chances)
        if not (written or listed):  # there is no room for a sentence
            written = [*merits][:1]

        fits = {text: guesses[text].fit for text in listed}
        fits |= zip(written, self._grounding.centred_fits(evidence, written), strict=True)
        margin = _UNLISTED if evidence.kind.shows_things else _UNLISTED_SCREEN
        best_listed = max(guess.fit for guess in evidence.guesses)
        is_unlisted = any(fits[text] > best_listed + margin for text in written)
        texts = written if is_unlisted else [*fits]

        tokens = unhinted([*map(as_sentence, texts), *(f"A {who}" for who in SUBJECTS)])
        # Which article comes first says nothing.
        nats = torch.tensor([float(own[1:].sum()) for own in tokens])
        agreements = self._wording.agreement(texts, chances)
        scores = torch.tensor([_FIT * fits[text] + _WORD * len(text.split()) for text in texts])
        best = int((scores + _AGREEMENT * agreements + _NAT * nats[: len(texts)]).argmax())
        text, opening = texts[best], evidence.kind.opening

        bias, per_nat, per_agreement, for_unlisted = _CALIBRATION
        given = len(opening.split()) if opening and text.startswith(opening) else 1
        log_odds = bias + per_nat * float(tokens[best][given:].sum())
        log_odds += for_unlisted if is_unlisted else per_agreement * float(agreements[best])
        if text in listed:  # SigLIP alone takes a pair of hands for a man
            both = evidence.subjects + nats[len(texts) :] / _NATS_PER_COSINE
            text = guesses[text].sentence.about(_likeliest_subject(both))
        return _rated(Description(as_sentence(text)), evidence, log_odds)

    def _shortlist(self, merits: Mapping[str, float], chances: Mapping[str, float]) -> list[str]:
        """A few of SmolVLM's whole sentences, since each costs a pass of the text encoder."""
        texts = [text for text in merits if is_whole(text) and merits[text] > -math.inf][:_WRITTEN]
        priors = torch.tensor([merits[text] for text in texts])
        priors += _SHORTLIST_AGREEMENT * self._wording.agreement(texts, chances)
        return _top(texts, priors, _WRITTEN_SCORED)

    def review(self, evidence: Evidence, said: Description) -> Description:
        """Rate another model's caption. If it has samples, take the best of those."""
        if counts := Counter(said.samples):
            shares = {text: count / len(said.samples) for text, count in counts.items()}
            priors = _SAMPLE_AGREEMENT * self._wording.agreement([*counts], shares)
            text, fit = self._best(evidence, [*counts], priors)
            said = replace(said, text=text)
        else:  # the text encoder reads 64 tokens at most, so a paragraph goes by its sentences
            fit = fmean(self._fits(evidence, whole_sentences(said.text) or [said.text]))
        bias, per_fit = _FIT_CALIBRATION
        return _rated(said, evidence, bias + per_fit * fit)

    def is_supported(self, evidence: Evidence, sentence: str) -> bool:
        """Whether some frame shows what a sentence says, and the clip all that it names."""
        grounding = self._grounding
        if grounding.doubt(evidence, sentence) > _SLIGHT_DOUBT:
            return False
        return bool(grounding.fits(evidence, [sentence]).max() >= _SUPPORTED_FIT)

    def _best(self, evidence: Evidence, texts: Sequence[str], priors: Tensor) -> tuple[str, float]:
        """Only a shortlist is embedded, since each text costs a pass of the text encoder."""
        shortlist = priors.topk(min(_SAMPLES_SCORED, len(texts))).indices
        fits = self._fits(evidence, [texts[index] for index in shortlist])
        best = int((priors[shortlist] + _SAMPLE_FIT * torch.tensor(fits)).argmax())
        return texts[int(shortlist[best])], fits[best]

    def _fits(self, evidence: Evidence, texts: Sequence[str]) -> list[float]:
        return self._grounding.fits(evidence, texts)[:, 0].tolist()


def _rated(said: Description, evidence: Evidence, log_odds: float) -> Description:
    confidence = round(1 / (1 + math.exp(-log_odds)), 2)
    doubtful = confidence < DOUBTFUL_BELOW
    return replace(said, tags=evidence.tags, confidence=confidence, doubtful=doubtful)


def blank(cover: Cover) -> Description:
    """A video of one flat colour needs no model."""
    colour = np.median(cover.frames.images[0], axis=(0, 1))
    shade = " black" if colour.max() < 40 else " white" if colour.min() > 215 else ""
    return Description(f"A blank{shade} screen.", tags=("blank",), confidence=1.0, doubtful=False)


def _top(texts: Sequence[str], scores: Tensor, most: int) -> list[str]:
    return [texts[index] for index in scores.argsort(descending=True, stable=True)[:most]]


def _likeliest_subject(scores: Tensor) -> str:
    return [*SUBJECTS][int(scores.argmax())]
