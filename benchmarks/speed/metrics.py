"""BLEU, ROUGE-L and CIDEr on scn-msvd, tokenising included, beside pycocoevalcap."""

import shutil
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.speed.measure import Row, best_seconds
from vidcap.corpus.captions import read_predictions, read_references
from vidcap.metrics import tokenizer
from vidcap.metrics.scoring import score_captions


def run(data: Path, work: Path) -> list[Row]:
    if not shutil.which("java"):
        raise RuntimeError("pycocoevalcap's tokeniser needs Java")
    predictions = dict(read_predictions(data / "scn-msvd" / "predictions.tsv"))
    references = read_references(data / "scn-msvd" / "references.tsv")
    ours: dict[str, float] = {}
    theirs: dict[str, float] = {}

    def score() -> None:
        tokenizer._split_run.cache_clear()  # or the repeats would start warm
        ours.update(score_captions(predictions, references, meteor=False).evaluation.scores)

    def score_with_peer() -> None:
        truths, hypotheses = (
            PTBTokenizer().tokenize({c: [{"caption": t} for t in side[c]] for c in references})
            for side in (references, {clip: [text] for clip, text in predictions.items()})
        )
        bleus, _ = Bleu().compute_score(truths, hypotheses, verbose=0)
        theirs.update({f"BLEU-{order}": bleu for order, bleu in enumerate(bleus, 1)})
        theirs["ROUGE-L"] = Rouge().compute_score(truths, hypotheses)[0]
        theirs["CIDEr"] = Cider().compute_score(truths, hypotheses)[0]

    seconds, peer_seconds = best_seconds(score), best_seconds(score_with_peer)
    gap = max(abs(ours[name] - 100 * theirs[name]) for name in theirs)
    check = f"scores differ by at most {gap:.4f}; ours include the intervals"
    return [Row("BLEU, ROUGE-L and CIDEr", "pycocoevalcap", seconds, peer_seconds, 10, check)]
