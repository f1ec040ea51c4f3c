import io
import re
from types import SimpleNamespace

import pytest

from go_rl import load_game
from go_rl.arena import referee
from go_rl.frontends.terminal import default_opponent
from go_rl.records.sgf import read_sgf

FIRST_POINT = """
class Agent:
    def __init__(self, game): pass
    def get_move(self, state, time_limit=None): return state.legal_actions()[0]
"""


@pytest.fixture
def play(go_rl, monkeypatch, tmp_path):
    """What `go-rl play` shows to a person who types these lines, against an agent that takes the lowest point."""
    (tmp_path / "first.py").write_text(FIRST_POINT)

    def run(typed, *options, agent=f"python:{tmp_path / 'first.py'}:Agent"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(",", "\n")))
        code, output, errors = go_rl("play", *filter(None, [agent]), *options)
        assert (code, errors) == (0, "")
        return output

    return run


def test_a_game_of_tictactoe(play):
    output = play("pass,b2,b2,B 1, b3 ", "--game", "tictactoe")
    assert "This game has no passing." in output
    assert "B2 is illegal: the point is occupied." in output
    assert output.endswith(" 3  .(X).  3\n 2  . X .  2\n 1  O X O  1\n    A B C\n\nX played B3.\nX wins.\n")


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("A1,A2,B2,pass,C1,B1,A1", "A1 is illegal: it retakes a ko at once."),
        ("A2,E5,B1,A1", "A1 is illegal: it is suicide."),
        ("i5", "I5 is off the board: the columns skip I."),
        ("a10", "A10 is off the board: the last point is J9."),
        ("what?", "Type a move such as A1, or pass, undo, resign or quit."),
        ("undo", "You have no move to take back."),
    ],
)
def test_each_refusal_has_its_reason_and_the_end_of_input_is_clean(typed, reason, play):
    assert reason in play(typed, agent="human").splitlines()[-3]


def test_undo_takes_back_both_moves(play):
    last = play("e5,f5,undo,g5,resign").split("> ")[-1]
    assert " 5  . . . . X . X . .  5" in last
    assert " 1  O(O). . . . . . .  1" in last
    assert last.endswith("White wins by resignation.\n")


def test_colour_and_handicap(play):
    before = play("quit", "--handicap", "2", "--colour", "White")
    assert (before.count("X"), before.endswith("White (O)> The game is left unfinished.\n")) == (2, True)
    assert "White played A1" in play("quit", "--handicap", "2")
    assert "X played A1" in play("quit", "--game", "tictactoe", "--color", "o")


def test_a_pass_shows_the_count_and_two_end_the_game(play):
    output = play("e5,pass,pass", "--game", "go:rules=tromp-taylor", agent="human")
    assert "dead or not: Black wins by 73.5." in output
    assert output.endswith("Black passed.\nBlack wins by 73.5.\n")


def test_people_mark_dead_stones_play_on_and_accept(play):
    moves = "b1,c1,b2,c2,b3,c3,b4,c4,b5,c5,e1,pass,pass"
    output = play(f"{moves},a1,e1,play,pass,accept", "--game", "go:size=5,komi=0.5,rules=japanese", agent="human")
    assert " 1  b X O w x  1" in output
    assert "White: territory 10 + prisoners 1 + komi 0.5 = 11.5" in output
    assert "only a stone can be marked" in output
    assert re.findall("As marked, (.*)", output)[1:] == [
        "White wins by 6.5.",
        "Black wins by 4.5.",
        "White wins by 6.5.",
    ]
    assert output.endswith("> White wins by 6.5.\n")


def test_a_handicap_sets_komi_unless_it_is_given(play):
    assert "komi 0.5, under Chinese rules" in play("quit", "--handicap", "2", "--game", "go:size=7")
    assert "komi 3," in play("quit", "--handicap", "2", "--game", "go:komi=3")


def test_a_person_loses_on_time(play, monkeypatch):
    now, read_line = SimpleNamespace(seconds=0), input

    def type_for_40_seconds(prompt):
        now.seconds += 40
        return read_line(prompt)

    monkeypatch.setattr("builtins.input", type_for_40_seconds)
    monkeypatch.setattr(referee, "running_seconds", lambda: now.seconds)
    output = play("e5,f5,g5", "--clock", "70+5")
    assert "You have 1:10 left." in output and "You have 0:35 left." in output
    assert "White wins on time." in output


def test_levels_come_first_and_one_can_be_chosen_at_any_turn(play, tmp_path):
    output = play("e5,level 11,level 3,undo,c3,quit", "--sgf", tmp_path / "game.sgf", agent=None)
    assert output.splitlines()[1:3] == ["   1  First game", "   2  Beginner"]
    assert re.findall(r"against (level .*)\. Type", output) == ["level 2 (Beginner)", "level 3 (Novice)"]
    assert "a number from 1 to 10" in output
    record = read_sgf((tmp_path / "game.sgf").read_bytes())
    assert (record.names, len(record.moves), record.moves[0, 1]) == (("human", "best:level=3"), 2, 20)
    assert "against level 1 (First game)" in play("quit", "--level", "1", agent=None)


@pytest.mark.parametrize(
    ("typed", "moves", "result"),
    [("e5,d4,undo,quit", 1, "None"), ("e5,resign", 1, "B+R"), ("e5,a1,pass,pass,e5,accept", 4, "W+")],
)
def test_the_game_is_saved_however_it_ends(typed, moves, result, play, tmp_path):
    output = play(typed, "--sgf", tmp_path / "game.sgf", agent="human")
    record = read_sgf((tmp_path / "game.sgf").read_bytes())
    assert (len(record.moves), record.rules, record.komi) == (moves, "chinese", 7.5)
    assert str(record.result).startswith(result)
    assert record.score is None or output.endswith(f"White wins by {-record.score:g}.\n")


def test_an_interrupted_game_is_saved_and_no_file_is_replaced(go_rl, monkeypatch, tmp_path):
    def type_then_interrupt(prompt, typed=["e5", "d3"]):  # noqa: B006 (the default is the script)
        if not typed:
            raise KeyboardInterrupt
        return typed.pop(0)

    monkeypatch.setattr("builtins.input", type_then_interrupt)
    command = "play", "human", "--handicap", "2", "--sgf", tmp_path / "game.sgf"
    assert go_rl(*command)[0] == 130
    code, _, errors = go_rl(*command[:2], *command[4:])
    assert (code, "must be a new file" in errors) == (1, True)
    record = read_sgf((tmp_path / "game.sgf").read_bytes())
    assert (record.moves.tolist(), record.handicap, len(record.setup)) == ([[1, 40], [0, 21]], 2, 2)


def test_a_match_allows_no_undo(go_rl, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("undo\nresign\n"))
    code, output, errors = go_rl("match", "human", "random", "--games", "1", "--game", "tictactoe")
    assert code == 0
    assert "cannot be taken back in a match" in output + errors


@pytest.mark.parametrize("name", ["go", "go:size=5", "tictactoe:size=4"])
def test_the_default_opponent_plays_any_game(name):
    game = load_game(name)
    assert default_opponent(game).load(game).get_move(game.initial_state(), 0.05) < game.num_actions
