"""Playing games against oneself: many at once, each moving on as soon as its own search is done."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from go_rl.common.settings import setting
from go_rl.games import Game, Go, Move, State
from go_rl.games.base import Encoder
from go_rl.games.go.batch import GoBatch
from go_rl.games.go.handicap import free_handicap
from go_rl.records.record import Record, Result, SearchTargets
from go_rl.search.config import SearchConfig
from go_rl.search.evaluator import Evaluation, Evaluator
from go_rl.search.mcts import BatchedSearch
from go_rl.training.actors.crowded_board import crowded_board

# Search steps between checks for finished searches. A Gumbel search needs no more than this; with longer searches,
# the games with a small budget move on without waiting for the others.
_STEPS_PER_CALL = 16
_SAMPLED_MOVES = 12  # Under PUCT, so many opening moves are sampled in proportion to their visits.
_RANDOM_MOVES = 2.0  # the mean length of a random opening, which is not learned from
_KOMI_NOISE = 3.0  # the standard deviation of what is added to a fair komi


@dataclass(frozen=True)
class SelfPlayConfig:
    """The games of self-play, and the replay buffer."""

    small_share: float = setting(0.45, "Go: the most of the run that is spent on 5x5, 7x7 and so on", 0, 1)
    small_samples: int = setting(400_000, "The most samples that are learned on those small boards", 1)
    games: int = setting(
        72, "Games at once in each thread. More fill the batches, but each game lasts longer", 1, 100_000
    )
    threads: int = setting(1, "Search threads in each actor", 1, 1024)
    one_process: bool = setting(
        False, "Whether actors are threads beside the learner, since processes take turns on a GPU. Not on Apple's"
    )
    decided_value: float = setting(
        0.9, "A game is decided while its last three search values average beyond this", 0, 1
    )
    decided_share: float = setting(0.2, "The share of a decided game's moves that are searched in full", 0, 1)
    quick_simulations: int = setting(
        3, "Simulations for a decided game's other moves, which are not learned from", 1, 100_000
    )
    varied_share: float = setting(0.5, "The share of games that begin with random moves", 0, 1)
    uneven_share: float = setting(0.0, "Go: the share of games from the empty board that get a handicap", 0, 1)
    crowded_share: float = setting(0.0, "Go: the share of games that begin among large random groups", 0, 1)
    recorded_start_share: float = setting(
        0.25, "With `--data`: the share of the others that go on from a random position of a record", 0, 1
    )
    misjudged_share: float = setting(
        0.0, "The share of those positions that are ones where the network is surest of the wrong winner", 0, 1
    )
    record_share: float = setting(0.25, "With `--data`: the share of each batch that comes from the records", 0, 0.98)
    search_value_share: float = setting(0.25, "The share of the value and lead targets that comes from search", 0, 1)
    search_value_decay: float = setting(0.8, "The lambda with which later search values count less in that share", 0, 1)
    surprise_share: float = setting(
        0.6, "The share of a game's samples that go to the moves where search most overruled the policy", 0, 1
    )
    reuse: float = setting(2.0, "The learner waits rather than use each position more often than this", 0.01)
    window_minimum: int = setting(10_000, "The replay buffer's capacity at the start, in positions", 1)
    window_share: float = setting(0.15, "The share of all positions played so far that is added to that capacity", 0, 1)
    window_maximum: int = setting(500_000, "The replay buffer's largest capacity", 1)
    games_megabytes: float = setting(1000.0, "Beyond this size, the run's oldest SGF files are deleted", 0)
    timeout: float = setting(120.0, "Seconds after which a silent actor is replaced, including its start-up", 1)


def lambda_returns(estimates: Sequence[float] | Sequence[np.ndarray], decay: float) -> np.ndarray:
    """Each of a game's estimates from one viewpoint, mixed with the later ones (Sutton, 1988). The last stays."""
    returns = accumulate(reversed(estimates), lambda later, now: now + decay * (later - now))
    return np.array(list(returns)[::-1], np.float32)


def blended_targets(result: float, search_values: np.ndarray, config: SelfPlayConfig) -> np.ndarray:
    """float32 [M]: for each position, the result mixed with the lambda-return of the search values.

    All are values, or else leads, for the first player. The result alone would be one noisy number for a whole game.
    """
    returns = lambda_returns([*search_values.tolist(), result], config.search_value_decay)[:-1]
    return result + config.search_value_share * (returns - result)


def surprises(targets: np.ndarray, log_priors: np.ndarray) -> np.ndarray:
    """float [n]: the Kullback-Leibler divergence of float [n, A] priors from their policy targets."""
    return (targets * (np.log(targets + 1e-30) - np.maximum(log_priors, -70))).sum(axis=1).clip(0)


def resampled(turns: np.ndarray, weights: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """As many turns, of which this share is drawn by weight, as in KataGo's policy surprise weighting."""
    ends = np.cumsum(1 - share + share * weights * len(turns) / weights.sum())
    return turns[np.searchsorted(ends[:-1], np.arange(len(turns)) + rng.random())]


class SelfPlay:
    def __init__(
        self,
        game: Game,
        encoder: Encoder,
        search: SearchConfig,
        config: SelfPlayConfig,
        rng: np.random.Generator,
        openings: Sequence[Record] = (),
        most_games: float = math.inf,
    ) -> None:
        self._game, self._encoder, self._config, self._rng, self._openings = game, encoder, config, rng, openings
        self._search = BatchedSearch(game, config.games, search, rng, encoder)
        # The games in progress, by [slot, turn]. A game that ends hands its slot to a new one.
        shape = (config.games, game.move_cap)
        self._moves = np.zeros((*shape, 2), np.int16)
        self._values = np.zeros(shape, np.float32)  # for the first player
        self._leads = np.zeros(shape, np.float32)  # likewise
        self._policies = np.zeros((*shape, game.num_actions), np.float16)
        self._fully_searched = np.zeros(shape, np.bool_)  # Only these positions are learned from.
        self._surprises = np.zeros(shape, np.float32)
        self._turns = np.zeros(config.games, np.int64)
        self._komis: list[float | None] = [None] * config.games
        self._needs_fair_komi = np.zeros(config.games, np.bool_)
        self._setups: list[tuple[Move, ...]] = [()] * config.games
        self._empty_opening = Record(game.size, game.komi, np.zeros((0, 2), np.int16), None)
        self.full_searches = 0  # Each gives a position to learn from.
        self._games_left = most_games - config.games  # to start. All are finished, or short games would be favoured.
        self._in_use = np.ones(config.games, np.bool_)

        slots, states = np.arange(config.games), game.batch(config.games)
        for slot in range(config.games):
            states.put([slot], self._new_game(slot).as_batch())
        self._search.restart(slots, states, self._budgets(slots))

    def change(self, search: SearchConfig, config: SelfPlayConfig, openings: Sequence[Record]) -> None:
        """The games go on, so their number must stay. With another `search`, their present searches start again."""
        self._config, self._openings = config, openings
        if search != self._search.config:
            slots = np.arange(self._config.games)
            states = self._search.root_states(slots)
            self._search = BatchedSearch(self._game, len(slots), search, self._rng, self._encoder)
            self._search.restart(slots, states, self._budgets(slots))

    def play(self, evaluator: Evaluator) -> list[Record]:
        """Search a little, move wherever a search is done, and return the games that ended."""
        for _ in range(_STEPS_PER_CALL):
            if not self._search.step(evaluator):
                break
        if (uneven := np.flatnonzero(self._search.finished() & self._needs_fair_komi)).size:
            self._make_komi_fair(uneven)
        slots = np.flatnonzero(self._search.finished() & self._in_use)
        if slots.size == 0:
            return []
        states, turns = self._search.root_states(slots), self._turns[slots]
        actions, policies, values, leads = self._search.policy(slots)
        if self._search.config.rule == "puct":  # Gumbel search samples its moves by itself.
            # Dividing by exponential noise draws each row's move in proportion to its visits.
            sampled = np.argmax(policies / self._rng.exponential(size=policies.shape), axis=1)
            actions = np.where(turns < _SAMPLED_MOVES, sampled, actions)
        self._moves[slots, turns] = np.column_stack([states.to_play, actions])
        self._values[slots, turns] = values * states.signs()
        self._leads[slots, turns] = leads * states.signs()
        self._policies[slots, turns] = policies
        self._surprises[slots, turns] = surprises(policies, self._search.forest.root_logits[slots])
        self._turns[slots] += 1
        states.advance(actions)

        ended = np.flatnonzero(states.done | (turns + 1 == self._game.move_cap))
        records = []
        for row, lead in zip(ended, states.take(ended).scores().tolist(), strict=True):
            records.append(self._record(slots[row], Result.counted(lead)))
            if self._games_left > 0:
                self._games_left -= 1
                states.put([row], self._new_game(slots[row]).as_batch())
            else:
                self._in_use[slots[row]] = False
        going = np.flatnonzero(self._in_use[slots])
        self._search.restart(slots[going], states.take(going), self._budgets(slots[going]))
        return records

    def _new_game(self, slot: int) -> State:
        """Some games get a recorded, uneven or random opening, so that the network sees more than its own repertoire.

        A random move after a recorded position often invades a territory, which neither records nor self-play show.
        """
        config, rng, opening = self._config, self._rng, self._empty_opening
        if isinstance(self._game, Go) and config.crowded_share and rng.random() < config.crowded_share:
            opening = crowded_board(self._game, rng)
        elif self._openings and rng.random() < config.recorded_start_share:
            opening = self._openings[int(rng.integers(len(self._openings)))]
        komi, setup = self._game.komi if opening.komi is None else opening.komi, opening.setup
        size, varied = self._game.size, rng.random() < config.varied_share
        if isinstance(self._game, Go) and size >= 5 and opening is self._empty_opening:
            stones = int(rng.integers(2, (size + 3) // 2)) if rng.random() < config.uneven_share else 0
            setup = tuple(Move(0, action) for action in free_handicap(size, stones))
        batch, moves = self._game.start(komi, setup).as_batch(), opening.moves
        batch.replay_one(moves)
        state = State(batch, setup, tuple(map(Move._make, moves.tolist())))
        if state.is_terminal or len(state.moves) >= self._game.move_cap:
            state = self._game.start(komi)
        if varied:
            room = min(self._game.size**2, self._game.move_cap - 1 - len(state.moves))
            for _ in range(min(int(rng.exponential(_RANDOM_MOVES) + 0.5), room)):
                following = state.play(rng.choice(state.legal_actions()))
                state = state if following.is_terminal else following
        self._komis[slot], self._setups[slot], self._turns[slot] = komi, state.setup, len(state.moves)
        self._needs_fair_komi[slot] = komi is not None and bool(varied or state.moves or state.setup)
        self._fully_searched[slot], self._values[slot] = False, 0
        self._moves[slot, : len(state.moves)] = np.reshape(state.moves, (-1, 2))
        return state

    def _make_komi_fair(self, slots: np.ndarray) -> None:
        """Add Black's searched lead to the komi of int [n] games that are yet to move, and search them again.

        Otherwise an uneven start would decide the game, and no move would matter. Noise shows what a point is worth.
        """
        states = self._search.root_states(slots)
        assert isinstance(states, GoBatch)
        (*_, komi), points = states.arrays, self._game.size**2
        fair = komi + self._search.policy(slots).leads * states.signs()
        komi[:] = np.round(2 * self._rng.normal(fair, _KOMI_NOISE)).clip(1 - 2 * points, 2 * points - 1) / 2
        for slot, each in zip(slots, komi.tolist(), strict=True):
            self._komis[slot] = each
        self._needs_fair_komi[slots] = False
        self._search.restart(slots, states, self._search.config.simulations)

    def _budgets(self, slots: np.ndarray) -> np.ndarray:
        """int [n] simulations, by a form of playout cap randomisation (Wu, 2019).

        A decided game mostly gets few, but is not resigned: its end is the ownership target.
        """
        config, turns = self._config, self._turns[slots]
        recent = self._values[slots[:, None], np.maximum(turns[:, None] - [1, 2, 3], 0)]
        decided = np.abs(recent.mean(axis=1)) > config.decided_value
        full = ~decided | (self._rng.random(len(slots)) < config.decided_share)
        self._fully_searched[slots, turns] = full
        self.full_searches += int(full.sum())
        return np.where(full, self._search.config.simulations, config.quick_simulations)

    def _record(self, slot: int, result: Result) -> Record:
        length, turns = self._turns[slot], np.flatnonzero(self._fully_searched[slot])
        if share := self._config.surprise_share:
            turns = resampled(turns, self._surprises[slot, turns] + 1e-6, share, self._rng)
        moves = self._moves[slot, :length].copy()
        signs = 1 - 2 * moves[:, 0]
        values = blended_targets(result.value or 0.0, self._values[slot, :length], self._config) * signs
        leads = blended_targets(result.lead or 0.0, self._leads[slot, :length], self._config) * signs
        targets = SearchTargets(turns, self._policies[slot, turns], values[turns], leads[turns])
        return Record(self._game.size, self._komis[slot], moves, result, self._setups[slot], targets=targets)


def compile_kernels(game: Game, encoder: Encoder, search: SearchConfig) -> None:
    """Play two moves without a network, so that actors find the kernels in the cache."""

    def uniform(planes: np.ndarray) -> Evaluation:
        return Evaluation.unpack(np.zeros((len(planes), game.num_actions + 3), np.float32))

    loop = SelfPlay(game, encoder, replace(search, simulations=4), SelfPlayConfig(games=2), np.random.default_rng(0))
    for _ in range(2):
        loop.play(uniform)
