"""pycocoevalcap's own answers, to compare with."""

import shutil
import subprocess
from pathlib import Path

import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")


def java_tokens(texts):
    """As PTBTokenizer does it, but without its temporary file inside site-packages."""
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    main = ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    lines = subprocess.run(
        ["java", "-Dfile.encoding=UTF-8", "-cp", jar, *main],
        input="\n".join(" ".join(text.split()) for text in texts),
        encoding="utf-8",
        capture_output=True,
        check=True,
    ).stdout.split("\n")
    dropped = ptbtokenizer.PUNCTUATIONS
    return [[word for word in line.split() if word not in dropped] for line in lines[: len(texts)]]


def _joined(hypotheses, references):
    truths = {n: [" ".join(tokens) for tokens in clip] for n, clip in enumerate(references)}
    return truths, {n: [" ".join(tokens)] for n, tokens in enumerate(hypotheses)}


def their_cider(hypotheses, references):
    return Cider().compute_score(*_joined(hypotheses, references))[1]


def their_scores(hypotheses, references):
    pair = _joined(hypotheses, references)
    bleus = Bleu().compute_score(*pair, verbose=0)[0]
    scores = {f"BLEU-{order}": bleu for order, bleu in enumerate(bleus, 1)}
    scores["ROUGE-L"] = Rouge().compute_score(*pair)[0]
    scores["CIDEr"] = their_cider(hypotheses, references).mean()
    return {name: 100 * score for name, score in scores.items()}
