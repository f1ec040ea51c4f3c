"""Private: training. Start with one of the two loops, `supervised.py` or `selfplay.py`."""
