"""A SmolVLM of a few thousand random weights, laid out like the real ones."""

import json

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

SPECIAL = [
    "<|endoftext|>",
    "<|im_start|>",
    "<global-img>",
    "<fake_token_around_image>",
    "<image>",
    "<end_of_utterance>",
]
TEXT = "A red green blue screen is shown. Then a man with a hat, and the dog, run. " * 2


def save_tiny_smolvlm(folder, *, kind="smolvlm", seed=0):
    """Frames become 3 x 3 tokens of width 32, so nothing can rely on the default's 8 x 8."""
    from transformers import AutoConfig, AutoModelForImageTextToText

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=SPECIAL,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([TEXT], trainer)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    config = AutoConfig.for_model(
        kind,
        image_token_id=SPECIAL.index("<image>"),
        pad_token_id=0,
        scale_factor=2,
        vision_config=sizes | {"num_attention_heads": 2, "image_size": 48, "patch_size": 8},
        text_config=sizes
        | {
            "model_type": "llama",
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "vocab_size": tokenizer.get_vocab_size(),
            "pad_token_id": 0,
        },
    )
    model = AutoModelForImageTextToText.from_config(config)
    generator = torch.Generator().manual_seed(seed)
    for weight in model.parameters():
        if weight.ndim > 1:  # large enough for the picture to change the answer
            weight.data.normal_(0, 1.5 * weight[0].numel() ** -0.5, generator=generator)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "resample": 1}
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return folder
