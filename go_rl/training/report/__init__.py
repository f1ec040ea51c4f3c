"""Private: what a run reports. A first reading may skip it."""
