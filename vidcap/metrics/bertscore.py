"""BERTScore (Zhang et al., ICLR 2020), set as motion papers set it: with idf, and rescaled."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vidcap.errors import ModelError
from vidcap.runtime.hub import fetch
from vidcap.runtime.parallel import batched
from vidcap.runtime.terminal import log

DEFAULT_MODEL = "roberta-large"

# name: (its owner on the hub, the layer that the authors chose, their F1 of unrelated sentences)
_TUNED = {
    "roberta-large": ("FacebookAI", 17, 0.83122575),
    "roberta-base": ("FacebookAI", 10, 0.814463),
    "distilroberta-base": ("distilbert", 5, 0.8473319),
    "bert-base-uncased": ("google-bert", 9, 0.35219112),
    "distilbert-base-uncased": ("distilbert", 5, 0.66620487),
}
_CLIPS_AT_ONCE = 16


class BertScore:
    """A text encoder whose tokens are matched by cosine.

    A model is known by the last part of its hub id or folder. One that the authors did not tune is
    read at its last layer, and is not rescaled.
    """

    def __init__(self, model: str = DEFAULT_MODEL, device: torch.device | str = "cpu") -> None:
        name = Path(model).name
        owner, layer, self._baseline = _TUNED.get(name, (None, None, 0.0))
        is_short = owner and model == name and not Path(model).exists()
        snapshot = fetch(f"{owner}/{name}" if is_short else model)
        from transformers import AutoModel, AutoTokenizer

        encoder = snapshot.model(AutoModel, **({"num_hidden_layers": layer} if layer else {}))
        self._tokenizer = snapshot.part(AutoTokenizer)
        if self._tokenizer.cls_token is None:
            raise ModelError(f"{model} is not a whole text encoder of BERT's or RoBERTa's kind.")
        if not layer:
            log.warning("BERTScore has no tuned layer or baseline for %s; using neither.", model)
        self._encoder = encoder.to(device)
        rescaled = "rescaled with its baseline" if layer else "not rescaled"
        self.protocol = f"F1 of {name}, layer {encoder.config.num_hidden_layers}, idf, {rescaled}"

    def score(self, predictions: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        """Each prediction's F1 against its best reference. The idf is that of all references."""
        every_reference = [text for group in references for text in group]
        tokens = {text: self._tokens(text) for text in {*predictions, *every_reference}}
        counts = Counter(token for text in every_reference for token in set(tokens[text]))

        def weights(text: str) -> Tensor:
            idf = [math.log((len(every_reference) + 1) / (counts[t] + 1)) for t in tokens[text]]
            return torch.tensor(idf) / sum(idf) if sum(idf) else torch.zeros(len(idf))

        def f1(prediction: str, reference: str) -> float:
            cosines = vectors[prediction] @ vectors[reference].T
            precision = float(cosines.amax(dim=1) @ weights(prediction))
            recall = float(cosines.amax(dim=0) @ weights(reference))
            return 2 * precision * recall / (precision + recall) if precision and recall else 0.0

        scores = []
        for clips in batched(zip(predictions, references, strict=True), _CLIPS_AT_ONCE):
            texts = {text for prediction, group in clips for text in (prediction, *group)}
            vectors = self._embed({text: tokens[text] for text in sorted(texts)})
            scores += [max(f1(prediction, text) for text in group) for prediction, group in clips]
        return (np.array(scores) - self._baseline) / (1 - self._baseline)

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.strip(), truncation=True)

    @torch.no_grad()
    def _embed(self, tokens: dict[str, list[int]]) -> dict[str, Tensor]:
        """A unit vector for each token of each text: (tokens, width)."""
        vectors = {}
        for texts in batched(sorted(tokens, key=lambda text: len(tokens[text])), 64):
            batch = self._tokenizer.pad(
                {"input_ids": [tokens[t] for t in texts]}, return_tensors="pt"
            )
            states = self._encoder(**batch.to(self._encoder.device)).last_hidden_state
            for text, state in zip(texts, functional.normalize(states, dim=-1).cpu(), strict=True):
                vectors[text] = state[: len(tokens[text])]
        return vectors
