"""Each encoder against its own library's output."""

import json
import shutil
from dataclasses import replace

import numpy as np
import open_clip
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

import vidcap
from tests.tiny import EXAMPLES, save_encoder
from vidcap.features.cache import FeatureCache
from vidcap.features.settings import FeatureSettings
from vidcap.methods.mopvc.pool import Pool
from vidcap.runtime.hub import Snapshot, fetch
from vidcap.video.models.encoders import load_encoder
from vidcap.video.models.int8 import Int8Linear, int8_is_fast
from vidcap.video.read.frames import sample_frames

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def pictures():
    return sample_frames(EXAMPLES / "video.mp4", 2).images


def encoded(encoder, pictures, grid=2):
    return encoder.encode([encoder.prepare(picture) for picture in pictures], grid).astype(float)


def cosines(a, b):
    return torch.cosine_similarity(torch.as_tensor(a), torch.as_tensor(b), dim=-1)


@pytest.fixture(scope="module")
def saved_clip(tmp_path_factory):
    """OpenAI's ViT-B/32 with random weights, and its file as the hub would hold it."""
    torch.manual_seed(0)
    model, _, transform = open_clip.create_model_and_transforms("ViT-B-32-quickgelu")
    folder = tmp_path_factory.mktemp("clip")
    halves = {name: value.half() for name, value in model.state_dict().items()}
    save_file(halves, folder / "open_clip_model.safetensors")
    model.load_state_dict(halves)
    return model.eval(), transform, folder


@pytest.fixture
def clip_on_the_hub(saved_clip, monkeypatch):
    monkeypatch.setattr(
        "vidcap.video.models.clip.fetch", lambda *_, **__: Snapshot("clip", saved_clip[2], "0")
    )


@torch.no_grad()
def test_the_default_clip_is_open_clips_own(saved_clip, clip_on_the_hub, pictures):
    model, transform, _ = saved_clip
    encoder = load_encoder("clip-vit-b32", CPU, precision="float32")
    pixels = torch.stack([transform(Image.fromarray(picture)) for picture in pictures])
    features = encoded(encoder, pictures, grid=7)
    assert encoder.preprocessing["activation"] == "quick_gelu"
    np.testing.assert_allclose(features[:, 0], model.encode_image(pixels), atol=3e-3)
    model.visual.output_tokens = True
    np.testing.assert_allclose(
        features[:, 1:], model.visual(pixels)[1] @ model.visual.proj, atol=3e-3
    )
    words = model.encode_text(open_clip.tokenize(["dog", "runs"]))
    np.testing.assert_allclose(encoder.embed_words(["dog", "runs"]), words, atol=1e-4)


def test_clip_ranks_pools_with_its_text_encoder(own_videos, cli, tmp_path):
    sizes = {"layers": 1, "width": 64}
    config = {
        "embed_dim": 8,
        "vision_cfg": sizes | {"image_size": 16, "patch_size": 8},
        "text_cfg": sizes | {"heads": 1},
    }
    model, folder = open_clip.CLIP(**config).eval(), tmp_path / "clip"
    folder.mkdir()
    save_file(model.state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    entry = own_videos.read_text().partition("encoder")[0]
    own_videos.write_text(f"{entry}encoder = '{folder}'\nframes = 2")

    assert "by the text encoder" in cli("build-pos-pool", "--data", own_videos).stdout
    pool = Pool.load(next(own_videos.parent.rglob("pool.safetensors")))
    words = model.encode_text(open_clip.tokenize([word for _, word in pool.candidates]))
    np.testing.assert_allclose(pool.vectors, words.detach(), atol=1e-4)


@pytest.mark.parametrize("name", ["open_clip:ViT-B-32", "open_clip:ViT-B-32/opnai", "dinov2-smal"])
def test_a_name_without_weights_never_gives_random_ones(name):
    with pytest.raises(vidcap.UsageError):
        load_encoder(name, CPU)


def test_a_checkpoint_that_lacks_weights_is_refused(tmp_path):
    config = save_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    with pytest.raises(vidcap.ModelError, match="lacks weights"):
        load_encoder(str(tmp_path), CPU)


@torch.no_grad()
def test_dinov2_is_transformers_own_in_any_batch(hub, pictures):
    from transformers import AutoImageProcessor, AutoModel

    encoder = hub(lambda: load_encoder("dinov2-small", CPU))
    folder = fetch("facebook/dinov2-small").path
    inputs = AutoImageProcessor.from_pretrained(folder)(pictures, return_tensors="pt")
    stock = AutoModel.from_pretrained(folder)(**inputs)
    features = encoded(encoder, pictures)
    assert cosines(features[:, 0], stock.pooler_output).min() > 0.99
    top_right = stock.last_hidden_state[:, 1:].unflatten(1, (16, 16))[:, :8, 8:].mean((1, 2))
    assert cosines(features[:, 2], top_right).min() > 0.99
    np.testing.assert_array_equal(encoded(encoder, pictures[1:]), features[1:])


def save_two_towers(folder, kind, **text):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    sizes["num_hidden_layers"] = 1
    vision = sizes | {"image_size": 16, "patch_size": 4}
    config = transformers.AutoConfig.for_model(
        kind, vision_config=vision, text_config=sizes | text, projection_dim=8
    )
    model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    for weight in model.parameters():
        weight.add_(0.1 * torch.randn_like(weight))
    model.save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 16, "width": 16}).save_pretrained(folder)
    return model


@pytest.mark.parametrize("kind", ["siglip", "clip"])
def test_the_pooled_token_is_the_embedding_that_the_text_tower_matches(kind, pictures, tmp_path):
    model, encoder = (
        save_two_towers(tmp_path, kind),
        load_encoder(str(tmp_path), CPU, None, "float32"),
    )
    stock = model.get_image_features(torch.stack([*map(encoder.prepare, pictures)])).pooler_output
    np.testing.assert_allclose(encoded(encoder, pictures)[:, 0], stock, atol=5e-3)


def test_an_old_cache_keeps_its_pooling(tmp_path, monkeypatch):
    save_two_towers(tmp_path / "model", "siglip")
    first, second = (shutil.copy(EXAMPLES / "video.mp4", tmp_path / f"{n}.mp4") for n in "ab")
    options = {"encoder": str(tmp_path / "model"), "frames": 1, "device": "cpu"}
    with monkeypatch.context() as patch:
        patch.setattr("vidcap.video.models.vision._has_trained_pooling", lambda *_: False)
        vidcap.extract(first, out=tmp_path / "old", **options)
    old, new = (
        FeatureCache(vidcap.extract(second, out=tmp_path / name, **options).cache)
        for name in ("old", "new")
    )
    np.testing.assert_array_equal(old.read("b"), old.read("a"))
    assert np.abs(new.read("b")[0, 0] - old.read("b")[0, 0]).max() > 0.1
    assert not old.settings.matches(new.settings)


def test_an_old_siglip_run_finds_its_own_cache():
    new = FeatureSettings("google/siglip2-base-patch16-224", 4, 2)
    assert new.label == "siglip2_t4_g2"
    old = replace(new, preprocessing={"do_resize": True})
    assert old.label == "google-siglip2-base-patch16-224_t4_g2"


@torch.no_grad()
def test_siglip2_stays_close_to_float32(hub, pictures):
    fast = hub(lambda: load_encoder("siglip2", CPU))
    stock = transformers.SiglipVisionModel.from_pretrained(fetch(fast.name).path)
    expected = stock(fast.prepare(pictures[0])[None]).pooler_output
    assert cosines(encoded(fast, pictures[:1])[:, 0], expected) > 0.99


@pytest.mark.skipif(not int8_is_fast(CPU), reason="int8 is used on x86 only")
@torch.no_grad()
def test_siglip2_in_8_bits_survives_a_frame_with_outlying_channels(hub, real_data):
    picture = sample_frames(real_data / "msvd-clips" / "71soiLO6I9U_15_24.avi", 8).images[3]
    fast = hub(lambda: load_encoder("siglip2", CPU, precision="int8"))
    stock = transformers.SiglipVisionModel.from_pretrained(fetch(fast.name).path)
    expected = stock(fast.prepare(picture)[None]).pooler_output
    assert cosines(encoded(fast, [picture])[:, 0], expected) > 0.99  # 0.977 without smoothing


@pytest.mark.parametrize(("kind", "name"), [("vit_mae", "ViT-MAE"), ("siglip2", "NaFlex")])
def test_models_without_a_steady_grid_are_refused_by_name(kind, name, tmp_path):
    (save_encoder(tmp_path) / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(vidcap.ModelError, match=name):
        load_encoder(str(tmp_path), CPU)


def test_an_unknown_kind_is_tried_on_one_picture(tmp_path, monkeypatch):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    sizes |= {"image_size": 16, "patch_size": 4, "num_hidden_layers": 1}
    for kind in ("deit", "videomae", "vit_mae"):
        config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **sizes)
        transformers.AutoModel.from_config(config).save_pretrained(save_encoder(tmp_path / kind))
    monkeypatch.setattr("vidcap.video.models.vision._REFUSED", {})
    assert load_encoder(str(tmp_path / "deit"), CPU).revision
    with pytest.raises(vidcap.ModelError, match=r"'videomae' .* cannot encode a single frame"):
        load_encoder(str(tmp_path / "videomae"), CPU)
    with pytest.raises(vidcap.ModelError, match=r"'vit_mae' .* different features each time"):
        load_encoder(str(tmp_path / "vit_mae"), CPU)


@pytest.mark.skipif(not int8_is_fast(CPU), reason="int8 is used on x86 only")
@pytest.mark.parametrize("has_quantised_tensors", [True, False])
def test_int8_keeps_small_tokens_beside_a_huge_one(has_quantised_tensors, monkeypatch):
    if not has_quantised_tensors:
        monkeypatch.delattr(torch, "quantize_per_channel", raising=False)
    torch.manual_seed(0)
    linear, tokens = torch.nn.Linear(64, 32), torch.randn(2, 10, 64)
    tokens[0, 0] *= 1000
    assert int8_is_fast(CPU)
    error = (Int8Linear(linear)(tokens) - linear(tokens)).norm(dim=-1)
    assert (error < 0.03 * linear(tokens).norm(dim=-1)).all()


def test_a_gpus_batches_are_padded_and_halved_until_they_fit(tiny_encoder, pictures, monkeypatch):
    encoder = load_encoder(str(tiny_encoder), CPU, precision="float32")
    expected, forward, sizes = encoded(encoder, pictures * 3), encoder.forward, []

    def with_little_memory(pixels):
        sizes.append(len(pixels))
        if len(pixels) > 4:
            raise torch.OutOfMemoryError
        return forward(pixels)

    monkeypatch.setattr(encoder, "forward", with_little_memory)
    monkeypatch.setattr(encoder, "_on_cpu", encoder._on_gpu)
    np.testing.assert_allclose(encoded(encoder, pictures * 3), expected, atol=0.01)
    assert sizes == [64, 32, 16, 8, 4, 4]
