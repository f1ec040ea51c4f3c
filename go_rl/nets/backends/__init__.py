"""Private: running a network fast. `evaluators.py` is the way in, and a first reading may skip it all."""

PRECISIONS = ("auto", "float32", "float16", "int8")
DEVICE_HELP = "`cpu`, `cuda`, `cuda:1` or `mps`. `auto` takes a usable CUDA GPU, or Apple's if it is the faster"
PRECISION_HELP = "The arithmetic in which a network plays. `auto` is the fastest that is accurate"


def cpu_batch(size: int) -> int:
    """The most positions of this board to run at once. The activations of more fall out of a processor's caches."""
    return max(1, 5000 // size**2)
