"""A Go Text Protocol (version 2) engine around any agent."""

import contextlib
import dataclasses
import inspect
import re
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import TextIO

from go_rl.agents import open_agent
from go_rl.agents.base import Resignation
from go_rl.common.errors import InputError
from go_rl.common.settings import override
from go_rl.games import Go, State


class _Failure(Exception):
    """The text after `?`."""


def _player(colour: str) -> int:
    try:
        return {"b": 0, "black": 0, "w": 1, "white": 1}[colour.lower()]
    except KeyError:
        raise _Failure("syntax error") from None


class GtpServer:
    """Each `_do_` method is a command. One that fails changes nothing."""

    def __init__(self, agent_name: str, game: Go) -> None:
        self._agent_name, self._game = agent_name, game
        self._agents = contextlib.ExitStack()
        self._agent = self._agents.enter_context(open_agent(agent_name, game))
        self._state = game.initial_state()
        self._commands: dict[str, Callable[..., str | None]] = {
            name.removeprefix("_do_"): getattr(self, name) for name in dir(self) if name.startswith("_do_")
        }

    def serve(self, lines: Iterable[str], output: TextIO) -> None:
        with self._agents:
            for line in lines:
                words = re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", line).partition("#")[0].split()
                if not words:
                    continue
                number = words.pop(0) if words[0].isascii() and words[0].isdigit() else ""
                try:
                    reply = f"={number} {self._execute(words) or ''}"
                except (_Failure, InputError) as failure:
                    reply = f"?{number} {failure}"
                print(reply, end="\n\n", file=output, flush=True)
                if words == ["quit"]:
                    return

    def _execute(self, words: list[str]) -> str | None:
        if not words or words[0] not in self._commands:
            raise _Failure("unknown command")
        command, arguments = self._commands[words[0]], words[1:]
        if len(arguments) != len(inspect.signature(command).parameters):
            raise _Failure("syntax error")
        return command(*arguments)

    def _played(self, state: State, player: int, action: int) -> State:
        return self._game.give_turn(state, player).play(action)

    def _restore(self, length: int) -> None:
        """Go back to the first so many moves, under the present komi."""
        moves, self._state = self._state.moves[:length], self._game.initial_state()
        for player, action in moves:
            self._state = self._played(self._state, player, action)

    def _do_protocol_version(self) -> str:
        return "2"

    def _do_name(self) -> str:
        return "go-rl"

    def _do_version(self) -> str:
        return version("go-rl")

    def _do_known_command(self, name: str) -> str:
        return str(name in self._commands).lower()

    def _do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def _do_quit(self) -> None:
        pass

    def _do_boardsize(self, size: str) -> None:
        if not re.fullmatch(r"[0-9]{1,9}", size):
            raise _Failure("syntax error")
        if int(size) != self._game.size:
            try:
                game = override(self._game, {"size": size})
                with contextlib.ExitStack() as stack:
                    self._agent = stack.enter_context(open_agent(self._agent_name, game))
                    self._agents.close()
                    self._agents.push(stack.pop_all())
            except InputError as error:
                print(error, file=sys.stderr)
                raise _Failure("unacceptable size") from None
            self._game = game
        self._restore(0)

    def _do_clear_board(self) -> None:
        self._restore(0)

    def _do_komi(self, komi: str) -> None:
        if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9])?", komi) or len(komi) > 30:
            raise _Failure("syntax error")
        self._game = dataclasses.replace(self._game, komi=float(komi))
        self._restore(len(self._state.moves))

    def _do_play(self, colour: str, vertex: str) -> None:
        player = _player(colour)
        if not re.fullmatch(r"pass|[a-hj-z][0-9]{1,2}", vertex.lower()):
            raise _Failure("syntax error")
        try:
            self._state = self._played(self._state, player, self._game.action(vertex))
        except InputError:
            raise _Failure("illegal move") from None

    def _do_genmove(self, colour: str) -> str:
        state = self._game.give_turn(self._state, _player(colour))
        try:
            action = self._agent.get_move(state)
        except Resignation:
            return "resign"
        self._state = state.play(action)
        return self._game.vertex(action)

    def _do_undo(self) -> None:
        if not self._state.moves:
            raise _Failure("cannot undo")
        self._restore(len(self._state.moves) - 1)

    def _do_showboard(self) -> str:
        return f"\n{self._state}"

    def _do_final_score(self) -> str:
        lead = self._state.score
        return f"{'BW'[lead < 0]}+{abs(lead):g}" if lead else "0"
