"""`go-rl review`: which moves it finds, and that no file or part of one is lost."""

import json
import zipfile
from types import SimpleNamespace

import pytest
from sgfmill import sgf, sgf_grammar

from go_rl.agents.networks import SHIPPED_SMALL
from go_rl.agents.neural import PuctAgent
from go_rl.agents.review import Mistake, costliest, review_moves
from go_rl.games import Move
from go_rl.records.sgf import read_sgf

# Black's fifth move, A1, throws a turn away.
BLUNDER = "(;SZ[9]KM[7.5];B[ee];W[ec];B[eg];W[cd];B[ai];W[gd])"
ANNOTATED = (
    "(;GM[1]CA[UTF-8]SZ[9]KM[6.5]RU[Japanese]PB[Schwärzer]PW[白番]XX[unknown][values]C[a \\] note];B[ee];W[ec]TR[ee]"
    "(;B[eg];W[cd](;B[ai]C[my idea]LB[ai:a]DO[];W[gd])(;B[gd]C[or this]))(;B[gd]N[a fork];W[cd]))"
)


def walls(rules, moves):
    return f"(;SZ[9]KM[7.5]RU[{rules}]AB[ea:ei]AW[fa:fi]{moves})".encode()


@pytest.fixture
def review(go_rl, tmp_path):
    """Writes files, reviews the folder `in`, and gives the JSON lines and the messages."""

    def run(files, *arguments):
        for name, text in files.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        arguments = arguments or (tmp_path / "in", "--to", tmp_path / "out")
        code, output, errors = go_rl("review", *arguments, "--visits", "8", "--json")
        assert code == 0, errors
        assert all((tmp_path / "in" / name).read_text(encoding="utf-8") == text for name, text in files.items())
        return [json.loads(line) for line in output.splitlines()], errors

    return run


def assert_holds(new, old):
    for name, values in old.get_raw_property_map().items():
        kept = new.get_raw_list(name)
        assert kept[0].startswith(values[0]) if name == "C" else kept[: len(values)] == values
    assert len(new) >= len(old)
    for new_child, old_child in zip(new, old, strict=False):
        assert_holds(new_child, old_child)


def test_a_blunder_is_listed_marked_and_given_a_better_line_and_all_else_survives(review, tmp_path):
    (game,), messages = review({"game.sgf": ANNOTATED})
    worst, losses = game["mistakes"][0], [each["points_lost"] for each in game["mistakes"]]
    assert (game["source"], worst["move"], worst["played"]) == (str(tmp_path / "in" / "game.sgf"), 5, "A1")
    assert losses == sorted(losses, reverse=True) and 5 < losses[0] < 30
    assert "reviewing" not in messages  # A progress bar is for a terminal.

    saved = sgf.Sgf_game.from_bytes((tmp_path / "out" / "game.sgf").read_bytes())
    assert_holds(saved.root, sgf.Sgf_game.from_bytes(ANNOTATED.encode()).root)
    *_, before, blunder, _ = line = saved.get_main_sequence()
    assert len(line) == 7 and not blunder.has_property("BM")  # The user's own verdict stands.
    assert blunder.get("C") == f"my idea\n\nReview: Black A1 loses {losses[0]} points. {worst['best']} is better."
    better = [child.get_move() for child in before if child.has_property("C") and "better than A1" in child.get("C")]
    assert better == [("b", (int(worst["best"][1]) - 1, "ABCDEFGHJ".index(worst["best"][0])))]


def test_the_table_and_the_mark(go_rl, tmp_path):
    (tmp_path / "game.sgf").write_text(BLUNDER)
    _, output, _ = go_rl("review", tmp_path / "game.sgf", "--to", tmp_path / "out", "--visits", "8")
    assert output.splitlines()[2].split()[:3] == ["5", "Black", "A1"]
    blunder = sgf.Sgf_game.from_bytes((tmp_path / "out" / "game.sgf").read_bytes()).get_main_sequence()[5]
    assert (blunder.get("BM"), blunder.get("MA")) == (1, {(0, 0)})


def test_a_collection_may_mix_sizes_and_keeps_the_games_that_cannot_be_read(review, tmp_path):
    bad, small, broken = "(;SZ[25];B[aa])", "(;SZ[7];B[dd];W[];B[cc])", "(;SZ[9];B[ee];W[ee];B[cc])"
    games, messages = review({"all.sgf": bad + small + broken + BLUNDER, "notes.sgf": "no game"})
    assert len(games) == 3 and games[2]["mistakes"][0]["played"] == "A1"
    assert "all.sgf, game 1:" in messages and "notes.sgf:" in messages and "occupied point (move 2" in messages
    assert len(sgf_grammar.parse_sgf_collection((tmp_path / "out" / "all.sgf").read_bytes())) == 4


def test_files_with_one_name_replace_nothing(review, tmp_path):
    games = {"a/game.sgf": "(;SZ[9]PB[a])", "b/game.sgf": "(;SZ[9]PB[b])", "c/game-2.sgf": "(;SZ[9]PB[c])"}
    (out := tmp_path / "out").mkdir()
    (out / "game-3.sgf").write_text("(;SZ[9]PB[old])")
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("../game.sgf", "(;SZ[9]PB[d])")
    for _ in range(2):  # The same review is not written twice.
        review(games, *(tmp_path / "in" / name for name in ("a", "b", "c", "a")), tmp_path / "d.zip", "--to", out)
        names = {path.stem: read_sgf(path.read_bytes()).names[0] for path in out.iterdir()}
        assert names == {"game": "a", "game-2": "c", "game-3": "old", "game-4": "b", "game-5": "d"}


def test_a_folders_finished_files_are_skipped_until_they_or_the_options_change(review, tmp_path):
    def reviewed(files, *options):
        games, _ = review(files, tmp_path / "in", "--to", tmp_path / "out", *options)
        return [game["source"][-5:] for game in games]

    assert reviewed({"a.sgf": "(;SZ[9])"}) == ["a.sgf"]
    assert reviewed({"b.sgf": "(;SZ[9])"}) == ["b.sgf"]
    assert reviewed({}) == []
    assert reviewed({"a.sgf": "(;SZ[9]PB[Ada])"}) == ["a.sgf"]
    (tmp_path / "out" / "b.sgf").unlink()
    assert reviewed({}) == ["b.sgf"]
    assert reviewed({}, "--checkpoint", SHIPPED_SMALL) == ["a.sgf", "b.sgf"]


def test_subfolders_are_kept_and_earlier_results_are_not_reviewed(review, tmp_path):
    for count in (1, 0):
        games, _ = review({"may/game.sgf": "(;SZ[9])"}, tmp_path / "in", "--to", tmp_path / "in" / "done")
        assert len(games) == count and (tmp_path / "in" / "done" / "may" / "game.sgf").is_file()


@pytest.mark.parametrize(
    ("text", "to", "reason"), [(BLUNDER, ".", "would replace it"), ("no game", "out", "no game to review")]
)
def test_refusals_change_nothing(text, to, reason, go_rl, tmp_path):
    (tmp_path / "game.sgf").write_text(text)
    code, _, errors = go_rl("review", tmp_path / "game.sgf", "--to", tmp_path / to)
    assert (code, reason in errors) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


@pytest.mark.parametrize("rules", ["Japanese", "Chinese", ""])
def test_closing_passes_are_no_mistakes_although_dead_stones_stand(rules):
    record = read_sgf(walls(rules, ";W[aa];B[];W[]"))
    assert list(review_moves(record, first=1, visits=8)) == [None, None]


def test_under_tromp_taylor_rules_passing_with_a_dead_stone_inside_loses_the_territory():
    (passing,) = review_moves(read_sgf(walls("Tromp-Taylor", ";W[aa];B[];W[]")), first=2, visits=8)
    assert passing is None  # It wins.
    (passing,) = review_moves(read_sgf(walls("Tromp-Taylor", ";B[];W[aa];W[];B[]")), first=3, visits=8)
    assert passing.points_lost > 20


def test_an_early_pass_is_a_mistake_even_if_it_ends_the_game():
    _, white, black = review_moves(read_sgf(b"(;SZ[9]KM[7.5];B[ee];W[];B[])"), visits=8)
    assert white.points_lost > 5 and black.points_lost > 5


def review_of_a1(monkeypatch, leads, best=None, prior=0.1, visits=25):
    """By the searches' visits, `leads` are White's after A1, and `best` are Black's moves, whose prior is 0.3."""

    def analyse(agent, state, time_limit, visits):
        lead = leads[visits] if state.moves == ((0, 0),) else 0.0
        moves = ((best or {}).get(visits, 40), 0.3), (0, prior)
        candidates = [SimpleNamespace(action=action, prior=chance, line=(action,)) for action, chance in moves]
        yield SimpleNamespace(lead=lead, candidates=candidates)

    monkeypatch.setattr(PuctAgent, "analyse", analyse)
    (mistake,) = review_moves(read_sgf(b"(;SZ[9]KM[7.5];B[ai])"), visits=visits)
    return mistake


@pytest.mark.parametrize(
    ("unsearched", "longer", "listed"),
    [(9.0, 9.0, 6.0), (9.0, 3.0, 3.0), (9.0, 1.0, None), (1.0, 9.0, 3.5), (0.0, 3.0, None)],
)
def test_a_loss_counts_as_far_as_a_longer_search_and_the_network_confirm_it(unsearched, longer, listed, monkeypatch):
    mistake = review_of_a1(monkeypatch, {0: unsearched, 25: 6.0, 100: longer})
    assert (mistake and mistake.points_lost) == listed


def test_the_longer_search_chooses_the_better_move(monkeypatch):
    leads = {0: 6.0, 25: 6.0, 100: 6.0}
    assert review_of_a1(monkeypatch, leads, best={100: 30}).better == ((0, 30),)
    assert review_of_a1(monkeypatch, leads, best={100: 0}) is None


def test_only_a_long_search_overrules_the_network(monkeypatch):
    leads = {0: 4.0, 25: 6.0, 50: 6.0, 100: 6.0, 200: 6.0}
    assert review_of_a1(monkeypatch, leads, prior=0.4) is None
    assert review_of_a1(monkeypatch, leads, prior=0.4, visits=50).points_lost == 6


def test_a_better_move_that_is_missed_again_and_again_is_listed_once():
    better = [7, 7, 8, 7, 8, 7, 8]
    mistakes = [Mistake(n, Move(n % 2, 0), (Move(n % 2, action),), 2.0 + n) for n, action in enumerate(better, 1)]
    assert [each.number for each in costliest(mistakes)] == [7, 6, 5, 3]


def test_wasted_moves_are_listed_although_the_game_is_won():
    record = read_sgf(b"(;SZ[9]HA[5]KM[0.5]RU[Japanese]AB[cc][cg][ee][gc][gg];W[eg];B[ai];W[ge];B[ia];W[ce];B[aa])")
    lost = {each.number: each.points_lost for each in review_moves(record) if each}
    assert [lost[2], lost[4], lost[6]] == pytest.approx([16, 21, 14], abs=6)


def test_a_review_may_go_on_from_any_move():
    record = read_sgf(BLUNDER.encode())
    assert list(review_moves(record, visits=8))[4:] == list(review_moves(record, first=4, visits=8))


def test_an_assumed_komi_is_shown_and_can_be_changed(review, go_rl, tmp_path):
    files = {"known.sgf": BLUNDER, "unknown.sgf": BLUNDER.replace("KM[7.5]", "")}
    assert [(game["komi"], game["komi_assumed"]) for game in review(files)[0]] == [(7.5, False), (0, True)]
    (known, unknown), _ = review(files, tmp_path / "in", "--to", tmp_path / "other", "--komi", "7.5")
    assert (unknown["komi"], unknown["komi_assumed"], unknown["mistakes"]) == (7.5, True, known["mistakes"])
    assert "so 7.5 is assumed" in (tmp_path / "other" / "unknown.sgf").read_text()
    _, table, _ = go_rl("review", tmp_path / "in", "--to", tmp_path / "third", "--visits", "8")
    assert table.count("so 0 is assumed. Give another with --komi") == 1
