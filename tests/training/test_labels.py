"""A record's labels agree with its input, and held-out games are really unseen."""

import dataclasses

import numpy as np
import pytest
from helpers import random_records

import go_rl as library
from go_rl.games import Move
from go_rl.games.go.game import go_batch, state_for_search
from go_rl.games.go.planes import KOMI
from go_rl.games.symmetry import SYMMETRIES, transform
from go_rl.records.collection import Collection, Filters
from go_rl.records.sgf import read_sgf
from go_rl.training.data.dataset import Dataset

GAME = library.load_game()
WALLS = "".join(f";W[f{row}];B[e{row}]" for row in "ihgfedcba")  # Black has 45 points, and White 36.


def samples_of(sgf):
    dataset = Dataset(GAME, GAME.default_encoder, [read_sgf(sgf.encode())], endings=True)
    return dataset.samples(np.arange(len(dataset)))


def komis(samples):
    return (np.abs(samples.planes[:, KOMI, 0, 0]) / 4).tolist()


@pytest.mark.parametrize(
    ("root", "is_learned"),
    [
        ("", False),
        ("KM[]RU[Tromp-Taylor]", False),
        ("KM[0.5]", False),
        ("KM[0.5]HA[2]AB[cc][gg]RU[Chinese]", False),
        ("KM[0.5]RU[Tromp-Taylor]", True),
        ("KM[5.5]", True),
    ],
)
def test_a_result_is_learned_only_if_the_komi_was_known_and_fair(root, is_learned):
    samples = samples_of(f"(;SZ[9]RE[B+R]{root}{WALLS})")
    assert set(np.isfinite([samples.values, samples.ownership[:, 0]]).flat) == {is_learned}
    assert samples.policies.sum(axis=1).tolist() == [1] * 18


@pytest.mark.parametrize(("rules", "komi"), [("AGA", 8.5), ("NZ", 5.5)])
def test_other_area_rules_give_white_less_for_a_handicap(rules, komi):
    assert set(komis(samples_of(f"(;SZ[9]HA[4]KM[5.5]RU[{rules}]RE[B+R]AB[cg][cc][be][de]{WALLS})"))) == {komi}


def test_chinese_rules_give_white_a_point_for_each_handicap_stone():
    samples = samples_of(f"(;SZ[9]HA[4]KM[5.5]RU[Chinese]RE[W+0.5]AB[cg][cc][be][de]{WALLS};W[];B[])")
    assert set(komis(samples)) == {9.5}
    assert (samples.values[1], samples.ownership[1].sum(), samples.leads[1]) == pytest.approx((-1, 9, -0.5))


def test_a_japanese_record_has_the_komi_that_an_agent_searches_with():
    sgf = f"(;SZ[9]HA[2]KM[5.5]RU[Japanese]RE[B+0.5]AB[cg][cc]{WALLS};W[];B[aa];W[];B[])"
    states = list(read_sgf(sgf.encode()).states(library.load_game("go:rules=japanese")))[:-1]
    samples = samples_of(sgf)
    assert komis(samples) == [go_batch(state_for_search(state)).arrays[-1].item() for state in states]
    assert (komis(samples)[0], komis(samples)[-1]) == (7, 9)  # Black's extra stone has cost it a point.


@pytest.mark.parametrize("passes", ["", ";B[];W[]"])
def test_the_count_of_an_unfinished_board_is_no_ownership(passes):
    moves = ";B[ee];W[ai];B[cf];W[ia];B[gf];W[aa];B[dc];W[ii];B[gc];W[bi]"
    samples = samples_of(f"(;SZ[9]KM[7.5]RU[Chinese]RE[W+7.5]{moves}{passes})")
    assert (np.isnan(samples.ownership).all(), samples.values[0]) == (True, -1)


def test_turned_copies_and_those_without_the_last_passes_are_one_game(tmp_path):
    (record,) = random_records(GAME, 1, length=12, seed=1)
    copies = []
    for symmetry in range(SYMMETRIES):
        image = transform(np.arange(82), 9, symmetry)
        moves = [*((player, image[action]) for player, action in record.moves), *[(0, 81), (1, 81)][: symmetry % 3]]
        setup = tuple(Move(0, int(image[point])) for point in sorted(set(range(81)) - set(record.moves[:, 1]))[:2])
        copies.append(dataclasses.replace(record, moves=np.array(moves, np.int16), setup=setup))
    library.write_records([*copies, record], tmp_path / "games.sgf")
    assert Collection([tmp_path / "games.sgf"]).choose(9, Filters()).tolist() == [0, 8]


def test_the_marks_that_checkpoints_store_never_change(tmp_path):
    (tmp_path / "game.sgf").write_text(f"(;SZ[9]AB[cg][cc]{WALLS})")
    assert Collection([tmp_path / "game.sgf"]).marks(np.arange(1)).tolist() == [-922182895]


@pytest.mark.parametrize(("games", "share", "held_out"), [(50, 0.02, 5), (2, 0.02, 1), (1, 0.5, 0), (50, 0, 0)])
def test_even_a_few_games_hold_some_out(games_file, games, share, held_out):
    assert len(Collection([games_file]).split(np.arange(games), share)[1]) == held_out


@pytest.mark.parametrize("name", ["Ada", "ada", "李昌镐"])
def test_a_player_is_found_by_name(tmp_path, name):
    roots = "PB[Ada]PW[李昌镐]", "PB[Bo]PW[Adam]", "PB[李昌镐 (2700)]PW[Ada (2100)]"
    text = "".join(f"(;SZ[9]CA[UTF-8]{root};B[{point}])" for root, point in zip(roots, ("aa", "bb", "cc"), strict=True))
    (tmp_path / "games.sgf").write_text(text, encoding="utf-8")
    assert Collection([tmp_path / "games.sgf"]).choose(9, Filters(player=name)).tolist() == [0, 2]
