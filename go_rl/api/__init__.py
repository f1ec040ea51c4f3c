"""Private: the public functions that join several layers. `go_rl/__init__.py` exports them."""
