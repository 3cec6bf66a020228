"""Turning `--device` into a device that works."""

import os
import re

import torch
from torch import Tensor

from vidcap.errors import UsageError, first_line
from vidcap.runtime.parallel import world_size
from vidcap.runtime.terminal import log


def resolve_device(name: str = "auto") -> torch.device:
    """`auto` is the GPU if a small test runs on it. A GPU that was named has to pass that test."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UsageError(f"Unknown device '{name}'. Use auto, cpu, cuda, cuda:N or mps.")
    kind = _best_kind() if name == "auto" else name
    if kind == "cpu":
        return torch.device("cpu")
    device = _mps() if kind == "mps" else _cuda(kind)
    try:
        _probe(device)
    except RuntimeError as error:
        cause = first_line(error)
        problem = f"PyTorch {torch.__version__} cannot run on {device} ({cause})."
        # A process that fell back to the CPU by itself would leave the others waiting.
        if name != "auto" or world_size() > 1:
            raise UsageError(
                f"{problem} Use --device cpu, or a build of torch that supports this GPU."
            ) from error
        log.warning("%s Using the CPU.", problem)
        return torch.device("cpu")
    return device


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy without waiting where that is safe. MPS can read the source after it has been freed."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies bfloat16 in hardware. Elsewhere that is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    is_cpu = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return is_cpu and torch.cpu._is_avx512_bf16_supported()


def _best_kind() -> str:
    if os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("true", "1"):
        return "cpu"  # set by `accelerate launch --cpu`
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() and world_size() == 1 else "cpu"


def _mps() -> torch.device:
    if not torch.backends.mps.is_available():
        raise UsageError("--device mps: this machine has no Apple GPU. Use --device cpu.")
    if world_size() > 1:
        raise UsageError(
            "--device mps: several processes cannot work together on an Apple GPU. "
            "Start one process, or use --device cpu."
        )
    return torch.device("mps")


def _cuda(name: str) -> torch.device:
    if not torch.cuda.is_available():
        raise UsageError(
            f"--device {name}: PyTorch finds no CUDA GPU. Use --device cpu, "
            "or install an NVIDIA driver and a CUDA build of torch."
        )
    if ":" in name and world_size() > 1:
        raise UsageError(
            f"--device {name}: each process takes its own GPU. Choose them with "
            "CUDA_VISIBLE_DEVICES, and leave --device out."
        )
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    count = torch.cuda.device_count()
    if index >= count:
        raise UsageError(f"There is no GPU {index}. Use cuda:0 to cuda:{count - 1}.")
    # cuDNN's attention makes a new plan for each shape, and our shapes change with every token.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda", index)


@torch.inference_mode(False)
@torch.enable_grad()
def _probe(device: torch.device) -> None:
    """`is_available` is true even of a GPU that this build of torch has no kernels for."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    x = torch.ones(1, 1, 4, 8, device=device, requires_grad=True)
    attended = torch.nn.functional.scaled_dot_product_attention(x, x, x)
    torch.autograd.grad(attended.sum(), x)[0].cpu()  # the copy waits for any error to surface
