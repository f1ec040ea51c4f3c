"""Private: the actors. `games.py` plays the games; the rest, which a first reading may skip, runs it in processes."""
