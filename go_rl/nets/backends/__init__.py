"""Private: running a network fast. `evaluators.py` is the way in, and a first reading may skip it all."""

PRECISIONS = ("auto", "float32", "float16", "int8")
PRECISION_HELP = "The arithmetic in which a network plays. `auto` is the fastest that is accurate"
