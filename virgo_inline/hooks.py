"""The Python side of the C hooks: the host's memory as arrays, and errors as statuses."""

from __future__ import annotations

import logging
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    from .fields import FIELDS, NEEDED, PLACE
    from .inputs.gas import Gas
    from .inputs.labels import Labels
    from .inputs.members import Members
    from .pipeline import Pipeline
    from .settings import UnitSettings

Field = tuple[int, int, int]  # address, stride in bytes, type
Struct = dict[str, Any]

# By their values in the C header.
TYPES = dict(enumerate(map(np.dtype, ["f4", "f8", "i8", "u8", "i4", "u4", "g", "i2", "i1"]), 1))

_pipeline: Pipeline | None = None


def call(name: str, *arguments: Any) -> tuple[int, bytes, int]:
    """Make one of the calls below for the bridge, and return its status, message and answer."""
    try:
        with _without_thread_pools():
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


def _classify(time: float, gas: Struct, labels: Struct) -> None:
    _running().classify(time, *_gas_and_labels(gas, labels))


def _refresh(time: float, gas: Struct, labels: Struct) -> None:
    with _running().ranks.together():
        _running().refresh(time, *_gas_and_labels(gas, labels))


def _output_fronts(number: int, time: float, gas: Struct, labels: Struct) -> None:
    with _running().ranks.together():
        _running().output_fronts(number, time, *_gas_and_labels(gas, labels))


def _output_halos(number: int, time: float, members: Struct) -> None:
    with _running().ranks.together():
        marks = {name: members.pop(name) for name in ("first_group", "no_group")}
        columns = _views("members", members, _count("members", members), ["id"])
        _running().output_halos(number, time, Members(**columns, **marks))


def _load_model(path: bytes) -> None:
    _running().load_model(os.fsdecode(path))


def _count(struct: str, fields: Struct) -> int:
    if (count := fields.pop("count")) < 0:
        raise VirgoError(f"{struct}->count is {count}; it must not be negative")
    return count


def _views(struct: str, fields: Struct, count: int, needed: Sequence[str]) -> Struct:
    given = {name: field for name, field in fields.items() if field[0] or name in needed}
    return {name: _view(struct, name, field, count) for name, field in given.items()}


def _gas_and_labels(gas: Struct, labels: Struct) -> tuple[Gas, Labels]:
    count, gas = _count("gas", gas), dict(zip(FIELDS, gas["fields"], strict=True))
    has_finder = gas["mach"][0] or gas["normal"][0]
    columns = _views("gas", gas, count, NEEDED if has_finder else PLACE)
    return Gas(**columns), Labels.wanted(**_views("labels", labels, count, []))


def _view(struct: str, name: str, field: Field, count: int) -> np.ndarray:
    """The host's memory in place; read-only unless it is for labels."""
    address, stride, code = field
    shape = (count, *FIELDS[name].shape) if name in FIELDS else (count,)
    if count == 0:
        return np.empty(shape, np.int64)
    if not address:
        raise VirgoError(f"{struct}->{name}.data is NULL")
    if code not in TYPES:
        raise VirgoError(f"{struct}->{name}.type is {code}, which is none of the VIRGO_ types")
    dtype = TYPES[code]
    if dtype.kind not in ("iuf" if struct != "labels" else "if" if name == "shock_id" else "f"):
        raise VirgoError(f"{struct}->{name} cannot be stored as {dtype}")
    packed = dtype.itemsize * (3 if len(shape) == 2 else 1)
    if 0 < abs(stride) < packed:
        raise VirgoError(f"{struct}->{name}.stride is {stride} bytes, but one value has {packed}")
    interface = {
        "version": 3,
        "data": (address, struct != "labels"),
        "typestr": dtype.str,
        "shape": shape,
        "strides": (stride or packed, dtype.itemsize)[: len(shape)],
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


CALLS: dict[str, Callable[..., int | None]] = {
    "start": _start,
    "classify": _classify,
    "refresh": _refresh,
    "output_fronts": _output_fronts,
    "output_halos": _output_halos,
    "load_model": _load_model,
    "needs_refresh": lambda: _running().needs_refresh,
    "stop": _stop,
}
