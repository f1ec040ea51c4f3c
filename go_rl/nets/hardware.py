"""What this machine offers."""

import platform

import torch

from go_rl.common.cores import cores
from go_rl.common.errors import InputError


def find_device(name: str = "auto") -> torch.device:
    """`auto` is a CUDA GPU if there is one. Raises InputError for a device that is not here."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {name!r} is not available: {str(error).splitlines()[0][:100]}") from None
    return torch.device(name)


def describe(device: torch.device) -> str:
    processor = f"{cores()} {platform.machine()} cores with {torch.backends.cpu.get_cpu_capability()}"
    return f"{torch.cuda.get_device_name(device)}, {processor}" if device.type == "cuda" else processor


def has_fast_bf16(device: torch.device) -> bool:
    """Elsewhere bf16 is emulated, and far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def keep_freed_memory() -> None:
    """Once glibc has seen one large block freed, it stops handing each batch's memory back to the system."""
    bytes(30 << 20)
