"""Any transformers model as `--model`: tiny random ones of the real classes."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

import vidcap
from vidcap.runtime.hub import fetch
from vidcap.video.models.smolvlm_chat import Chat
from vidcap.video.models.vlm import Asking, TransformersVlm
from vidcap.video.options import DEFAULT_MODEL
from vidcap.video.read.frames import Frames, sample_frames

SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<image>", "<boi>", "<eoi>", "<video>"]
CPU = torch.device("cpu")
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
VISION = SIZES | {"num_attention_heads": 2, "image_size": 32, "patch_size": 8}
TEXT = SIZES | {"num_attention_heads": 2, "vocab_size": 200, "pad_token_id": 0}
TEXT |= {"bos_token_id": 1, "eos_token_id": 2}
TEMPLATE = (
    "{% for turn in messages %}{% for part in turn.content %}"
    "{{ part.text if part.type == 'text' else 'IMAGE' if part.type == 'image' else 'VIDEO' }} "
    "{% endfor %}{% endfor %}{% if add_generation_prompt %}w9{% endif %}"
    "{% if enable_thinking is not false %} w8{% endif %}"
)


def tokenizer(**extra):
    words = [*SPECIAL, "Yes", "No", "caption", "en", "What"]
    words += [f"w{number}" for number in range(200 - len(words))]
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    named = dict(zip(["pad_token", "bos_token", "eos_token", "unk_token"], SPECIAL, strict=False))
    images = {"image_token": "<image>", "boi_token": "<boi>", "eoi_token": "<eoi>"}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, extra_special_tokens=images | extra, **named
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


def qwen3_vl():
    sizes = {"patch_size": 8, "size": {"shortest_edge": 16**2, "longest_edge": 64**3}}
    marks = {"video_token": "<video>", "vision_start_token": "<boi>", "vision_end_token": "<eoi>"}
    processor = transformers.Qwen3VLProcessor(
        transformers.Qwen2VLImageProcessor(**sizes),
        tokenizer(**marks),
        transformers.Qwen3VLVideoProcessor(**sizes),
        TEMPLATE.replace("IMAGE", "<boi><image><eoi>").replace("VIDEO", "<boi><video><eoi>"),
    )
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    vision |= {"patch_size": 8, "out_hidden_size": 32, "deepstack_visual_indexes": [0]}
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
    return processor, transformers.Qwen3VLConfig(
        vision_config=vision,
        text_config=TEXT | {"num_key_value_heads": 1, "head_dim": 16, "rope_parameters": rope},
        image_token_id=4,
        video_token_id=7,
        vision_start_token_id=5,
        vision_end_token_id=6,
    )


def internvl():
    size = {"height": 16, "width": 16}
    marks = {"start_image_token": "<boi>", "end_image_token": "<eoi>", "video_token": "<video>"}
    processor = transformers.InternVLProcessor(
        transformers.GotOcr2ImageProcessor(size=size),
        tokenizer(context_image_token="<image>", **marks),
        transformers.InternVLVideoProcessor(size=size),
        image_seq_length=4,
        chat_template=TEMPLATE.replace("IMAGE", "<image>").replace("VIDEO", "<video>"),
    )
    return processor, transformers.InternVLConfig(
        vision_config=VISION | {"image_size": 16, "patch_size": 4},
        text_config=TEXT | {"model_type": "qwen2", "num_key_value_heads": 1},
        image_token_id=4,
    )


def paligemma():
    pixels = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    pixels.image_seq_length = 16
    text = TEXT | {"num_key_value_heads": 1, "head_dim": 16}
    return transformers.PaliGemmaProcessor(pixels, tokenizer()), transformers.PaliGemmaConfig(
        vision_config=VISION, text_config=text, image_token_index=4, projection_dim=32
    )


def florence2():
    pixels = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    pixels.image_seq_length = 2
    vision = {"depths": [1] * 4, "embed_dim": [8] * 4, "num_heads": [1] * 4, "num_groups": [1] * 4}
    text = {"model_type": "bart", "d_model": 32, "vocab_size": 200, "pad_token_id": 0}
    text |= {f"{half}_{key}": 2 for half in ("encoder", "decoder") for key in ("layers", "ffn_dim")}
    return transformers.Florence2Processor(pixels, tokenizer()), transformers.Florence2Config(
        vision_config=vision | {"projection_dim": 32}, text_config=text, image_token_id=4
    )


def vit_gpt2():
    gpt2 = transformers.GPT2Config(n_embd=32, n_layer=1, n_head=2, vocab_size=200)
    config = transformers.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
        transformers.ViTConfig(**VISION), gpt2, decoder_start_token_id=1, pad_token_id=0
    )
    return [transformers.ViTImageProcessor(size={"height": 32, "width": 32}), tokenizer()], config


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    processor, config = request.param()
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config)
    for weight in model.parameters():
        if weight.ndim > 1:  # large enough for the picture to change the answer
            weight.data.normal_(0, 0.4)
    model.save_pretrained(folder)
    for part in processor if isinstance(processor, list) else [processor]:
        part.save_pretrained(folder)
    return folder


def of(*families):
    return pytest.mark.parametrize("folder", families, indirect=True)


def shown(*times):
    noise = np.random.default_rng(len(times)).integers(256, size=(len(times), 32, 64, 3))
    return Frames([*noise.astype(np.uint8)], [*times], 9.0)


@pytest.fixture
def clips(videos):
    return [videos.parent / "clips" / f"test-{colour}-fades-0.mp4" for colour in ("red", "blue")]


@of(llava, gemma3, blip)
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
            text = processor.apply_chat_template(
                [turn], add_generation_prompt=True, enable_thinking=False
            )
        inputs = processor(images=[images] if chats else images, text=text, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=8, do_sample=False)
        return processor.decode(tokens[0, -8:], skip_special_tokens=True)

    prompt = "w1 w2" if chats else None
    options = {"prompt": prompt, "max_tokens": 8, "frames": 4 if chats else 1}
    ours = [result.caption for result in vidcap.caption(clips, model=folder, **options)]
    assert ours == [stock(clip) for clip in clips] and ours[0] != ours[1]


@of(qwen3_vl, internvl, paligemma, florence2, vit_gpt2)
def test_every_family_gives_a_caption(folder, clips):
    result = vidcap.Captioner(folder, max_tokens=6).caption(clips[0])
    assert 0 < len(result.caption.split()) <= 6


@of(qwen3_vl)
def test_a_video_model_is_told_the_times(folder, monkeypatch):
    model, texts = TransformersVlm(str(folder), CPU), []
    replace = transformers.Qwen3VLProcessor.replace_video_token

    def noting(*arguments, **options):
        texts.append(replace(*arguments, **options))
        return texts[-1]

    monkeypatch.setattr(transformers.Qwen3VLProcessor, "replace_video_token", noting)
    model.inputs([shown(1, 2, 6, 8)], Asking(["w1"], 1), [0])
    assert "<1.5 seconds>" in texts[0] and "<7.0 seconds>" in texts[0]  # it takes frames in pairs


@of(internvl)
@pytest.mark.parametrize("times", [[1], [1, 2, 3, 4]])
def test_frames_are_never_tiled(folder, times):
    inputs = TransformersVlm(str(folder), CPU).inputs([shown(*times)], Asking(["w1"], 1), [0])
    assert len(inputs["pixel_values"]) == len(times)


@pytest.mark.parametrize(
    ("folder", "task"), [(paligemma, "caption en"), (florence2, "What")], indirect=["folder"]
)
def test_a_model_without_a_template_is_given_its_task(folder, task):
    asking = Asking(["w1"], 1, is_brief=True)
    inputs = TransformersVlm(str(folder), CPU).inputs([shown(1)], asking, [0])
    assert task in tokenizer().decode(inputs["input_ids"][0])


@of(qwen3_vl, llava)
def test_a_batch_gets_what_each_clip_gets_alone(folder):
    model = TransformersVlm(str(folder), CPU)
    clips, questions = [shown(1, 2), shown(1), shown(3, 4)], ["w1 w2 w3 w4", "w5", "w6"]
    together = model.watch(clips).answer(Asking(questions, 5, openings=["w7"] * 3))
    for clip, question, answers in zip(clips, questions, together, strict=True):
        assert model.watch([clip]).answer(Asking([question], 5, openings=["w7"])) == [answers]
        assert answers[0].text.startswith("w7")
    statements = ["w1 w2 w3", "w4"]
    alone = [model.believe(clips[0], [one])[0] for one in statements]
    assert model.believe(clips[0], statements) == pytest.approx(alone, abs=1e-3)
    assert alone[0] != pytest.approx(alone[1], abs=1e-3)


@of(qwen3_vl, blip)
def test_any_model_can_be_checked(folder, clips, tiny_vlm, monkeypatch):
    monkeypatch.setattr("vidcap.api.describers.DEFAULT_MODEL", str(tiny_vlm))
    monkeypatch.setattr("vidcap.video.caption.blank_colour", lambda _: None)
    result = vidcap.Captioner(folder, ground=True, max_tokens=6).caption(clips[0])
    assert 0 <= result.confidence <= 1 and result.caption and result.tags is not None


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


def test_the_shortcut_gives_smolvlm_the_prompt_of_its_own_processor(hub):
    folder = hub(lambda: fetch(DEFAULT_MODEL)).path
    model = object.__new__(TransformersVlm)  # its weights are not needed
    model._processor, model.chats = transformers.AutoProcessor.from_pretrained(folder), True
    clip = shown(0.4, 3, 75)
    inputs = model._processed([clip], Asking(["What?"], 1), [0])
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json"))
    chat = Chat(tokens, tokens.token_to_id("<image>"), 64)
    ours = chat.video(clip.times, clip.duration) + chat.question("\n\nWhat?")
    assert ours == inputs["input_ids"][0].tolist()
