"""How often our count, and GNU Go's, match the result that the players agreed.

python scripts/measure_counting.py counted9.tar.gz [--passed] [--games N]

Of the 29 amateur games that docs/benchmarks.md lists as inexact, GNU Go is exact in only 3. Most of them were
miscounted by their players, or left unfinished.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from go_rl.agents.engine import gnugo_command
from go_rl.agents.network_count import final_count
from go_rl.games import Go
from go_rl.records.record import Record
from go_rl.records.sgf import write_record
from go_rl.records.sources import read_games


def counted_games(path: Path, passed: bool) -> Iterator[Record]:
    """In order of name."""
    for _, record, skipped in sorted(read_games([path]), key=lambda entry: entry.source):
        if record is None or skipped or record.score is None or record.komi is None:
            continue
        if not passed or (record.moves[-2:, 1] == record.size**2).all():
            yield record


def gnugo_lead(record: Record, game: Go) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "game.sgf")).write_bytes(write_record(record, game))
        asked = f"loadsgf {path}\nfinal_score\n"
        answer = subprocess.run(gnugo_command(game, 10, 1), input=asked, capture_output=True, text=True, check=True)
    winner, _, points = answer.stdout.split()[-1].partition("+")
    return float(points or 0) * (-1 if winner == "W" else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--passed", action="store_true", help="only the games that end in two passes")
    parser.add_argument("--games", type=int, help="the most games")
    options = parser.parse_args()
    rows, seconds = [], []
    _ = Go(rules="chinese").initial_state().score  # This loads the kernels.
    for record in itertools.islice(counted_games(options.path, options.passed), options.games):
        game = Go(record.size, rules=record.rules or "japanese")
        *_, last = record.states(game)
        started = time.process_time()
        lead = final_count(last).lead
        seconds.append(time.process_time() - started)
        rows.append((record.score, lead, gnugo_lead(record, game)))
    leads = np.array(rows)
    for name, part in (("all", leads), ("1st, 3rd, ...", leads[::2]), ("2nd, 4th, ...", leads[1::2])):
        winners, exact = (np.sign(part) == np.sign(part[:, :1])).sum(axis=0), (part == part[:, :1]).sum(axis=0)
        print(f"{name}: {len(part)} games; go-rl {winners[1]} winners, {exact[1]} exact; ", end="")
        print(f"GNU Go {winners[2]} winners, {exact[2]} exact")
    print(f"CPU seconds for our count: mean {np.mean(seconds):.3f}, most {max(seconds):.3f}")


if __name__ == "__main__":
    main()
