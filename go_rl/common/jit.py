"""Compiling kernels with numba. `NUMBA_DISABLE_JIT=1` runs them as ordinary Python."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Widens a narrow array element. Inside a kernel `int` would not, and its callees would compile twice.
wide = cast(Callable[[Any], int], np.int64)


class _Notice(event.Listener):
    """Tells a person at a terminal why the first start is slow."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("go_rl") and sys.stderr.isatty():
            self.given = True
            print("\rCompiling kernels. This takes up to a minute, once.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.glob("*_kernels.py")), *folder.glob("base.py")]  # with its constants
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]


def kernel(function: Function, inline: bool = False) -> Function:
    """Compile a function of a `*_kernels.py` file. It cannot allocate: callers pass in its outputs."""
    # numba names its cache after the function, and overlooks a change to a callee in another file.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    # Without numba's runtime, passing an array to a helper costs no reference counting.
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=inline)
    return cast(Function, compile_(function))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers. A call passes some ten words for each array, which hot loops feel."""
    return kernel(function, inline=True)
