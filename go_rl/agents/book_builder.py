"""Building an opening book: records propose the moves, and a search checks them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from go_rl.agents.book import Book, canonical_form
from go_rl.agents.neural import PuctAgent, PuctOptions
from go_rl.common.errors import InputError
from go_rl.games import Go, State
from go_rl.records.collection import Collection, Filters

_LOSING = 0.35  # No move with a lower win rate is kept.
# The win rate added to a move that every game plays. The network overrates lines that it has seldom seen refuted.
_RECORDS_WEIGHT = 0.1
_LEAST_SHARE = 0.02  # With a smaller share of the visits, a move's win rate is unreliable.

Lines = np.ndarray  # int [G, moves]: the openings of G games, in the orientation of their shared canonical position


def build_book(game: Go, data: Sequence[Path], checker: PuctOptions, moves: int, min_games: int) -> Book:
    """For each colour, follow its book move and each reply seen in `min_games` games, to a depth of `moves`."""
    agent, lines = checker.build(game, np.random.default_rng(0)), _openings(game, data, moves)
    if len(lines) < min_games:
        raise InputError(f"only {len(lines)} games start on an empty board and last {moves} moves: lower --min-games")
    book = Book(game, {})
    with tqdm(desc="Checking", unit=" positions", disable=None) as progress:
        for side in (0, 1):
            level = [lines]
            for turn in range(moves):
                following = defaultdict(list)
                for group in level:
                    state = _replay(game, group[0, :turn])
                    branches = _branches(state, group)
                    if state.to_play == side:
                        branches = _add_entry(book, state, branches, agent)
                        progress.update()
                    for name, branch in branches.items():
                        following[name].append(branch)
                level = [group for each in following.values() if len(group := np.concatenate(each)) >= min_games]
    return book


def _openings(game: Go, data: Sequence[Path], moves: int) -> Lines:
    """The first moves of the games where Black starts on an empty board, the players alternate, and nobody passes."""
    collection = Collection(data)
    records = collection.table.records(collection.choose(game.size, Filters(min_moves=moves)))
    starts = np.array([record.moves[:moves] for record in records if not record.setup]).reshape(-1, moves, 2)
    usual = (starts[..., 0] == np.arange(moves) % 2) & (starts[..., 1] < game.size**2)
    return starts[usual.all(axis=1), :, 1].astype(np.int64)


def _replay(game: Go, actions: np.ndarray) -> State:
    state = game.initial_state()
    for action in actions:
        state = state.play(action)
    return state


def _branches(state: State, lines: Lines) -> dict[str, Lines]:
    """The lines by the position to which their next move leads, if it is legal."""
    branches, actions = defaultdict(list), lines[:, len(state.moves)]
    for action in np.intersect1d(actions, state.legal_actions()):
        name, (permutation, *_) = canonical_form(state.play(action))
        branches[name].append(np.argsort(permutation)[lines[actions == action]])
    return {name: np.concatenate(parts) for name, parts in branches.items()}


def _add_entry(book: Book, state: State, branches: dict[str, Lines], agent: PuctAgent) -> dict[str, Lines]:
    """Add the best move by its win rate and its share of the games, if any. Returns the lines that follow it."""
    *_, analysis = agent.analyse(state)
    games, choices = max(1, sum(map(len, branches.values()))), []
    for each in analysis.candidates:
        if each.visits >= _LEAST_SHARE * analysis.visits and each.win_rate and each.win_rate >= _LOSING:
            child, _ = canonical_form(state.play(each.action))
            choices.append((each.win_rate + _RECORDS_WEIGHT * len(branches.get(child, ())) / games, child, each.action))
    if not choices:
        return {}
    _, chosen, action = max(choices)
    name, (permutation, *_) = canonical_form(state)
    book.moves[name] = int(np.argsort(permutation)[action])
    return {chosen: branches[chosen]} if chosen in branches else {}
