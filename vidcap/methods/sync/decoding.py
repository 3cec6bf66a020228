"""Captioning motions of any length, and timing their words and phrases. Times are in frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vidcap.corpus.vocabulary import BOS, EOS, PAD, UNK, Vocabulary
from vidcap.errors import UsageError
from vidcap.methods.common.consensus import minimum_bayes_risk
from vidcap.methods.sync.examples import JOINER
from vidcap.methods.sync.objective import SyncModel
from vidcap.methods.sync.phrasebook import Phrasebook
from vidcap.motion.paths import best_path, best_spans
from vidcap.motion.phrases import action_of, lead_length, split_phrases
from vidcap.motion.story import Phrase, Token
from vidcap.runtime.parallel import batched

_PASSAGES_AT_ONCE = 32
_SHORTEST_PHRASE_FRAMES = 5
_MOST_EVIDENCE = 4.0  # nats a frame, so that a glitch of a frame or two cannot buy a phrase
_TEMPERATURE = 0.7
_LEAST_SHOWN = 0.15  # the mean probability of each word of a phrase that is shown


@dataclass
class _Passage:
    """As much of a motion as the transformer takes at once."""

    motion: int
    start: int
    frames: Tensor  # (T, D) as perceived
    phrases: list[list[str]] = field(default_factory=list)
    edges: list[float] = field(default_factory=list)  # from the passage's start


@dataclass(frozen=True)
class PhraseDecoder:
    """With a `change_cost` the tagger picks the actions; with None the decoder writes freely."""

    model: SyncModel
    vocabulary: Vocabulary
    phrasebook: Phrasebook
    change_cost: float | None
    consensus: int = 0  # captions that the decoder samples to choose among; 0 for greedy
    joiner_looks_back: bool = False  # trained on joins, "then" attends to the action that it ends

    def decode_phrases(self, motions: Sequence[Tensor]) -> list[list[Phrase]]:
        """Each motion's phrases, which follow one another from its start to its end."""
        passages = (
            passage
            for index, features in enumerate(motions)
            for passage in self._passages(index, features)
        )
        stories: list[list[Phrase]] = [[] for _ in motions]
        for batch in batched(passages, _PASSAGES_AT_ONCE):
            for passage, tokens in zip(batch, self._attend(batch), strict=True):
                _go_on(stories[passage.motion], self._phrases(passage, tokens))
        return stories

    def time_phrases(self, features: Tensor, phrases: list[list[str]]) -> list[Phrase]:
        """Lay given phrases over a motion. With a tagger, say which of them it shows."""
        if sum(map(len, phrases)) > self._max_words:
            raise UsageError(f"This model times at most {self._max_words} words. Shorten --text.")
        frames = self.model.perceive(features[None], features.new_full((1,), len(features)))[0]
        # The transformer has positions for only so many frames, so it sees every n-th of more.
        stride = -(-len(frames) // self._max_frames)
        passage = _Passage(0, 0, frames[::stride], phrases)
        timed = self._phrases(passage, self._attend([passage])[0])
        for phrase in timed:
            phrase.start, phrase.end = phrase.start * stride, min(phrase.end * stride, len(frames))
            shown = self._shows(frames[int(phrase.start) : int(phrase.end) + 1], phrase.words)
            phrase.tokens = [
                Token(t.text, t.centre * stride, 0, t.attention.repeat(stride), shown=shown)
                for t in phrase.tokens
            ]
        return timed

    def _shows(self, frames: Tensor, words: list[str]) -> bool | None:
        (known,) = self.phrasebook.encode([words]).bool()
        if self.model.tagger is None or not known.any():
            return None
        chances = self.model.tagger.classify(frames).sigmoid().cpu()[:, known]
        return bool(chances.mean(dim=0).min() > _LEAST_SHOWN)

    def _phrases(self, passage: _Passage, tokens: list[Token]) -> list[Phrase]:
        edges = passage.edges or self._edges(passage, tokens)
        times, rest = passage.start + np.array(edges, float), iter(tokens)
        return [
            Phrase([next(rest) for _ in words], float(start), float(end))
            for words, start, end in zip(passage.phrases, times, times[1:], strict=False)
        ]

    @property
    def _max_frames(self) -> int:
        return len(self.model.transformer.frame_positions)

    @property
    def _max_words(self) -> int:
        return len(self.model.transformer.word_positions) - 1

    def _passages(self, motion: int, features: Tensor) -> Iterator[_Passage]:
        length = len(features)
        frames = self.model.perceive(features[None], features.new_full((1,), length))[0]
        if self.change_cost is None:
            start = 0
            for window in frames.tensor_split(-(-length // self._max_frames)):
                yield _Passage(motion, start, window)
                start += len(window)
            return

        passage, start = None, 0
        scores = self._scores(frames, self.phrasebook.actions).cpu().numpy()
        scores = np.maximum(scores - scores.max(axis=0), -_MOST_EVIDENCE)
        for action, run in groupby(best_path(scores, self.change_cost)):
            words, end = self.phrasebook.actions[action], start + len(list(run))
            if (
                passage
                and end - passage.start <= self._max_frames
                and sum(map(len, passage.phrases)) + 1 + len(words) <= self._max_words
            ):
                passage.phrases.append([JOINER, *words])
            else:
                yield from [passage] if passage else []
                opening = [*self.phrasebook.subject, *words][-self._max_words :]
                passage = _Passage(motion, start, frames, [opening], [0])
            passage.edges.append(end - passage.start)
            passage.frames = frames[passage.start : end][: self._max_frames]
            start = end
        yield from [passage] if passage else []

    def _attend(self, passages: list[_Passage]) -> list[list[Token]]:
        """Where the decoder looks for each word. It writes the words too, unless they are given."""
        frames = pad_sequence([passage.frames for passage in passages], batch_first=True)
        lengths = torch.tensor([len(passage.frames) for passage in passages], device=frames.device)
        encoded = self.model.transformer.encode(frames, lengths)
        if not passages[0].phrases:
            for passage, ids in zip(passages, self._write(encoded, lengths), strict=True):
                passage.phrases = split_phrases(self.vocabulary.decode(ids))

        captions = [[word for words in passage.phrases for word in words] for passage in passages]
        previous = [torch.tensor([BOS, *self.vocabulary.encode(words)]) for words in captions]
        said = self.model.transformer.decode(
            encoded, lengths, pad_sequence(previous, batch_first=True).to(frames.device)
        )
        return [
            [
                Token(word, passage.start + centre, passage.start, weights[: len(passage.frames)])
                for word, centre, weights in zip(words, centres, attention, strict=False)
            ]
            for passage, words, centres, attention in zip(
                passages, captions, said.centres.tolist(), said.attention.cpu().numpy(), strict=True
            )
        ]

    def _write(self, encoded: Tensor, lengths: Tensor) -> list[list[int]]:
        if not self.consensus:
            return self._continue(encoded, lengths, None)
        written = []
        for frames, length in zip(encoded, lengths.tolist(), strict=True):
            copies = frames[:length].expand(self.consensus, -1, -1)
            # The random draws are the same for each clip, so its batch cannot change a caption.
            generator = torch.Generator().manual_seed(0)
            samples = self._continue(copies, lengths.new_full((len(copies),), length), generator)
            written.append(minimum_bayes_risk(samples))
        return written

    def _continue(
        self, encoded: Tensor, lengths: Tensor, generator: torch.Generator | None
    ) -> list[list[int]]:
        """A caption for each row: sampled, or greedy where there is no generator."""
        words = lengths.new_full((len(lengths), 1), BOS)
        for step in range(self._max_words):
            logits = self.model.transformer.decode(encoded, lengths, words).logits[:, -1]
            logits[:, [PAD, BOS, UNK] if step else [PAD, BOS, UNK, EOS]] = -torch.inf
            if generator:  # the Gumbel trick: the argmax of these is a sample
                noise = torch.empty(logits.shape).exponential_(generator=generator).log()
                logits = logits / _TEMPERATURE - noise.to(logits.device)
            words = torch.cat([words, logits.argmax(dim=-1, keepdim=True)], dim=1)
            if (words == EOS).any(dim=1).all():
                break
        return [list(takewhile(EOS.__ne__, row)) for row in words[:, 1:].tolist()]

    def _edges(self, passage: _Passage, tokens: list[Token]) -> list[float]:
        """Where the phrases that the decoder wrote begin and end."""
        length, count = len(passage.frames), len(passage.phrases)
        if self.model.tagger is not None and count <= length:
            scores = self._scores(passage.frames, passage.phrases)
            # Each phrase's chance is shared out over the frames. Otherwise a common action would
            # take the frames of a rare one, which the tagger never thinks likely.
            scores = scores.log_softmax(dim=-1).cpu()
            shortest = min(_SHORTEST_PHRASE_FRAMES, length // count)
            return [0, *(end for _, end in best_spans([*scores.numpy()], shortest, gaps=False))]
        centres = np.maximum.accumulate([token.centre for token in tokens]) - passage.start
        firsts = np.cumsum([len(words) for words in passage.phrases])[:-1]
        if self.joiner_looks_back:
            firsts += np.array([*map(lead_length, passage.phrases[1:])], int)
        edges = np.array([0, *(centres[firsts - 1] + centres[firsts]) / 2, length])
        share = min(1, count / length)  # of even spacing, which leaves each phrase a frame
        return [*(1 - share) * edges + share * np.linspace(0, length, count + 1)]

    def _scores(self, frames: Tensor, phrases: list[list[str]]) -> Tensor:
        assert self.model.tagger is not None
        return self.model.tagger.scores(frames, self.phrasebook.encode(phrases).to(frames.device))


def _go_on(story: list[Phrase], phrases: list[Phrase]) -> None:
    """Add a passage to those before it, without a second subject or the same action twice."""
    first = phrases[0]
    if story and action_of(story[-1].words) == action_of(first.words):
        story[-1].end = phrases.pop(0).end
    elif story:
        opening = first.tokens[0]
        joiner = Token(JOINER, opening.centre, opening.first_frame, opening.attention)
        first.tokens[: lead_length(first.words)] = [joiner]
    story += phrases
