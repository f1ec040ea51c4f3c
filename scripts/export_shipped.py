#!/usr/bin/env python3
"""Write the int16 copies of the shipped networks that agents load. Run it whenever one of those is replaced."""

import numpy as np

from go_rl.agents.networks import SHIPPED, SHIPPED_19, converted_copy
from go_rl.nets.backends.tied.convert import convert
from go_rl.nets.checkpoint import load_checkpoint

if __name__ == "__main__":
    for path in (SHIPPED, SHIPPED_19):
        if (weights := convert(load_checkpoint(path))) is None:
            raise SystemExit(f"{path} must be of the newest architecture, with tied weights")
        for outdated in path.parent.glob(f"{path.stem}-*.npz"):
            outdated.unlink()
        np.savez_compressed(converted_copy(path), **weights._asdict())
