"""Linear layers in 8 bits, twice as fast on an x86 CPU, scaled so that the answer survives.

ONNX Runtime and OpenVINO were at most 6% faster, which does not earn an export step.
"""

import platform
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

# AVX2 adds two 8-bit products in 16 bits, so one operand must give up a bit. The weights can
# spare it; PyTorch's default takes it from the activations, which have the outliers.
_LARGEST_WEIGHT = 64


def int8_is_fast(device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and platform.machine().lower() in {"x86_64", "amd64"}
        and (_has_fbgemm() or hasattr(torch.ops.onednn, "qlinear_pointwise"))
    )


def _has_fbgemm() -> bool:
    """FBGEMM's kernels need quantised tensors, which PyTorch has deprecated."""
    return (
        hasattr(torch, "quantize_per_channel")
        and hasattr(torch.ops.quantized, "linear_dynamic")
        and torch.backends.quantized.engine in {"x86", "fbgemm"}
    )


class Int8Linear(nn.Module):
    """An `nn.Linear` for inference, with a scale for each output channel and for each token.

    It multiplies with FBGEMM, which made the features that users have stored, or else with oneDNN.
    FBGEMM shares one zero point among all that a call holds, so give it one frame at a time.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        peaks = torch.maximum(weight.amax(1), -weight.amin(1))  # `abs` would copy the matrix
        scales = peaks.clamp_min(1e-12).double() / _LARGEST_WEIGHT
        self.scales, self.zero_points = scales.float(), torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        self.uses_fbgemm = _has_fbgemm()
        if self.uses_fbgemm:
            with warnings.catch_warnings(action="ignore"):  # that quantised tensors are deprecated
                rounded = torch.quantize_per_channel(
                    weight, scales, self.zero_points, 0, torch.qint8
                )
            self.packed = torch.ops.quantized.linear_prepack(rounded, None)
        else:
            rounded = (weight / self.scales[:, None]).round().to(torch.int8)
            self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)

    def forward(self, tokens: Tensor) -> Tensor:
        # A few tokens are far larger than the rest; under one shared scale the rest round to 0.
        peaks = torch.maximum(tokens.amax(-1, keepdim=True), -tokens.amin(-1, keepdim=True))
        peaks = peaks.clamp_min(1e-12)
        if self.uses_fbgemm:
            output = torch.ops.quantized.linear_dynamic(tokens / peaks, self.packed, False)
        else:
            rounded = (tokens * (127 / peaks) + 128.5).to(torch.uint8)
            weight = self.packed, self.scales, self.zero_points
            output = torch.ops.onednn.qlinear_pointwise(
                rounded, 1 / 127, 128, *weight, None, 1.0, 0, torch.float32, "none", [], ""
            )
        return torch.addcmul(self.bias, output, peaks, out=output)


def quantize_linear_layers(model: nn.Module) -> None:
    """Packing a layer takes one thread, and is much of a large model's loading time."""
    layers = {name: m for name, m in model.named_modules() if isinstance(m, nn.Linear)}
    # Around all the threads, because each puts back the filters that it found.
    with (
        warnings.catch_warnings(action="ignore"),
        ThreadPoolExecutor(torch.get_num_threads()) as pool,
    ):
        for name, layer in zip(layers, pool.map(Int8Linear, layers.values()), strict=True):
            model.set_submodule(name, layer)


def smooth(norm: nn.LayerNorm, readers: Sequence[nn.Linear], sample: Tensor) -> None:
    """SmoothQuant: move a norm's outlying channels into the weights of the layers that read it.

    Their outputs stay the same, and their inputs survive rounding. `sample` is (tokens, D), as
    the norm gave it.
    """
    mean = sample.mean(0)
    weights = torch.cat([linear.weight for linear in readers]).abs().amax(0)
    scales = ((sample - mean).abs().amax(0).clamp_min(1e-3) / weights.clamp_min(1e-3)).sqrt()
    norm.weight.div_(scales)
    norm.bias.sub_(mean).div_(scales)
    for linear in readers:
        linear.bias.add_(linear.weight @ mean)
        linear.weight.mul_(scales)
