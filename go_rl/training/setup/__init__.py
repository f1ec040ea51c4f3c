"""Private: from a command to a run's settings and its folder. A first reading may skip it."""
