"""Loading a user's own game, agent or heuristic."""

import pickle
from pathlib import Path

import pytest
import torch

from go_rl import load_agent, load_game
from go_rl.nets.checkpoint import load_checkpoint, save_checkpoint
from go_rl.nets.network import Network, NetworkConfig

OWN = """
import go_rl

class Corner(go_rl.PlainGame):
    size = 2

    def legal_actions(self, board, player):
        return [action for action in range(4) if board.flat[action] == 0]

    def winner(self, board):
        return {1: 0, -1: 1}.get(board[1, 1])

class First:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit=None):
        return state.legal_actions()[0]

class Broken:
    def __init__(self, game):
        1 / 0
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return f"python:{tmp_path / 'own.py'}"


def test_a_users_game_and_agent_play(own):
    game = load_game(f"{own}:Corner")
    state = game.initial_state().play(load_agent(f"{own}:First", game).get_move(game.initial_state()))
    assert (state.legal_actions(), state.play(3).winner, state.play(3).legal_actions()) == ([1, 2, 3], 1, [])
    assert pickle.loads(pickle.dumps(game)) == game


@pytest.mark.parametrize(
    ("suffix", "cause"),
    [(":Broken", "ZeroDivisionError.*own.py, line 22"), (":Missing", "defines no"), ("", "expected python:")],
)
def test_a_faulty_agent_is_named_with_its_cause(own, suffix, cause):
    with pytest.raises(ValueError, match=cause):
        load_agent(own + suffix, load_game())


def test_a_checkpoint_never_makes_a_game_be_imported(own, tmp_path):
    game, path = load_game(f"{own}:Corner"), tmp_path / "corner.pt"
    save_checkpoint(Network(game, NetworkConfig(1, 4)), path)
    assert load_checkpoint(path, game).game == game
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    torch.save(torch.load(path) | {"game": f"python:{tmp_path / 'trap.py'}:Trap"}, path)
    with pytest.raises(ValueError, match="name that game"):
        load_checkpoint(path)
    assert not (tmp_path / "ran").exists()


def test_an_agent_finds_its_model_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "ada").mkdir()
    (tmp_path / "ada" / "model.txt").write_text("2")
    (tmp_path / "ada" / "agent.py").write_text(
        "from pathlib import Path\n"
        "FIRST = int(Path('model.txt').read_text())\n"
        "class Agent:\n"
        "    def __init__(self, game): self.second = int(Path('model.txt').read_text())\n"
        "    def get_move(self, state, time_limit=None): return FIRST + self.second\n"
    )
    monkeypatch.chdir(tmp_path)
    game = load_game("tictactoe")
    assert load_agent("python:ada/agent.py:Agent", game).get_move(game.initial_state()) == 4
    assert Path.cwd() == tmp_path
