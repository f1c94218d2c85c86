"""The Python side of the C hooks: the host's memory as arrays, and errors as statuses."""

import logging
import os
import signal  # noqa: F401  # takes over SIGINT, which only the first calls put back
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from struct import iter_unpack
from types import SimpleNamespace
from typing import Any

import mpi4py

# The host owns MPI. By default, importing it would also change the host's error handler.
mpi4py.rc(initialize=False, finalize=False, errors="default")


@contextmanager
def _without_thread_pools() -> Iterator[None]:
    """OpenBLAS starts a thread per core as it loads; ranks have their own cores already."""
    name = "OPENBLAS_NUM_THREADS"
    before = os.environ.get(name)
    os.environ[name] = "1"
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


with _without_thread_pools():
    import numpy as np
    from mpi4py import MPI

    from .errors import VirgoError, explain
    from .fields import FIELDS, PLACE
    from .inputs.gas import Gas
    from .inputs.labels import Labels
    from .inputs.members import Members
    from .pipeline import Pipeline
    from .settings import UnitSettings

Described = tuple[int, bytes, bytes]  # the count, and the fields of the gas and of the labels
Struct = dict[str, Any]

# By their values in the C header.
TYPES = dict(enumerate(map(np.dtype, ["f4", "f8", "i8", "u8", "i4", "u4", "g", "i2", "i1"]), 1))
# The fields of each struct in order; those of `virgo_jump` follow the labels'.
NAMES = {
    "gas": list(FIELDS),
    "labels": """
        shock_id confidence proton_efficiency electron_efficiency mach normal shock_speed
        upstream_density downstream_density upstream_temperature downstream_temperature obliquity
        compression momentum_slope shock_probability mach_uncertainty
    """.split(),  # noqa: SIM905
    "members": ["id", "group", "subhalo", "type", "position", "mass", "velocity", "binding"],
}
ENDLESS = 2**40  # particles: more than any rank has

_pipeline: Pipeline | None = None


def call(name: str, *arguments: Any) -> tuple[int, bytes, int]:
    """Make one of the calls below for the bridge, and return its status, message and answer."""
    try:
        # A step is too short to change the environment, once numba has loaded the last OpenBLAS.
        is_step = name == "classify" and "scipy.linalg" in sys.modules
        with nullcontext() if is_step else _without_thread_pools():
            answer = CALLS[name](*arguments)
    except BaseException as error:
        if os.getenv("VIRGO_TRACEBACK"):
            traceback.print_exception(error)
        failure = explain(error)
        return failure.status, str(failure).encode(errors="surrogateescape"), 0
    return 0, b"", int(answer or 0)


def _start(handle: int, setup: Struct) -> None:
    global _pipeline
    if _pipeline is not None:
        raise VirgoError("virgo_init was called twice; call virgo_finalize in between")
    logging.basicConfig(format="virgo_inline: %(message)s")
    logging.getLogger("virgo_inline").setLevel(logging.INFO)
    comm, box, units = (
        MPI.Intracomm(MPI.Comm.f2py(handle)),
        setup.pop("box_size"),
        setup.pop("units"),
    )
    units["comoving"] = units["comoving"] > 0 if units["comoving"] else None
    paths: Struct = {name: os.fsdecode(path) if path else None for name, path in setup.items()}
    _pipeline = Pipeline(comm, box_size=box, units=UnitSettings().updated(units), **paths)


def _stop() -> None:
    global _pipeline
    pipeline, _pipeline = _pipeline, None
    if pipeline is not None:
        pipeline.close()


def _running() -> Pipeline:
    if _pipeline is None:
        raise VirgoError("virgo_init has not been called, or has failed")
    return _pipeline


def _classify(time: float, gas: Described) -> None:
    _running().classify(time, *_gas_and_labels(*gas))


def _refresh(time: float, gas: Described) -> None:
    with _running().ranks.together():
        _running().refresh(time, *_gas_and_labels(*gas))


def _output_fronts(number: int, time: float, gas: Described) -> None:
    with _running().ranks.together():
        _running().output_fronts(number, time, *_gas_and_labels(*gas))


def _output_halos(number: int, time: float, members: tuple[int, bytes, int, int]) -> None:
    count, fields, first_group, no_group = members
    with _running().ranks.together():
        columns = _views("members", fields, count, ["id"])
        members_here = Members(**columns, first_group=first_group, no_group=no_group)
        _running().output_halos(number, time, members_here)


def _gas_and_labels(count: int, gas: bytes, labels: bytes) -> tuple[Gas, Labels]:
    columns = _views("gas", gas, count, PLACE)
    if count and ("mach" in columns) != ("normal" in columns):
        raise VirgoError(f"gas->{'normal' if 'mach' in columns else 'mach'}.data is NULL")
    return Gas(**columns), Labels.wanted(**_views("labels", labels, count, ()))


def _views(struct: str, fields: bytes, count: int, needed: Sequence[str]) -> Struct:
    if count < 0:
        raise VirgoError(f"{struct}->count is {count}; it must not be negative")
    if count == 0:
        return {name: np.empty((0, *_shape(name)), np.int64) for name in needed}
    views = _endless_views(struct, fields)
    for name in needed:
        if name not in views:
            raise VirgoError(f"{struct}->{name}.data is NULL")
    return {name: view[:count] for name, view in views.items()}


@lru_cache(8)  # from step to step, a host's arrays mostly stay where they are
def _endless_views(struct: str, fields: bytes) -> dict[str, np.ndarray]:
    """The host's memory in place, for any count; read-only unless it is for labels."""
    views = {}
    for name, (address, stride, code) in zip(
        NAMES[struct], iter_unpack("Qqq", fields), strict=True
    ):
        if not address:
            continue
        if code not in TYPES:
            raise VirgoError(f"{struct}->{name}.type is {code}, which is none of the VIRGO_ types")
        dtype, shape = TYPES[code], _shape(name)
        if dtype.kind not in ("iuf" if struct != "labels" else "if" if name == "shock_id" else "f"):
            raise VirgoError(f"{struct}->{name} cannot be stored as {dtype}")
        packed = dtype.itemsize * (3 if shape else 1)
        if 0 < abs(stride) < packed:
            raise VirgoError(
                f"{struct}->{name}.stride is {stride} bytes, but one value has {packed}"
            )
        interface = {
            "version": 3,
            "data": (address, struct != "labels"),
            "typestr": dtype.str,
            "shape": (ENDLESS, *shape),
            "strides": (stride or packed, dtype.itemsize)[: 1 + len(shape)],
        }
        views[name] = np.asarray(SimpleNamespace(__array_interface__=interface))
    return views


def _shape(name: str) -> tuple[int, ...]:
    return FIELDS[name].shape if name in FIELDS else ()


CALLS: dict[str, Callable[..., int | None]] = {
    "start": _start,
    "classify": _classify,
    "refresh": _refresh,
    "output_fronts": _output_fronts,
    "output_halos": _output_halos,
    "load_model": lambda path: _running().load_model(os.fsdecode(path)),
    "save_state": lambda path, time: _running().save_state(os.fsdecode(path), time),
    "load_state": lambda path, time: _running().load_state(os.fsdecode(path), time),
    "refresh_is_due": lambda time: _running().refresh_is_due(time),
    "needs_refresh": lambda: _running().needs_refresh,
    "stop": _stop,
}
