"""Compiling kernels with numba. `NUMBA_DISABLE_JIT=1` runs them as ordinary Python."""

import atexit
import contextlib
import logging
import os
import pickle
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event, serialize

from go_rl.common.files import source_digest

_log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

# Converts an array element to int64. In a kernel, `int` keeps the narrow type, so callees would compile for both.
wide = cast(Callable[[Any], int], np.int64)


class _Compiling(event.TimingListener):
    """Times the compiler, and tells a person at a terminal why the first start is slow."""

    given = False

    def on_start(self, started: event.Event) -> None:
        super().on_start(started)
        if not self.given and started.data["dispatcher"].__module__.startswith("go_rl") and sys.stderr.isatty():
            self.given = True
            _log.info("Compiling kernels. This takes up to a minute, once.")


_compiling = _Compiling()
event.register("numba:compile", _compiling)


def compile_seconds() -> float:
    """How long this process has spent compiling."""
    return _compiling.duration if _compiling.done else 0.0


class _CheckedCode(caching.CompileResultCacheImpl):
    """zlib adds a checksum. Without one, damaged machine code would crash the process."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(compiled)), level=1)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _Cache(caching.FunctionCache):
    """numba's cache, except that a file that cannot be read or written costs only the time to compile again."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # noqa: BLE001 (damaged bytes make an unpickler raise almost anything)
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # Saving reads the index too.
            super().save_overload(signature, compiled)


def _open_cache(function: Callable[..., Any]) -> _Cache:
    try:
        return _Cache(function)
    except RuntimeError:  # numba found no folder to write in. Child processes inherit the temporary one.
        _log.warning(
            "Compiled kernels cannot be kept, so each start is slow. Set NUMBA_CACHE_DIR to a writable folder."
        )
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="go-rl-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return _Cache(function)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function. A kernel cannot allocate, so callers pass in its output arrays and scratch space."""
    # numba does not notice a change to a callee in another file. Its cache is keyed on this name, so add a digest.
    function.__qualname__ += "_" + source_digest(function.__module__)[:8]
    # Without numba's runtime, passing an array to a helper costs no reference counting.
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, **options)(function)
    if compiled is not function:
        compiled._cache = _open_cache(function)  # numba has no option for another kind of cache.
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel that is inlined into its callers. A real call is slow: it passes ten or so values for each array."""
    return kernel(function, forceinline=True)


def reassociated(function: Function) -> Function:
    """A kernel that may add floats in any order, so that its sums run in vector registers."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})
