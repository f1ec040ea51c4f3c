import io
import json
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sgfmill import sgf as sgfmill

from go_rl import load_game
from go_rl.games import Move
from go_rl.games.go.game import count
from go_rl.records import main_line
from go_rl.records.record import Record, Result
from go_rl.records.sgf import read_sgf as read
from go_rl.records.sgf import write_record
from go_rl.records.sources import read_games
from go_rl.records.tree import Line, read_trees

GAME = b"(;FF[4]SZ[9]KM[7]RE[W+R];B[ee];W[cc])"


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
        ("50", 0.5),
        ("350", 7),
        ("700", 7),
        ("3.75", 7.5),
        ("2.75", 5.5),
        ("3.5", 3.5),
        ("6,5", 6.5),
        ("-2.5", -2.5),
        ("0", 0),
        ("", None),
        ("7][5", 7),
        (".5", 0.5),
        ("9" * 400, None),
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
        ("White forfeits on time", 0, None),
        ("Jigo (the last moves are lost)", None, 0),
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
        "(;SZ[9]PB[江ア[1]PW[能\\\\\\]];B[ee];W[cc])".encode("cp932"),
        "(;CA[GBK]SZ[9]PB[李];B[ee];W[cc])".encode(),
        "(;CA[UTF-8]SZ[9]PB[José];B[ee];W[cc])".encode("latin-1"),
        "(;CA[nonsense]SZ[9]PB[이세돌];B[ee];W[cc])".encode("cp949"),
        b"(;SZ[9]C[Try ;B[aa\\];W[bb\\];B[cc\\]];B[ee]BL[1.5];W[cc]WL[20];)",
        b"(;SZ[9]B[ee]W[cc])",
        b"\xef\xbb\xbfMy game (;-) (the first)\r\n(;SZ[9]\r\n;B[ee]\r\n(;W[cc]C[(;B[aa\\])])(;W[gg];B[cc]))",
    ],
)
def test_odd_files_keep_their_moves(content):
    assert read(content).moves.tolist() == [[0, 40], [1, 56]]


@pytest.mark.parametrize("label", ["", "CA[UTF-8]", "CA[Shift_JIS]", "CA[GBK]", "CA[Big5]"])
@pytest.mark.parametrize(
    ("encoding", "slash", "bracket"),
    [("cp932", "能", "江"), ("gbk", "淺", "淽"), ("big5", "功", "包"), ("utf-8", "é", "李")],
)
def test_no_name_or_comment_costs_a_move(encoding, slash, bracket, label):
    if encoding != "utf-8":
        assert (slash.encode(encoding)[1:], bracket.encode(encoding)[1:]) == (b"\\", b"]")
    for text in ("{s}", "{b}", "{s}{b}", "{b}{s}", "{b}{b}x", "({b}) {s}1", "[{s}\\]: hi", "[{b}\\]", "{s}\\\\"):
        text = text.format(s=slash, b=bracket)
        game = f"(;{label}PB[{text}]SZ[9]PW[{text}]KM[3]C[{text}]\n;B[ee]C[{text}](;W[cc]C[{text}])(;W[aa]C[{text}]))"
        record = read(game.encode(encoding))
        assert (record.size, record.komi, record.moves.tolist()) == (9, 3, [[0, 40], [1, 56]]), text


def test_names_and_comments_are_read_in_the_encoding_named():
    game = "(;CA[Shift_JIS]SZ[9]PB[江戸]PW[能力]C[a];C[b];B[ee];W[cc];B[aa]C[可能](;W[bb]C[[3k\\]: hi])(;W[dd]C[no]))"
    line = Line.of(*read_trees(content := game.encode("cp932")))
    assert read(content).names == line.record.names == ("江戸", "能力")
    assert [line.comment(played) for played in range(5)] == ["a\nb", "", "", "可能", "[3k]: hi"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[("Schwärzer", "latin-1"), ("Gaël", "latin-1"), ("古力", "gbk"), ("井山裕太", "shift_jis")],
        *[("é", "utf-8"), ("이세돌", "utf-8"), ("李", "utf-16"), ("Schwärzer", "utf-16-be")],
        *[("柯洁", "gbk"), ("趙治勲", "shift_jis"), ("柯洁", "utf-16-le")],
    ],
)
def test_a_file_that_names_no_encoding(name, encoding):
    moves = "".join(f";B[{column}{row}]" for column in "abcdefghi" for row in "abcdefgh")
    record = read(f"(;SZ[9]PB[{name}]{moves})".encode(encoding))
    assert (record.names[0], len(record.moves)) == (name, 72)


def test_utf_16_overrides_the_encoding_that_a_file_names():
    assert read("(;CA[gb2312]SZ[9]PB[古力];B[ee])".encode("utf-16")).names[0] == "古力"


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Chinese", "chinese"),
        ("japanese", "japanese"),
        ("Korean", "korean"),
        ("AGA", "aga"),
        ("NZ", "new-zealand"),
        ("Own", None),
    ],
)
def test_rules_and_handicap_are_read_and_written(text, rules):
    record = read(f"(;SZ[9]RU[{text}]HA[2]RE[W+2.5]AB[cc][gg];W[ee])".encode())
    for each in (record, read(write_record(record, load_game()))):
        assert (each.rules, each.handicap, each.score) == (rules, 2, -2.5)


def test_a_handicap_is_written_for_the_records_own_size():
    record = read(b"(;SZ[19]AB[pd][dp];W[dd])")
    assert read(write_record(record, load_game())).handicap == 2


def test_a_handicap_without_stones_is_no_even_game():
    record = read(b"(;SZ[9]HA[4]KM[0.5];W[ee];B[ec])")
    assert sorted(load_game().vertex(stone.action) for stone in record.setup) == ["C3", "C7", "G3", "G7"]
    *_, last = read(b"(;SZ[9]HA[2]KM[0];B[cc];B[gg];W[ee])").states(load_game("go:rules=chinese"))
    assert (last.setup, count(last).handicap) == ((), 2)


def test_stones_may_be_added_and_removed_in_mid_game():
    record = read(b"(;SZ[9];B[ee];W[cg];AE[cg]AW[gc]AB[gg];B[dg])")
    boards = [np.flatnonzero(state.board).tolist() for state in record.states()]
    assert boards == [[], [40], [24, 40, 60], [21, 24, 40, 60]]


@pytest.mark.parametrize(("bad", "cause"), [("ee", "occupied point"), ("zz", "off the board")])
def test_a_record_is_viewed_up_to_its_bad_move(bad, cause):
    record = read(f"(;SZ[9];B[ee];W[cc];B[{bad}];W[gg])".encode())
    assert (len(record.moves), cause in record.fault, "move 3" in record.fault) == (2, True, True)


def test_an_over_nested_game_loses_only_itself(entries, monkeypatch):
    monkeypatch.setattr(main_line, "MOST_NESTING", 5)
    found = entries(GAME + b"(;FF[4]SZ[9]" + b"(;B[]" * 9 + b")" * 10 + GAME)
    assert [entry.skipped for entry in found] == [None, "variations are nested more than 5 deep", None]


@pytest.mark.parametrize(
    ("player", "rating"),
    [
        ("BR[2467?]", 2467),
        ("BR[1k]", 2000),
        ("BR[2 kyu]", 1900),
        ("BR[15级]", 600),
        ("BR[1d?]", 2100),
        ("BR[4단]", 2400),
        ("BR[9p, Kisei]", 2940),
        ("BR[P9段]", 2940),
        ("PB[someone (2388)]", 2388),
        ("BR[?]PB[bot 2000]", None),
    ],
)
def test_ratings(player, rating):
    assert read(f"(;{player};B[aa])".encode()).ratings == (rating, None)


def test_states_follow_the_record_rather_than_the_rules():
    # Black moves twice, White retakes the ko at once, and play goes on after two passes.
    record = read(b"(;SZ[9]KM[0]AW[ah][bi];B[bh];B[ci];B[ai];W[bi];B[];W[];B[ee];W[];B[])")
    states = list(record.states())
    assert [state.to_play for state in states[:-1]] == record.moves[:, 0].tolist()
    assert [state.board[0, :2].tolist() for state in states[2:5]] == [[0, -1], [1, 0], [0, -1]]
    assert [state.is_terminal for state in states] == [False] * 9 + [True]
    assert (states[-1].setup, list(map(list, states[-1].moves))) == (record.setup, record.moves.tolist())


def test_a_record_draws_itself():
    assert "&lt;b&gt; against White: W+R" in read(b"(;SZ[9]PB[<b>]RE[W+Resign];B[ee])")._repr_svg_()


def test_a_position_without_moves_keeps_its_player():
    record = read(write_record(read(b"(;SZ[9]AB[aa]AW[cc]PL[W])"), load_game()))
    assert [state.to_play for state in record.states()] == [1]


def test_each_game_of_a_file_may_lack_its_first_semicolon(entries):
    assert [entry.skipped for entry in entries(b"(TE[x]SZ[9];B[ee])\n" * 2)] == [None, None]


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
        (b"(;SZ[9];B[aa];W[bb];B[cc]AB[dd])", "after the first move"),
        (b"(;SZ[9]HA[4];B[ee];W[cc])", "no handicap stones"),
    ],
)
def test_a_skipped_game_names_its_cause(entries, content, reason):
    (entry,) = entries(content)
    assert reason in entry.skipped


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


def test_inspect_prints_an_object_for_each_game(go_rl, tmp_path):
    (tmp_path / "two.sgf").write_bytes(GAME + b"(;SZ[9]RE[B+T])")
    code, output, _ = go_rl("data", "inspect", tmp_path, "--json")
    keys = ("size", "komi", "moves", "winner", "skipped")
    assert code == 0
    assert [[json.loads(line)[key] for key in keys] for line in output.splitlines()] == [
        [9, 7, 2, "white", None],
        [9, None, 0, "black", "it has no moves"],
    ]


@pytest.mark.parametrize("komi", [50, 3.75, 650, 6.5, -50])
def test_a_komi_that_looks_like_a_servers_spelling_is_written_so_that_it_comes_back(komi):
    record = replace(read(b"(;SZ[9];B[ee])"), komi=komi)
    assert read(write_record(record, load_game())).komi == komi


def test_a_record_without_komi_is_played_without():
    record = read(b"(;SZ[9]RU[Japanese];B[ee])")
    assert (record.komi, record.as_go().komi, next(record.states()).game.komi) == (None, 0, 0)


@pytest.mark.parametrize(("end", "player"), [("", 1), (";AE[gg]PL[B]", 0), (";PL[B]", 0), (";PL[W];B[aa];W[bb]", 0)])
def test_the_player_to_move_is_named_after_moves_too(end, player):
    record = read(f"(;SZ[9];B[ee];W[cc];B[gg]{end})".encode())
    for each in (record, read(write_record(record, load_game()))):
        assert list(each.states())[-1].to_play == player


@pytest.mark.parametrize(
    ("name", "content", "server"),
    [
        ("a.gib", b"\\HS\r\n\\[GAMEBLACKNAME=one\\]\r\n\\HE\r\n\\GS\r\nSTO 0 2 1 15 3\r\n\\GE", "Tygem"),
        ("a.NGF", b"Rated game\n19\none 3D\ntwo 3D\nwww.cyberoro.com\n0\n0\n6\nPMABBQEEQ\n", "WBaduk"),
    ],
)
def test_other_servers_formats_are_refused_by_name(name, content, server, tmp_path):
    with pytest.raises(ValueError, match=f"{server}: convert it to SGF"):
        read(content)
    (tmp_path / name).write_bytes(b"any content")
    (game,) = read_games([tmp_path])
    assert f"{server}: convert it to SGF" in game.skipped
