"""Whisper's decoder, run a token at a time over one window of sound.

transformers' `generate` projects the sound anew for each try and each beam, needs slow attention to
time words, and samples from the random state that the captioner's thread shares.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

FRAME_SECONDS = 0.02  # of each state that the encoder gives

_BEAMS = 5
_BEAM_WIDTH = 6.0  # in nats: a beam that falls further behind the best is dropped
_SMOOTHING_FRAMES = 7


class Transcribed(NamedTuple):
    tokens: list[int]
    log_probability: float  # the mean over them and the end mark


class WhisperDecoder:
    def __init__(self, model: Any, states: Tensor) -> None:
        """`states` is (1, frames, D), from the encoder."""
        self._decoder, self._to_logits = model.get_decoder(), model.proj_out
        self._heads, self._device = model.config.decoder_attention_heads, states.device
        layers = self._decoder.layers
        self._sound = [self._memory(layer.encoder_attn, states) for layer in layers]
        self._text: list[Tensor] = []  # each layer's memory of the tokens so far
        self._queries: list[Tensor] = []  # what each layer last asked of it: (heads, length, d)

    def logits(self, tokens: Tensor, parents: Tensor | None = None) -> Tensor:
        """What follows each row of `tokens`. A row goes on from its parent in the last call."""
        earlier, self._text, self._queries = self._text, [], []
        length = 0 if parents is None else earlier[0].shape[-2]
        hidden = self._decoder.embed_tokens(tokens.to(self._device))
        hidden += self._decoder.embed_positions.weight[length : length + tokens.shape[1]]
        for number, layer in enumerate(self._decoder.layers):
            normed = layer.self_attn_layer_norm(hidden)
            text = self._memory(layer.self_attn, normed)
            if parents is not None:
                text = torch.cat([earlier[number].index_select(1, parents), text], -2)
            query = self._in_heads(layer.self_attn.q_proj(normed))
            read = scaled_dot_product_attention(query, text[0], text[1], is_causal=not length)
            hidden += layer.self_attn.out_proj(read.transpose(1, 2).flatten(2))

            # The beams share one sound, so they ask of it as the tokens of one text would.
            normed = layer.encoder_attn_layer_norm(hidden).flatten(0, 1)[None]
            query = self._in_heads(layer.encoder_attn.q_proj(normed))
            keys, values = self._sound[number].unbind()
            heard = scaled_dot_product_attention(query, keys, values)
            hidden += layer.encoder_attn.out_proj(heard.transpose(1, 2).reshape(hidden.shape))

            hidden += layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
            self._text.append(text)
            self._queries.append(query[0])
        logits: Tensor = self._to_logits(self._decoder.layer_norm(hidden[:, -1]))
        return logits.float()

    def search(
        self, opening: Sequence[int], barred: Tensor, most: int, temperature: float
    ) -> Transcribed | None:
        """Beam search at temperature 0, and else one sample. None if `most` tokens are too few.

        `barred` is true for each token that may not be written. Its last is the end mark.
        """
        end, random = len(barred) - 1, torch.Generator(self._device).manual_seed(0)
        texts: list[list[int]] = [[]]
        totals = torch.zeros(1, device=self._device)
        finished = []
        logits = self.logits(torch.tensor([opening]))
        for length in range(1, most + 1):
            scores = logits[:, : end + 1].masked_fill(barred, -torch.inf).log_softmax(1)
            scores = (scores + totals[:, None]).flatten()
            if temperature:
                picks = (scores / temperature).softmax(0).multinomial(1, generator=random)
            else:
                best, picks = scores.topk(min(_BEAMS, len(scores)))
                picks = picks[best > best[0] - _BEAM_WIDTH]
            parents, tokens, totals = picks // (end + 1), picks % (end + 1), scores[picks]
            texts = [[*texts[a], b] for a, b in zip(parents.tolist(), tokens.tolist(), strict=True)]
            for text, total in zip(texts, totals.tolist(), strict=True):
                if text[-1] == end:
                    finished.append(Transcribed(text[:-1], total / length))
            if texts[0][-1] == end:
                return max(finished, key=lambda decoded: decoded.log_probability)
            is_live = tokens != end
            texts, totals = [text for text in texts if text[-1] != end], totals[is_live]
            logits = self.logits(tokens[is_live, None], parents[is_live])
        return None

    def times(
        self, opening: list[int], tokens: list[int], heads: Sequence[Sequence[int]], seconds: float
    ) -> list[float]:
        """When each token starts and the last one ends, by where these heads listen."""
        self.logits(torch.tensor([opening + tokens]))
        frames = max(round(seconds / FRAME_SECONDS), 1)
        first = len(opening) - 2  # one more than the text needs, to take up any silence before it
        asked = torch.stack([self._queries[a][b, first:] for a, b in heads]).float()
        keys = torch.stack([self._sound[a][0, 0, b, :frames] for a, b in heads]).float()
        weights = (asked @ keys.mT / keys.shape[-1] ** 0.5).softmax(-1)  # (heads, tokens, frames)
        spread, mean = torch.std_mean(weights, 1, keepdim=True, correction=0)
        scores = ((weights - mean) / spread.clamp_min(1e-12)).cpu().numpy()
        smooth = median_filter(scores.ravel(), _SMOOTHING_FRAMES).reshape(scores.shape)
        return [frame * FRAME_SECONDS for frame in _first_frames(smooth.mean(0))[1:]]

    def _memory(self, attention: Any, hidden: Tensor) -> Tensor:
        """Keys and values: (2, B, heads, length, d)."""
        projections = attention.k_proj, attention.v_proj
        return torch.stack([self._in_heads(project(hidden)) for project in projections])

    def _in_heads(self, hidden: Tensor) -> Tensor:
        return hidden.unflatten(2, (self._heads, -1)).transpose(1, 2)


def _first_frames(scores: NDArray[np.float32]) -> list[int]:
    """Dynamic time warping: where each row starts, on the best path that only moves on."""
    sums = scores.cumsum(1, dtype=np.float64)
    best, entries = sums[0], []
    for own, total in zip(scores[1:], sums[1:], strict=True):
        # The worth of entering this row at each frame, from the row above or diagonally.
        entries.append(np.maximum(best, np.r_[-np.inf, best[:-1]]) + own - total)
        best = np.maximum.accumulate(entries[-1]) + total
    firsts = [scores.shape[1] - 1]
    for entry in reversed(entries):
        firsts.append(int(entry[: firsts[-1] + 1].argmax()))
    return [0, *firsts[:0:-1]]
