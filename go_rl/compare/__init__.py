"""Private: `go-rl compare`, which trains variants of a run and rates them. Start with `comparison.py`."""
