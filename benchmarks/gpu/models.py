"""The pretrained models' architectures with random weights, at their real sizes or tiny."""

from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer

from tests.tiny_vlm import save_tiny_smolvlm

_BASE = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12}
_BASE |= {"num_attention_heads": 12}
_TINY = _BASE | {"hidden_size": 96, "intermediate_size": 64, "num_hidden_layers": 1}


def save_smolvlm(folder: Path, is_small: bool) -> Path:
    save_tiny_smolvlm(folder)
    if is_small:
        return folder
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_tokens([f" w{number}" for number in range(tokenizer.get_vocab_size(), 49280)])
    tokenizer.save(str(folder / "tokenizer.json"))
    text = {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 32}  # the 500M
    text |= {"num_attention_heads": 15, "num_key_value_heads": 5, "vocab_size": 49280}
    config = transformers.SmolVLMConfig(
        image_token_id=tokenizer.token_to_id("<image>"),
        pad_token_id=0,
        scale_factor=4,
        vision_config=_BASE | {"image_size": 512, "patch_size": 16},
        text_config=text,
    )
    _save(transformers.SmolVLMForConditionalGeneration, config, folder)
    return folder


def save_siglip(folder: Path, tokenizer_file: Path, is_small: bool) -> Path:
    """Its vocabulary is that of the tokenizer, which is smaller than the real one."""
    tokenizer, sizes = Tokenizer.from_file(str(tokenizer_file)), _TINY if is_small else _BASE
    side = 64 if is_small else 224
    config = transformers.SiglipConfig(
        vision_config=sizes | {"image_size": side},
        text_config=sizes | {"vocab_size": tokenizer.get_vocab_size()},
    )
    _save(transformers.SiglipModel, config, folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    transformers.SiglipImageProcessor(size={"height": side, "width": side}).save_pretrained(folder)
    return folder


def _save(kind: type, config: transformers.PreTrainedConfig, folder: Path) -> None:
    """The weights are larger than an untrained model's, so that the picture changes the answer."""
    torch.manual_seed(0)
    model = kind(config)
    for weight in model.parameters():
        if weight.ndim > 1:
            weight.data.normal_(0, weight[0].numel() ** -0.5)
    model.save_pretrained(folder)
