"""The table of motion captions: python -m benchmarks.motion.captions CMU

It scores the starter on cmu-ml's test split beside its controls, and beside published models on the
clips that they captioned.
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.motion import cmu
from vidcap.metrics.cider import Cider
from vidcap.metrics.scoring import compare, score_captions
from vidcap.metrics.tokenizer import tokenize
from vidcap.motion.actions import STARTER
from vidcap.motion.limbs import limb_features
from vidcap.motion.tagger import ActionTagger

NEIGHBOURS = 5
CONSTANT_CANDIDATES = 100


def controls(known: Sequence[cmu.Take], motions: Sequence[np.ndarray]) -> dict[str, list[str]]:
    """Both pick the training sentence that scores best against the captions of some known takes."""
    cider = Cider([[*map(tokenize, take.captions)] for take in known])

    def consensus(candidates: list[str], clips: Sequence[int]) -> str:
        pairs = [tokenize(text) for text in candidates for _ in clips]
        scores = cider.score(pairs, [*clips] * len(candidates)).reshape(len(candidates), -1)
        return candidates[scores.mean(axis=1).argmax()]

    def moments(joints: np.ndarray) -> np.ndarray:
        features = limb_features(joints)
        return np.concatenate([features.mean(axis=0), features.std(axis=0)])

    theirs = np.array([moments(take.joints()) for take in known])
    nearest = []
    for joints in motions:
        distances = np.linalg.norm((theirs - moments(joints)) / theirs.std(axis=0), axis=1)
        clips = distances.argsort()[:NEIGHBOURS].tolist()
        nearest.append(consensus([text for clip in clips for text in known[clip].captions], clips))

    sentences = [text for take in known for text in take.captions]
    # Only sentences of common words can win, so the rest need not be scored.
    words, counts = np.unique([w for text in sentences for w in tokenize(text)], return_counts=True)
    count = dict(zip(words, counts, strict=True))
    common = sorted(sorted(set(sentences)), key=lambda text: -min(map(count.get, tokenize(text))))
    constant = consensus(common[:CONSTANT_CANDIDATES], range(len(known)))
    return {
        f"The consensus of the {NEIGHBOURS} nearest clips": nearest,
        f'Always "{" ".join(tokenize(constant))}"': [constant] * len(motions),
    }


def print_scores(systems: Mapping[str, Sequence[str]], takes: Sequence[cmu.Take]) -> None:
    """A row for each system, with the first one's lead over it and its paired 95% interval."""
    references = {take.id: take.captions for take in takes}
    scored = [
        score_captions(dict(zip(references, captions, strict=True)), references, meteor=False)
        for captions in systems.values()
    ]
    rows = []
    for name, own in zip(systems, scored, strict=True):
        scores, (low, high) = own.evaluation.scores, own.evaluation.intervals["CIDEr"]
        lead = compare(scored[:1], [own])["CIDEr"]
        gap = f"{lead.difference:.0f} ({lead.interval[0]:.0f} to {lead.interval[1]:.0f})"
        cider = f"{scores['CIDEr']:.1f} ({low:.0f} to {high:.0f})"
        rows.append([name, cider, f"{scores['BLEU-4']:.1f}", gap * (own is not scored[0])])
    print_table([f"{len(takes)} clips", "CIDEr", "BLEU-4", "The first row's lead"], rows)
    print()


def main() -> None:
    arguments = cmu.parser(__doc__).parse_args()
    takes = cmu.read_takes(arguments, "cmu-ml")
    known, tested = ([t for t in takes if t.split == split] for split in ("train", "test"))
    motions = [take.joints() for take in tested]
    ours = [story.text for story in ActionTagger.load(STARTER).tell(motions)]
    print_scores({"**The starter**": ours, **controls(known, motions)}, tested)

    published = json.loads((arguments.work / "cmu-ml" / "published.json").read_bytes())
    shared = [index for index, take in enumerate(tested) if take.id in published]
    theirs = {
        model: [published[tested[index].id][model] for index in shared]
        for model in published[tested[shared[0]].id]
    }
    systems = {"**The starter**": [ours[index] for index in shared], **theirs}
    print_scores(systems, [tested[index] for index in shared])


if __name__ == "__main__":
    main()
