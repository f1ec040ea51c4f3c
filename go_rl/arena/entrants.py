"""The agents in a tournament, and the names under which they appear."""

import contextlib
import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from go_rl.agents.base import contents_of
from go_rl.agents.engine import GtpOptions
from go_rl.agents.networks import HeldNetwork
from go_rl.agents.neural import NetworkOptions
from go_rl.agents.spec import AgentSpec, is_checkpoint, object_spec, parse_agent
from go_rl.agents.user import ObjectOptions
from go_rl.common.errors import InputError
from go_rl.common.files import file_digests, user_path
from go_rl.common.plugins import code_digests, file_of, name_of

_NAMED = re.compile(r"([^:=]+)=(.+)", re.DOTALL)
_PYTHON_FILE = re.compile(r"python:(.+\.py):([^:]+)")
_IN_SCRIPT = re.compile(r"python:__main__[.:]\w+")


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    spec: AgentSpec
    file: Path | None = None  # the FILE of an agent that is named python:FILE:Name
    # The agent's files as the event began. It plays these in every process, even if training rewrites them.
    contents: Mapping[Path, bytes] = field(default_factory=dict, repr=False)
    folder: Path | None = None  # a submission's, all of which belongs to it
    written: set[Path] = field(default_factory=set, repr=False)  # the files that its processes have written
    is_bare: bool = False  # Was it given as a checkpoint alone? The event's game is then by default that network's.

    @cached_property
    def needs_this_process(self) -> bool:
        """True for a class, an object, a person, or code in the running script, which no other process can load."""
        in_script = any(_IN_SCRIPT.fullmatch(code) for code in self.spec.options.user_code())
        is_held = isinstance(self.spec.options, NetworkOptions) and self.spec.options.held is not None
        return in_script or is_held or self.spec.kind in ("object", "human")

    @property
    def runs_outside_code(self) -> bool:
        """Must it be guarded against, in a process of its own?"""
        return self.spec.options.runs_outside_code() and not self.needs_this_process

    def code_digests(self) -> dict[Path, str]:
        """Of the user's code that it runs, with the files that this uses, or of those in an engine's command."""
        options, names = self.spec.options, self.spec.options.user_code()
        if isinstance(options, GtpOptions):
            return file_digests(Path(word).absolute() for word in options.command)
        if isinstance(options, ObjectOptions):
            names = [name_of(options.source if isinstance(options.source, type) else type(options.source))]
        digests: dict[Path, str] = {}
        for name in names:
            with contextlib.suppress(InputError):  # Loading the agent reports it.
                digests |= code_digests(name)
        return digests


def read_entrants(agents: Iterable[Any] | Mapping[str, Any], trust: bool = False) -> list[Entrant]:
    """Entrants with distinct names.

    If several folders hold a file of the same name, as students' submissions do, each is named after its folder.
    """
    pairs = agents.items() if isinstance(agents, Mapping) else map(_split_name, agents)
    entrants = [entrant for name, agent in pairs for entrant in _expand(str(name), agent, trust)]
    copies = Counter(file.name for file in {entrant.file for entrant in entrants} if file)
    named: dict[str, Entrant] = {}
    first_read: dict[Path, bytes] = {}
    for entrant in entrants:
        name, spec, file = entrant.name, entrant.spec, entrant.file
        if file and copies[file.name] > 1:
            name = name or file.parent.name
        elif file and not file.is_file():
            raise InputError(f"no such file: {file}")
        name = unique = one_line(name or spec.name)
        number = 1
        while unique in named:
            number += 1
            unique = f"{name} ({number})"
        if file:
            spec = parse_agent(f"python:{file}:{spec.name.rpartition(':')[2]}")
        contents = {path: first_read.setdefault(path, content) for path, content in _read_files(spec).items()}
        named[unique] = replace(entrant, name=unique, spec=spec, contents=contents)
    return list(named.values())


def one_line(text: str) -> str:
    """Collapse white space and replace control characters, so that outside text is safe in a terminal or a table."""
    return printable(" ".join(text.split()))


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _split_name(agent: Any) -> tuple[str, Any]:
    """A path such as runs/lr=1/latest.pt has no name."""
    agent = os.fspath(agent) if isinstance(agent, Path) else agent
    parts = _NAMED.fullmatch(agent) if isinstance(agent, str) and not _matches(agent) else None
    return (parts[1], parts[2]) if parts else ("", agent)


def _matches(pattern: str) -> list[str]:
    """The files that it names, itself or by its wildcards."""
    return [pattern] if os.path.isfile(user_path(pattern)) else sorted(glob.glob(os.path.expanduser(pattern)))


def _each_checkpoint(name: str, spec: AgentSpec, options: NetworkOptions, is_bare: bool) -> Iterator[Entrant]:
    pattern = options.checkpoint
    for path in _matches(pattern) or [pattern]:  # Loading the agent reports a missing one.
        own = AgentSpec(spec.name.replace(f"={pattern}", f"={path}"), spec.kind, replace(options, checkpoint=path))
        shown = f"{name} {path}" if name and path != pattern else name
        yield Entrant(shown or (path if is_bare else ""), own, is_bare=is_bare)


def _read_files(spec: AgentSpec) -> dict[Path, bytes]:
    """The contents of the files that make an agent what it is, with its Python code last."""
    contents = spec.options.read_files()
    for code in spec.options.user_code():
        with contextlib.suppress(InputError, OSError):  # Loading the agent reports it.
            contents |= contents_of(file_of(code) or "")
    return contents


def _expand(name: str, agent: Any, trust: bool) -> Iterator[Entrant]:
    """A `*` in a file's path stands for each folder there, and wildcards in a checkpoint's for each match."""
    spec = parse_agent(agent, trust) if isinstance(agent, str) else object_spec(agent)
    if isinstance(spec.options, NetworkOptions) and spec.options.checkpoint:
        yield from _each_checkpoint(name, spec, spec.options, is_checkpoint(agent))
    elif not (parts := _PYTHON_FILE.fullmatch(spec.name)):
        yield Entrant(name, spec, is_bare=isinstance(agent, HeldNetwork))
    elif "*" not in (path := user_path(parts[1])).parts:
        yield Entrant(name, spec, path.parent.resolve() / path.name)
    else:
        star = path.parts.index("*")
        above, below = Path(*path.parts[:star]), Path(*path.parts[star + 1 :])
        folders = [each for each in sorted(above.glob("*")) if each.is_dir() and not each.name.startswith((".", "__"))]
        if not any((folder / below).is_file() for folder in folders):
            raise InputError(f"no folder in {above} holds {below}")
        for folder in folders:
            yield Entrant(f"{name} {folder.name}", spec, folder.resolve() / below, folder=folder.resolve())
