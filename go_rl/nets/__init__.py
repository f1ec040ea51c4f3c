"""Private: networks, their file format, and the back ends that run them. Start with `network.py` and `resnet.py`."""
