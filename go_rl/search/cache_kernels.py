"""The loop of the evaluation cache."""

import numpy as np

from go_rl.common.jit import kernel


@kernel
def fill_fingerprints(rows: np.ndarray, factors: np.ndarray, fingerprints: np.ndarray) -> None:
    """Fill int64 [B] with the wrapping sum of each of int8 [B, N] rows times random int64 [N] factors."""
    for row in range(len(rows)):
        total = 0
        for entry in range(len(factors)):
            total += rows[row, entry] * factors[entry]
        fingerprints[row] = total
