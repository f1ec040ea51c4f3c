"""Counting a position under each set of rules. Python, GTP, the terminal, the browser and the arena all count here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from go_rl.common.errors import InputError
from go_rl.games.go.counting.life import judge
from go_rl.games.go.counting.regions import border, chains, components, is_small, surrounded
from go_rl.games.go.counting.rules import Rules


@dataclass(frozen=True, eq=False)
class Count:
    """A position with its dead stones marked. Arrays are [S * S] by action; signed ones are 1 for Black."""

    rules: Rules
    stones: np.ndarray  # int8, with the dead ones
    dead: np.ndarray  # bool
    komi: float
    handicap: int
    captures: tuple[int, int]  # the stones that Black and White have captured in play

    @cached_property
    def living(self) -> np.ndarray:
        """int8: the stones that are left when the dead ones are taken off."""
        return self.stones * ~self.dead

    @cached_property
    def area(self) -> np.ndarray:
        """int8: the living stones, and the points that they surround."""
        return self.living + surrounded(self.living)

    @cached_property
    def seki(self) -> np.ndarray:
        """bool: the groups, with their eyes, that share a liberty which neither player can take."""
        shared = np.flatnonzero(judge(self.stones).unfilled & (self.area == 0)).tolist()
        beside, seki = set(border(shared, self.stones)), np.zeros_like(self.dead)
        for group in chains(self.area):
            seki[group] = not beside.isdisjoint(group)
        return seki

    @cached_property
    def territory(self) -> np.ndarray:
        """int8: the empty points and dead stones that count for a player."""
        territory = self.area - self.living
        if self.rules.scoring == "area":
            return territory
        territory[self.seki] = 0
        # Servers differ on a point that would have to be filled to connect: KGS takes it off, and online-go.com does
        # not. We follow the first on large boards, and the second on small ones, where beginners learn to count.
        if not is_small(territory):
            for colour in (1, -1):
                while (point := self._forced_connection(colour, territory)) is not None:
                    territory[point] = 0
        return territory

    def _forced_connection(self, colour: int, territory: np.ndarray) -> int | None:
        """A point of this colour's territory that is a chain's last liberty once the neutral points are filled."""
        solid = (self.area == colour) & (territory == 0)  # living stones, and the connections so far
        for group in components(solid | (self.area == 0)):  # Its owner would take a neutral point that joins chains.
            liberties = [point for point in border(group, territory) if territory[point] == colour]
            if len(liberties) == 1:
                return liberties[0]
        return None

    def points(self, player: int) -> dict[str, float]:
        """The terms of a player's sum, by name."""
        colour = 1 - 2 * player
        terms: dict[str, float] = {"territory": int((self.territory == colour).sum())}
        if self.rules.scoring == "territory":
            terms["prisoners"] = self.captures[player] + int((self.dead & ~self.seki & (self.stones != colour)).sum())
        else:
            terms["stones"] = int((self.living == colour).sum())
        if player == 1:
            terms["komi"] = self.komi
            if compensation := self.rules.compensation(self.handicap):
                terms["handicap"] = compensation
        return terms

    @property
    def lead(self) -> float:
        """Black's."""
        return float(sum(self.points(0).values()) - sum(self.points(1).values()))

    def sums(self) -> list[str]:
        """A line for each player, such as `White: territory 20 + prisoners 3 + komi 6.5 = 29.5`."""
        return [
            f"{name}: {' + '.join(f'{term} {value:g}' for term, value in terms.items())} = {sum(terms.values()):g}"
            for name, terms in (("Black", self.points(0)), ("White", self.points(1)))
        ]

    def toggled(self, point: int) -> Self:
        """With the group of the stone at this point changed from living to dead, or back.

        A group is the chains of one colour and status that share a liberty, or a region that only they surround.
        """
        if not (0 <= point < len(self.stones) and self.stones[point]):
            raise InputError("only a stone can be marked dead or alive")
        alike = (self.stones == self.stones[point]) & (self.dead == self.dead[point])
        within = alike | (surrounded(self.stones) == self.stones[point])
        group: set[int] = set()
        added = {point}
        while added:
            group |= added
            beside = border(added, self.stones)
            liberties = [at for at in beside if not self.stones[at]]
            added = {at for at in (*beside, *border(liberties, self.stones)) if within[at]} - group
        dead = self.dead.copy()
        dead[list(group)] ^= alike[list(group)]
        return replace(self, dead=dead)
