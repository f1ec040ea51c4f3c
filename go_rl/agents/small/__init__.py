"""Private: the players for small games. They know a game by its legal moves, its outcome and its grid alone."""
