"""Private: how a game of Go ends. Search and training need none of it, since they count by Tromp-Taylor rules.

rules    the six rule sets, as data
life     which stones are dead, judged by `life_playouts`
count    each player's points, once the dead stones are known
dame     finishing a game that stopped before its neutral points were filled
endgame  which moves are still worth playing, for the agents
"""
