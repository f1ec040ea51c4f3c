"""Finding and loading the network that an agent's `checkpoint` option names."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED, read_file, user_path, version_of
from go_rl.common.plugins import is_user_code
from go_rl.games import Batch, Game, Go, State, stored_game
from go_rl.games.base import Encoder
from go_rl.games.symmetry import inverse, transform, transform_planes
from go_rl.nets.backends.tied.evaluator import TiedEvaluator
from go_rl.nets.backends.tied.kernels import Weights
from go_rl.nets.encoders import load_encoder
from go_rl.search.evaluator import Evaluator

if TYPE_CHECKING:
    from go_rl.nets.network import Network

_log = logging.getLogger(__name__)

SHIPPED = PACKAGED / "checkpoints" / "go9.pt"
SHIPPED_19 = SHIPPED.with_name("go19.pt")
SHIPPED_SMALL = SHIPPED.with_name("go9-small.pt")  # for `heuristic=learned`, which evaluates very many positions
SHIPPED_ENCODER = "planes-v2"  # what the converted copies expect
_FIRST_LARGE_SIZE = 12  # On 11x11 the two networks were level, and on larger boards the 19x19 one won more games.
_GPU_THREADS, _GPU_BATCH = 4, 8  # as many as `best` searches with, and the most leaves of each


class LoadedNetwork(NamedTuple):
    """A network that is ready to play."""

    evaluator: Evaluator
    encoder: Encoder
    # The ownership head, which only analysis needs: from planes to float [B, S * S], for the player to move.
    ownership_head: Callable[[np.ndarray], np.ndarray] | None = None
    has_value: bool = True
    has_lead: bool = True
    all_heads: Callable[[np.ndarray], tuple[np.ndarray, ...]] | None = None  # the evaluation's arrays, and ownership
    renewed: Callable[[], "LoadedNetwork"] | None = None  # If its weights can change, this gives the present ones.

    def ownership(self, state: State) -> np.ndarray:
        """float [S, S] in [-1, 1], for the player to move: the head's mean over the symmetries."""
        assert self.ownership_head
        game, states = state.game, state.as_batch()
        planes = self.encoder.encode(states, states.legal_mask())
        owners = self.ownership_head(np.concatenate([transform_planes(planes, each) for each in game.symmetries]))
        restored = [transform(owners[[row]], game.size, inverse(each)) for row, each in enumerate(game.symmetries)]
        return np.mean(restored, axis=0).reshape(game.size, game.size)


class HeldNetwork(ABC):
    """A network that a Python program holds, in place of a file: a loaded checkpoint, or a function."""

    game: Game

    @abstractmethod
    def loaded(self, game: Game, precision: str, device: str = "cpu") -> LoadedNetwork: ...

    def contents(self) -> dict[Path, bytes]:
        """In place of its file's, so that a resumed tournament can tell if it has changed."""
        return {}


def shipped_network(game: Game, small: bool = False) -> Path | None:
    """The one for this board, or None for a game other than Go. Large boards have no `small` one."""
    if not isinstance(game, Go):
        return None
    return SHIPPED_19 if game.size >= _FIRST_LARGE_SIZE else SHIPPED_SMALL if small else SHIPPED


def converted_copy(network: Path) -> Path:
    """Its int16 copy for any board, which loads without torch. The hash in its name rules out a stale copy."""
    digest = hashlib.sha256(read_file(network, "checkpoint")).hexdigest()
    return network.with_name(f"{network.stem}-{digest[:8]}.npz")


def game_of(checkpoint: str, asked: Game | None = None) -> Game:
    """The game for which a network was made."""
    if not checkpoint:
        return Go()
    from go_rl.nets.checkpoint import read_checkpoint

    path = user_path(checkpoint)
    return stored_game(str(read_checkpoint(path).get("game")), asked, path)


def user_code_of(checkpoint: str) -> list[str]:
    """The names of the user's code that a network needs."""
    if not checkpoint:
        return []
    from go_rl.nets.checkpoint import read_checkpoint

    return list(filter(is_user_code, map(str, read_checkpoint(user_path(checkpoint))["network"].values())))


def load_network(
    checkpoint: str, game: Game, trust: bool = False, small: bool = False, precision: str = "auto", device: str = "cpu"
) -> LoadedNetwork:
    """A checkpoint, or else a shipped network, ready to play."""
    path = user_path(checkpoint) if checkpoint else shipped_network(game, small)
    if path is None:
        raise InputError(
            f"the shipped networks were made for go, not for {game.kind}: "
            "name a network with checkpoint=F, or choose an agent that needs none, such as uct"
        )
    return _load(path.absolute(), version_of(path), game, trust, precision, device)


@lru_cache(maxsize=16)
def _load(path: Path, version: object, game: Game, trust: bool, precision: str, device: str) -> LoadedNetwork:
    """Cached, since a match loads its agents for every game. `version` makes it read a changed file again."""
    if (device, precision, path) == ("cpu", "auto", shipped_network(game)) and converted_copy(path).exists():
        with np.load(converted_copy(path)) as arrays:
            shipped = TiedEvaluator(Weights(**arrays), game)
        return LoadedNetwork(shipped, _for_one_size(load_encoder(SHIPPED_ENCODER, game), game), shipped.ownership)
    # torch takes seconds to import, so it is imported only where it is needed.
    from go_rl.nets.checkpoint import load_checkpoint

    return ready_to_play(load_checkpoint(path, game, trust), precision, device)


def ready_to_play(network: "Network", precision: str, device: str) -> LoadedNetwork:
    """Its present weights."""
    from go_rl.nets.backends.cuda_backend import CudaEvaluator
    from go_rl.nets.backends.devices import find_device
    from go_rl.nets.backends.evaluators import make_evaluator
    from go_rl.nets.backends.torch_backend import TorchEvaluator
    from go_rl.nets.resnet import LEAD

    network = network.copy(find_device(device))
    network.module.eval()
    evaluator = make_evaluator(network, network.device, precision, threads=_GPU_THREADS, batch_size=_GPU_BATCH)
    if network.config.user_code:
        _log.info(f"{network.config} runs on {evaluator.backend}.")
    heads = TorchEvaluator(network) if isinstance(evaluator, CudaEvaluator) else evaluator  # Its graphs only evaluate.
    ownership_head = heads.ownership if "ownership" in network.heads else None
    has_value, has_lead = "value" in network.heads, LEAD in network.try_out(network.game)
    encoder = _for_one_size(network.encoder, network.game)
    return LoadedNetwork(evaluator, encoder, ownership_head, has_value, has_lead, heads.all_heads)


def _for_one_size(encoder: Encoder, game: Game) -> Encoder:
    """An evaluator is built for one board, and would fail on another without saying why."""

    def encode(states: Batch, legal: np.ndarray) -> np.ndarray:
        if (size := states.game.size) != game.size:
            raise InputError(f"the agent was loaded for {game.size}x{game.size}, but the position is {size}x{size}")
        return encoder.encode(states, legal)

    return replace(encoder, encode=encode)
