"""Private: the game record, and SGF in and out."""
