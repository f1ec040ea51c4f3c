"""Finding a device, and what it supports."""

import platform

import torch

from go_rl.common.errors import InputError
from go_rl.common.logs import warn_once
from go_rl.common.processes import core_count


def find_device(name: str = "auto") -> torch.device:
    """`auto` is a CUDA GPU if there is a usable one. Raises InputError for a device that is not available."""
    if name == "auto":
        return _default_device()
    try:
        with torch.no_grad():  # A convolution also needs cuDNN, and kernels that were built for this GPU.
            torch.conv2d(torch.ones(1, 1, 1, 1, device=name), torch.ones(1, 1, 1, 1, device=name)).item()
    except Exception as error:  # noqa: BLE001 (each of torch's back ends fails in its own way)
        raise InputError(f"device {name!r} is not available: {str(error).partition(chr(10))[0][:100]}") from None
    return torch.device(name)


def _default_device() -> torch.device:
    try:
        return find_device("cuda" if torch.cuda.is_available() else "cpu")
    except InputError as error:
        warn_once(f"Using the CPU, since {error}")
        return torch.device("cpu")


def describe(device: torch.device) -> str:
    processor = f"{core_count()} {platform.machine()} cores with {torch.backends.cpu.get_cpu_capability()}"
    return f"{torch.cuda.get_device_name(device)}, {processor}" if device.type == "cuda" else processor


def has_fast_bf16(device: torch.device) -> bool:
    """Does the device compute in bf16 natively? Emulated bf16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def has_vnni() -> bool:
    """Without these instructions, sums of products of 8-bit numbers can saturate on x86."""
    return torch.cpu._is_vnni_supported()


def keep_freed_memory() -> None:
    """Freeing a large block raises glibc's mmap threshold. It then reuses each batch's memory, which is faster."""
    bytes(30 << 20)
