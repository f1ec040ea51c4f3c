"""Records' labels, and the dataset for users' own loops."""

import numpy as np
import pytest
import torch
from helpers import ROOT, play
from torch.utils.data import DataLoader, Subset, default_collate

import go_rl

GAMES = """
(;SZ[9]KM[7.5]RU[Chinese]RE[B+73.5];B[bi];W[];B[])
(;SZ[9]KM[6.5]RU[Japanese]RE[W+2.5];B[ee];W[cc])
(;SZ[9]KM[6.5]RU[Japanese]RE[W+R]AB[gg];W[ee])
(;SZ[9]KM[7]RE[B+T];B[dd])
(;SZ[9]KM[7]RE[0];B[de])
(;SZ[9];B[df])
(;SZ[13]RE[B+R];B[dd])
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "games.sgf").write_text(GAMES)
    return tmp_path / "games.sgf"


def everything(dataset, **options):
    return next(iter(DataLoader(dataset, len(dataset), **options)))


def test_records_have_their_recorded_labels_also_after_writing(path, tmp_path):
    records = go_rl.read_records(path)
    go_rl.write_records(records, tmp_path / "again.sgf")
    again = go_rl.read_records(tmp_path / "again.sgf")
    for each in (records, again):
        assert [record.winner for record in each] == [0, 1, 1, 0, None, None]
        assert [record.score for record in each] == [73.5, -2.5, None, None, 0, None]
        assert [(player, action) for player, action in each[1].moves] == [(0, 40), (1, 56)]
    assert {record.source for record in records} == {str(path)}
    one, other = (everything(go_rl.PositionDataset(each, augment=False)) for each in (records, again))
    torch.testing.assert_close(one, other, equal_nan=True)
    assert [record.size for record in go_rl.read_records(path, size=13)] == [13]


def test_items_are_for_the_player_to_move_and_nan_where_unknown(path):
    dataset = go_rl.PositionDataset(go_rl.read_records(path), augment=False)
    batch = everything(dataset)
    assert list(batch) == ["planes", "legal", "policy", "value", "ownership"]
    np.testing.assert_array_equal(batch["value"], [1, -1, 1, -1, 1, 1, np.nan, 0, np.nan])
    area = batch["ownership"].sum(dim=1)
    assert area[:3].tolist() == [81, -81, 81]
    assert area[3:].isnan().all()  # These boards are too empty to show it.
    assert (batch["policy"].sum(dim=1) == 1).all() and batch["policy"][0, 1] == 1
    assert np.array_equal(dataset[1]["planes"], play("B1").observe())
    assert np.flatnonzero(dataset[1]["legal"]).tolist() == play("B1").legal_actions()
    assert (len(list(dataset)), dataset[-1]["policy"].argmax()) == (9, 30)


def test_a_loader_of_a_subset_or_with_its_own_collate_function_gets_the_same_items(path):
    dataset = go_rl.PositionDataset(go_rl.read_records(path), augment=False)
    expected = default_collate([dataset[index] for index in (4, 0, 2)])
    subset = Subset(dataset, [4, 0, 2])
    for found in (everything(subset), everything(subset, collate_fn=lambda items: default_collate(items[:]))):
        torch.testing.assert_close(found, expected, equal_nan=True)


def test_symmetries_move_a_users_planes_with_the_targets(path):
    def next_to_a1(batch):
        planes = np.zeros((len(batch), 1, 9, 9))
        planes[:, 0, 0, 1] = 1
        return planes

    torch.manual_seed(0)
    dataset = go_rl.PositionDataset(go_rl.read_records(path), next_to_a1)
    items = [dataset[0] for _ in range(100)]
    assert all(item["planes"].argmax() == item["policy"].argmax() for item in items)
    assert len({int(item["policy"].argmax()) for item in items}) == 8


@pytest.mark.slow
def test_workers_load_a_named_encoder_and_draw_different_symmetries(path):
    dataset = go_rl.PositionDataset(go_rl.read_records(path), f"python:{ROOT}/examples/four_planes.py:encode")
    torch.manual_seed(0)
    loader = DataLoader(dataset, 1, sampler=[0] * 16, num_workers=2, multiprocessing_context="spawn")
    moves = [int(batch["policy"].argmax()) for batch in loader]
    assert moves[::2] != moves[1::2]  # The workers take turns.


def test_records_of_several_sizes_or_of_none_are_refused(path):
    with pytest.raises(ValueError, match=r"sizes \[9, 13\]"):
        go_rl.PositionDataset(go_rl.read_records(path) + go_rl.read_records(path, size=13))
    with pytest.raises(ValueError, match="there are none"):
        go_rl.PositionDataset([])
