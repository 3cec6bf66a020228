import torch
from torch.testing import assert_close

from vidcap.video.models.smolvlm import SmolVlmEncoder
from vidcap.video.models.token_merging import MergingEncoder


def test_merging_equal_patches_shortens_the_sequence_and_changes_nothing(tiny_vlm, monkeypatch):
    monkeypatch.setattr("vidcap.video.models.token_merging._KEPT", {0: 0.75})
    pixels = torch.randn(1, 3, 6, 3, generator=torch.Generator().manual_seed(0))
    pixels = pixels.repeat_interleave(8, 2).repeat_interleave(16, 3)  # neighbours come in pairs
    results, lengths = [], []
    for kind in (SmolVlmEncoder, MergingEncoder):
        encoder = kind(str(tiny_vlm), torch.device("cpu"), precision="float32")
        encoder.tower.embeddings.position_embedding.weight.data.zero_()
        last = encoder.tower.encoder.layers[-1]
        last.register_forward_pre_hook(lambda _, given: lengths.append(given[0].shape[1]))
        results.append(encoder.forward(pixels)[1])
    assert lengths == [36, 27]
    assert_close(*results, atol=1e-4, rtol=1e-4)
