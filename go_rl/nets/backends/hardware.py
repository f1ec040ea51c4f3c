"""What a device supports."""

import platform
import re
from pathlib import Path

import torch

from go_rl.common.processes import core_count


def describe(device: torch.device) -> str:
    listing = Path("/proc/cpuinfo")  # On Linux, `platform` does not know the processor's name.
    names = re.findall(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else []
    name = names[0] if names else platform.processor() or platform.machine()
    processor = f"{core_count()} cores of {name} with {torch.backends.cpu.get_cpu_capability()}"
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
