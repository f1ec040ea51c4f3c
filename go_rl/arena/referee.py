"""One game between two agents."""

import math
import time
from collections.abc import Sequence

import numpy as np

from go_rl.agents.base import Agent, Clock, Resignation
from go_rl.games import State
from go_rl.records.record import Record, Result


def play_game(agents: Sequence[Agent], names: tuple[str, str], state: State, clock: Clock | None = None) -> Record:
    """Play on from `state`. An illegal move, a fallen flag or a crash loses, and the comment says why."""
    game, result, comment = state.game, None, ""
    time_left = [clock.seconds if clock else math.inf] * 2
    for agent in agents:
        if clock and hasattr(agent, "start_game"):
            agent.start_game(clock)
    while result is None and not state.is_terminal and len(state.moves) < 2 * game.move_cap:
        player, started = state.to_play, time.monotonic()
        try:
            action = agents[player].get_move(state, time_left[player] if clock else None)
            time_left[player] -= time.monotonic() - started
            if time_left[player] < 0:
                raise TimeoutError
            state = state.play(action)
            time_left[player] += clock.increment if clock else 0
        except Resignation:
            result = Result(1 - player, "resignation")
        except TimeoutError:
            result, comment = Result(1 - player, "time"), f"{names[player]} ran out of time"
        except Exception as error:  # noqa: BLE001 - whatever an agent does, the match goes on
            result, comment = Result(1 - player, "forfeit"), f"{names[player]} forfeits: {error}"
    moves = np.array(state.moves, np.int16).reshape(-1, 2)
    return Record(game.size, game.komi, moves, result or Result.counted(state.score), state.setup, names, comment)
