"""Finding and loading the network that an agent's `checkpoint` option names."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.games import Game, Go, State, stored_game
from go_rl.games.symmetry import inverse, turn, turn_planes
from go_rl.search.evaluator import Evaluator

SHIPPED = PACKAGED / "checkpoints" / "go9.pt"
SHIPPED_SMALL = SHIPPED.with_name("go9-small.pt")  # for the searches that value every move

Ownership = Callable[[State], np.ndarray]  # float [S, S] in [-1, 1], for the player to move


def suits_shipped(game: Game) -> bool:
    return isinstance(game, Go) and game.size == 9


def shipped_export() -> Path:
    """The shipped network's int8 copy, which loads without torch. Its name keeps an outdated one from being used."""
    return SHIPPED.with_name(f"go9-{hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:8]}.onnx")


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
    # Agents start seconds sooner for importing only what they need.
    from go_rl.nets.onnx_backend import OnnxEvaluator

    if path == SHIPPED and suits_shipped(game) and shipped_export().exists():
        evaluator = OnnxEvaluator(shipped_export().read_bytes())
    else:
        from go_rl.nets.checkpoint import load_checkpoint
        from go_rl.nets.onnx_export import export

        evaluator = export(load_checkpoint(path, game))
    return evaluator, partial(_ownership, evaluator.ownership)


def _ownership(predict: Callable[[np.ndarray], np.ndarray], state: State) -> np.ndarray:
    """The mean over the board's symmetries."""
    game, states = state.game, state.as_batch()
    planes = states.planes(states.legal_mask())
    seen = predict(np.concatenate([turn_planes(planes, symmetry) for symmetry in game.symmetries]))
    upright = [turn(seen[[row]], game.size, inverse(symmetry)) for row, symmetry in enumerate(game.symmetries)]
    return np.mean(upright, axis=0).reshape(game.size, game.size)
