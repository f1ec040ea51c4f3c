"""`go-rl compare`: train variants of a run with several seeds each, and rate them against the first variant."""

import hashlib
import itertools
import json
import logging
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from go_rl.agents.networks import LoadedNetwork
from go_rl.arena.network_match import play_networks
from go_rl.arena.openings import random_opening
from go_rl.common.errors import InputError
from go_rl.common.files import file_digests
from go_rl.common.plugins import code_digests, name_of
from go_rl.compare.comparison_file import CONTENTS, ComparisonFile, Match, open_comparison_file
from go_rl.compare.report import Matches, Run, Summary, save_report, summarise
from go_rl.games import Game
from go_rl.nets.backends.devices import find_device
from go_rl.nets.backends.evaluators import make_evaluator
from go_rl.nets.checkpoint import read_checkpoint, restore_network
from go_rl.nets.network import Network
from go_rl.search.evaluator import Evaluator
from go_rl.training.selfplay import train_selfplay
from go_rl.training.setup.folder import RunFolder
from go_rl.training.setup.plan import Plan, plan_run
from go_rl.training.setup.request import Request
from go_rl.training.supervised import train_supervised

_log = logging.getLogger(__name__)


def compare(shared: Request, variants: Mapping[str, Request], seeds: int, games: int, visits: int) -> Summary:
    """`shared` holds the comparison's folder and the training flags. Each variant's request adds its own to them."""
    plans = _plan_variants(variants)
    first = next(iter(plans.values()))
    with open_comparison_file(shared.folder) as saved:
        saved.enter(
            _flags(shared, first), {name: _settings(request, plans[name]) for name, request in variants.items()}
        )
        _describe(plans)
        # One seed after another, so that a change in the machine's load affects all variants alike.
        requests = {
            Run(name, seed): replace(request, folder=shared.folder / saved.run_name(name, seed), seed=seed)
            for seed in range(first.seed, first.seed + seeds)
            for name, request in variants.items()
        }
        _train(requests, plans, saved)
        # `auto` may be int8 for one network and float32 for another, which would be unfair.
        precision = shared.given.get("precision", "auto").replace("auto", "float32")
        device = find_device(first.config.device)
        matches = _play(
            requests, first.game, games, visits, saved, partial(make_evaluator, device=device, precision=precision)
        )
        summary = summarise({run: request.folder for run, request in requests.items()}, matches)
        save_report(summary, shared.folder)
    return summary


def _plan_variants(variants: Mapping[str, Request]) -> dict[str, Plan]:
    """A fault in any variant is reported before the first one trains."""
    plans: dict[str, Plan] = {}
    for name, request in variants.items():
        try:
            plans[name] = plan_run(request, saved={})[0]
        except InputError as error:
            raise InputError(f"variant {name}: {error}") from None
        game, first = plans[name].game, next(iter(plans.values())).game
        if str(game) != str(first):
            raise InputError(f"all variants must play one game, but {name} plays {game}, not {first}: give --game")
    random_opening(game.initial_state(), 2, np.random.default_rng(0))  # The matches will need this.
    return plans


def _flags(shared: Request, first: Plan) -> dict[str, Any]:
    """What must stay the same when the comparison is resumed. Paths count by their names, as they do for a run."""
    return {
        "training": first.origin["training"],
        "--game": str(first.game),
        "--data": first.origin["data"],
        "--init": first.origin["init"],
        "--minutes": shared.minutes,
        "--seed": first.seed,
        "--actors": shared.actors,
        "--ray": bool(shared.ray),
    }


def _settings(request: Request, plan: Plan) -> dict[str, Any]:
    """Those that the user gave. The others may change with an upgrade, and the comparison must still open."""
    stages = {"stages": json.dumps(plan.stages)} if request.recipe and plan.stages else {}
    return {"minutes": plan.minutes} | request.given | stages | {CONTENTS: _digest(request, plan)}


def _digest(request: Request, plan: Plan) -> str:
    """Of all the files that make a run what it is: the user's code, the first network and the records."""
    code = [*plan.config.network.user_code.values(), name_of(type(plan.game))]
    digests = [*file_digests([request.init] if request.init else []).values(), plan.data_digest]
    for name in (each for each in code if not each.startswith(("python:go_rl.", "python:__main__."))):
        digests += sorted(code_digests(name).values())
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _describe(plans: Mapping[str, Plan]) -> None:
    """A recipe replaces the default one, and so may change more than it names."""
    baseline, *_ = plans.values()
    for name, plan in plans.items():
        changes = [f"{key}={value}" for key, value in plan.table().items() if value != baseline.table()[key]]
        changes += ["its stages"] if plan.stages != baseline.stages else []
        _log.info(
            f"{name} has the recipe {plan.recipe}" + (f", and differs in {', '.join(changes)}." if changes else ".")
        )


def _train(requests: Mapping[Run, Request], plans: Mapping[str, Plan], saved: ComparisonFile) -> None:
    train = train_supervised if next(iter(requests.values())).trainer == "supervised" else train_selfplay
    pending = {
        run: request
        for run, request in requests.items()
        if not (saved.is_finished(request.folder) and RunFolder(request.folder).has_network())
    }
    if timed := [request for run, request in pending.items() if not plans[run.variant].config.steps]:
        _log.info("First a trial run of one step, so that the first variant does not pay for loading libraries.")
        with tempfile.TemporaryDirectory() as folder:
            train(replace(timed[0], folder=Path(folder), settings={**timed[0].settings, "steps": 1}))
    for number, (run, request) in enumerate(pending.items(), len(requests) - len(pending) + 1):
        _log.info(f"Run {number} of {len(requests)}: {run.variant}, seed {run.seed}.")
        train(request)
        saved.add_run(request.folder.name)


def _play(
    requests: Mapping[Run, Request],
    game: Game,
    games: int,
    visits: int,
    saved: ComparisonFile,
    evaluator_of: Callable[[Network], Evaluator],
) -> Matches:
    """Each run of the first variant meets every other run."""

    @cache
    def load(run: Run) -> LoadedNetwork:
        request, path = requests[run], requests[run].folder / "latest.pt"
        network = restore_network(read_checkpoint(path), path, game, request.trust, request.named_code.values())
        return LoadedNetwork(evaluator_of(network), network.encoder)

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
