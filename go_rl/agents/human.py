"""A person at the terminal, as an agent."""

import re
from dataclasses import dataclass

import numpy as np

from go_rl.agents.base import Agent, AgentOptions, Resignation, require_unfinished
from go_rl.agents.levels import LEVELS
from go_rl.common.errors import InputError
from go_rl.games import Game, State
from go_rl.games.go.counting.count import Count
from go_rl.games.go.game import count
from go_rl.records.record import Record


class Quit(KeyboardInterrupt):
    """The person typed `quit`, or the input ended."""


class Undo(BaseException):
    """Asks to play on from an earlier state. As a BaseException, it is not caught by the referee as a crash."""

    def __init__(self, state: State) -> None:
        self.state = state


class NewLevel(BaseException):
    """Asks to play on against another level of `best`."""

    def __init__(self, state: State, level: int) -> None:
        self.state, self.level = state, level


def _show(state: State) -> None:
    print(f"\n{state.diagram().text()}\n")
    if state.moves:
        player, action = state.moves[-1]
        vertex = state.game.vertex(action)
        print(f"{state.game.appearance.players[player]} {'passed' if vertex == 'pass' else f'played {vertex}'}.")


def _outcome(state: State, lead: float) -> str:
    return f"{state.game.appearance.players[int(lead < 0)]} wins by {abs(lead):g}" if lead else "a draw"


def _show_count(state: State, marked: Count) -> None:
    marks = np.where(marked.dead, np.where(marked.stones > 0, "x", "o"), np.array(["", "b", "w"])[marked.territory])
    print(f"\n{state.diagram().text(marks.tolist())}\n")
    print("x and o are dead stones; b and w are Black's and White's territory.", *marked.sums(), sep="\n")


def show_end(record: Record, game: Game) -> None:
    (*_, state), result = record.states(game), record.result
    assert result
    if result.ending == "count" and state.is_terminal and game.removes_dead_stones:
        _show_count(state, count(state))
    else:
        _show(state)
    if result.ending == "count":
        print(f"{state.status()}." if state.is_terminal else f"The game has reached the limit of moves: {result}.")
    else:
        winner = state.game.appearance.players[result.winner or 0]
        print(f"{winner} wins {'on' if result.ending == 'time' else 'by'} {result.ending}. {record.comment}".strip())


class HumanAgent(Agent):
    def __init__(self, may_undo: bool = False, has_levels: bool = False) -> None:
        self._may_undo, self._has_levels = may_undo, has_levels
        self._answered: list[State] = []

    def get_move(self, state: State, time_limit: float | None = None) -> int:
        require_unfinished(state)
        _show(state)
        if state.moves and state.moves[-1].action == state.game.pass_action:
            stones = "dead stones come off" if state.game.removes_dead_stones else "all stones count, dead or not"
            print(f"If you pass too, {stones}: {_outcome(state, state.play(state.moves[-1].action).score)}.")
        if time_limit is not None:
            print("You have {}:{:02} left.".format(*divmod(int(time_limit), 60)))
        mark = f" ({'XO'[state.to_play]})" if state.game.appearance.stones_on_lines else ""
        while True:
            try:
                action = self._parse(input(f"{state.game.appearance.players[state.to_play]}{mark}> "), state)
                state.play(action)
            except EOFError:
                print()
                raise Quit from None
            except (InputError, UnicodeError) as reason:
                print(f"{reason}.")
            else:
                self._answered.append(state)
                return action

    def agree_on_count(self, state: State) -> float:
        """After two passes, let the person correct the count, and return Black's lead. Raises Undo to play on."""
        marked = count(state)
        _show_count(state, marked)
        while True:
            print(f"As marked, {_outcome(state, marked.lead)}.")
            try:
                word = input("Type accept, play to play on, or a stone to mark its group> ").strip().lower()
                if word in ("accept", "a", ""):
                    break
                if word in ("quit", "q", "exit"):
                    raise Quit
                if word in ("play", "play on", "undo", "u"):
                    raise Undo(self._answered.pop())
                marked = marked.toggled(state.game.action(word))
                _show_count(state, marked)
            except EOFError:
                print()
                break
            except (InputError, UnicodeError) as reason:
                print(f"{reason}.")
        print(f"{_outcome(state, marked.lead).capitalize()}.")
        return marked.lead

    def _parse(self, typed: str, state: State) -> int:
        game, word = state.game, "".join(typed.lower().split())
        if word in ("quit", "q", "exit"):
            raise Quit
        if word == "resign":
            raise Resignation
        if word in ("undo", "u"):
            if not self._may_undo:
                raise InputError("Moves cannot be taken back in a match")
            if not self._answered:
                raise InputError("You have no move to take back")
            raise Undo(self._answered.pop())
        if self._has_levels and word.startswith("level"):
            if word.removeprefix("level") not in map(str, LEVELS):
                raise InputError(f"Type level and a number from 1 to {len(LEVELS)}")
            raise NewLevel(state, int(word.removeprefix("level")))
        names = [game.vertex(action) for action in range(game.num_actions)]
        if word in map(str.lower, names):
            return game.action(word)
        if word == "pass":
            raise InputError("This game has no passing")
        if re.fullmatch(r"[a-z]\d+", word):
            cause = "the columns skip I" if word[0] == "i" else f"the last point is {game.vertex(game.size**2 - 1)}"
            raise InputError(f"{word.upper()} is off the board: {cause}")
        words = ["pass"] * ("pass" in names) + ["undo"] * self._may_undo + ["level N"] * self._has_levels + ["resign"]
        raise InputError(f"Type a move such as {names[state.legal_actions()[0]]}, or {', '.join(words)} or quit")


@dataclass(frozen=True)
class HumanOptions(AgentOptions):
    """A person, who types moves in the terminal."""

    ends_games_itself = True

    def build(self, game: Game, rng: np.random.Generator) -> Agent:
        return HumanAgent()
