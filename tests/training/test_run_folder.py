import numpy as np
from helpers import random_records

from go_rl import load_game
from go_rl.training.setup.folder import MOST_SNAPSHOTS, GameArchive, RunFolder


def test_snapshots_stay_few_and_evenly_spread(tmp_path, monkeypatch):
    monkeypatch.setattr("go_rl.training.setup.folder.save_checkpoint", lambda network, path, **progress: path.touch())
    (tmp_path / "snapshots").mkdir()
    (tmp_path / "snapshots" / "my-best.pt").touch()
    for step in range(1, 201):
        RunFolder(tmp_path).save_snapshot(None, step, 0)
    steps = sorted(int(path.stem[5:]) for path in tmp_path.glob("snapshots/step-*"))
    assert (len(steps), steps[0], steps[-1]) == (MOST_SNAPSHOTS, 1, 200)
    assert np.diff(steps).max() <= 2 * 200 / MOST_SNAPSHOTS
    assert (tmp_path / "snapshots" / "my-best.pt").exists()


def test_the_oldest_games_make_room(tmp_path, caplog):
    for name in ("small-games/000001.sgf", "games/000002.sgf", "games/000003.sgf", "games/000004.sgf", "games/my.sgf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(400))
    GameArchive(tmp_path, load_game(), megabytes=0.001).flush()
    assert {path.stem for path in tmp_path.rglob("*.sgf")} == {"000003", "000004", "my"}
    assert caplog.text.count("the oldest files are deleted") == 1


def test_games_are_written_by_flush_alone_and_sorted_by_board(tmp_path):
    archive = GameArchive(tmp_path, load_game("go:size=5"), megabytes=1)
    archive.add(random_records(load_game("go:size=3"), 1) + random_records(load_game("go:size=5"), 2))
    assert (archive.state_dict(), list(tmp_path.iterdir())) == ({"files": 0}, [])
    archive.flush()
    games = {path.parent.name: len(path.read_text().splitlines()) for path in tmp_path.glob("*/*.sgf")}
    assert (archive.state_dict(), games) == ({"files": 2}, {"small-games": 1, "games": 2})
