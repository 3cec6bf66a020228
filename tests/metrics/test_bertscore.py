import bert_score
import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from vidcap.errors import ModelError
from vidcap.metrics.bertscore import BertScore

PREDICTIONS = ["a person walks forward", " A man jumps, twice.", "waves"]
REFERENCES = [
    ["someone walks ahead", "a person is walking forward slowly"],
    ["the person hops two times"],
    ["a man waves his right hand", "a person waves"],
]


def save_bert(folder, layers):
    texts = [*PREDICTIONS, *(text for group in REFERENCES for text in group)]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(texts).split()))]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(
        vocab_size=len(words), num_hidden_layers=layers, initializer_range=0.5, **sizes
    )
    BertModel(config).save_pretrained(folder)
    vocabulary = {word: index for index, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, model_max_length=64).save_pretrained(folder)
    return str(folder)


def packages_f1(model, **options):
    return bert_score.score(PREDICTIONS, REFERENCES, model, idf=True, nthreads=0, **options)[2]


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_a_tuned_model_equals_the_package_at_its_layer_and_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # so that both take the name for a folder
    name = save_bert("bert-base-uncased", layers=12)
    scorer = BertScore(name)
    expected = packages_f1(name, lang="en", rescale_with_baseline=True)
    np.testing.assert_allclose(scorer.score(PREDICTIONS, REFERENCES), expected, atol=1e-5)
    assert scorer.protocol == "F1 of bert-base-uncased, layer 9, idf, rescaled with its baseline"


def test_another_model_is_read_at_its_last_layer_and_says_so(tmp_path, caplog):
    folder = save_bert(tmp_path / "mine", layers=2)
    scorer = BertScore(folder)
    expected = packages_f1(folder, num_layers=2)
    np.testing.assert_allclose(scorer.score(PREDICTIONS, REFERENCES), expected, atol=1e-5)
    assert scorer.score(["", "waves"], REFERENCES[:2])[0] == 0
    assert "not rescaled" in scorer.protocol and "no tuned layer" in caplog.text


def test_layers_that_the_weights_lack_are_not_made_up(tmp_path):
    with pytest.raises(ModelError, match="lacks weights, such as encoder"):
        BertScore(save_bert(tmp_path / "bert-base-uncased", layers=2))
