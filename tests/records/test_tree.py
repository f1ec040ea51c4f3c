"""Editing a file's tree. sgfmill reads what is written."""

import pytest
from sgfmill import sgf, sgf_grammar

from go_rl.games import Move
from go_rl.records.sgf import read_sgf
from go_rl.records.tree import Line, read_trees, write_trees

GAME = (
    "(;GM[1]FF[4]CA[UTF-8]SZ[5]PB[Zoë]RE[W+1.5]XX[a\\]b][c:d];B[cc]C[first]TR[cc]LB[aa:A]"
    "\n(;W[bb];B[]C[end])\n(;C[no move];W[dd]\n(;B[aa])\n(;B[ee])))\n"
).encode()
A1, B1, C3, B4 = 0, 1, 12, 16


def test_a_file_is_written_as_it_was_read():
    collection = GAME + b"(;SZ[9];B[aa];W\n" + GAME
    assert write_trees(read_trees(collection)) == collection


def test_lines_are_chosen_at_forks():
    (root,) = read_trees(GAME)
    line = Line.of(root, {1: 1, 3: 1})
    assert (line.record.moves[:, 1].tolist(), line.choices) == ([C3, 8, 4], {1: 1, 3: 1})
    assert (line.comment(1), line.depths(1)) == ("first\nno move", range(1, 3))
    assert line.marks(1) == {C3: ("TR", ""), 20: ("LB", "A")}


def test_comments_marks_and_variations_are_added_once():
    line = Line.of(*(games := read_trees(GAME)))
    for _ in range(2):
        line.add_comment(1, "so [so]\\")
        line.add_mark(1, C3, "SQ")
        line.add_mark(1, A1, "TR")
        line.add_variation(1, [Move(1, B4), Move(0, B1)]).add_comment(3, "better")
    first = sgf.Sgf_game.from_bytes(write_trees(games)).get_root()[0]
    assert (first.get("C"), first.get("TR")) == ("first\n\nso [so]\\", {(2, 2), (0, 0)})
    assert not first.has_property("SQ")
    assert [(node.get_move()[1], node.get("C")) for node in first[0]] == [(None, "end"), ((0, 1), "better")]


@pytest.mark.parametrize(
    ("before", "played", "after"),
    [
        (b";B[cc]", 1, b"\n(;B[cc])\n(;B[cc];W[ae])"),
        (b"AB[cc]", 0, b"AB[cc]\n(;)\n(;W[ae])"),
        (b"(;B[cc])(;B[dd])", 1, b"\n(;B[cc])\n(;B[dd])\n(;B[cc];W[ae])"),
        (b"RE[B+R];B[cc]C[x]", 1, b"RE[B+R]\n(;B[cc]C[x])\n(;B[cc];W[ae])"),
        (b";B[cc];AB[dd]W[bb]", 1, b";B[cc]\n(;AB[dd]W[bb])\n(;AB[dd];W[ae])"),
        (b"W[cc]C[x]", 0, b"C[x]\n(;W[cc])\n(;W[ae])"),
        (b"(;W[cc])(;W[ae];B[bb])", 0, b"\n(;W[cc])\n(;W[ae];B[bb])"),
    ],
)
def test_playing_on_leaves_the_record_and_the_original_tree(before, played, after):
    games = read_trees(b"(;SZ[5]%b)" % before)
    original = write_trees(games)
    line = Line.of(games[0]).with_variation(played, [Move(1, A1)])
    assert (write_trees(line.nodes[:1]), write_trees(games)) == (b"(;CA[UTF-8]SZ[5]%b)\n" % after, original)


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("能ゾ: 表", "shift_jis", "CA[Shift_JIS]"),
        ("Schwärzer spielt schön", "latin-1", ""),
        ("黑棋这一手下得很好", "gbk", ""),
        ("Łódź", "iso8859_2", "CA[ISO-8859-2]"),
        ("白番", "utf-16", ""),
    ],
)
def test_text_becomes_utf8(text, encoding, declared):
    written = write_trees(read_trees(f"(;SZ[9]{declared}(;B[aa])(;B[bb]C[{text}]LB[bb:{text}]))".encode(encoding)))
    node = sgf.Sgf_game.from_bytes(written).get_root()[1]
    assert (node.get("C"), node.get("LB")) == (text, [((7, 1), text)])


def test_a_long_game_with_a_fork_at_each_move_needs_no_recursion():
    games = read_trees(b"(;SZ[9]" + b"(;B[]" * 5000 + b")(;B[aa])" * 5000 + b")")
    written = write_trees(Line.of(games[0]).with_variation(5000, [Move(1, A1)]).nodes[:1])
    assert written.count(b"B[aa]") == 5000 and sgf_grammar.parse_sgf_game(written)
    assert len(read_sgf(written).moves) == 5000


def test_a_name_without_a_value_does_not_become_a_pass():
    written = write_trees(read_trees(b"(;SZ[9];B[ee];W;W[cc])"))
    assert Line.of(read_trees(written)[0]).record.moves.tolist() == [[0, 40], [1, 56]]
