"""Turning users' text into checked, frozen dataclasses: for games, agents and configs alike."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from go_rl.common.errors import InputError, unknown
from go_rl.common.files import user_path

Settings = TypeVar("Settings", bound=Any)
Value = TypeVar("Value")

LARGEST = 1e18  # The limit of a number that has no other. It fits an int64, and its square a float32.

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(
    default: Value, help: str, low: float | None = None, high: float = math.inf, choices: Sequence[str] = ()
) -> Value:
    """A dataclass field that users can set: a number from `low` to `high`, one of `choices`, or else any value.

    `help` is the setting's only explanation. docs/configuration.md is generated from it.
    """
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high, "choices": choices})


def internal(default: Value) -> Value:
    """A field among settings that only code can set."""
    return dataclasses.field(default=default, metadata={"internal": True})


def inherited(options: Any, name: str, default: Value) -> Value:
    """The setting of that name in another dataclass, with a default of its own."""
    return dataclasses.field(default=default, metadata=options.__dataclass_fields__[name].metadata)


def as_table(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Every setting by its dotted key."""
    table: dict[str, Any] = {}
    for field in dataclasses.fields(settings):
        if dataclasses.is_dataclass(value := getattr(settings, field.name)):
            table |= as_table(value, f"{prefix}{field.name}.")
        elif "internal" not in field.metadata:
            table[prefix + field.name] = value
    return table


def override(settings: Settings, changes: Mapping[str, Any], kind: str = "setting") -> Settings:
    """A changed copy. Keys are dotted, and values may be text. Raises InputError for a bad key or value."""
    keys = as_table(settings)
    for key in changes:
        if key not in keys:
            raise unknown(kind, key, keys)
    return _replace(settings, changes, "")


def _replace(settings: Settings, changes: Mapping[str, Any], prefix: str) -> Settings:
    values = {}
    for field in dataclasses.fields(settings):
        key, old = prefix + field.name, getattr(settings, field.name)
        if dataclasses.is_dataclass(old):
            values[field.name] = _replace(old, changes, key + ".")
        elif key in changes:
            values[field.name] = _checked(field, changes[key], key)
    return dataclasses.replace(settings, **values)


def _checked(field: dataclasses.Field, given: Any, key: str) -> Any:
    kind: Any = field.type
    try:
        value = {"true": True, "false": False}[str(given).lower()] if kind is bool else kind(str(given))
    except (KeyError, ValueError):
        raise InputError(f"{key} must be {_KINDS[kind]}, not {given!r}") from None
    low, high, choices = field.metadata.get("low"), field.metadata.get("high", math.inf), field.metadata.get("choices")
    if low is not None and not low <= value <= high:
        raise InputError(f"{key} must be {allowed_range(field)}, not {given}")
    if low is not None and value > LARGEST:
        raise InputError(f"{key} must be from {low} to {LARGEST:g}, not {given}")
    if choices and value not in choices:
        raise unknown(key, str(value), choices)
    return value


def allowed_range(field: dataclasses.Field) -> str:
    low, high = field.metadata["low"], field.metadata["high"]
    return f"at least {low}" if high == math.inf else f"from {low} to {high}"


def parse_assignments(assignments: Sequence[str]) -> dict[str, str]:
    """`["a=1"]` gives `{"a": "1"}`."""
    for assignment in assignments:
        if "=" not in assignment:
            raise InputError(f"expected KEY=VALUE, not {assignment!r}")
    pairs = (assignment.split("=", 1) for assignment in assignments)
    return {key.strip(): value.strip() for key, value in pairs}


def parse_name(text: str, kind: str, choices: Mapping[str, type[Settings]]) -> Settings:
    """`"go:size=5"` gives `choices["go"](size=5)`, checked."""
    name, _, options = text.partition(":")
    if name not in choices:
        raise unknown(kind, name, choices)
    assignments = parse_assignments(split_assignments(options))
    try:
        return override(choices[name](), assignments, f"{name} option")
    except InputError as error:
        if re.search(r",[^,]*[/\\]", options) and assignments.keys() - as_table(choices[name]()).keys():
            raise InputError(
                f"{error}. A comma starts a new option, unless it is in the path of a file that exists"
            ) from None
        raise


def split_assignments(text: str) -> list[str]:
    """Split at each comma that precedes a key, unless it is in the path of a file, as in `file=lr=1,bs=8/a.pt`."""
    pieces, assignments = re.split(r",(?=\s*[\w.]+\s*=)", text) if text else [], []
    while pieces:
        longer = (count for count in range(min(len(pieces), 32), 1, -1) if _names_file(",".join(pieces[:count])))
        count = next(longer, 1)
        assignments.append(",".join(pieces[:count]))
        del pieces[:count]
    return assignments


def _names_file(assignment: str) -> bool:
    path = re.sub(r"^python:(.*\.py):\w+$", r"\1", assignment.partition("=")[2].strip())
    return os.path.isfile(user_path(path))
