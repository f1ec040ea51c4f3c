"""Private: running a network fast. `evaluators.py` is the way in, and a first reading may skip it all."""
