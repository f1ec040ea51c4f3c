"""Measuring how fast this machine's cores train. Processors differ fivefold, so their number says little."""

import math
import time
from functools import cache

import torch

from go_rl.games import Go
from go_rl.nets.backends.hardware import has_fast_bf16
from go_rl.nets.resnet import ResNet

_REFERENCE_RATE = 2200  # forward and backward passes of a 3x32 network a second, on the core that has speed 1
_BATCH, _PLANES = 64, Go().default_encoder.planes


@cache
def core_speed() -> float:
    """It takes under half a second. Only processor time counts, so other programs hardly change it."""
    threads, fastest = torch.get_num_threads(), math.inf
    with torch.random.fork_rng(devices=[]):
        module, planes = ResNet(Go(), _PLANES, blocks=3, channels=32), torch.rand(_BATCH, _PLANES, 9, 9)
    torch.set_num_threads(1)
    for _ in range(6):
        started, passes = time.thread_time(), 0
        while (seconds := time.thread_time() - started) < 0.05:  # Windows counts in steps of 16 milliseconds.
            with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bf16(torch.device("cpu"))):
                logits = module(planes)["policy"]
            logits.sum().backward()
            passes += _BATCH
        fastest = min(fastest, seconds / passes)
    torch.set_num_threads(threads)
    return 1 / (fastest * _REFERENCE_RATE)
