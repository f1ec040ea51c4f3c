"""Othello: a game of your own with a starting position, passes and a count at the end.

go-rl train-selfplay --game python:examples/othello.py:Othello --run runs/othello --minutes 3
go-rl match runs/othello/latest.pt greedy --game python:examples/othello.py:Othello --opening random:2
"""

import numpy as np

import go_rl

# For speed, a set of points is an integer in which bit `row * 8 + column` stands for each.
EVERY_POINT = 2**64 - 1
INNER_COLUMNS = 0x7E7E7E7E7E7E7E7E
# The step along each line, and the points that it can outflank without wrapping round the board.
LINES = [(1, INNER_COLUMNS), (7, INNER_COLUMNS), (8, EVERY_POINT), (9, INNER_COLUMNS)]


def discs(board, player):
    """The player's set, and the opponent's."""
    sign = 1 - 2 * player
    return [int.from_bytes(np.packbits(board == side, bitorder="little"), "little") for side in (sign, -sign)]


def points_of(bits):
    return np.flatnonzero(np.unpackbits(np.frombuffer(bits.to_bytes(8, "little"), np.uint8), bitorder="little"))


def runs(starts, theirs):
    """In each direction: the opponent's unbroken runs that begin beside `starts`, and the points that they reach."""
    for step, inner in LINES:
        for left, right in ((step, 0), (0, step)):
            run, reached, front = 0, 0, starts << left >> right
            while front := front & theirs & inner:
                run |= front
                front = front << left >> right
                reached |= front
            yield run, reached


class Othello(go_rl.PlainGame):
    size = 8
    symmetry = "all"
    passes = True

    def set_up(self, board):
        board[3:5, 3:5] = [[1, -1], [-1, 1]]  # as it is usually drawn, though our rows count from the bottom

    def legal_actions(self, board, player):
        """The empty points that outflank a disc. A player who has none must pass."""
        own, theirs = discs(board, player)
        ends = 0
        for _, reached in runs(own, theirs):
            ends |= reached
        return points_of(ends & EVERY_POINT & ~(own | theirs)).tolist()

    def play(self, board, player, action):
        own, theirs = discs(board, player)
        taken = 1 << action
        for run, reached in runs(1 << action, theirs):
            if reached & own:
                taken |= run
        board.flat[points_of(taken)] = 1 - 2 * player

    def score(self, board):
        return int(board.sum())
