"""Ending a game of Go as a courteous player does, under rules that take dead stones off."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from go_rl.agents.base import Agent, Analyser, Resignation, Tracer, require_unfinished
from go_rl.agents.classic import LookaheadAgent, SearchAgent
from go_rl.agents.time_manager import Clock
from go_rl.classic.lookahead import Outline, SearchResult, Step
from go_rl.games import State
from go_rl.games.go.counting.endgame import cleanup_moves, has_passed, is_hopeless, moves_left
from go_rl.games.go.game import avoiding, count, state_for_search
from go_rl.search.analysis import Analysis

_CHECK_VISITS = 64
# A game is not settled if moving first is worth more than either of these, which allow for a dame and for noise.
_POINTS_AT_STAKE, _WIN_RATE_AT_STAKE = 5.0, 0.4


@dataclass(frozen=True)
class CourteousAgent(Agent):
    """Wraps an agent for Tromp-Taylor rules. It passes in a settled game, and near the end limits the agent's moves."""

    agent: Agent
    resigns: bool = False  # in a hopeless game
    cleanup: Literal["never", "unless lost", "always"] = "never"  # when it captures dead stones before it passes

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        started, allowed = time.perf_counter(), self._allowed(state, time_limit)
        self._resign_if_hopeless(state)
        if _only_passes(allowed):
            return state.board.size
        return _within(allowed, self.agent.get_move(_searched(state, allowed), _time_left(time_limit, started)))

    def start_game(self, clock: Clock) -> None:
        self.agent.start_game(clock)

    def clear_cache(self) -> None:
        self.agent.clear_cache()

    def close(self) -> None:
        self.agent.close()

    def _allowed(self, state: State, time_limit: float | None) -> np.ndarray | None:
        """bool [A]: the legal moves that it may choose from, at least one. None leaves the choice to the agent."""
        require_unfinished(state)
        batch = state.as_batch()
        if batch.avoided is not None:  # The caller has already said which moves to consider.
            return None
        legal, left = batch.legal_mask()[0], self._moves_left(state, time_limit)
        # Before the end is near, the wrapped agent captures dead stones anyway.
        cleans_up = self.cleanup == "always" or (
            self.cleanup == "unless lost" and left is not None and state.score * (1 - 2 * state.to_play) >= 0
        )
        if cleans_up and (captures := cleanup_moves(state)).any():
            return legal & np.append(captures | (not has_passed(state) if left is None else left[:-1]), False)
        return None if left is None else legal & left

    def _moves_left(self, state: State, time_limit: float | None) -> np.ndarray | None:
        return moves_left(state)

    def _resign_if_hopeless(self, state: State) -> None:
        """Where it could pass instead, it lets the game be counted."""
        if self.resigns and is_hopeless(state) and ((left := moves_left(state)) is None or not left[-1]):
            raise Resignation


class CourteousAnalyser(CourteousAgent, Analyser):
    """It asks the agent whether the game is settled."""

    agent: Analyser

    def move_from(self, analysis: Analysis) -> int:
        """The analysis holds only moves that are allowed."""
        self._resign_if_hopeless(analysis.state)
        return self.agent.move_from(replace(analysis, state=state_for_search(analysis.state)))

    def analyse(self, state: State, time_limit: float | None = None, visits: int | None = None) -> Iterator[Analysis]:
        started, allowed = time.perf_counter(), self._allowed(state, time_limit)
        if _only_passes(allowed) and visits is None:
            visits = 1  # No search could change the move.
        for analysis in self.agent.analyse(_searched(state, allowed), _time_left(time_limit, started), visits):
            analysis = _in_real_game(analysis, state)
            yield _by_count(analysis) if _only_passes(allowed) else analysis

    def _moves_left(self, state: State, time_limit: float | None) -> np.ndarray | None:
        return moves_left(state, partial(self._has_more, time_limit=time_limit))

    def _has_more(self, state: State, time_limit: float | None) -> bool:
        """After the opponent's pass: does a short search expect to win? Otherwise: does it matter who moves next?"""

        def search(position: State) -> Analysis:
            *_, last = self.agent.analyse(position, time_limit and time_limit / 10, _CHECK_VISITS)
            return last

        searched = state_for_search(state)
        own = search(searched)
        if has_passed(state):
            return own.win_rate is not None and own.win_rate > 0.5
        other = search(searched.game.give_turn(searched, 1 - state.to_play))
        if own.lead is not None and other.lead is not None and own.lead + other.lead > _POINTS_AT_STAKE:
            return True
        if own.win_rate is None or other.win_rate is None:
            return False
        return own.win_rate + other.win_rate - 1 > _WIN_RATE_AT_STAKE


class CourteousSearcher(CourteousAgent):
    """Its searches get a state that they can score."""

    agent: SearchAgent

    def search(self, state: State, time_limit: float | None = None) -> SearchResult:
        return self.agent.search(state_for_search(state), time_limit)


class CourteousTracer(CourteousSearcher, Tracer):
    agent: LookaheadAgent

    def trace(self, state: State) -> Iterator[Step]:
        return self.agent.trace(state_for_search(state))

    def outline(self, state: State, seconds: float, detailed: int) -> tuple[Outline, bool]:
        return self.agent.outline(state_for_search(state), seconds, detailed)


def courteous(agent: Agent) -> CourteousAgent:
    """The agent, in the wrapper that can do all that it can."""
    match agent:
        case CourteousAgent():
            return agent
        case Analyser():
            return CourteousAnalyser(agent)
        case LookaheadAgent():
            return CourteousTracer(agent)
        case SearchAgent():
            return CourteousSearcher(agent)
    return CourteousAgent(agent)


def against_person(agent: Agent) -> Agent:
    """The agent, which now resigns a hopeless game if it is courteous."""
    return replace(agent, resigns=True) if isinstance(agent, CourteousAgent) else agent


def _time_left(time_limit: float | None, started: float) -> float | None:
    return time_limit and max(time_limit - (time.perf_counter() - started), min(time_limit, 0.001))


def _only_passes(allowed: np.ndarray | None) -> bool:
    return allowed is not None and not allowed[:-1].any()


def _searched(state: State, allowed: np.ndarray | None) -> State:
    if allowed is not None:
        state = avoiding(state, np.stack([~allowed, ~allowed]).astype(np.int64))
    return state_for_search(state)


def _within(allowed: np.ndarray | None, action: int) -> int:
    """For agents that consider every legal move: the action if it is allowed, or else the first that is."""
    return action if allowed is None or allowed[action] else int(allowed.argmax())


def _in_real_game(analysis: Analysis, state: State) -> Analysis:
    """The search has forgotten an earlier pass, so its line may go on after a pass that ends this game."""
    passing = state.board.size
    if not state.play(passing).is_terminal:
        return replace(analysis, state=state)
    candidates = [each._replace(line=(passing,)) if each.action == passing else each for each in analysis.candidates]
    line_visits = {action: visits for action, visits in analysis.line_visits.items() if action != passing}
    return replace(analysis, state=state, candidates=candidates, line_visits=line_visits)


def _by_count(analysis: Analysis) -> Analysis:
    """In a settled game the figures are known."""
    state, sign = analysis.state, 1 - 2 * analysis.state.to_play
    final = count(state.play(state.board.size))
    lead, ownership = sign * final.lead, sign * final.area.reshape(state.board.shape).astype(np.float32)
    win_rate = float(np.sign(lead) + 1) / 2
    passing = analysis.candidates[0]._replace(win_rate=win_rate, lead=lead)
    return replace(analysis, candidates=[passing], win_rate=win_rate, lead=lead, ownership=ownership)
