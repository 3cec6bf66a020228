"""The real clips and models or, on a machine that lacks them, stand-ins of the same size.

Each comes with the words that the table must add to its row.
"""

import shutil
from pathlib import Path

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from vidcap.errors import ModelError
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES

EXAMPLE = Path(__file__).parents[2] / "examples" / "video.mp4"
_MARKUP = ["<|im_start|>", "<global-img>", "<fake_token_around_image>", "<end_of_utterance>"]
_WORDS = " A An Two is are User: Assistant: Describe this video in one short sentence."
_TEMPLATE = (
    "<|im_start|>User:{% for part in messages[0].content %}{{ part.text or '<image>' }}{% endfor %}"
    "<end_of_utterance>\nAssistant:"
)


def clips(data: Path, count: int, work: Path) -> tuple[list[Path], str]:
    if (data / "msvd-clips").is_dir():
        return sorted((data / "msvd-clips").iterdir())[:count], ""
    copies = [work / f"{number}.mp4" for number in range(count)]
    return [shutil.copy(EXAMPLE, copy) for copy in copies], ", of the example video"


def model(alias: str, work: Path) -> tuple[Path, str]:
    try:
        return fetch(ALIASES[alias]).path, ""
    except ModelError:
        {"dinov2-small": _save_dinov2, "smolvlm-500m": _save_smolvlm}[alias](work / "model")
        return work / "model", ", with random weights"


def _save_dinov2(folder: Path) -> None:
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6)
    transformers.Dinov2Model(config).save_pretrained(folder)
    transformers.BitImageProcessor(size={"shortest_edge": 256}).save_pretrained(folder)


def _save_smolvlm(folder: Path) -> None:
    """Its answers never end by themselves, so each side writes up to its own limit."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<image>", *_MARKUP],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([_WORDS], trainer)
    pictures = transformers.SmolVLMImageProcessor(max_image_size={"longest_edge": 512})
    transformers.SmolVLMProcessor(
        pictures,
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer),
        transformers.SmolVLMVideoProcessor(),
        image_seq_len=64,
        chat_template=_TEMPLATE,
    ).save_pretrained(folder)
    pictures.save_pretrained(folder)
    vision = {"hidden_size": 768, "num_attention_heads": 12, "image_size": 512, "patch_size": 16}
    text = {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 32}
    text |= {"num_attention_heads": 15, "num_key_value_heads": 5, "vocab_size": 49280}
    config = transformers.SmolVLMConfig(
        image_token_id=0, pad_token_id=1, scale_factor=4, vision_config=vision, text_config=text
    )
    transformers.SmolVLMForConditionalGeneration(config).save_pretrained(folder)
