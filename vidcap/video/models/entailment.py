"""Whether one English sentence follows from another, by a small natural language inference model.

Sentence embeddings cannot tell that: they put "a dog chases a cat" nearer to "a cat chases a dog"
than to most of its paraphrases.
"""

import torch

from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ENTAILMENT


class Entailment:
    def __init__(self) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        snapshot = fetch(ENTAILMENT)
        self._tokenizer = snapshot.part(AutoTokenizer)
        self._model = snapshot.model(AutoModelForSequenceClassification)

    @torch.no_grad()
    def follows(self, conclusion: str, premise: str) -> bool:
        inputs = self._tokenizer(premise, conclusion, truncation=True, return_tensors="pt")
        label = int(self._model(**inputs).logits.argmax())
        return self._model.config.id2label[label] == "entailment"
