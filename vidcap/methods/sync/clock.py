"""Positions that count change, and not frames.

With one layer, a word's query knows only the words, and a frame's key only its neighbours and its
number. Nothing then says which frames come after the first action. This clock does: it runs fast
where the motion changes. It knows no words, and learns only through the attention.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_REACH = 8  # frames compared on either side: about a stride, so that a gait is no change
_WAVES = 8


class ChangeClock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, width, bias=False)
        self.rate = nn.Linear(width, 1)
        self.embed = nn.Linear(2 * _WAVES, width)
        nn.init.constant_(self.rate.bias, -4)  # about one change in a take of a few seconds

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        """(B, T, D), of which `real` (B, T) are not padding -> their positions (B, T, D)."""
        count, weights = states.shape[1], real[..., None].float()
        sums, sizes = _window_sums(self.project(states) * weights), _window_sums(weights)
        means = sums / sizes.clamp(min=1)  # entry t is of the frames just before frame t
        change = (means[:, _REACH:-1] - means[:, :count]).abs() * (sizes[:, :count] > 0)
        passed = (functional.softplus(self.rate(change).float()) * weights).cumsum(dim=1)
        # The share that has passed orders the actions. What is left says whether another follows.
        left = passed[:, -1:] - passed
        readings = torch.stack([passed / (passed[:, -1:] + 1e-6), left / (2 + left)], dim=2)
        rates = math.pi / 2 * torch.arange(1, _WAVES + 1, device=states.device)
        return self.embed(torch.cos(readings * rates).flatten(2))


def _window_sums(values: Tensor) -> Tensor:
    """(B, T, D) -> (B, T + _REACH + 1, D), over the `_REACH` frames before each."""
    running = functional.pad(values, (0, 0, _REACH + 1, _REACH)).cumsum(dim=1)
    return running[:, _REACH:] - running[:, :-_REACH]
