"""Private: how a game of Go ends. Search and training need none of it, since they count by Tromp-Taylor rules.

rules    the six rule sets, as data
count    each player's points, once the dead stones are known
life     which stones are dead, from `life_playouts`
endgame  which moves are still worth playing
"""
