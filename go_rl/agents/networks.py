"""Finding and loading the network that an agent's `checkpoint` option names."""

from functools import lru_cache
from pathlib import Path

from go_rl.common.files import PACKAGED
from go_rl.games import Game
from go_rl.search.evaluator import Evaluator

SHIPPED = PACKAGED / "checkpoints" / "go9.pt"


def load_evaluator(checkpoint: str, game: Game) -> Evaluator:
    path = Path(checkpoint).expanduser() if checkpoint else SHIPPED
    return _load(path.absolute(), path.exists() and path.stat().st_mtime_ns, game)


@lru_cache(maxsize=4)
def _load(path: Path, modified: int, game: Game) -> Evaluator:
    """A match loads its agents for every game; `modified` only keeps an outdated network from being reused."""
    # Agents without a network start seconds sooner for not importing torch.
    from go_rl.nets.checkpoint import load_checkpoint
    from go_rl.nets.onnx_backend import OnnxEvaluator

    return OnnxEvaluator(load_checkpoint(path, game))
