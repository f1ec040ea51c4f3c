"""Files that are damaged, or too large in some way."""

import io
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sgfmill import sgf as sgfmill
from sgfmill import sgf_grammar

from go_rl import load_game
from go_rl.common.errors import InputError
from go_rl.games import Move
from go_rl.records import sources
from go_rl.records.record import Record, Result
from go_rl.records.sgf import MOST_MOVES, read_sgf, write_record
from go_rl.records.sources import read_games

GAME = b"(;FF[4]SZ[9]KM[7]RE[W+R];B[ee];W[cc])"
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
texts = st.lists(st.sampled_from([*"[]\\();:é能 \nB", ";B[aa]", "PW["]), max_size=6).map("".join)
results = st.builds(Result.counted, st.integers(-99, 99).map(lambda halves: halves / 2)) | st.builds(
    Result, st.integers(0, 1), st.sampled_from(["resignation", "time", "forfeit"]), st.none()
)


@st.composite
def records(draw):
    size = draw(st.integers(3, 19))
    # Every point is used once at most, and the setup keeps to the bottom row.
    points = draw(st.lists(st.integers(size, size * size), unique=True, max_size=12))
    moves = np.array([(draw(st.integers(0, 1)), point) for point in points], np.int16).reshape(-1, 2)
    setup = tuple(Move(point % 2, point) for point in draw(st.sets(st.integers(0, size - 1))))
    komi = draw(st.none() | st.integers(-200, 200).map(lambda halves: halves / 2))
    names = (draw(texts), draw(texts))
    return Record(size, komi, moves, draw(st.none() | results), setup, names, draw(texts))


@seeded
@given(records())
def test_a_written_record_reads_back(record):
    content = write_record(record, load_game())
    found = read_sgf(content)
    for name in ("size", "komi", "result", "names", "comment"):
        assert getattr(found, name) == getattr(record, name)
    assert (found.moves.tolist(), set(found.setup)) == (record.moves.tolist(), set(record.setup))
    root = sgfmill.Sgf_game.from_bytes(content).get_root()
    assert (root.get("GC") if root.has_property("GC") else "") == record.comment


def mutated(content, rng, pieces):
    for _ in range(rng.integers(1, 4)):
        place = rng.integers(len(content))
        content = content[:place] + pieces[rng.integers(len(pieces))] + content[place + rng.integers(4) :]
    return content


def test_no_mutation_crashes_the_reader(tmp_path, rng):
    game = b"(;CA[sjis]SZ[9]KM[6.5]BR[3k]RE[B+1.5]AB[aa:bb]C[\x94\\];W[ee]WL[3];B[dd];W[de](;B[cc])(;B[]))"
    pieces = [bytes([byte]) for byte in b"();[]\\:ABW019,.+-at \0\x94\xff"] + [b"", b"(;", b"MOVERUN[", b"AE", b"PL[]"]
    for _ in range(500):
        (tmp_path / "mutant.sgf").write_bytes(content := mutated(game * 2, rng, pieces))
        first, *_ = read_games([tmp_path / "mutant.sgf"])
        try:
            record = read_sgf(content)
        except InputError as error:
            assert str(error) == first.skipped
        else:
            assert len(list(record.states())) == len(first.record.moves) + 1


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
            for name, content in members.items():
                file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    else:
        with tarfile.open(path, "w" if path.suffix == ".tar" else "w:" + path.suffix[1:]) as file:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                file.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", ["games.zip", "games.tar", "games.tar.bz2"])
def test_no_mutation_of_an_archive_crashes_the_reader(tmp_path, rng, name):
    path = archive(tmp_path / name, {"é.sgf": GAME, "b.sgf": GAME})
    content = path.read_bytes()[:3072]
    for _ in range(150):
        path.write_bytes(mutated(content, rng, [b"\xff", b"\0", b"7", b"\xff\xff"]))
        assert all(entry.record or entry.skipped for entry in read_games([path]))


def skipped(path):
    return [entry.skipped for entry in read_games([path])]


@pytest.mark.parametrize(
    ("limit", "value", "content", "reason"),
    [
        ("sources.MOST_FILE_BYTES", 100, GAME * 3, "the file is larger than 100 bytes"),
        (
            "main_line.MOST_GAME_BYTES",
            1024,
            b"(;SZ[9]C[" + b"x" * 1024 + b"];B[aa])",
            "does not end within 1,024 bytes",
        ),
        ("main_line.MOST_GAME_TOKENS", 100, b"(;SZ[9]" + b";" * 100 + b"B[aa])", "more than 100 nodes"),
        ("main_line.MOST_NESTING", 100, b"(;SZ[9]" + b"(;B[]" * 100 + b")" * 101, "nested more than 100 deep"),
        ("sgf.MOST_MOVES", 100, b"(;SZ[9]" + b";B[]" * 101 + b")", "more than 100 moves"),
    ],
    ids=["file", "bytes", "tokens", "nesting", "moves"],
)
def test_a_file_past_a_limit_is_refused_alone(tmp_path, monkeypatch, limit, value, content, reason):
    (tmp_path / "a.sgf").write_bytes(content)
    (tmp_path / "b.sgf").write_bytes(GAME)
    assert not any(skipped(tmp_path))
    monkeypatch.setattr(f"go_rl.records.{limit}", value)
    refused, other = skipped(tmp_path)
    assert (reason in refused, other) == (True, None)


def test_the_longest_game_may_nest_once_for_each_move():
    content = b"(;SZ[9]" + b"(;B[]" * MOST_MOVES + b")" * (MOST_MOVES + 1)
    assert len(read_sgf(content).moves) == MOST_MOVES


@pytest.mark.parametrize(("name", "after"), [("games.zip", [None]), ("games.tar.bz2", [])])
def test_an_archive_may_expand_only_so_far(tmp_path, monkeypatch, name, after):
    monkeypatch.setattr(sources, "most_unpacked_bytes", lambda size: 10 * size + 2000)
    path = archive(tmp_path / name, {"a.sgf": GAME, "bomb.sgf": b" " * 100_000, "c.sgf": GAME})
    before, bomb, *rest = skipped(path)
    assert (before, "expands" in bomb, rest) == (None, True, after)


@pytest.mark.parametrize("damage", [b"", b"x" * 100, b"x" * 1024], ids=["missing", "cut", "junk"])
def test_a_tar_that_breaks_off_between_files_says_so(tmp_path, damage):
    path = archive(tmp_path / "games.tar", {"a.sgf": GAME, "b.sgf": GAME})
    path.write_bytes(path.read_bytes()[:1024] + damage)
    first, rest = skipped(path)
    assert (first, "cannot be read to its end" in rest) == (None, True)


def test_a_wrong_checksum_is_reported(tmp_path):
    path = archive(tmp_path / "games.tar.gz", {"a.sgf": GAME})
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert "CRC" in skipped(path)[-1]


def test_a_huge_name_in_a_tar_is_refused(tmp_path):
    (reason,) = skipped(archive(tmp_path / "games.tar.bz2", {"a" * 100_000 + ".sgf": GAME}))
    assert "a header in the archive" in reason


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT], ids=["gnu", "pax"])
def test_a_long_name_is_read_and_a_huge_one_later_in_the_tar_is_refused(tmp_path, form):
    with tarfile.open(tmp_path / "games.tar.gz", "w:gz", format=form) as file:
        for length in (1, 9000, 11_000):
            member = tarfile.TarInfo("a" * length + ".sgf")
            member.size = len(GAME)
            file.addfile(member, io.BytesIO(GAME))
    short, long, huge = skipped(tmp_path / "games.tar.gz")
    assert (short, long, "a header in the archive" in huge) == (None, None, True)


def test_a_negative_size_in_a_tar_is_refused(tmp_path):
    """Following it would lead back to the same header for ever."""
    member = tarfile.TarInfo("b.txt")
    member.size = -tarfile.BLOCKSIZE
    path = archive(tmp_path / "games.tar", {"a.sgf": GAME})
    path.write_bytes(path.read_bytes()[:1024] + member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))
    first, rest = skipped(path)
    assert (first, "cannot be read to its end" in rest) == (None, True)


def test_the_headers_of_a_tar_are_not_kept_in_memory(tmp_path):
    path = archive(tmp_path / "games.tar", {f"{number:x>5000}.txt": b"" for number in range(1000)})  # 5 MB of names
    tracemalloc.start()
    try:
        assert skipped(path) == []
        assert tracemalloc.get_traced_memory()[1] < 2_500_000
    finally:
        tracemalloc.stop()


def test_games_that_never_close_are_not_tokenised_again_and_again(tmp_path, monkeypatch):
    counts, tokenise = [], sgf_grammar.tokenise
    monkeypatch.setattr(sgf_grammar, "tokenise", lambda content: counts.append(len(content)) or tokenise(content))
    (tmp_path / "open.sgf").write_bytes(content := GAME[:-1] * 500)
    assert skipped(tmp_path) == ["the SGF is cut short or malformed"] * 500
    assert sum(counts) < 4 * len(content)
