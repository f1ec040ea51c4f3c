import io
import json
import tarfile
import zipfile

import numpy as np
import pytest
from helpers import random_records
from hypothesis import given, settings
from hypothesis import strategies as st
from sgfmill import sgf as sgfmill

from go_rl import load_game
from go_rl.games import Move
from go_rl.records.collection import split, usable_games
from go_rl.records.record import Record, Result
from go_rl.records.sgf import main_lines, read_record, write_record
from go_rl.records.sources import read_games

GAME = b"(;FF[4]SZ[9]KM[7]RE[W+R];B[ee];W[cc])"


def read(content):
    (nodes,) = main_lines(content)
    return read_record(nodes)


@pytest.fixture
def entries(tmp_path):
    def of(content):
        (tmp_path / "game.sgf").write_bytes(content)
        return list(read_games([tmp_path / "game.sgf"]))

    return of


def test_coordinates_start_at_the_bottom_left():
    assert read(b"(;SZ[9];B[ai];W[ia];B[];W[tt])").moves.tolist() == [[0, 0], [1, 80], [0, 81], [1, 81]]


@pytest.mark.parametrize(
    ("text", "komi"),
    [
        ("375", 7.5),
        ("325", 6.5),
        ("650", 6.5),
        ("750", 7.5),
        ("6,5", 6.5),
        ("-2.5", -2.5),
        ("0", 0),
        ("", None),
        ("7][5", 7),
    ],
)
def test_komi(text, komi):
    assert read(f"(;SZ[9]HA[x]AP[a]AP[b]KM[{text}];B[ee])".encode()).komi == komi


@pytest.mark.parametrize(
    ("text", "winner", "value"),
    [
        ("B+3.5", 0, 1),
        ("W+Resign", 1, -1),
        ("Black resigns.", 1, -1),
        ("White resigns.", 0, 1),
        ("0", None, 0),
        ("Draw", None, 0),
        ("B+T", 0, None),
        ("W+Forfeit", 1, None),
        ("W+Illegal move", 1, None),
    ],
)
def test_results(text, winner, value):
    result = read(f"(;SZ[9]RE[{text}];B[ee])".encode()).result
    assert (result.winner, result.value) == (winner, value)


@pytest.mark.parametrize("root", ["RE[?]", "RE[Void]", ""])
def test_no_result_is_not_a_draw(root):
    assert read(f"(;SZ[9]{root};B[ee])".encode()).result is None


def test_the_result_may_stand_in_a_later_node():
    assert read(b"(;SZ[9];B[ee](;W[cc]RE[W+R])(;W[gg]RE[B+R]))").result.winner == 1


def test_setup_in_a_later_node_and_as_a_rectangle():
    record = read(b"(;SZ[9];AB[ai:bh]AW[ia];B[ee];B[ef])")
    assert set(record.setup) == {Move(0, 0), Move(0, 1), Move(0, 9), Move(0, 10), Move(1, 80)}
    assert record.moves[:, 0].tolist() == [0, 0]


@pytest.mark.parametrize(
    "content",
    [
        b"(TE[x]KM[6.5]SZ[9];B[ee];W[cc])",
        "(;CA[Shift_JIS]SZ[9]C[能];B[ee];W[cc])".encode("shift_jis"),
        "(;CA[Shift_JIS]SZ[9]GN[①]C[能];B[ee];W[cc])".encode("cp932"),
        "(;CA[GBK]SZ[9]PB[李];B[ee];W[cc])".encode(),
        "(;CA[UTF-8]SZ[9]PB[José];B[ee];W[cc])".encode("latin-1"),
        "(;CA[nonsense]SZ[9]PB[이세돌];B[ee];W[cc])".encode("cp949"),
        b"\xef\xbb\xbfMy game (the first)\r\n(;SZ[9]\r\n;B[ee]\r\n(;W[cc]C[(;B[aa\\])])(;W[gg];B[cc]))",
    ],
)
def test_odd_files_keep_their_moves(content):
    assert read(content).moves.tolist() == [[0, 40], [1, 56]]


def test_a_broken_game_loses_only_itself(entries):
    found = entries(GAME + b"(;FF[4];B[aa]!(;W[bb])(;W[cc]))" + GAME + GAME[:-1] + GAME + GAME[:-9])
    assert [entry.skipped for entry in found] == [None, "the SGF is cut short or malformed"] * 3


def test_a_record_may_repeat_a_position(entries):
    (entry,) = entries(b"(;SZ[9]RU[Japanese];B[ai];W[ah];B[bh];W[];B[ci];W[bi];B[ai];W[bi])")
    assert (entry.skipped, len(entry.record.moves)) == (None, 8)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"hello", "no SGF game"),
        (b"(;SZ[25];B[aa])", "size 2 to 19"),
        (b"(;SZ[9:13];B[aa])", "not a square"),
        (b"(;GM[3];B[aa])", "not a game of Go"),
        (b"(;SZ[9];B[kk])", "off the board"),
        (b"(;SZ[9];B[aa];W[aa])", "occupied point (move 2, A9)"),
        (b"(;SZ[9];B[aa];AB[bb])", "after the first move"),
        (b"(;SZ[9]AB[aa]AW[ab][ba];B[ee])", "no liberties"),
        (b"(;SZ[9])", "no moves"),
    ],
)
def test_a_skipped_game_names_its_cause(entries, content, reason):
    (entry,) = entries(content)
    assert reason in entry.skipped


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 60), st.integers(0, 4), st.text("();[]\\:ABWSZKMRE019,.+-at ", max_size=5))
def test_no_mutation_crashes_the_reader(tmp_path_factory, place, removed, added):
    content = b"(;CA[UTF-8]SZ[9]KM[6.5]RE[B+1.5]AB[aa:bb];W[ee](;B[cc])(;B[]))"
    path = tmp_path_factory.getbasetemp() / "mutant.sgf"
    path.write_bytes(content[:place] + added.encode() + content[place + removed :])
    found = list(read_games([path]))
    assert found
    assert all(entry.record or entry.skipped for entry in found)


def test_a_damaged_member_of_a_zip_loses_only_itself(tmp_path):
    path = tmp_path / "games.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("bad.sgf", GAME)
        archive.writestr("good.sgf", GAME)
    path.write_bytes(path.read_bytes().replace(b"B[ee]", b"B[ff]", 1))
    bad, good = read_games([path])
    assert (bad.source.endswith("bad.sgf"), "CRC" in bad.skipped, good.skipped) == (True, True, None)


def test_folders_and_archives_are_read_where_they_lie(tmp_path):
    folder = tmp_path / "my gämes"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "one.SGF").write_bytes(GAME)
    (folder / "notes.txt").write_text("(;SZ[9];B[aa])")
    (folder / "broken.zip").write_bytes(b"PK")
    with zipfile.ZipFile(folder / "two.zip", "w") as archive:
        archive.writestr("a/b.sgf", GAME * 2)
        archive.writestr("__MACOSX/a/._b.sgf", b"\0")
    with tarfile.open(folder / "three.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("c.sgf")
        member.size = len(GAME) * 3
        archive.addfile(member, io.BytesIO(GAME * 3))
    before = sorted(folder.rglob("*"))
    broken, *good = read_games([folder])
    assert (broken.source, "not a zip file" in broken.skipped) == (str(folder / "broken.zip"), True)
    assert [entry.skipped for entry in good] == [None] * 6
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize(
    "result", [Result.counted(-3.5), Result.counted(0), Result(0, "resignation"), Result(1, "time"), None]
)
def test_a_written_game_reads_back_here_and_in_sgfmill(result):
    moves, setup = np.array([[1, 3], [0, 25], [0, 24]], np.int16), (Move(0, 6), Move(1, 18))
    content = write_record(Record(5, 0.0, moves, result, setup, ("a]b\\", "Zoë")), load_game("go:size=5"))
    record, theirs = read(content), sgfmill.Sgf_game.from_bytes(content)
    assert (record.komi, record.result, record.setup, record.moves.tolist()) == (0, result, setup, moves.tolist())
    assert [theirs.get_player_name(colour) for colour in "bw"] == ["a]b\\", "Zoë"]
    assert [node.get_move()[1] for node in theirs.get_main_sequence()[1:]] == [(0, 3), None, (4, 4)]
    assert result != Result.counted(0) or b"RE[0]" in content


def test_the_commonest_size_is_kept_without_repeats(tmp_path, capsys):
    (tmp_path / "mixed.sgf").write_bytes(b"(;SZ[13];B[aa])" + GAME + GAME + b"(;SZ[9];B[aa])")
    assert [len(record.moves) for record in usable_games([tmp_path], None, drop_repeats=True)] == [2, 1]
    report = capsys.readouterr().err
    assert "1 skipped because the board is not 9x9" in report
    assert "1 skipped because it repeats another game" in report


def test_a_game_lies_on_one_side_of_the_split_whatever_the_order():
    records = random_records(load_game("go:size=5"), 50, length=8)
    training, validation = split(records, 0.3)
    assert 5 < len(validation) < 25
    assert set(training) == set(records) - set(validation)
    assert set(split(records[::-1], 0.3)[1]) == set(validation)


def test_inspect_prints_an_object_for_each_game(go_rl, tmp_path):
    (tmp_path / "two.sgf").write_bytes(GAME + b"(;SZ[9]RE[B+T])")
    code, output, _ = go_rl("data", "inspect", tmp_path, "--json")
    keys = ("size", "komi", "moves", "winner", "skipped")
    assert code == 0
    assert [[json.loads(line)[key] for key in keys] for line in output.splitlines()] == [
        [9, 7, 2, "white", None],
        [9, None, 0, "black", "it has no moves"],
    ]
