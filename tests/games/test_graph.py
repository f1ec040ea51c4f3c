"""The game that is given as a graph."""

import pytest
from helpers import graph_game

from go_rl import load_game


def test_a_graph_names_its_nodes_and_loads_by_its_own_name(tmp_path):
    game = graph_game('A = ["B", "C"]\nB = [3, 12]\nC = [2, 4]', tmp_path)
    assert (repr(game.initial_state().play(1)), load_game(str(game))) == ("C", game)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "first line"),
        ("A = 3", "first line"),
        ("A = [B]", "no game graph"),
        ('A = ["B"]', "B, which has no line"),
        ('A = ["B"]\nB = [1, "A"]', "leads back"),
        ("A = [1, nan]", r"finite number .* A\[1\]"),
        ("A = [[], true]", r"at A\[0\]"),
    ],
)
def test_a_bad_graph_is_refused(tmp_path, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        graph_game(text, tmp_path)


def test_a_graph_in_utf_16_must_be_saved_as_utf_8(tmp_path):
    (tmp_path / "tree.toml").write_text("A = [1]", encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        load_game(f"graph:file={tmp_path / 'tree.toml'}")
