from functools import partialmethod

import pytest
from helpers import as_network, uniform_evaluator

from go_rl.agents import neural
from go_rl.agents.spec import AgentSpec
from go_rl.games.go.planes import OTHER_STONES, OWN_STONES

OWN_AGENTS = """
import os, subprocess, sys
from go_rl.agents.base import Analyser
from go_rl.search.analysis import Analysis, Candidate

class Timed:
    def __init__(self, game): pass
    def start_game(self, clock): print(f"clock {clock.seconds:g}+{clock.increment:g}")
    def get_move(self, state, time_limit=None):
        print("limit", time_limit and round(time_limit))
        return state.legal_actions()[0]

class Noisy(Timed):
    def get_move(self, state, time_limit=None):
        os.write(1, b"from C")
        subprocess.run([sys.executable, "-c", "print('from a child')"])
        return super().get_move(state)

class Stubborn(Timed):
    def get_move(self, state, time_limit=None): return 0

class Analysing(Timed, Analyser):
    def analyse(self, state, time_limit=None, visits=None):
        yield Analysis(state, [Candidate(40, 1.0, 1, 0.5, 0.0, (40,))], 1, 0.5, 0.0, state.board)

class FailsAtOnce(Analysing):
    def analyse(self, state, time_limit=None, visits=None): raise KeyError("lost")

class FailsLater(Analysing):
    def analyse(self, state, time_limit=None, visits=None):
        yield from super().analyse(state)
        raise KeyError("lost")

print("imported")
"""


@pytest.fixture(autouse=True)
def seeded_agents(monkeypatch):
    monkeypatch.setattr(AgentSpec, "load", partialmethod(AgentSpec.load, seed=0))


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN_AGENTS)
    return f"python:{tmp_path / 'own.py'}"


@pytest.fixture
def any_size_network(monkeypatch):
    """Gives `puct` a network that knows nothing, and expects each stone to keep its point."""

    def stones(planes):
        own, other = (planes[:, first : first + 4].any(axis=1) for first in (OWN_STONES, OTHER_STONES))
        return (own.astype(float) - other).reshape(len(planes), -1)

    def load(_, game, *rest):
        return as_network(uniform_evaluator(game), game)._replace(ownership_head=stones)

    monkeypatch.setattr(neural, "load_network", load)
