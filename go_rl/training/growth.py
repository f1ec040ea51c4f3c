"""How a self-play run grows: its network and its search follow what it has learned, and the time that it has to spare.

A small network learns fastest at first, and a larger one gets further. Only settings that the user left out change.
"""

import logging
from collections.abc import Collection
from typing import Any

from go_rl.common.settings import override
from go_rl.training.config import Config, stage_settings
from go_rl.training.data.replay_buffer import ReplayBuffer
from go_rl.training.schedule import Schedule

_log = logging.getLogger(__name__)

_LAST_GROWTH = 0.5  # of the run. Later, a larger network would not make up for being slower.
_WANTED_REUSE = 0.5  # of `selfplay.reuse`
_MOST_SPARE = 4  # Spare time buys up to this many times the stage's simulations.
_POSITIONS_COUNTED = 20_000  # between two changes of the simulations


class Growth:
    """It changes the settings whose keys are `free`."""

    def __init__(self, free: Collection[str]) -> None:
        self._free = free
        self._samples = 0  # that set the stage
        self._spare = 1.0  # the factor on the stage's simulations
        self._counted_from = 0, 0  # samples and positions

    def next_config(self, config: Config, schedule: Schedule, replay: ReplayBuffer, timed: bool) -> Config:
        """Unless it is `timed`, the speed of the actors does not matter."""
        if not self._free:
            return config
        if schedule.progress < _LAST_GROWTH:
            self._samples = replay.samples_used
        if timed:
            self._follow_reuse(_WANTED_REUSE * config.selfplay.reuse, replay.samples_used, replay.positions_added)
        stage = stage_settings(self._samples)
        stage["search.simulations"] = round(self._spare * stage["search.simulations"])
        for key, present in (("network.blocks", config.network.blocks), ("network.channels", config.network.channels)):
            stage[key] = max(stage[key], present)  # The run may have begun under other stages.
        grown = override(config, {key: stage[key] for key in self._free})
        if grown.network != config.network:
            _log.info(f"The network grows to {grown.network}.")
        return grown

    def _follow_reuse(self, wanted: float, samples: int, positions: int) -> None:
        """Games that the learner has no time for are wasted, so actors that outrun it had better search more."""
        first_sample, first_position = self._counted_from
        if positions - first_position >= _POSITIONS_COUNTED:
            surplus = wanted * (positions - first_position) / max(1, samples - first_sample)
            self._spare = min(max(self._spare * min(surplus, 2) ** 0.5, 1), _MOST_SPARE)
            self._counted_from = samples, positions

    def state_dict(self) -> dict[str, float]:
        return {"samples": self._samples, "spare": self._spare}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._samples, self._spare = state["samples"], state["spare"]
