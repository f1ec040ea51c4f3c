"""Private: matches between agents, and what their results mean."""
