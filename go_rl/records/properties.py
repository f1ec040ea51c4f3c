"""The values of SGF properties, in the forms that servers and editors write. Each function takes lower-case text."""

import re

from go_rl.games.go.counting.rules import CHINESE, JAPANESE, RULES, TROMP_TAYLOR
from go_rl.records.record import Ending, Result, Unusable

_NUMBER = re.compile(r"[-+]?(?:\d{1,6}(?:[.,]\d+)?|[.,]\d+)(?!\d)")
_SIZE = re.compile(r"0?([2-9]|1\d)(?:\s*:\s*\1)?")
_RULES = {
    TROMP_TAYLOR: re.compile(r"tromp"),
    CHINESE: re.compile(r"chinese|cn$|goe|ing\b"),
    JAPANESE: re.compile(r"japan|jpn?$"),
    "korean": re.compile(r"korea"),
    "aga": re.compile(r"aga|bga|french"),
    "new-zealand": re.compile(r"nz|new[ _-]?zealand"),
}
_DRAW = re.compile(r"(?:0|draw|jigo)(?![\w.+-])")
_WIN = re.compile(r"(b|black|w|white)\s*(?:\+|wins|won)\s*(?:by |on )?(.*)")
_LOSS = re.compile(r"(black|white) (resign|forfeit|los[et])(.*time)?")
_ENDINGS: dict[str, Ending] = {"": "count", "r": "resignation", "t": "time"}
_RANK = re.compile(r"(p?)(\d{1,2})\s*-?(?:([k级級급])|(p)|[d段단])")
_RATING = re.compile(r"\d{3,4}(?!\d)")
_RATING_IN_NAME = re.compile(r"\((\d{3,4})\)$")

# GoGoD writes a Chinese komi in stones, which are two points each. Fox writes hundredths of a stone, or of a point.
_KOMI_SPELLINGS = {
    **{stones: 2 * stones for stones in (2.25, 2.75, 3.25, 3.75)},
    **{hundredths: hundredths / 50 for hundredths in (225, 275, 325, 350, 375)},
    **{hundredths: hundredths / 100 for hundredths in (50, *range(450, 900, 50))},
}


def _number(text: str) -> float | None:
    return float(number[0].replace(",", ".")) if (number := _NUMBER.match(text)) else None


def read_size(text: str) -> int:
    if not (size := _SIZE.fullmatch(text or "19")):
        raise Unusable("the board is not a square of size 2 to 19")
    return int(size[1])


def read_komi(text: str) -> float | None:
    """A number with a plus sign is taken as it stands."""
    komi = _number(text)
    return komi if komi is None or text.startswith("+") else _KOMI_SPELLINGS.get(komi, komi)


def komi_text(komi: float) -> str:
    """The text that `read_komi` reads as this komi."""
    return f"{komi:+g}" if komi in _KOMI_SPELLINGS else f"{komi:g}"


def read_handicap(text: str, size: int) -> int | None:
    """A handicap of 1 only means that Black moves first."""
    stones = _number(text)
    return int(stones) if stones is not None and 2 <= stones < size * size else None


def read_result(text: str, rules: str | None) -> Result | None:
    """`rules` is as `read_rules` gives it."""
    by_area = rules is not None and RULES[rules].scoring == "area"
    if win := _WIN.match(text):
        winner, how = int(win[1][0] == "w"), win[2]
        if (points := _number(how)) is not None:
            return Result(winner, "count", points * (1 - 2 * winner), by_area)
        return Result(winner, _ENDINGS.get(how[:1], "forfeit"), None, by_area)
    if loss := _LOSS.match(text):
        return Result(
            int(loss[1] == "black"),
            "resignation" if loss[2] == "resign" else "time" if loss[3] else "forfeit",
            None,
            by_area,
        )
    return Result(None, "count", 0.0, by_area) if _DRAW.match(text) else None


def read_rating(rank: str, name: str) -> int | None:
    """A numeric rating unchanged, or a rank converted to one: 1 kyu is 2000, 1 dan 2100 and 1 pro 2700."""
    if number := _RATING.match(rank):
        return int(number[0])
    if grade := _RANK.match(rank):
        steps = int(grade[2])
        return 2100 - 100 * steps if grade[3] else 2670 + 30 * steps if grade[1] or grade[4] else 2000 + 100 * steps
    return int(number[1]) if (number := _RATING_IN_NAME.search(name)) else None  # as GoQuest writes it


def read_rules(text: str) -> str | None:
    """The nearest of our rules, or None if they are unknown."""
    return next((rules for rules, names in _RULES.items() if names.match(text)), None)
