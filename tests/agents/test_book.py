"""Opening books: looking up, building and loading."""

import json

import numpy as np
import pytest
from helpers import ROOT, play

from go_rl import load_agent, load_game
from go_rl.agents.book import Book, canonical_form, load_book
from go_rl.games.symmetry import transform

GO = load_game()


def test_a_book_answers_under_every_symmetry_and_only_for_its_rules(rng):
    name, (permutation, *_) = canonical_form(play("C4 G6 D7"))
    book = Book(GO, {name: int(np.argsort(permutation)[GO.action("F3")])})
    for symmetry in GO.symmetries:
        transformed = np.argsort(transform(np.arange(82), 9, symmetry))
        *moves, answer = (GO.vertex(transformed[GO.action(vertex)]) for vertex in ("C4", "G6", "D7", "F3"))
        assert GO.vertex(book.move(play(" ".join(moves)), rng)) == answer
    assert book.move(play("C4 G6 D7", "go:komi=0.5"), rng) is None


def test_a_book_merges_symmetric_games_and_drops_a_popular_blunder(go_rl, tmp_path):
    corners, games = ["aa", "ai", "ia", "ii"], []
    for last in "abcdefg":
        games += [f"(;SZ[9];B[{corner}];W[ee];B[cc];W[{last}h])" for corner in corners]
    games += [f"(;SZ[9];B[{corner}];W[ee];B[gg];W[h{row}])" for corner, row in zip(corners, "abcd", strict=True)]
    (tmp_path / "games.sgf").write_text("".join(games))
    build = ["book", "--data", tmp_path / "games.sgf", "--file", tmp_path / "book.json", "--moves", 2, "--visits", 200]
    assert go_rl(*build, "--min-games", 30)[0] == 0
    book, rng = load_book(tmp_path / "book.json"), np.random.default_rng(0)
    assert len(book.moves) == 2
    assert GO.vertex(book.move(play(""), rng)) not in ("A1", "A9", "J1", "J9")
    assert book.move(play("J9"), rng) is not None  # No one corner has 30 games.
    assert "must be a new file" in go_rl(*build)[2]


def test_a_first_book_still_opens():
    agent = load_agent(f"best:book={ROOT / 'tests' / 'formats' / 'book-1' / 'book.json'}", GO)
    assert [GO.vertex(agent.get_move(play(moves))) for moves in ("", "E5 C4")] == ["E5", "B8"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 2}, "newer than 1"),
        ({"format": "other"}, "not a go-rl book"),
        ({"moves": {"X O, X to play": "Z9"}}, "damaged.*'X O, X to play', 'Z9'"),
        ({"moves": []}, 'damaged.*"moves"'),
        ({"game": "og"}, "damaged.*'game'"),
        ({"game": "go:size=13"}, "is a book for go:size=13"),
    ],
)
def test_a_bad_book_is_refused(change, complaint, tmp_path):
    content = {"format": "go-rl book", "version": 1, "game": "go", "moves": {}}
    (tmp_path / "book.json").write_text(json.dumps(content | change))
    with pytest.raises(ValueError, match=complaint):
        load_agent(f"best:book={tmp_path / 'book.json'}", GO)


@pytest.mark.parametrize(
    ("content", "complaint"), [(b'{\n"format"\n}', "line 3"), ("{}".encode("utf-16"), "save it as UTF-8")]
)
def test_an_unreadable_book_says_what_to_mend(content, complaint, tmp_path):
    (tmp_path / "book.json").write_bytes(content)
    with pytest.raises(ValueError, match=complaint):
        load_book(tmp_path / "book.json")
