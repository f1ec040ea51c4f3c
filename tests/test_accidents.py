"""A busy machine, a closed terminal, a full disk, a damaged cache, and files that change during an event."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from go_rl import learn, load_agent, load_game, play_match, play_tournament
from go_rl.arena.entrants import read_entrants
from go_rl.arena.isolation import IsolatedPlayer, ProcessOptions
from go_rl.arena.referee import LocalPlayer
from go_rl.common import logs, processes
from go_rl.common.errors import InputError
from go_rl.nets.backends import devices
from go_rl.nets.checkpoint import save_checkpoint
from go_rl.nets.network import Network, NetworkConfig
from go_rl.training import schedule
from go_rl.training.actors.cluster import place_actors
from go_rl.training.learner import Learner
from go_rl.training.parallel.threads import ThreadTuner

TINY = ["--set", "network.blocks=1", "--set", "network.channels=8"]
FIRST_MOVE = """
class Agent:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit):
        return state.legal_actions()[0]
"""
KERNEL = """
from go_rl.common.jit import compile_seconds, kernel

@kernel
def twice(number):
    return 2 * number

print(twice(21), compile_seconds() > 0)
"""

needs_dev_full = pytest.mark.skipif(not Path("/dev/full").is_char_device(), reason="there is no device that is full")


def save_network(path, seed):
    torch.manual_seed(seed)
    network = Network(load_game("go:size=5"), NetworkConfig(blocks=1, channels=8))
    for parameter in network.module.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    save_checkpoint(network, path)


# Threads and devices


@pytest.mark.parametrize(("variable", "expected"), [("", 4), ("2", 2), ("3,1", 3), ("64", 4), ("many", 4), ("0", 1)])
def test_threads_follow_physical_cores_and_omp_num_threads(monkeypatch, variable, expected):
    monkeypatch.setattr(processes, "usable_cores", lambda: list(range(8)))
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 8 if logical else 4)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert (processes.core_count(), processes.thread_count()) == (4, expected)


def test_training_drops_to_one_thread_while_the_machine_is_busy_and_then_recovers(monkeypatch):
    now, counts = [0.0], []
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    tuner = ThreadTuner({1, 2}, clock=lambda: now[0])

    def steps_in_a_minute(step_seconds):
        end, steps = now[0] + 60, 0
        while now[0] < end:
            with tuner.timing_step():
                now[0] += step_seconds[counts[-1]]
            steps += 1
        return steps

    idle, busy = {1: 0.05, 2: 0.03}, {1: 0.05, 2: 0.7}
    assert steps_in_a_minute(idle) > 0.95 * 60 / 0.03
    assert steps_in_a_minute(busy) > 0.95 * 60 / 0.05
    steps_in_a_minute(idle)
    assert steps_in_a_minute(idle) > 0.95 * 60 / 0.03


def test_a_paused_run_soon_has_all_its_threads_again(monkeypatch):
    now, counts = [0.0], []
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    tuner = ThreadTuner({1, 2}, clock=lambda: now[0])
    for step in range(20):
        counts.append(tuner.count)
        with tuner.timing_step():
            now[0] += 600 if step == 10 else 1 / tuner.count
    assert (counts[10], counts[11], counts[14:]) == (2, 1, [2] * 6)


def test_a_period_of_small_boards_does_not_make_one_thread_seem_faster(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    tuner = ThreadTuner({1, 2}, clock=lambda: now[0])
    while now[0] < 10:
        points = 81 if tuner.count == 1 else 361
        with tuner.timing_step(work=points):
            now[0] += 0.001 * points / tuner.count
    assert tuner.count == 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a GPU that does not work")
def test_auto_falls_back_from_an_unusable_gpu_but_a_named_device_does_not(go_rl, monkeypatch, checkpoint, games_file):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    logs.warn_once.cache_clear()
    code, _, errors = go_rl("evaluate", checkpoint, "--data", games_file)
    assert code == 0 and "Using the CPU, since device 'cuda' is not available" in errors
    assert devices.find_device().type == "cpu"
    code, _, errors = go_rl("evaluate", checkpoint, "--data", games_file, "--device", "cuda")
    assert code == 1 and "'cuda' is not available" in errors


@pytest.mark.parametrize(
    ("asked", "room", "gpus", "expected"),
    [
        (None, {"head": 0, "a": 8, "b": 8}, {"head": 1, "a": 0, "b": 0}, (16, 0)),
        (None, {"head": 0, "a": 4, "b": 8}, {"head": 1, "a": 1, "b": 0}, (4, 0.25)),
        (None, {"a": 2, "b": 8}, {"a": 2, "b": 1}, (10, 0.125)),
        (3, {"a": 2, "b": 8}, {"a": 2, "b": 1}, (3, 1)),
        (None, {"a": 4}, {}, (4, 0)),
    ],
)
def test_ray_actors_ask_only_for_gpus_of_nodes_that_have_room_for_them(asked, room, gpus, expected):
    assert place_actors(asked, room, gpus) == expected


# Files that change


@pytest.mark.parametrize("isolated", [False, True])
def test_a_player_keeps_the_network_that_the_event_started_with(tmp_path, isolated):
    game, path, name = load_game("go:size=5"), tmp_path / "latest.pt", f"policy:checkpoint={tmp_path / 'latest.pt'}"

    def line(move):
        state = game.initial_state()
        for _ in range(8):
            state = state if state.is_terminal else state.play(move(state))
        return state.moves

    save_network(path, seed=0)
    expected, (entrant,) = line(load_agent(name, game, 0).get_move), read_entrants([name])
    save_network(path, seed=1)
    assert line(load_agent(name, game, 0).get_move) != expected
    player = LocalPlayer(entrant.spec, game, entrant.contents)
    if isolated:
        player = IsolatedPlayer(entrant, game, ProcessOptions(60, 2))
    try:
        player.begin(0, None)
        assert line(lambda state: player.move(state, None)[0]) == expected
    finally:
        player.close()


def test_an_event_outlives_the_deletion_of_its_files(tmp_path):
    save_network(tmp_path / "snapshot.pt", seed=0)
    learn("patterns", "go:size=5", 1, file=tmp_path / "learner.db")

    class Deleter:
        def get_move(self, state, time_limit):
            for path in tmp_path.iterdir():
                path.unlink()
            return state.legal_actions()[-1]

    agents = [Deleter(), f"policy:checkpoint={tmp_path / 'snapshot.pt'}", f"patterns:file={tmp_path / 'learner.db'}"]
    results = play_tournament(agents, game="go:size=5", games=2, gauntlet=True)
    assert not any(tmp_path.iterdir())
    assert (results.summary()["games"], results.summary()["forfeits"]) == (4, 0)


def test_a_resumed_tournament_names_a_changed_file_and_plays_that_agent_anew(go_rl, tmp_path):
    def resume():
        agents = "random", "greedy", f"policy:checkpoint={tmp_path / 'latest.pt'}"
        code, _, errors = go_rl("tournament", *agents, "--game", "go:size=5", "--games", 1, "--run", tmp_path / "run")
        assert code == 0
        return errors, len(list((tmp_path / "run" / "games").iterdir()))

    save_network(tmp_path / "latest.pt", seed=0)
    first = (tmp_path / "latest.pt").read_bytes()
    assert resume() == resume() == ("", 3)
    save_network(tmp_path / "latest.pt", seed=1)
    errors, games = resume()
    assert f"{tmp_path / 'latest.pt'} has changed" in errors and "Left out" not in errors and games == 5
    (tmp_path / "latest.pt").write_bytes(first)
    assert resume() == ("", 5)


@pytest.mark.parametrize("name", ["python:{}:Agent", "greedy:heuristic=python:{}:Agent"])
def test_an_agents_python_file_is_among_its_files(tmp_path, name):
    (tmp_path / "agent.py").write_text(FIRST_MOVE)
    (entrant,) = read_entrants([name.format(tmp_path / "agent.py")])
    assert [path.name for path in entrant.contents] == ["agent.py"]


def test_a_path_may_hold_commas_and_equals_signs(tmp_path, checkpoint):
    game, folder = load_game("go:size=5"), tmp_path / "lr=0.1,bs=64,visits=3"
    folder.mkdir()
    shutil.copy(checkpoint, folder / "latest.pt")
    agent = load_agent(f"puct:checkpoint={folder / 'latest.pt'},visits=7", game)
    assert list(agent.analyse(game.initial_state()))[-1].visits == 7
    with pytest.raises(InputError, match="A comma starts a new option"):
        load_agent(f"puct:checkpoint={folder / 'missing.pt'}", game)


# Runs


def test_compiling_is_not_training_time(go_rl, tmp_path, games_file, monkeypatch):
    now, compiled, step = [0.0], [0.0], Learner.step

    def slow_step(learner, *arguments):
        compiling = 100 if learner.steps == 0 else 0
        now[0], compiled[0] = now[0] + 1 + compiling, compiled[0] + compiling
        step(learner, *arguments)

    monkeypatch.setattr(schedule, "time", type("Clock", (), {"perf_counter": lambda: now[0]}))
    monkeypatch.setattr(schedule, "compile_seconds", lambda: compiled[0])
    monkeypatch.setattr(Learner, "step", slow_step)
    code, _, errors = go_rl("train-supervised", "--run", tmp_path, "--data", games_file, "--minutes", 0.05, *TINY)
    assert code == 0 and "Trained on 384 samples" in errors


def test_a_run_that_learned_nothing_fails_until_it_is_extended(go_rl, tmp_path):
    command = "train-selfplay", "--run", tmp_path, "--game", "tictactoe", "--actors", 0, *TINY
    for _ in range(2):
        code, _, errors = go_rl(*command, "--minutes", 1e-6)
        assert code == 1 and "learned nothing" in errors and "Trained on" not in errors
    assert go_rl(*command, "--set", "steps=1")[0] == 0


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="there is no SIGHUP")
@pytest.mark.parametrize(("handler", "code", "steps"), [(lambda *_: None, 130, 3), (signal.SIG_IGN, 0, 5)])
def test_closing_the_terminal_saves_except_under_nohup(go_rl, tmp_path, games_file, monkeypatch, handler, code, steps):
    step = Learner.step

    def fail(text):
        raise OSError(5, "Input/output error")

    def hang_up(learner, *arguments):
        step(learner, *arguments)
        if learner.steps == 3:
            monkeypatch.setattr(sys.stderr, "write", fail)
            signal.raise_signal(signal.SIGHUP)

    monkeypatch.setattr(Learner, "step", hang_up)
    with processes.handling(signal.SIGHUP, handler):
        assert go_rl("train-supervised", "--run", tmp_path, "--data", games_file, "--set", "steps=5", *TINY)[0] == code
    assert torch.load(tmp_path / "state.pt")["learner"]["steps"] == steps


# A full disk


@needs_dev_full
def test_results_are_printed_although_the_csv_cannot_be_written(go_rl):
    code, output, errors = go_rl("match", "random", "greedy", "--game", "tictactoe", "--json", "--csv", "/dev/full")
    assert code == 1 and json.loads(output)["games"] == 20
    assert f"No space left on device: {str(Path('/dev/full'))!r}" in errors


@needs_dev_full
def test_from_python_the_error_carries_the_results():
    with pytest.raises(OSError, match=r"dev.+full") as raised:
        play_match("random", "greedy", game="tictactoe", games=4, csv="/dev/full")
    assert raised.value.results.tally().games == 4


# numba's cache


def run_kernel(folder, **environment):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")} | environment
    done = subprocess.run([sys.executable, folder / "script.py"], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split(), done.stderr


@pytest.mark.slow
def test_a_damaged_kernel_cache_is_compiled_again_and_mended(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL)
    assert run_kernel(tmp_path)[0] == ["42", "True"]
    for pattern, damage in (("*.nbi", lambda data: b""), ("*.nbc", lambda data: data[:999] + bytes(9) + data[1008:])):
        (path,) = (tmp_path / "__pycache__").glob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert run_kernel(tmp_path)[0] == ["42", "True"]
    assert run_kernel(tmp_path)[0] == ["42", "False"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not find its cache folder by a variable")
def test_kernels_run_where_no_cache_can_be_kept(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # Even root cannot make a folder where a file is.
    blocked = str(tmp_path / "__pycache__" / "home")
    output, errors = run_kernel(tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked)
    assert output[0] == "42" and "NUMBA_CACHE_DIR" in errors


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (2, 1), (8, 7)])
def test_a_run_that_must_repeat_leaves_a_core_free(go_rl, tmp_path, games_file, monkeypatch, cores, threads):
    counts = []
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("go_rl.training.parallel.distributed.core_count", lambda: cores)
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    assert go_rl("train-supervised", "--run", tmp_path / "run", "--data", games_file, "--set", "steps=1")[0] == 0
    assert counts[-1] == threads


@pytest.mark.parametrize(("length", "threads"), [(["--set", "steps=1"], 1), (["--minutes", "1"], 4)])
def test_self_play_in_one_process_takes_every_core_unless_it_must_repeat(go_rl, tmp_path, monkeypatch, length, threads):
    counts = []

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("go_rl.training.parallel.distributed.core_count", lambda: 4)
    monkeypatch.setattr("go_rl.training.actors.start.InProcessActor", interrupt)
    monkeypatch.setattr(Learner, "use_threads", lambda self, most: counts.append(most))
    options = ["--game", "go:size=3", "--actors", "0", "--set", "device=cpu", *TINY, *length]
    go_rl("train-selfplay", "--run", tmp_path / "run", *options)
    assert counts[-1] == threads
