"""The one way in which this package compiles hot loops."""

import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _FirstCompilation(event.Listener):
    """Says once why a call takes long."""

    has_spoken = False

    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if not self.has_spoken and str(function.__module__).startswith("virgo_inline."):
            self.has_spoken = True
            logging.getLogger("virgo_inline").info("compiling kernels, once for this installation")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and cache. No fast math: results must not depend on batching."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write: slow to start, which `doctor` tells, but right
        compiled.enable_caching()
        # numba's own stamp is of the kernel's file alone, and misses the helpers compiled into it.
        compiled._cache._cache_file._source_stamp = _source_stamp(function.__module__)
    return compiled


@cache
def _source_stamp(module_name: str) -> str:
    """A digest of a module's source, and of the constants and compiled helpers that it imports."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(__file__).read_bytes() + Path(str(module.__file__)).read_bytes())
    for name, value in sorted(vars(module).items()):
        is_compiled = is_jitted(value) or type(value).__name__ == "_Intrinsic"
        if is_compiled and value.__module__ != module_name:
            digest.update(_source_stamp(value.__module__).encode())
        elif name.isupper() and isinstance(value, int | float | tuple | np.generic):
            digest.update(repr(value).encode())
    return digest.hexdigest()


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper, compiled into each kernel. It makes no arrays, so it counts no references.

    Python must not call it. The wrapper for that would take longer to compile than the helper.
    """
    return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **OPTIONS)(function)


def plain(values: Any, dtype: Any = np.float64) -> np.ndarray:
    """A contiguous, writable array: any other kind would compile a kernel again, mid-run."""
    values = np.asarray(values, dtype, "C")
    return values if values.flags.carray else values.copy()
