"""Every setting of a run, with its default.

A run uses these defaults, then one recipe from configs/, then `--set`. `--dry-run` prints the result.
`_start` in setup/plan.py puts them together, and takes the default `network` from any `--init`.
"""

import re
from dataclasses import dataclass, field

from go_rl.common.errors import InputError
from go_rl.common.settings import setting
from go_rl.games import Game
from go_rl.nets.backends import DEVICE_HELP, PRECISION_HELP, PRECISIONS
from go_rl.nets.network import NetworkConfig
from go_rl.records.collection import Filters
from go_rl.search.config import SearchConfig
from go_rl.training.actors.games import SelfPlayConfig
from go_rl.training.learner import LearnerConfig


@dataclass(frozen=True)
class Config:
    """The run as a whole."""

    device: str = setting("auto", DEVICE_HELP)
    precision: str = setting("auto", f"{PRECISION_HELP}. `float32` keeps the learner from bf16 too", choices=PRECISIONS)
    steps: int = setting(0, "If above 0, the run lasts this many learner steps instead of `--minutes`", 0)
    validation_share: float = setting(
        0.02, "The share of the games in `--data` that is held out; of few games, up to a tenth", 0, 0.5
    )
    mixed_sizes: str = setting("", "Go: smaller boards that the network learns beside the game's own, such as `9,13`")
    mixed_share: float = setting(0.3, "The share of the samples that those boards divide equally", 0.01, 0.9)
    data: Filters = field(default_factory=Filters)
    network: NetworkConfig = field(default_factory=NetworkConfig)
    learner: LearnerConfig = field(default_factory=LearnerConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    selfplay: SelfPlayConfig = field(default_factory=SelfPlayConfig)

    def listed_sizes(self) -> list[int]:
        """Those of `mixed_sizes`, which may also be a TOML array. Raises InputError if it is no list of sizes."""
        words = re.findall(r"[^\s,]+", self.mixed_sizes.strip("[]()"))
        if not all(re.fullmatch(r"[2-9]|1[0-8]", word) for word in words):
            raise InputError(f"mixed_sizes must list board sizes from 2 to 18, such as 9,13, not {self.mixed_sizes!r}")
        return sorted(set(map(int, words)))

    def mixed_shares(self, board: Game) -> dict[int, float]:
        """Each mixed size's share of the samples while the run is on this board, which gets the rest."""
        sizes = self.listed_sizes()
        return {size: self.mixed_share / len(sizes) for size in sizes if size < board.size}

    def size_shares(self, board: Game) -> dict[int, float]:
        """`mixed_shares`, after the board's own."""
        mixed = self.mixed_shares(board)
        return {board.size: 1 - sum(mixed.values()), **mixed}
