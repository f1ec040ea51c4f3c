"""What a recorded game can teach. A network plays by area with a known komi, and its labels must agree with that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from go_rl.games import Batch, Go
from go_rl.games.go.counting.rules import CHINESE, RULES, TROMP_TAYLOR
from go_rl.games.go.game import handicap_of
from go_rl.records.record import Record

_LOWEST_EVEN_KOMI = 4  # Even games have had 4.5 or more since komi came into use.
_MOST_NEUTRAL, _LEAST_FILLED = 0.125, 0.25  # shares of a finished board


def labelled(record: Record) -> Record:
    """The record without a result that would mislead, and with any handicap compensation in its komi.

    Without a komi, the result cannot be read. A low komi or a handicap only evens out unequal players, so the result
    does not show what it is worth. Games under Tromp-Taylor rules, such as self-play's, are given theirs at random.
    """
    if (komi := record.komi) is None:
        return replace(record, result=None)
    if record.rules == TROMP_TAYLOR:
        return record
    if komi < _LOWEST_EVEN_KOMI:
        record = replace(record, result=None)
    if record.setup or record.handicap:  # Territory rules give no points for it. Their komi changes from move to move.
        handicap = handicap_of(Go(record.size).start(None, record.setup, record.handicap))
        record = replace(record, komi=komi + RULES[record.rules or CHINESE].compensation(handicap))
    return record


def are_finished(records: Sequence[Record], finals: Batch) -> np.ndarray:
    """bool [G]: does counting their last positions show who owns what? A count can match a result by chance."""
    is_selfplay = np.array([record.targets is not None for record in records])
    has_passes = np.array([record.moves[-2:, 1].tolist() == [record.size**2] * 2 for record in records])
    is_settled = (finals.ownership() == 0).mean(axis=1) <= _MOST_NEUTRAL
    return is_selfplay | (is_settled & (has_passes | ((finals.stones() != 0).mean(axis=1) >= _LEAST_FILLED)))
