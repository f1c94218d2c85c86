"""The one way in which this package compiles hot loops."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and cache. No fast math: results must not depend on batching."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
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
        if is_jitted(value) and value.__module__ != module_name:
            digest.update(_source_stamp(value.__module__).encode())
        elif name.isupper() and isinstance(value, int | float | tuple | np.generic):
            digest.update(repr(value).encode())
    return digest.hexdigest()


def inlined(function: Function) -> Function:
    """A helper, compiled into each kernel. It makes no arrays, so it counts no references."""
    return numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function)


def plain(values: Any, dtype: Any = np.float64) -> np.ndarray:
    """A contiguous, writable array: any other kind would compile a kernel again, mid-run."""
    return np.require(values, dtype, ["C", "W", "A"])
