"""Loading a user's own code, named `python:module.Name` or `python:path/file.py:Name`."""

import ast
import contextlib
import hashlib
import importlib.util
import inspect
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from go_rl.common.errors import InputError
from go_rl.common.files import file_digests, user_path

# An error's place is sought outside these: Python itself, installed libraries, and go-rl.
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent.parent) + os.sep,
)

TRUST_HELP = "Run the Python code that a checkpoint names for its network"


def is_user_code(name: str) -> bool:
    return name.startswith("python:")


def load_object(name: str) -> Any:
    """Runs the user's code. Raises InputError if it is missing or fails."""
    home, file, attribute = _parse(name)
    folder = file.parent if file else Path.cwd()
    if str(folder) not in sys.path:  # As when Python runs a script, the code can import its neighbours.
        sys.path.append(str(folder))
    with reporting_errors(name), in_own_folder(name):
        module = _import_file(file) if file else importlib.import_module(home)
    if not hasattr(module, attribute):
        raise InputError(f"{home} defines no {attribute!r}")
    return getattr(module, attribute)


def in_own_folder(name: str) -> contextlib.AbstractContextManager[None]:
    """Change to the folder of a user's file, so that its code can open the files beside it by relative paths."""
    _, file, _ = _parse(name)
    return contextlib.chdir(file.parent) if file else contextlib.nullcontext()


def file_of(name: str) -> Path | None:
    """The file that a name of the form python:FILE.py:Name refers to."""
    return _parse(name)[1] if is_user_code(name) else None


def code_digests(name: str) -> dict[Path, str]:
    """The SHA-256 of a user's file, of the neighbours that it imports or names in a string, and so on for those.

    Nothing else in its folder counts, nor do installed libraries. It runs no code.
    """
    home, file, _ = _parse(name)
    holders = (each for each in sys.path if any(Path(each, part).is_file() for part in _module_files(home)))
    root = file.parent if file else Path(next(holders, ".")).resolve()
    pending = {file} if file else _existing([root], _module_files(home))
    found: set[Path] = set()
    while pending:
        found.add(path := pending.pop())
        if path.suffix == ".py":
            names = _names_in(path)
            folders = {root, path.parent}
            folders |= {folder / each for folder in folders for each in names if os.path.isdir(folder / each)}
            pending |= _existing(folders, names) - found
    return file_digests(found)


def _existing(folders: Collection[Path], names: Collection[str]) -> set[Path]:
    paths = {Path(os.path.normpath(folder / name)) for folder in folders for name in names}
    return {path for path in paths if os.path.isfile(path) and not str(path).startswith(_LIBRARIES)}


def _module_files(module: str, above: str = "") -> set[str]:
    """The files that importing `a.b` may run: a.py, a/__init__.py, a/b.py and a/b/__init__.py."""
    parts = module.strip(".").split(".")
    stems = (above + "/".join(parts[: count + 1]) for count in range(len(parts)))
    return {stem + ending for stem in stems for ending in (".py", "/__init__.py")}


def _names_in(source: Path) -> set[str]:
    """Whatever may be a path in Python code: its strings, and the files of its imports."""
    names: set[str] = set()
    with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):  # Loading the code reports it.
        for node in ast.walk(ast.parse(source.read_bytes())):
            match node:
                case ast.Constant(str(text)) if re.fullmatch(r"\*?\.\w+", text):  # as in f"net{number}.pt"
                    names.update(path.name for path in source.parent.glob("*" + text.lstrip("*")))
                case ast.Constant(str(text)):
                    names.add(text)
                case ast.Import(aliases):
                    names.update(*(_module_files(alias.name) for alias in aliases))
                case ast.ImportFrom(module, aliases, level):
                    names.update(
                        *(_module_files(f"{module or ''}.{each.name}", "../" * (level - 1)) for each in aliases)
                    )
    return names


def _parse(name: str) -> tuple[str, Path | None, str]:
    """The module or file as it was written, the file's full path, and the name within it."""
    source = name.removeprefix("python:")
    home, _, attribute = source.rpartition(":" if ":" in source else ".")
    if not home or source.endswith(".py"):
        raise InputError(f"expected python:module.Name or python:path/file.py:Name, not {name!r}")
    file = user_path(home).resolve() if home.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"no such file: {home}")
    return home, file, attribute


@contextlib.contextmanager
def reporting_errors(name: str) -> Iterator[None]:
    """Turns a failure of the user's code into one line that says where it happened."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = (user_frames(error) or frames)[-1]
        where = "" if place.filename.startswith("<") else f" ({Path(place.filename).name}, line {place.lineno})"
        raise InputError(f"{name} failed with {type(error).__name__}: {' '.join(str(error).split())}{where}") from error


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of an error's traceback that lie in the user's own files, outermost first."""
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(("<", *_LIBRARIES))]


def user_traceback(error: BaseException | None) -> str:
    """The traceback of an error or of its cause, with only the user's own frames. It is empty if there are none."""
    while error and not user_frames(error):
        error = error.__cause__
    if error is None:
        return ""
    frames = "".join(traceback.format_list(user_frames(error)[-20:]))
    return f"Traceback (most recent call last):\n{frames}{type(error).__name__}: {' '.join(str(error).split()):.500}"


def place_of(code: Any) -> str:
    """Where a function or a class is defined, as in " (mine.py, line 7)"; empty if that is unknown."""
    try:
        code = inspect.unwrap(code)
        return f" ({Path(inspect.getfile(code)).name}, line {inspect.getsourcelines(code)[1]})"
    except (OSError, TypeError):
        return ""


def name_of(code: Any) -> str:
    """The name under which `load_object` finds a class or a function, if it is at the top level of its module."""
    module, attribute = getattr(code, "__module__", ""), getattr(code, "__qualname__", type(code).__name__)
    file = getattr(sys.modules.get(module), "__file__", None)
    # Loading the running script as a file would run it again, and a package's module needs its package.
    return (
        f"python:{file}:{attribute}"
        if file and module != "__main__" and "." not in module
        else f"python:{module}.{attribute}"
    )


def loadable_name(code: Any) -> str:
    """`name_of`, for storing. Raises InputError if that name would not find this code again."""
    if "." in getattr(code, "__qualname__", ".") or "<" in code.__qualname__:
        raise InputError(
            f"a checkpoint stores the name of {code!r}, so define it at the top level of a file or notebook"
        )
    return name_of(code)


def absolute_name(name: str) -> str:
    """The same name with its file's full path, so that it works from any folder."""
    _, file, attribute = _parse(name)
    return f"python:{file}:{attribute}" if file else f"python:{name.removeprefix('python:').replace(':', '.')}"


def trusted_name(name: str, owner: Path, trust: bool, named: Collection[str] = ()) -> str:
    """The code to run for a name that is stored in `owner`. Raises InputError unless it is trusted or was `named`.

    A file that has moved is also found where the user names it, beside its owner, or in the current folder.
    """
    stored, _, attribute = name.removeprefix("python:").rpartition(":")
    file_name = stored.replace("\\", "/").rpartition("/")[2]
    for each in named:
        if each == name or (file_name and each.replace("\\", "/").endswith(f"/{file_name}:{attribute}")):
            return each
    if stored.endswith(".py"):
        files = [Path(stored), (owner if owner.is_dir() else owner.parent) / file_name, Path(file_name)]
        name = f"python:{next((file.resolve() for file in files if file.is_file()), stored)}:{attribute}"
    if not trust:
        options = "give an agent the option trust=true, a command --trust, or a Python function trust=True"
        raise InputError(f"{owner} needs to run the code {name}. If you trust it, {options}")
    return name


def _import_file(path: Path) -> ModuleType:
    key = "user_" + hashlib.sha256(bytes(path)).hexdigest()[:12]  # Files in different folders may share a name.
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
