"""Our count of a recorded game, and GNU Go's, as Black's lead."""

import subprocess
import tempfile
from pathlib import Path

from go_rl.agents.engine import gnugo_command
from go_rl.games import Go
from go_rl.games.go.counting.rules import JAPANESE
from go_rl.records.record import Record
from go_rl.records.sgf import write_record


def our_lead(record: Record) -> float:
    *_, last = record.states(_game_of(record))
    return last.score


def gnugo_lead(record: Record) -> float:
    """Raises InputError if GNU Go is not installed."""
    game = _game_of(record)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game.sgf").write_bytes(write_record(record, game))
        command = gnugo_command(game, level=10, seed=1)
        answer = subprocess.check_output(command, input="loadsgf game.sgf\nfinal_score\n", cwd=folder, text=True)
    winner, _, points = answer.split()[-1].partition("+")
    return float(points or 0) * (-1 if winner == "W" else 1)


def _game_of(record: Record) -> Go:
    return record.as_go(JAPANESE)  # Professionals' records seldom name their rules.
