"""Private: the network, its file format, and the back ends that run it."""
