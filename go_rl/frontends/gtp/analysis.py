"""The live analysis of Leela Zero and KataGo: their commands' arguments, and their `info` lines."""

import itertools
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field

import numpy as np

from go_rl.agents.base import Analyser
from go_rl.common.errors import InputError
from go_rl.frontends.gtp.protocol import PLAYERS, SYNTAX, read_player, read_whole
from go_rl.games import Game, State
from go_rl.games.go.game import avoiding
from go_rl.search.analysis import Analysis, Candidate

_EXTRAS = ("ownership", "movesownership", "pvvisits", "rootinfo")


@dataclass
class Reporter:
    """Formats snapshots of a search as `info` lines. All figures are for the player to move."""

    kata: bool  # KataGo's format, rather than Leela Zero's
    player: int | None = None
    interval: int = 100  # hundredths of a second
    minmoves: int = 1
    maxmoves: int = 1000
    extras: set[str] = field(default_factory=set)  # those of _EXTRAS that were asked for
    avoided: np.ndarray | None = None  # int [2, A]: until which depth each player's moves are not searched
    _moves_ownership: dict[int, np.ndarray] = field(default_factory=dict)  # float [S, S] after each move

    @classmethod
    def read(cls, kata: bool, arguments: Sequence[str], game: Game) -> "Reporter":
        """From `[COLOUR] [INTERVAL] [KEY VALUE]...`, where `allow` and `avoid` take `COLOUR VERTEX,... DEPTH`."""
        reporter, words = cls(kata), [word.lower() for word in arguments]
        if words and words[0] in PLAYERS:
            reporter.player = PLAYERS[words.pop(0)]
        if words and words[0].isdigit():
            words.insert(0, "interval")
        while words:
            match words:
                case ["interval" | "minmoves" | "maxmoves" as key, value, *words]:
                    setattr(reporter, key, read_whole(value))
                case [key, "true" | "false" as value, *words] if kata and key in _EXTRAS:
                    reporter.extras = reporter.extras | {key} if value == "true" else reporter.extras - {key}
                case ["allow" | "avoid" as key, colour, vertices, depth, *words]:
                    actions = [game.action(vertex) for vertex in vertices.split(",") if vertex not in ("", "resign")]
                    named = np.isin(np.arange(game.num_actions), actions)
                    if reporter.avoided is None:
                        reporter.avoided = np.zeros((2, game.num_actions), np.int64)
                    reporter.avoided[read_player(colour), named if key == "avoid" else ~named] = read_whole(depth)
                case _:
                    raise InputError(SYNTAX)
        return reporter

    def lines(
        self,
        agent: Analyser,
        state: State,
        time_limit: float | None,
        visits: int | None = None,
        is_stopped: Callable[[], bool] = lambda: False,
    ) -> Generator[str, None, Analysis | None]:
        """A line at the first visits, then one per interval, and one for the last snapshot, which it returns."""
        snapshots = agent.analyse(state if self.avoided is None else avoiding(state, self.avoided), time_limit, visits)
        due, last, is_reported = 0.0, None, False
        for last in itertools.takewhile(lambda _: not is_stopped(), snapshots):
            is_reported = last.visits > 0 and time.monotonic() >= due
            if is_reported:
                yield self._line(agent, last)
                due = time.monotonic() + self.interval / 100
        if last and not is_reported:
            yield self._line(agent, last)
        return last

    def _line(self, agent: Analyser, analysis: Analysis) -> str:
        visited = sum(each.visits > 0 for each in analysis.candidates)
        shown = analysis.candidates[: max(1, min(max(visited, self.minmoves), self.maxmoves))]
        parts = [self._info(agent, analysis, each, order) for order, each in enumerate(shown)]
        if "rootinfo" in self.extras:
            parts.append(f"rootInfo visits {analysis.visits}{_kata_figures(analysis.win_rate, analysis.lead)}")
        if "ownership" in self.extras and analysis.ownership is not None:
            parts.append(f"ownership {_shares(analysis.ownership)}")
        return " ".join(parts)

    def _info(self, agent: Analyser, analysis: Analysis, candidate: Candidate, order: int) -> str:
        win_rate = analysis.win_rate if candidate.win_rate is None else candidate.win_rate
        lead = analysis.lead if candidate.lead is None else candidate.lead
        if self.kata:
            figures = f"{_kata_figures(win_rate, lead)} prior {candidate.prior:.4f}"
        else:
            figures = "" if win_rate is None else f" winrate {round(10_000 * win_rate)}"
            figures += f" prior {round(10_000 * candidate.prior)}"
        line = [analysis.state.game.vertex(action) for action in candidate.line]
        info = f"info move {line[0]} visits {candidate.visits}{figures} order {order} pv {' '.join(line)}"
        if "pvvisits" in self.extras:
            info += " pvVisits " + " ".join(map(str, analysis.line_visits.get(candidate.action, [candidate.visits])))
        if "movesownership" in self.extras and analysis.ownership is not None:
            info += f" movesOwnership {_shares(self._ownership_of(agent, analysis, candidate.action))}"
        return info

    def _ownership_of(self, agent: Analyser, analysis: Analysis, action: int) -> np.ndarray:
        if action not in self._moves_ownership:
            after = analysis.state.play(action)
            judged = analysis if after.is_terminal else next(agent.analyse(after, visits=0))
            assert judged.ownership is not None
            self._moves_ownership[action] = judged.ownership if after.is_terminal else -judged.ownership
        return self._moves_ownership[action]


def _kata_figures(win_rate: float | None, lead: float | None) -> str:
    """Those that the network has, each after a space."""
    figures = "" if win_rate is None else f" winrate {win_rate:.4f}"
    return figures if lead is None else f"{figures} scoreMean {lead:.2f} scoreLead {lead:.2f}"


def _shares(ownership: np.ndarray) -> str:
    return " ".join(f"{share:.3f}" for share in ownership[::-1].flat)  # from the top left
