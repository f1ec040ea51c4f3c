"""The one exception for a user's mistake."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause, and the command line prints it without a traceback."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is none of the choices."""
    choices = sorted(choices)
    if close := difflib.get_close_matches(name, choices, n=1):
        return InputError(f"unknown {kind} {name!r}: did you mean {close[0]!r}?")
    return InputError(
        f"unknown {kind} {name!r}: " + (f"choose from {', '.join(choices)}" if choices else "there are none")
    )
