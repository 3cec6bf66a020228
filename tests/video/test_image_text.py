"""Any transformers model as `--model`: tiny random ones of three families, and the real SmolVLM."""

import json
import shutil

import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

import vidcap
from vidcap.video.image_text import ImageTextCaptioner
from vidcap.video.options import Options
from vidcap.video.read.frames import sample_frames

SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<image>", "<boi>", "<eoi>"]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
VISION = SIZES | {"num_attention_heads": 2, "image_size": 32, "patch_size": 8}
TEXT = SIZES | {"num_attention_heads": 2, "vocab_size": 200, "pad_token_id": 0}
TEXT |= {"bos_token_id": 1, "eos_token_id": 2}
TEMPLATE = (
    "{% for part in messages[0].content %}{{ part.text if part.type == 'text' else 'IMAGE' }} "
    "{% endfor %}{% if add_generation_prompt %}w9{% endif %}"
)


def tokenizer(**options):
    words = SPECIAL + [f"w{number}" for number in range(200 - len(SPECIAL))]
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    named = dict(zip(["pad_token", "bos_token", "eos_token", "unk_token"], SPECIAL, strict=False))
    images = {"image_token": "<image>", "boi_token": "<boi>", "eoi_token": "<eoi>"}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, extra_special_tokens=images, **named, **options
    )


def llava():
    pixels = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.LlavaProcessor(
        pixels,
        tokenizer(),
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=TEMPLATE.replace("IMAGE", "<image>"),
    )
    return processor, transformers.LlavaConfig(
        vision_config=VISION, text_config=TEXT, image_token_index=4, vision_feature_layer=-1
    )


def gemma3():
    pixels = transformers.Gemma3ImageProcessor(size={"height": 32, "width": 32})
    template = TEMPLATE.replace("IMAGE", "<boi>")
    processor = transformers.Gemma3Processor(pixels, tokenizer(), template, image_seq_length=4)
    text = TEXT | {"num_key_value_heads": 1, "head_dim": 16, "tie_word_embeddings": False}
    tokens = {"image_token_index": 4, "boi_token_index": 5, "eoi_token_index": 6}
    return processor, transformers.Gemma3Config(
        vision_config=VISION,
        text_config=text,
        mm_tokens_per_image=4,
        tie_word_embeddings=False,
        **tokens,
    )


def blip():
    pixels = transformers.BlipImageProcessor(size={"height": 32, "width": 32})
    text = TEXT | {"encoder_hidden_size": 32, "sep_token_id": 2}
    config = transformers.BlipConfig(vision_config=VISION, text_config=text)
    return transformers.BlipProcessor(pixels, tokenizer()), config


@pytest.fixture(scope="module", params=[llava, gemma3, blip])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    processor, config = request.param()
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config)
    for weight in model.parameters():
        if weight.ndim > 1:  # large enough for the picture to change the answer
            weight.data.normal_(0, 0.4)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture
def clips(videos):
    return [videos.parent / "clips" / f"test-{colour}-fades-0.mp4" for colour in ("red", "blue")]


def test_a_model_says_what_transformers_own_generate_says(folder, clips):
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    chats = bool(getattr(processor, "chat_template", None))

    def stock(clip):
        images = [Image.fromarray(i) for i in sample_frames(clip, 4 if chats else 1).images]
        text = None
        if chats:
            content = [*[{"type": "image"}] * 4, {"type": "text", "text": "w1 w2"}]
            turn = {"role": "user", "content": content}
            text = processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = processor(images=[images] if chats else images, text=text, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=8, do_sample=False)
        return processor.decode(tokens[0, -8:], skip_special_tokens=True)

    prompt = "w1 w2" if chats else None
    ours = [r.caption for r in vidcap.caption(clips, model=folder, prompt=prompt, max_tokens=8)]
    assert ours == [stock(clip) for clip in clips] and ours[0] != ours[1]


def test_a_models_own_code_is_never_run(tiny_encoder, clips, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(vidcap.ModelError, match="needs code of its own"):
        vidcap.caption(clips, model=folder)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_writes_no_text_is_refused_by_its_kind(tiny_encoder, clips):
    with pytest.raises(vidcap.ModelError, match="does not turn pictures into text"):
        vidcap.caption(clips, model=tiny_encoder)


def test_the_real_smolvlm_works_by_the_general_path_too(hub, real_data):
    options = Options(frames=1, max_tokens=16)
    model = hub(lambda: ImageTextCaptioner(options, torch.device("cpu")))
    (said,) = model.describe([model.read(real_data / "msvd-clips" / "N2Cm0SLr0ZE_18_29.avi")])
    assert "guitar" in said.text and "Assistant" not in said.text
