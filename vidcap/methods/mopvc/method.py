"""MoP-VC as a base: its pools and tags, and what its experts did for a caption."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from vidcap.corpus.vocabulary import BOS, PAD
from vidcap.methods.baseline.bases import Base
from vidcap.methods.baseline.method import Baseline
from vidcap.methods.common.captioner import Captioner, Clips, Dimensions
from vidcap.methods.common.explanations import ExpertChoices
from vidcap.methods.common.features import own_generator
from vidcap.methods.common.method import Inputs
from vidcap.methods.common.neighbours import clip_vector, group_numbers
from vidcap.methods.common.ranker import Ranker
from vidcap.methods.common.usage import NearestUsage, RegressedUsage, Usage
from vidcap.methods.mopvc.experts import ACTIVE_EXPERTS
from vidcap.methods.mopvc.model import MopVc, Syntax
from vidcap.methods.mopvc.pool import CATEGORIES, POOL_FILE, Pool
from vidcap.methods.mopvc.pooling import TrainingPool, open_pool
from vidcap.methods.mopvc.settings import MopVcSettings, SyntaxSettings
from vidcap.methods.mopvc.tagging import DEFAULT_TAGGER, TAGS, load_tagger
from vidcap.runtime.terminal import log

_RANKER_FILE = "ranker.safetensors"
_WORDS_SHOWN = 3
_USAGE: dict[str, type[Usage]] = {"regression": RegressedUsage, "combined": NearestUsage}


class MopVcBase(Base):
    settings: SyntaxSettings
    pool: Pool
    ranker: Ranker | None = None
    training: TrainingPool

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(CATEGORIES)[: self.settings.pools]

    def build(self, size: Dimensions) -> MopVc:
        settings = self.settings
        scored = settings.ranker != "paper"
        syntax = Syntax(
            tags=len(TAGS),
            categories=self.categories,
            width=settings.branch_width,
            heads=settings.branch_heads,
            loss_weight=settings.syntax_weight,
            self_attention=settings.syntax_attention,
            feed_forward_experts=settings.experts == "feed-forward",
            constant_expert=settings.constant_expert,
            zero_expert=settings.zero_expert,
            fusion=settings.fusion,
            scored=scored,
            copy=scored and settings.copy_words and settings.experts == "reference",
        )
        return MopVc(size, syntax)

    def learn(self, inputs: Inputs) -> None:
        settings, clips = self.settings, inputs.split("train")
        self.training = open_pool(inputs, settings.spacy_model, settings.candidates)
        self.pool, groups = self.training.pool, group_numbers(clips)
        self._groups = groups
        self._group_of = {clip.id: group for clip, group in zip(clips, groups, strict=True)}
        if settings.ranker != "paper":
            self.ranker = self.training.ranker(groups, _USAGE[settings.ranker])

    def save(self, folder: Path) -> None:
        self.pool.save(folder / POOL_FILE)
        if self.ranker:
            self.ranker.save(folder / _RANKER_FILE)

    def restore(self, folder: Path) -> None:
        self.pool = Pool.load(folder / POOL_FILE)
        if self.settings.ranker != "paper":
            self.ranker = Ranker.load(folder / _RANKER_FILE, _USAGE[self.settings.ranker])

    def ranked(
        self, features: NDArray[np.float16], clip_id: str | None = None
    ) -> dict[str, tuple[list[str], np.ndarray]]:
        """Each category's best words for a clip, and their scores. A training clip gives its id."""
        vector, size = clip_vector(features), self.settings.pool_size
        if self.ranker is None:
            own = () if clip_id is None else self.training.entries[clip_id]
            pools = self.pool.rank(vector, size, own)
            return {name: (words, np.zeros((len(words), 2))) for name, words in pools.items()}
        left_out = None if clip_id is None else self._groups == self._group_of[clip_id]
        scores, ranked = self.ranker.scores(vector, left_out), {}
        for category, rows in self.pool.rows.items():
            best = rows[np.argsort(-scores[rows, 0], kind="stable")[:size]]
            ranked[category] = [self.pool.candidates[row][1] for row in best], scores[best]
        return ranked

    def extras(self, features: NDArray[np.float16], clip_id: str | None) -> dict[str, np.ndarray]:
        settings, index = self.settings, self.vocabulary.index
        ranked = self.ranked(features, clip_id)
        random = own_generator(features)
        pools = np.full((settings.pools, settings.pool_size), PAD)
        scores = np.zeros((*pools.shape, 2), np.float32)
        for row, category in enumerate(self.categories):
            words, own_scores = ranked[category]
            if settings.random_pools:
                drawn = random.permutation(self.pool.rows[category])[: len(words)]
                words = [self.pool.candidates[candidate][1] for candidate in drawn]
            pools[row, : len(words)] = [index.get(word, PAD) for word in words]
            scores[row, : len(words)] = own_scores
            if masked := round(settings.pool_masked * len(words)):
                pools[row, random.choice(len(words), masked, replace=False)] = PAD
        return {"pools": pools, "pool_scores": scores}

    def tags(self, caption: Sequence[str], length: int) -> list[int]:
        return [*self.training.tags[" ".join(caption)][:length], TAGS.index("<eos>")]

    def explain(self, captioner: Captioner, clip: Clips, words: list[int]) -> list[object]:
        assert isinstance(captioner, MopVc)
        memory, experts = captioner.encode(clip), captioner.branch.experts
        # Row t is the step that predicted word t.
        prefix = torch.tensor([[[BOS, *words[:-1]]]], device=clip.tokens.device)
        knowledge = captioner.trace(memory, prefix)[1]
        tags = captioner.branch.tagger(knowledge.syntax)[0, 0].argmax(-1).tolist()
        gates, chosen = (part.tolist() for part in knowledge.gates[0, 0].topk(ACTIVE_EXPERTS))
        used = [
            [(experts.names[expert], gate) for expert, gate in zip(*step, strict=True)]
            for step in zip(chosen, gates, strict=True)
        ]

        attended: list[dict[str, list[tuple[str, float]]]] = [{} for _ in words]
        for row, (name, expert) in enumerate(
            zip(experts.categories, experts.references, strict=True)
        ):
            pool = [self.vocabulary.words[word] for word in clip.extras["pools"][0, row].tolist()]
            weights = expert.attention_weights(knowledge.syntax, memory.pools[row])[0].tolist()
            for step in (step for step in range(len(words)) if name in dict(used[step])):
                best = sorted(zip(pool, weights[step], strict=True), key=lambda pair: -pair[1])
                attended[step][name] = [pair for pair in best[:_WORDS_SHOWN] if pair[1] > 0]
        return [
            ExpertChoices(self.vocabulary.decode(words), [TAGS[t] for t in tags], used, attended)
        ]

    @classmethod
    def check(cls, settings: SyntaxSettings) -> None:
        if settings.spacy_model:
            load_tagger(settings.spacy_model)
        elif not find_spec(DEFAULT_TAGGER):  # no error yet: a stored pool needs no tagger
            log.warning("A new pool needs a tagger: python -m spacy download %s", DEFAULT_TAGGER)

    @classmethod
    def download(cls, settings: SyntaxSettings) -> list[str]:
        name = settings.spacy_model or DEFAULT_TAGGER
        load_tagger(name)
        return [name]


class MopVcMethod(Baseline):
    settings_type = MopVcSettings

    @classmethod
    def bases(cls) -> dict[str, type[Base]]:
        return super().bases() | {"mopvc": MopVcBase}
