"""The rule sets. All that differs between them is in this table, in the words of KataGo's rules."""

import json
from typing import Literal, NamedTuple

# A move may not bring back: the position before the last move; any earlier one; any with the same player to move.
KO_RULES = ("simple", "positional", "situational")


class Rules(NamedTuple):
    title: str  # as people and SGF write it
    scoring: Literal["area", "territory"]
    ko: str  # one of KO_RULES
    suicide: bool  # of several stones
    handicap_bonus: Literal["0", "N-1", "N"]  # White's points for N handicap stones
    removes_dead_stones: bool  # Otherwise they must be captured.

    def compensation(self, handicap: int) -> int:
        return {"0": 0, "N-1": max(handicap - 1, 0), "N": handicap}[self.handicap_bonus]

    def for_katago(self) -> str:
        """The JSON of `kata-set-rules`. A name would not do: KataGo's `chinese`, for one, has simple ko."""
        described = {
            "friendlyPassOk": self.removes_dead_stones,
            "hasButton": False,
            "ko": self.ko.upper(),
            "scoring": self.scoring.upper(),
            "suicide": self.suicide,
            "tax": "SEKI" if self.scoring == "territory" else "NONE",
            "whiteHandicapBonus": self.handicap_bonus,
        }
        return json.dumps(described, separators=(",", ":"))


TROMP_TAYLOR, CHINESE, JAPANESE = "tromp-taylor", "chinese", "japanese"
RULES = {
    TROMP_TAYLOR:  Rules("Tromp-Taylor", "area",      "positional",  True,  "0",   False),
    CHINESE:       Rules("Chinese",      "area",      "positional",  False, "N",   True),
    JAPANESE:      Rules("Japanese",     "territory", "simple",      False, "0",   True),
    "korean":      Rules("Korean",       "territory", "simple",      False, "0",   True),
    "aga":         Rules("AGA",          "area",      "situational", False, "N-1", True),
    "new-zealand": Rules("New Zealand",  "area",      "situational", True,  "0",   True),
}  # fmt: skip
