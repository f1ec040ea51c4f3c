"""Runs that grow, and defaults that follow the machine."""

import math
from types import SimpleNamespace

import pytest
import torch
from run_helpers import ON_CPU, same_weights, state_of

from go_rl.common.settings import as_table, override
from go_rl.games import Go
from go_rl.nets.checkpoint import load_checkpoint
from go_rl.training import config, speed
from go_rl.training import growth as growth_module
from go_rl.training.actors import games as selfplay
from go_rl.training.config import Config
from go_rl.training.growth import Growth
from go_rl.training.setup import plan

FEW_GAMES = ["--game", "go:size=6", *ON_CPU, "--set", "selfplay.games=4", "--set", "selfplay.small_share=0"]
SMALL = [*FEW_GAMES, "--set", "learner.batch_size=16"]


@pytest.fixture
def stages(monkeypatch):
    """The second begins after 10 steps."""
    first = {"network": {"blocks": 1, "channels": 8}, "search": {"simulations": 3}}
    second = {"network": {"blocks": 2, "channels": 16}, "search": {"simulations": 5}}
    monkeypatch.setattr(config, "_STAGES", {0: first, 160: second})


def shape_and_search(run):
    return str(load_checkpoint(run / "latest.pt").config), state_of(run)["config"]["search.simulations"]


def test_a_run_grows_unless_it_is_nearly_over_and_then_does_when_extended(go_rl, tmp_path, stages):
    runs = tmp_path / "one", tmp_path / "two"
    for run in runs:
        command = ["train-selfplay", "--run", run, *SMALL, "--actors", 0]
        assert go_rl(*command, "--set", "steps=12")[0] == 0
        assert shape_and_search(run) == ("1x8", 3)
        assert "The network grows to 2x16" in go_rl(*command, "--set", "steps=90")[2]
        assert shape_and_search(run) == ("2x16", 5)
    assert same_weights(*runs)
    assert go_rl(*command, "--set", "steps=95", "--set", "search.simulations=2")[0] == 0
    assert shape_and_search(run) == ("2x16", 2)


@pytest.mark.slow
def test_actors_follow_a_growing_network(go_rl, tmp_path, stages):
    code, _, errors = go_rl(
        "train-selfplay", "--run", tmp_path, *SMALL, "--set", "steps=300", "--set", "selfplay.reuse=0.5"
    )
    assert (code, "is lost" in errors, shape_and_search(tmp_path)[0]) == (0, False, "2x16")


def test_later_stages_change_only_what_the_first_one_names():
    assert config.stage_settings(math.inf).keys() == config.stage_settings(0).keys()
    assert as_table(override(Config(), config.stage_settings(math.inf)))["network.blocks"] == 8


def test_a_new_stage_reaches_the_games_in_progress(go_rl, tmp_path, stages, monkeypatch):
    config._STAGES[0]["selfplay"] = {"search_value_share": 0.0}
    config._STAGES[160]["selfplay"] = {"search_value_share": 1.0}
    shares, targets = [], selfplay.value_targets
    monkeypatch.setattr(
        selfplay, "value_targets", lambda *each: shares.append(each[2].search_value_share) or targets(*each)
    )
    assert go_rl("train-selfplay", "--run", tmp_path, *SMALL, "--actors", 0, "--set", "steps=90")[0] == 0
    assert (shares[0], shares[-1]) == (0, 1)


def test_the_samples_of_a_growing_batch_are_counted(go_rl, tmp_path, stages):
    config._STAGES[0]["learner"], config._STAGES[160]["learner"] = {"batch_size": 16}, {"batch_size": 32}
    assert go_rl("train-selfplay", "--run", tmp_path, *FEW_GAMES, "--actors", 0, "--set", "steps=90")[0] == 0
    state = state_of(tmp_path)
    assert 90 * 16 < state["samples_used"] == state["learner"]["samples_seen"] < 90 * 32


@pytest.mark.parametrize(("minutes", "on_small_boards"), [(2, 0.9), (20, 2), (480, 2)])
def test_small_boards_take_no_longer_in_a_long_run(minutes, on_small_boards):
    settings = config.default_config("self-play", Go(), minutes, torch.device("cpu"), from_scratch=True, power=2)
    assert minutes * settings.selfplay.small_share == pytest.approx(on_small_boards, rel=0.02)


def test_what_the_user_sets_does_not_grow(go_rl, tmp_path, stages):
    command = ["train-selfplay", "--run", tmp_path, *SMALL, "--actors", 0, "--set", "network.blocks=1"]
    assert go_rl(*command, "--set", "steps=90")[0] == 0
    assert shape_and_search(tmp_path) == ("1x8", 5)


@pytest.mark.parametrize(("evaluations", "simulations"), [(1, 3), (3, 6), (100, 12)])
def test_spare_actor_time_buys_simulations(stages, evaluations, simulations):
    """Actors make so many evaluations in the time that the learner takes for a sample."""
    growth, settings = (
        Growth(config.stage_settings(0)),
        override(Config(), config.stage_settings(0) | {"selfplay.reuse": 2 / growth_module._WANTED_REUSE}),
    )
    replay = SimpleNamespace(samples_used=0, positions_added=0)
    for _ in range(200):
        replay.samples_used += 10_000
        replay.positions_added += 10_000 * evaluations // settings.search.simulations
        settings = growth.next_config(settings, SimpleNamespace(progress=0.9), replay, timed=True)
    assert settings.search.simulations == simulations


def test_a_faster_machine_gets_a_larger_network_unless_the_run_must_repeat(monkeypatch, tmp_path):
    def size(core_speed, **settings):
        monkeypatch.setattr(plan, "core_speed", lambda: core_speed)
        request = plan.Request(tmp_path, settings={"device": "cpu", **settings}, minutes=5)
        network = plan.plan_run(request, "supervised", {}, [], lambda _: plan.stored_game("go", None, tmp_path))[1]
        return sum(each.numel() for each in network.module.parameters())

    assert size(0.01) < size(100)
    assert size(0.01, steps=5) == size(100, steps=5)


def test_measuring_the_speed_disturbs_nothing():
    before = torch.get_rng_state().tolist(), torch.get_num_threads()
    assert speed.core_speed.__wrapped__() > 0
    assert (torch.get_rng_state().tolist(), torch.get_num_threads()) == before
