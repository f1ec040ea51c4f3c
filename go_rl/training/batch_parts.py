"""Dividing a batch into parts on a CPU. Threads take whole parts, and each part is normalised by itself."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from go_rl.nets.network import Network
from go_rl.nets.winograd import suits_winograd
from go_rl.training.data.game_store import Samples

Result = TypeVar("Result")

_SMALLEST_PART = 32  # Fewer positions would give batch normalisation noisy statistics.
_PART_FEATURES = 600_000  # in one layer's output. Parts with more wait for memory.


def part_count(network: Network, samples: Samples, threads: int) -> int:
    """A part should fit the processor's caches. And torch's own threads cannot share Winograd's convolution."""
    if network.device.type != "cpu" or not network.is_built_in:
        return 1
    for_caches = samples.ownership.size * network.config.channels // _PART_FEATURES
    for_winograd = threads if suits_winograd(network) else 1
    return max(1, min(max(for_caches, for_winograd), len(samples.planes) // _SMALLEST_PART))


def map_parts(
    function: Callable[[Samples], Result], samples: Samples, parts: int, pool: ThreadPoolExecutor, threads: int
) -> list[Result]:
    """The function's result for each part. `parts` is rounded down, so that the threads get equally many."""
    if parts == 1:
        return [function(samples)]
    workers = min(threads, parts)

    def work(own_rows: np.ndarray) -> list[Result]:
        torch.set_num_threads(threads // workers)  # for this thread alone
        own_parts = np.array_split(own_rows, parts // workers)
        return [function(Samples(*(each[rows] for each in samples))) for rows in own_parts]

    return list(chain.from_iterable(pool.map(work, np.array_split(np.arange(len(samples.planes)), workers))))
