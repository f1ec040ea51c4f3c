"""One game between the person at the terminal and an agent."""

import contextlib
from dataclasses import replace
from pathlib import Path

from go_rl.agents.base import Agent
from go_rl.agents.courtesy import against_person
from go_rl.agents.human import HumanAgent, NewLevel, Quit, Undo, show_end
from go_rl.agents.levels import GENTLE_LEVEL, LEVELS, level_agent, level_of
from go_rl.agents.spec import AgentSpec, object_spec, parse_agent
from go_rl.agents.time_manager import Clock
from go_rl.arena.referee import LocalPlayer, play_game, record_of
from go_rl.common.errors import InputError
from go_rl.common.files import write_atomically
from go_rl.games import Game, Go, State
from go_rl.games.go.counting.rules import RULES
from go_rl.games.go.game import rules_of
from go_rl.records.record import Record, Result
from go_rl.records.sgf import write_record


def default_opponent(game: Game) -> AgentSpec:
    return parse_agent(level_agent(GENTLE_LEVEL) if isinstance(game, Go) else "uct:seconds=1")


def play(start: State, spec: AgentSpec, side: int, clock: Clock | None, sgf: Path | None = None) -> None:
    """The person is player `side`. If the opponent is `human`, the person plays both sides."""
    if sgf and (not sgf.parent.is_dir() or (sgf.exists() and (not sgf.is_file() or sgf.stat().st_size))):
        raise InputError(f"{sgf} must be a new file, in a folder that exists")
    game, person = start.game, HumanAgent(may_undo=True, has_levels=level_of(spec.name) is not None)
    if level_of(spec.name):
        print("Type level and a number at any turn to choose your opponent:")
        print(*(f"{number:4}  {level.name}" for number, level in LEVELS.items()), sep="\n")
    rules = f"{game.size}x{game.size} Go with komi {game.komi:g}" if game.scores_points else str(game)
    rules += f", under {RULES[name].title} rules" if (name := rules_of(game)) else ""
    while True:
        with contextlib.closing(spec.load(game)) as opponent:
            level, colour = level_of(spec.name), game.appearance.players[side]
            title = f"level {level} ({LEVELS[level].name})" if level else spec.name
            print(f"{rules}. You are {colour}, against {title}. Type help for what you can type.")
            other = person if isinstance(opponent, HumanAgent) else against_person(opponent)
            try:
                return _play_to_the_end(start, person, other, spec.name, side, clock, sgf)
            except NewLevel as change:
                start, spec = change.state, parse_agent(level_agent(change.level))
            except Quit:
                return print("The game is left unfinished.")


def _play_to_the_end(
    start: State, person: HumanAgent, other: Agent, name: str, side: int, clock: Clock | None, sgf: Path | None
) -> None:
    def save(record: Record) -> None:
        if sgf and (len(record.moves) or sgf.exists()):
            write_atomically(sgf, write_record(record, game))

    game, names = start.game, (name, "human") if side else ("human", name)
    players = [LocalPlayer(object_spec(person if player == side else other), game) for player in (0, 1)]
    while True:
        try:
            # It is saved at every move, so that even a closed terminal loses nothing.
            save(record := play_game(players, names, start, clock, before_move=lambda now: save(record_of(now, names))))
            *_, last = record.states(game)
            if last.is_terminal and game.removes_dead_stones:
                return save(replace(record, result=Result.counted(person.agree_on_count(last))))
            return show_end(record, game)
        except Undo as undo:
            start = undo.state
