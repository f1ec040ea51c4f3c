"""Reading the rules that a controller sends: KGS's and KataGo's names, and KataGo's JSON."""

import json
from dataclasses import replace

from go_rl.common.errors import InputError
from go_rl.games import Go
from go_rl.games.go.counting.rules import CHINESE, JAPANESE, KO_RULES, RULES, TROMP_TAYLOR

_NAMES = {name: name for name in RULES} | {"chinese-ogs": CHINESE, "chinese-kgs": CHINESE, "bga": "aga"}
_AREA_RULES_BY_BONUS = {"N": CHINESE, "N-1": "aga", "0": "new-zealand"}
# The values that each key of the JSON may have here. KataGo may add keys, so others are ignored.
_VALUES: dict[str, tuple[str | bool, ...]] = {
    "friendlyPassOk": (False, True),
    "hasButton": (False,),
    "ko": tuple(map(str.upper, KO_RULES)),
    "scoring": ("AREA", "TERRITORY"),
    "suicide": (False, True),
    "tax": ("NONE", "SEKI"),
    "whiteHandicapBonus": tuple(_AREA_RULES_BY_BONUS),
}


def with_rules(game: Go, text: str) -> Go:
    """The game under the nearest rules to a name or a JSON object. Raises InputError if there are none."""
    if name := _NAMES.get(text.lower().replace("_", "-")):
        return game.under(name)
    try:
        given = json.loads(text)
        asked = json.loads(game.rules_in_force.for_katago()) | given
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"unknown rules: expected a JSON object or one of {', '.join(_NAMES)}") from None
    for key, values in _VALUES.items():
        if asked[key] not in values:
            raise InputError(f"unsupported rules: {key} must be {' or '.join(map(json.dumps, values))}")
    # Older clients leave out `friendlyPassOk`. Of the area rules, they give Tromp-Taylor no handicap bonus.
    is_friendly = given.get("friendlyPassOk", asked["whiteHandicapBonus"] != "0")
    by_area = _AREA_RULES_BY_BONUS[asked["whiteHandicapBonus"]] if is_friendly else TROMP_TAYLOR
    name, ko = JAPANESE if asked["scoring"] == "TERRITORY" else by_area, asked["ko"].lower()
    return replace(game, rules=name, suicide=bool(asked["suicide"]), ko="usual" if ko == RULES[name].ko else ko)
