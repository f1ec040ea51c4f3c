"""Finding and loading the network that an agent's `checkpoint` option names."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.games import Game, Go, State, stored_game
from go_rl.games.symmetry import inverse, turn, turn_planes
from go_rl.search.evaluator import Evaluator

if TYPE_CHECKING:
    from go_rl.nets.model import Network

SHIPPED = PACKAGED / "checkpoints" / "go9.pt"
SHIPPED_SMALL = SHIPPED.with_name("go9-small.pt")  # for the searches that value every move

Ownership = Callable[[State], np.ndarray]  # float [S, S] in [-1, 1], for the player to move


def suits_shipped(game: Game) -> bool:
    return isinstance(game, Go) and game.size == 9


def game_of(checkpoint: str, asked: Game | None = None) -> Game:
    """The game for which a network was made."""
    if not checkpoint:
        return Go()
    from go_rl.nets.checkpoint import VERSION, load_file

    path = Path(checkpoint).expanduser()
    return stored_game(str(load_file(path, "checkpoint", VERSION).get("game")), asked, path)


def load_evaluator(checkpoint: str, game: Game, shipped: Path = SHIPPED) -> Evaluator:
    return load_network(checkpoint, game, shipped)[0]


def load_network(checkpoint: str, game: Game, shipped: Path = SHIPPED) -> tuple[Evaluator, Ownership]:
    """Search has no use for ownership, so its evaluator does not pay for it."""
    if not checkpoint and not suits_shipped(game):
        raise InputError(
            f"the shipped network was made for 9x9 go, not for {game.size}x{game.size} {game.kind}: "
            "name another with checkpoint=F, or choose an agent that needs none, such as uct"
        )
    path = Path(checkpoint).expanduser() if checkpoint else shipped
    return _load(path.absolute(), path.exists() and path.stat().st_mtime_ns, game)


@lru_cache(maxsize=16)
def _load(path: Path, modified: int, game: Game) -> tuple[Evaluator, Ownership]:
    """A match loads its agents for every game; `modified` only keeps an outdated network from being reused."""
    # Agents without a network start seconds sooner for not importing torch.
    from go_rl.nets.checkpoint import load_checkpoint
    from go_rl.nets.onnx_backend import OnnxEvaluator

    network = load_checkpoint(path, game)
    return OnnxEvaluator(network), partial(_ownership, network)


def _ownership(network: "Network", state: State) -> np.ndarray:
    """The mean over the board's symmetries."""
    import torch

    game, planes = state.game, state.observe()[None]
    with torch.no_grad():
        views = torch.from_numpy(np.concatenate([turn_planes(planes, symmetry) for symmetry in game.symmetries]))
        seen = torch.tanh(network(views).ownership_logits / 2).numpy()
    upright = [turn(seen[[row]], game.size, inverse(symmetry)) for row, symmetry in enumerate(game.symmetries)]
    return np.mean(upright, axis=0).reshape(game.size, game.size)
