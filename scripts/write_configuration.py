#!/usr/bin/env python3
"""Write docs/configuration.md from the recipes and from the help that stands beside each setting in the code."""

import dataclasses
import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

import torch

from go_rl.agents.neural import NetworkOptions
from go_rl.agents.spec import AGENTS
from go_rl.common.files import PACKAGED
from go_rl.common.settings import allowed_range
from go_rl.games import GAMES, Go
from go_rl.search.config import PlayingConstants
from go_rl.training.config import Config
from go_rl.training.setup.recipes import Trainer, default_recipe

PAGE = PACKAGED / "docs" / "configuration.md"

TEMPLATE = """# Configuration

<!-- Written by scripts/write_configuration.py. Change the code's help texts or that script, and run it again. -->

A run's settings are the [defaults](#training-settings), then one recipe, then each `--set`. `--dry-run` prints the
result, and creates nothing. A real run saves it as `config.toml` in its folder, and `--config` with that file repeats
the run.

    go-rl train-selfplay --run runs/deep --config my.toml --set search.simulations=31 --dry-run

An unknown key or a value out of range is an error. No number may exceed 1e18.

## Recipes

`--config` names a recipe or its TOML file. Without it, [`default_recipe`](../go_rl/training/setup/recipes.py) takes
one marked *, by the trainer, the board, the device, `--minutes` and `--init`. For records on a larger board, minutes
count for less, in proportion to its area. The recipes that made the shipped networks [lie beside
them](../checkpoints/README.md).

{recipes}

Your own file takes the place of the usual recipe, so start from what `--dry-run` prints. A file that names Python
code needs `--trust`.

```toml
minutes = 60  # Also game, seed, init, actors and records (a list for --data). Flags override these.

[network]
blocks = 4

[[stages]]  # From this sample on, these settings change.
samples = 1_000_000
network.blocks = 6
search.simulations = 16
```

A stage may enlarge the network, and change the learner, the search and self-play. It never changes what `--set`
gives, and setting `network.blocks` or `network.channels` fixes both. No stage begins in the second half of a run,
unless you extend it.

## Training settings

With `--init`, the defaults of `network` are that network's. With `--init`, `--data` or under a minute, that of
`selfplay.small_share` is 0.
[The algorithm](algorithm.md) explains the methods, and [Game records](data.md#filters)
the ratings.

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

### A network's options

`greedy`, `policy`, `best` and the agents that take their options also have these.

{network}

### The search's constants

`puct` and `best` also take these options. [The algorithm](algorithm.md#search) explains them, and
[Benchmarks](benchmarks.md#tuning-the-search) says how they were chosen.

{constants}
"""


def table(header: str, rows: list[str]) -> str:
    return "\n".join([f"| {header} |", "|" + " --- |" * (header.count("|") + 1), *(f"| {row} |" for row in rows)])


def describe(field: dataclasses.Field) -> str:
    """The cells for a setting's default and its meaning. A default outside the allowed range stands for "not set"."""
    default: Any = field.default
    low, choices = field.metadata["low"], field.metadata["choices"]
    limits = allowed_range(field) if low is not None else " or ".join(f"`{each}`" for each in choices)
    shown = "" if default == "" or (low is not None and default < low) else f"`{str(default).lower()}`"
    return f"{shown} | {field.metadata['help']}" + (f" ({limits})" if limits else "")


def recipes() -> str:
    commands = itertools.product(
        get_args(Trainer), map(Go, range(2, 20)), map(torch.device, ("cpu", "cuda")), (1, 10, 100), (False, True)
    )
    usual, rows = set(itertools.starmap(default_recipe, commands)), []
    for path in sorted((PACKAGED / "configs").glob("*.toml")):
        summary = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        rows.append(f"[`{path.stem}`](../configs/{path.name}){'*' if path.stem in usual else ''} | {summary}")
    return table("Recipe | Purpose", rows)


def settings() -> Iterator[str]:
    sections: dict[str, Any] = {f"{each.name}.": each.type for each in dataclasses.fields(Config) if not each.metadata}
    for prefix, section in {"": Config, **sections}.items():
        fields = (each for each in dataclasses.fields(section) if "help" in each.metadata)
        rows = [f"`{prefix}{each.name}` | {describe(each)}" for each in fields]
        yield f"{inspect.getdoc(section)}\n\n{table('Setting | Default | Meaning', rows)}"


def option_table(fields: Iterable[dataclasses.Field]) -> str:
    rows = [f"`{each.name}` | {describe(each)}" for each in fields if "help" in each.metadata]
    return table("Option | Default | Meaning", rows)


def options(named: Mapping[str, type]) -> Iterator[str]:
    """Options that a name shares with an earlier one are listed there. Some have tables of their own."""
    constants = dataclasses.fields(PlayingConstants) + dataclasses.fields(NetworkOptions)
    for name, kind in named.items():
        parent = next((other for other, each in named.items() if each is kind.__base__), None)
        shared = dataclasses.fields(named[parent]) if parent else ()
        own = [each for each in dataclasses.fields(kind) if each not in shared and each not in constants]
        text = f"**`{name}`.** {inspect.getdoc(kind)}" + (f" It takes the options of `{parent}`." if shared else "")
        yield f"{text}\n\n{option_table(own)}" if own else text


def page() -> str:
    parts = {"settings": settings(), "games": options(GAMES), "agents": options(AGENTS)}
    texts = {name: "\n\n".join(blocks) for name, blocks in parts.items()}
    texts["network"] = option_table(dataclasses.fields(NetworkOptions))
    return TEMPLATE.format(recipes=recipes(), constants=option_table(dataclasses.fields(PlayingConstants)), **texts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
