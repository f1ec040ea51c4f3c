"""Private: the ways in which people and other programs play an agent."""
