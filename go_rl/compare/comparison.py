"""`go-rl compare`: train variants of a run with several seeds each, and rate them against the first variant."""

import itertools
import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from go_rl.agents.networks import LoadedNetwork
from go_rl.arena.network_match import play_networks
from go_rl.arena.openings import random_opening
from go_rl.common.errors import InputError
from go_rl.compare.comparison_file import ComparisonFile, Match, open_comparison_file
from go_rl.compare.report import Matches, Run, Summary, save_report, summarise
from go_rl.games import Game, require_go
from go_rl.nets.backends.evaluators import cpu_evaluator
from go_rl.nets.checkpoint import read_checkpoint, restore_network
from go_rl.training.config import Kind
from go_rl.training.data.records import TrainingRecords
from go_rl.training.selfplay import train_selfplay
from go_rl.training.setup.plan import Plan, Request, plan_run
from go_rl.training.supervised import PACKAGED_GAMES, train_supervised

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trainer:
    """Self-play, or else supervised training. Either learns from the records of `data`."""

    supervised: bool = False
    data: Sequence[Path] = ()
    actors: int | None = None
    ray: str | None = None

    def plan(self, request: Request) -> Plan:
        """What a new run would do. Raises InputError if it could not start."""
        kind: Kind = "supervised" if self.supervised else "self-play"
        data = self.data or ([PACKAGED_GAMES] if self.supervised else [])
        plan, _ = plan_run(request, kind, {}, data, TrainingRecords(data).game_for)
        if data:
            require_go(plan.game, "records are games of Go")
        return plan

    def train(self, request: Request) -> None:
        if self.supervised:
            train_supervised(request, list(self.data))
        else:
            train_selfplay(request, self.actors, self.ray, self.data)


def compare(
    shared: Request, variants: Mapping[str, Request], trainer: Trainer, seeds: int, games: int, visits: int
) -> Summary:
    """`shared` holds the comparison's folder and the training flags. Each variant's request adds its own to them."""
    plans = _plan_variants(variants, trainer)
    first = next(iter(plans.values()))
    with open_comparison_file(shared.folder) as saved:
        saved.enter(
            _flags(shared, trainer, first),
            {name: _settings(request, plans[name]) for name, request in variants.items()},
        )
        # One seed after another, so that a change in the machine's load affects all variants alike.
        requests = {
            Run(name, seed): replace(request, folder=shared.folder / saved.run_name(name, seed), seed=seed)
            for seed in range(first.seed, first.seed + seeds)
            for name, request in variants.items()
        }
        _train(requests, plans, trainer, saved)
        matches = _play(requests, first.game, games, visits, saved)
        summary = summarise({run: request.folder for run, request in requests.items()}, matches)
        save_report(summary, shared.folder)
    return summary


def _plan_variants(variants: Mapping[str, Request], trainer: Trainer) -> dict[str, Plan]:
    """A fault in any variant is reported before the first one trains."""
    plans: dict[str, Plan] = {}
    for name, request in variants.items():
        try:
            plans[name] = trainer.plan(request)
        except InputError as error:
            raise InputError(f"variant {name}: {error}") from None
        game, first = plans[name].game, next(iter(plans.values())).game
        if str(game) != str(first):
            raise InputError(f"all variants must play one game, but {name} plays {game}, not {first}: give --game")
    random_opening(game.initial_state(), 2, np.random.default_rng(0))  # The matches will need this.
    return plans


def _flags(shared: Request, trainer: Trainer, first: Plan) -> dict[str, Any]:
    """What must stay the same when the comparison is resumed. Paths count by their names, as they do for a run."""
    return {
        "training": first.origin["training"],
        "--game": str(first.game),
        "--data": first.origin["data"],
        "--init": first.origin["init"],
        "--minutes": shared.minutes,
        "--seed": first.seed,
        "--actors": trainer.actors,
        "--ray": bool(trainer.ray),
    } | {key: str(value).lower() for key, value in shared.settings.items()}


def _settings(request: Request, plan: Plan) -> dict[str, Any]:
    return {"minutes": plan.minutes} | {key: str(value).lower() for key, value in request.settings.items()}


def _train(requests: Mapping[Run, Request], plans: Mapping[str, Plan], trainer: Trainer, saved: ComparisonFile) -> None:
    pending = {run: request for run, request in requests.items() if not saved.is_finished(request.folder)}
    if timed := [request for run, request in pending.items() if not plans[run.variant].config.steps]:
        _log.info("First a trial run of one step, so that the first variant does not pay for loading libraries.")
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(replace(timed[0], folder=Path(folder), settings={**timed[0].settings, "steps": 1}))
    for number, (run, request) in enumerate(pending.items(), len(requests) - len(pending) + 1):
        _log.info(f"Run {number} of {len(requests)}: {run.variant}, seed {run.seed}.")
        trainer.train(request)
        saved.add_run(request.folder.name)


def _play(requests: Mapping[Run, Request], game: Game, games: int, visits: int, saved: ComparisonFile) -> Matches:
    """Each run of the first variant meets every other run."""

    @cache
    def load(run: Run) -> LoadedNetwork:
        request, path = requests[run], requests[run].folder / "latest.pt"
        network = restore_network(read_checkpoint(path), path, game, request.trust, request.named_code.values())
        return LoadedNetwork(cpu_evaluator(network), network.encoder)

    baseline, matches = next(iter(requests)).variant, {}
    pairs = [pair for pair in itertools.combinations(requests, 2) if baseline in (pair[0].variant, pair[1].variant)]
    for number, pair in enumerate(pairs, 1):
        one, other = sorted(pair)  # The order of the variants may change on resuming.
        match = Match(requests[one].folder.name, requests[other].folder.name, games, visits)
        if match not in saved.matches:
            rng = np.random.default_rng(list(f"{match.first} {match.second}".encode()))
            saved.add_match(match, play_networks(game, load(one), load(other), games, visits, rng))
            _log.info(f"Match {number} of {len(pairs)}: {match.first} against {match.second}, {saved.matches[match]}")
        matches[one, other] = saved.matches[match]
    return matches
