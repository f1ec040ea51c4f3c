#!/usr/bin/env python3
"""Write docs/configuration.md from the presets and from the help that stands beside each setting in the code."""

import dataclasses
import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch

from go_rl.agents import AGENTS
from go_rl.common.files import PACKAGED
from go_rl.common.settings import allowed_range, as_table
from go_rl.games import GAMES, Go
from go_rl.search.config import PlayingConstants
from go_rl.training.config import Config, default_config

PAGE = PACKAGED / "docs" / "configuration.md"

TEMPLATE = """# Configuration

<!-- Written by scripts/write_configuration.py. Change the code's help texts or that script, and run it again. -->

A run needs no configuration. To change settings, give `--config` a TOML file or a preset's name, or give `--set` one
value, which overrides the file. An unknown key or a value out of range is an error. No number may exceed 1e18.
A file may also give `game` and `minutes`, which the flags of those names override.
A file that names Python code needs `--trust`.

    go-rl train-selfplay --run runs/deep --config my.toml --set search.simulations=31

```toml
[network]
blocks = 6
channels = 64
```

## Presets

Each preset's file explains the values that it sets.

{presets}

## Training settings

Defaults marked * depend on the game, the machine's measured speed and `--minutes`, and some of them change as a run
[grows](training.md#long-runs). Those shown start 10 minutes of 9x9 self-play on 2 cores;
[`default_config`](../go_rl/training/config.py) has the rules.
[The algorithm](algorithm.md) explains the methods, and [Game records](data.md#filters) the ratings.

{settings}

## Games

A game or an agent is named by a word and then its options, as in `go:size=13,komi=6.5` or `puct:visits=800`.
`python:file.py:Name` names [a game of your own](extending.md#your-own-game).

{games}

## Agents

Besides these, `'gtp:COMMAND'` is any GTP engine, and `python:file.py:Name` is [your own](extending.md#your-own-agent).
A checkpoint plays at any komi. A convolutional one, as ours are, also plays on any board size, with a notice.
A comma starts a new option, unless it is in the path of a file that exists.
Every built-in agent except `best` runs on one core.

{agents}

### The search's constants

`puct` and `best` also take these options. [The algorithm](algorithm.md#search) explains them, and
[Benchmarks](benchmarks.md#tuning-the-search) says how they were chosen.

{constants}
"""


def table(header: str, rows: list[str]) -> str:
    return "\n".join([f"| {header} |", "|" + " --- |" * (header.count("|") + 1), *(f"| {row} |" for row in rows)])


def describe(field: dataclasses.Field, default: Any, mark: str = "") -> str:
    """The cells for a setting's default and its meaning. A default outside the allowed range stands for "not set"."""
    low, choices = field.metadata["low"], field.metadata["choices"]
    limits = allowed_range(field) if low is not None else " or ".join(f"`{each}`" for each in choices)
    shown = "" if default == "" or (low is not None and default < low) else f"`{str(default).lower()}`{mark}"
    return f"{shown} | {field.metadata['help']}" + (f" ({limits})" if limits else "")


def presets() -> str:
    paths = sorted((PACKAGED / "configs").glob("*.toml"))
    summaries = (path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ") for path in paths)
    rows = [f"[`{path.stem}`](../configs/{path.name}) | {text}" for path, text in zip(paths, summaries, strict=True)]
    return table("Preset | Purpose", rows)


def settings() -> Iterator[str]:
    usual = as_table(default_config("self-play", Go(), 10, torch.device("cpu"), from_scratch=True, power=2))
    others = [
        as_table(default_config(kind, Go(size), minutes, torch.device(device), from_scratch=True, power=2))
        for kind in ("supervised", "self-play")
        for size, minutes, device in itertools.product((5, 9), (1, 1000), ("cpu", "cuda"))
    ]
    sections: dict[str, Any] = {f"{each.name}.": each.type for each in dataclasses.fields(Config) if not each.metadata}
    for prefix, section in {"": Config, **sections}.items():
        rows = []
        for field in (each for each in dataclasses.fields(section) if each.metadata):
            key = prefix + field.name
            mark = "*" if any(each[key] != usual[key] for each in others) else ""
            rows.append(f"`{key}` | {describe(field, usual[key], mark)}")
        yield f"{inspect.getdoc(section)}\n\n{table('Setting | Default | Meaning', rows)}"


def option_table(fields: Iterable[dataclasses.Field]) -> str:
    return table("Option | Default | Meaning", [f"`{each.name}` | {describe(each, each.default)}" for each in fields])


def options(named: Mapping[str, type]) -> Iterator[str]:
    """Options that a name shares with an earlier one are listed there. The search's constants have their own table."""
    constants = dataclasses.fields(PlayingConstants)
    for name, kind in named.items():
        parent = next((other for other, each in named.items() if each is kind.__base__), None)
        shared = dataclasses.fields(named[parent]) if parent else ()
        own = [each for each in dataclasses.fields(kind) if each not in shared and each not in constants]
        text = f"**`{name}`.** {inspect.getdoc(kind)}" + (f" It takes the options of `{parent}`." if shared else "")
        yield f"{text}\n\n{option_table(own)}" if own else text


def page() -> str:
    parts = {"settings": settings(), "games": options(GAMES), "agents": options(AGENTS)}
    texts = {name: "\n\n".join(blocks) for name, blocks in parts.items()}
    return TEMPLATE.format(presets=presets(), constants=option_table(dataclasses.fields(PlayingConstants)), **texts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
