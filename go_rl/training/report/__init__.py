"""Private: what a run reports. Nothing here changes what it learns, so a first reading may skip it."""
