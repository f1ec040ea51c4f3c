"""The game clock, for the referee, the browser and GTP."""

from typing import NamedTuple

from go_rl.agents.time_manager import Clock


class TimeControl(NamedTuple):
    """Main time with a Fischer increment, and then any overtime. `TimeControl(*clock)` is plain Fischer time."""

    main: float
    increment: float = 0.0
    period: float = 0.0  # In overtime, the player must play `stones` moves within each period.
    stones: int = 0
    japanese: bool = False  # Byo-yomi, with one move per period. Spare periods are never used.

    @property
    def overtime_per_move(self) -> float:
        return self.period / self.stones if self.stones else 0.0

    @property
    def as_clock(self) -> Clock:
        """The nearest Fischer time, which is the only kind that agents know."""
        return Clock(self.main + self.overtime_per_move, self.increment + self.overtime_per_move)


class PlayerClock:
    """One player's time. The caller measures each move and passes its duration to `spend`."""

    def __init__(self, control: TimeControl) -> None:
        self.control = control
        self.remaining = control.main  # seconds of main time or of the current period; negative once overrun
        self._stones = 0  # the moves still to play in the current period; 0 during main time
        self._enter_overtime()

    @property
    def available(self) -> float:
        """The most that the next move may take. In overtime, that is an equal share of the rest of the period."""
        if self.remaining <= 0:
            return 0.0
        return self.remaining / self._stones if self._stones else self.remaining + self.control.overtime_per_move

    def set(self, seconds: float, stones: int) -> None:
        """Correct the clock, as GTP's `time_left` does. In byo-yomi, `stones` counts the periods."""
        self.remaining, self._stones = seconds, min(stones, 1) if self.control.japanese else stones
        self._enter_overtime()

    def spend(self, seconds: float) -> None:
        """Charge for one move, and add the increment."""
        self.remaining -= seconds
        self._enter_overtime()
        self.remaining += self.control.increment
        if self._stones == 1:
            self.remaining, self._stones = self.control.period, self.control.stones
        elif self._stones:
            self._stones -= 1

    def _enter_overtime(self) -> None:
        if self.remaining <= 0 and not self._stones and self.control.overtime_per_move:
            self.remaining, self._stones = self.remaining + self.control.period, self.control.stones
