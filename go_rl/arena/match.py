"""A match: pairs of games from the same opening, with colours swapped."""

import contextlib
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from go_rl.agents import open_agent
from go_rl.agents.base import Clock
from go_rl.arena.openings import random_opening
from go_rl.arena.referee import play_game
from go_rl.arena.statistics import Tally
from go_rl.common.processes import workers
from go_rl.games import Game
from go_rl.records.record import Record
from go_rl.records.sgf import write_record


@dataclass(frozen=True)
class Match:
    game: Game
    names: tuple[str, str]
    opening_length: int
    clock: Clock | None = None
    seed: int = 0

    def play_one(self, number: int) -> Record:
        """The first agent moves first in the even-numbered games."""
        opening = random_opening(self.game, self.opening_length, np.random.default_rng([self.seed, number // 2]))
        black, white = self.names[::-1] if number % 2 else self.names
        seeds = np.random.default_rng([self.seed, number, 1]).integers(2**31, size=2).tolist()
        with open_agent(black, self.game, seeds[0]) as first, open_agent(white, self.game, seeds[1]) as second:
            return play_game((first, second), (black, white), opening, self.clock)

    def play(self, games: int, jobs: int = 1) -> Iterator[Record]:
        """Games in the order in which they start, so that stopping early does not favour quick wins."""
        if jobs == 1:
            yield from map(self.play_one, range(games))
            return
        with workers(jobs, abandon=True) as pool:
            for future in [pool.submit(self.play_one, number) for number in range(games)]:
                yield future.result()


def run_match(match: Match, games: int, jobs: int, sgf_folder: Path | None) -> list[Record]:
    """Play with a progress bar, saving each game as it ends. Ctrl-C keeps the games so far."""
    for name in match.names:  # A bad name is an error, not a forfeit.
        with open_agent(name, match.game):
            pass
    if sgf_folder:
        sgf_folder.mkdir(parents=True, exist_ok=True)
    records: list[Record] = []
    with (
        tqdm(total=games, desc="match", unit=" games", leave=False, disable=None) as bar,
        contextlib.suppress(KeyboardInterrupt),
    ):
        for record in match.play(games, jobs):
            records.append(record)
            if record.comment:
                bar.write(f"Game {len(records)}: {record.comment}", file=sys.stderr)
            if sgf_folder:
                paths = (sgf_folder / f"game-{number:04}.sgf" for number in itertools.count(len(records)))
                next(path for path in paths if not path.exists()).write_bytes(write_record(record, match.game))
            bar.set_postfix_str("{}-{}-{}".format(*tally(records)), refresh=False)
            bar.update()
    return records


def tally(records: list[Record], colour: int | None = None) -> Tally:
    """The first agent's results, in all games or in those that it played with one colour."""
    winners = [(number % 2, record.result.winner) for number, record in enumerate(records) if record.result]
    return Tally.of(0 if won is None else 1 if won == side else -1 for side, won in winners if colour in (None, side))


def summary(records: list[Record]) -> dict[str, Any]:
    """The keys of `go-rl match --json`."""
    overall = tally(records)
    return {
        "games": overall.games,
        **overall._asdict(),
        "interval": overall.interval,
        "as_black": tally(records, 0)._asdict(),
        "as_white": tally(records, 1)._asdict(),
        "distinct_games": len({record.moves.tobytes() for record in records}),
        "forfeits": sum(bool(record.comment) for record in records),
    }
