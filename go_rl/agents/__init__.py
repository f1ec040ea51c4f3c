"""Private: the agents. `base` declares what they can do, and `spec` loads them by name."""
