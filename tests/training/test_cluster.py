"""Real Ray, with every node on loopback."""

import contextlib
import dataclasses
import importlib.util
import ipaddress
import secrets
import socket
import sys

import pytest
from helpers import ROOT
from run_helpers import ON_CPU, TINY, has_learned_past, kill_and_see_nothing_stay, started, wait_until

from go_rl import load_agent, load_game
from go_rl.training.actors import cluster
from go_rl.training.actors.pool import ActorPool
from go_rl.training.learner import Learner

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="the extra `cluster` is not installed")


@pytest.fixture(autouse=True)
def own_token(monkeypatch):
    """Otherwise Ray would keep one in the home folder."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))


def test_without_the_extra_one_line_says_so(go_rl, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    code, _, errors = go_rl("train-selfplay", "--run", tmp_path / "run", "--ray", "local")
    assert (code, errors.count("\n"), "extra `cluster`" in errors, list(tmp_path.iterdir())) == (1, 1, True, [])


@needs_ray
@pytest.mark.parametrize("listening", [False, True])
def test_an_address_without_ray_gets_one_line(go_rl, tmp_path, monkeypatch, listening):
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        address = f"127.0.0.1:{own.getsockname()[1]}"
        code, _, errors = go_rl("train-selfplay", "--run", tmp_path / "run", "--ray", address)
    assert (code, errors, list(tmp_path.iterdir())) == (1, f"go-rl: no Ray cluster answers at {address}\n", [])


@needs_ray
@pytest.mark.slow
def test_ray_local_plays_a_users_network_keeps_to_loopback_and_ends_with_its_run(tmp_path):
    run = tmp_path / "run"
    arguments = ["--run", run, "--game", "tictactoe", *TINY, "--ray", "local", "--actors", 1]
    arguments += ["--set", f"network.architecture=python:{ROOT}/examples/transformer.py:Transformer"]
    arguments += ["--set", f"network.encoder=python:{ROOT}/examples/four_planes.py:encode"]
    with started([sys.executable, "-m", "go_rl", "train-selfplay", *arguments], tmp_path / "log") as process:
        wait_until(lambda: process.poll() is not None or has_learned_past(run, 0))
        assert process.poll() is None, (tmp_path / "log").read_text()
        processes = [process, *process.children(recursive=True)]
        ends = [end for each in processes for link in each.net_connections() for end in (link.laddr, link.raddr) if end]
        addresses = {ipaddress.ip_address(end.ip.removeprefix("::ffff:")) for end in ends}
        assert addresses and all(address.is_loopback for address in addresses)
        assert not any("dashboard.py" in " ".join(each.cmdline()) for each in processes)
        kill_and_see_nothing_stay(process)


def share_of_wins_taken(agent, game):
    """Of the tic-tac-toe positions in which the first player can win with its third stone."""
    states = [game.initial_state()]
    for _ in range(4):
        states = {frozenset(each.moves): each for state in states for each in map(state.play, state.legal_actions())}
        states = states.values()
    chances = [state for state in states if any(state.play(each).is_terminal for each in state.legal_actions())]
    return sum(state.play(agent.get_move(state)).is_terminal for state in chances) / len(chances)


@needs_ray
@pytest.mark.slow
def test_two_nodes_learn_tictactoe_while_one_is_killed(go_rl, tmp_path, monkeypatch):
    pools, step, playing = [], Learner.step, set()  # the actors that have sent games

    def wait_for_players(count):
        """Until so many actors, including those that were lost, have sent games."""
        wait_until(lambda: pools[0].collect(0) and len(playing) >= count)

    def step_and_meddle(learner, *arguments):
        step(learner, *arguments)
        if learner.steps == 50:
            wait_for_players(2)  # A node has room for one actor.
            nodes.remove_node(second, allow_graceful=False)
        if learner.steps == 100:
            nodes.add_node(num_cpus=1)
            wait_for_players(3)

    def watched_pool(hosts, *arguments, **options):
        @contextlib.contextmanager
        def start():
            with hosts.start() as submit:

                def note(done):
                    if not done.exception() and done.result().records:
                        playing.add(submit)

                def watched_submit(*task):
                    future = submit(*task)
                    future.add_done_callback(note)
                    return future

                yield watched_submit

        pools.append(ActorPool(dataclasses.replace(hosts, start=start), *arguments, **options))
        return pools[0]

    monkeypatch.setattr("go_rl.training.actors.start.ActorPool", watched_pool)
    monkeypatch.setattr(Learner, "step", step_and_meddle)
    with cluster.private_ray():
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            head, second = nodes.add_node(num_cpus=1, include_dashboard=False), nodes.add_node(num_cpus=1)
            assert {head.node_ip_address, second.node_ip_address} == {"127.0.0.1"}
            options = ["--game", "tictactoe", *ON_CPU, "--set", "steps=300", "--ray", nodes.address]
            code, _, errors = go_rl("train-selfplay", "--run", tmp_path / "run", *options)
        finally:
            nodes.shutdown()
    assert (code, "is replaced" in errors) == (0, True), errors
    # The run depends on timing, so the bar is far from both chance, 20%, and the usual result, over 95%.
    game = load_game("tictactoe")
    assert share_of_wins_taken(load_agent(f"policy:checkpoint={tmp_path / 'run' / 'latest.pt'}", game), game) > 0.6
