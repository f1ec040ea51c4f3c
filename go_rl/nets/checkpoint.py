"""Checkpoints: a network's weights, with the names of its game, its architecture and its encoder.

Reading one runs no code. Building its network runs a user's code that it names only if that is trusted.
"""

import dataclasses
import io
import logging
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch

from go_rl.common.errors import InputError
from go_rl.common.files import read_file, write_atomically
from go_rl.common.plugins import trusted_name
from go_rl.common.settings import override
from go_rl.games import Game, stored_game
from go_rl.nets.encoders import ENCODERS
from go_rl.nets.network import ARCHITECTURES, Experience, Network, NetworkConfig

_log = logging.getLogger(__name__)

VERSION = 2
FIRST_PARTS = {"architecture": "resnet-v1", "encoder": "planes-v1"}  # Version 1 of a file means these.
ASSUMED_BATCH = 1024  # Older files count only their last run's steps. Too many samples only makes fine-tuning gentler.


def save_file(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    """Store tensors and plain values under a named, numbered format."""
    buffer = io.BytesIO()
    torch.save({"format": f"go-rl {kind}", "version": version, **content}, buffer)
    write_atomically(path, buffer.getvalue())


def load_file(path: Path, kind: str, version: int, remedy: str = "") -> dict[str, Any]:
    """Raises InputError for a file that is missing, newer, or else damaged, for which there may be a `remedy`."""
    damaged = InputError(f"{path} is damaged, or is not a go-rl {kind}{remedy}")
    with io.BytesIO(read_file(path, kind)) as file:
        try:
            intact = zipfile.ZipFile(file).testzip() is None  # torch does not look at the checksums.
            file.seek(0)
            content = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # Foreign bytes make an unpickler raise almost anything.
            raise damaged from error
    if not intact or not isinstance(content, dict) or content.get("format") != f"go-rl {kind}":
        raise damaged
    if content.get("version") not in range(1, version + 1):
        raise InputError(f"{path} has {kind} format {content.get('version')}, newer than {version}: upgrade go-rl")
    return content


def save_checkpoint(network: Network, path: Path, **progress: float) -> None:
    """`progress` says how far training had come: its steps and minutes."""
    if not network.is_finite():
        raise InputError(f"the network has a NaN, so {path} was left as it was")
    content = {
        "game": str(network.game),
        "network": dataclasses.asdict(network.config),
        "weights": {name: tensor.cpu() for name, tensor in network.module.state_dict().items()},
        "mixed_sizes": network.mixed_sizes,
        "progress": progress,
        "samples": network.experience.samples,
        "games": None if network.experience.games is None else torch.from_numpy(network.experience.games),
    }
    save_file(path, "checkpoint", VERSION, content)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Its contents, in the newest format."""
    in_run = path.name == "latest.pt" and path.with_name("state.pt").exists()
    content = load_file(path, "checkpoint", VERSION, ". Its training command rebuilds it" if in_run else "")
    if not (isinstance(content.get("network"), dict) and isinstance(content.get("weights"), dict)):
        raise InputError(f"{path} is damaged: it describes no network")
    if content["version"] == 1:
        content["network"] |= FIRST_PARTS
    return content


def load_checkpoint(path: Path, game: Game | None = None, trust: bool = False) -> Network:
    """The network, ready to evaluate. `game` may have another komi or size than it was trained on."""
    network = restore_network(read_checkpoint(path), path, game, trust)
    return fit_to_game(network, game, path) if game else network


def restore_network(
    content: dict[str, Any], path: Path, game: Game | None, trust: bool, named: Collection[str] = ()
) -> Network:
    """The network as it was saved. `game` is needed for a user's own game; see `trusted_config` for the rest."""
    trained_for = stored_game(str(content.get("game")), game, path)
    try:
        config = override(NetworkConfig(), content["network"])
    except (InputError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    config = trusted_config(config, path, trust, named)
    with torch.random.fork_rng(devices=[]):  # Loading a network must not disturb a seeded run.
        network = Network(trained_for, config)
    try:
        network.module.load_state_dict(content["weights"])
        network.mixed_sizes = [int(size) for size in content.get("mixed_sizes", [])]
        samples = content.get("samples", content.get("progress", {}).get("steps", 0) * ASSUMED_BATCH)
        network.experience = Experience(
            int(samples), None if content.get("games") is None else content["games"].numpy()
        )
    except (TypeError, ValueError, AttributeError, RuntimeError) as error:
        if config.user_code:
            raise InputError(
                f"the weights in {path} do not fit {config.architecture}: has that code changed?"
            ) from error
        raise InputError(f"{path} is damaged: its weights do not fit its description") from error
    if not network.is_finite():
        raise InputError(f"{path} is damaged: its weights hold a NaN")
    return network


def trusted_config(config: NetworkConfig, owner: Path, trust: bool, named: Collection[str]) -> NetworkConfig:
    """A stored config, fit to build. Its user's code must be trusted, or `named` by the user in this command."""
    for key, known in (("architecture", ARCHITECTURES), ("encoder", ENCODERS)):
        if key not in config.user_code and getattr(config, key) not in known:
            raise InputError(f"{owner} uses the {key} {getattr(config, key)!r}, which is unknown: upgrade go-rl")
    return override(config, {key: trusted_name(name, owner, trust, named) for key, name in config.user_code.items()})


def fit_to_game(network: Network, game: Game, path: Path) -> Network:
    """The checkpoint's network for a game of the same kind. On a board that it never learned, it gives a notice."""
    made, asked = (f"{each.size}x{each.size} {each.kind}" for each in (network.game, game))
    if game.kind != network.game.kind:
        raise InputError(f"{path} was made for {made}, not for {asked}")
    if game == network.game:
        return network
    try:
        fitted = network.adapted(game)
    except InputError as error:
        raise InputError(f"{path} was made for {made}, not for {asked}: {error}") from error
    if made != asked and game.size not in network.mixed_sizes:
        _log.warning(f"{path} was trained on {made}, and may be much weaker on {asked}.")
    return fitted
