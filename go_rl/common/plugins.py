"""Loading a user's own game, agent or heuristic: `python:module.Name` or `python:path/file.py:Name`."""

import contextlib
import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from go_rl.common.errors import InputError


def load_object(name: str) -> Any:
    """Runs the user's code. Raises InputError if it is missing or fails."""
    source = name.removeprefix("python:")
    home, _, attribute = source.rpartition(":" if ":" in source else ".")
    if not home or source.endswith(".py"):
        raise InputError(f"expected python:module.Name or python:path/file.py:Name, not {name!r}")
    is_file = home.endswith(".py")
    if is_file and not Path(home).expanduser().is_file():
        raise InputError(f"no such file: {home}")
    folder = Path(home).expanduser().resolve().parent if is_file else Path.cwd()
    if str(folder) not in sys.path:  # As when Python runs a script, the code can import its neighbours.
        sys.path.append(str(folder))
    with blame(name):
        module = _import_file(Path(home).expanduser().resolve()) if is_file else importlib.import_module(home)
    if not hasattr(module, attribute):
        raise InputError(f"{home} defines no {attribute!r}")
    return getattr(module, attribute)


@contextlib.contextmanager
def blame(name: str) -> Iterator[None]:
    """Turns a failure of the user's code into one line that says where it happened."""
    try:
        yield
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if place.filename.startswith("<") else f" ({Path(place.filename).name}, line {place.lineno})"
        raise InputError(f"{name} failed with {type(error).__name__}: {' '.join(str(error).split())}{where}") from error


def _import_file(path: Path) -> ModuleType:
    key = "user_" + hashlib.sha256(bytes(path)).hexdigest()[:12]  # Different folders hold files of one name.
    if key not in sys.modules:
        spec = importlib.util.spec_from_file_location(key, path)
        assert spec and spec.loader
        sys.modules[key] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[key])
        except BaseException:
            del sys.modules[key]
            raise
    return sys.modules[key]
