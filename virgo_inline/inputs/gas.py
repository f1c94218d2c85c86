"""What goes into the pipeline, per particle, and the checks on it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import VirgoError
from ..fields import (
    FIELDS,
    FINITE,
    NEEDED,
    NOT_NEGATIVE,
    OPTIONAL,
    PLACE,
    POSITIVE,
    WHOLE,
    WHOLE_OPTIONAL,
)
from ..geometry.threads import in_parts, taken
from ..parallel.ranks import Ranks
from ..settings import UnitSettings
from ..tables import joined_rows

UNIT_TOLERANCE = 1e-3  # normals within this of unit length are taken as they are
LARGEST_ANGLE = 1.001 * np.pi  # between two directions
# In periodic sides. A box may start at -1/2, and particles drift past it before a host wraps them.
LOWEST_PLACE, HIGHEST_PLACE = -0.6, 1.25
LARGEST = np.finfo(np.float32).max
LOWEST = {FINITE: -LARGEST, NOT_NEGATIVE: 0, POSITIVE: np.finfo(np.float32).tiny}
ABSENT: Any = None  # the default of a field that one of the two kinds of input must have


@dataclass(frozen=True)
class Gas:
    """One rank's gas. The arrays may be strided views, and are never changed.

    Give `id`, `position` and `smoothing_length`. Then give either the whole gas with `velocity`,
    `density`, `internal_energy` and `mass`, or a shock finder's `mach` and `normal`, or both.
    All are in the conventions of a Gadget snapshot.

    Attributes
    ----------
    id : (n,) integers, unique over all ranks
    position : (n, 3)
    normal : (n, 3) the direction in which the shock travels
    mach : (n,) sonic Mach numbers; below 1 means unshocked
    smoothing_length : (n,) the kernel's full support radius, in the unit of `position`
    shock_speed, upstream_density : (n,) for the fronts' powers; the speed is against upstream gas
    obliquity : (n,) the angle between the upstream magnetic field and the normal, in radians
    pressure_ratio : (n,) cosmic-ray over thermal pressure, for re-acceleration
    type : (n,) integers; rows that are not 0 are no longer gas, and are passed over
    velocity : (n, 3) in a comoving run, the peculiar velocity over the root of the scale factor
    density, mass : (n,) the density is comoving
    internal_energy : (n,) physical, per mass
    magnetic_field : (n, 3) for the obliquity; with radio.field_unit, for radio emission too
    star_formation_rate : (n,) gas with a rate above 0 is in no shock
    velocity_divergence, velocity_curl : (n,) for a trained model; the second is the curl's length.
        In a comoving run both are of the peculiar velocity times the scale factor, as in Gadget.
    entropy_rate : (n,) likewise: the viscosity's d(P / density^gamma) / dt, per ln a if comoving
    pressure_gradient : (n, 3) likewise: that of ln P
    units : what the gas's own file says of its units, which then need not be in the settings

    Examples
    --------
    >>> ones = np.ones(1000)
    >>> gas = Gas(
    ...     id=np.arange(1000),
    ...     position=np.indices((10, 10, 10)).reshape(3, -1).T,
    ...     smoothing_length=2.5 * ones,
    ...     velocity=np.zeros((1000, 3)),
    ...     density=ones,
    ...     internal_energy=ones,
    ...     mass=ones,
    ... )
    >>> len(gas.take(gas.position[:, 0] < 5))
    500
    """

    id: np.ndarray
    position: np.ndarray
    normal: np.ndarray = ABSENT
    mach: np.ndarray = ABSENT
    smoothing_length: np.ndarray = ABSENT
    shock_speed: np.ndarray | None = None
    upstream_density: np.ndarray | None = None
    obliquity: np.ndarray | None = None
    pressure_ratio: np.ndarray | None = None
    type: np.ndarray | None = None
    velocity: np.ndarray = ABSENT
    density: np.ndarray = ABSENT
    internal_energy: np.ndarray = ABSENT
    mass: np.ndarray = ABSENT
    magnetic_field: np.ndarray | None = None
    star_formation_rate: np.ndarray | None = None
    units: UnitSettings | None = None
    velocity_divergence: np.ndarray | None = None
    velocity_curl: np.ndarray | None = None
    entropy_rate: np.ndarray | None = None
    pressure_gradient: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.id)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The fields that are given."""
        given = vars(self).items()
        return {name: each for name, each in given if each is not None and name != "units"}

    def apply(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The gas with each field changed in the same way."""
        changed: dict[str, Any] = {name: change(values) for name, values in self.columns.items()}
        return replace(self, **changed)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The particles that `rows` picks."""
        if isinstance(rows, np.ndarray) and rows.dtype != bool:
            return self.apply(lambda values: taken(values, rows))
        return self.apply(lambda values: values[rows])

    @staticmethod
    def empty(names: Iterable[str]) -> Gas:
        """No particles, with some fields."""
        return Gas.of({name: zeros_of(name, 0) for name in names})

    @staticmethod
    def of(columns: Mapping[str, Any]) -> Gas:
        """From its fields by name."""
        return Gas(**columns)

    @staticmethod
    def join(parts: Sequence[Gas]) -> Gas:
        """The particles of all parts, in order."""
        if not parts:
            return Gas.empty(NEEDED)
        joined: dict[str, Any] = {
            name: joined_rows([vars(part)[name] for part in parts]) for name in parts[0].columns
        }
        return replace(parts[0], **joined)


@dataclass(frozen=True)
class Detections(Gas):
    """Shocked particles with unit normals. Positions are float64 and in the box; the rest float32.

    Attributes
    ----------
    area : (n,) each one's share of the shock's surface, in its smoothing length squared. Only our
        own finder gives it; with a host's, the layer has yet to be measured.
    downstream_field : (n,) the magnetic field's strength behind the shock, from our finder too
    """

    area: np.ndarray | None = None
    downstream_field: np.ndarray | None = None


def zeros_of(name: str, count: int) -> np.ndarray:
    """A field of some particles, filled with 0."""
    return np.zeros(
        (count, *FIELDS[name].shape), np.uint64 if FIELDS[name].is_whole else np.float32
    )


def given_anywhere(record: Any, names: Sequence[str], what: str, ranks: Ranks) -> list[str]:
    """The fields that the ranks with particles give; empty ones need none. Collective."""
    filled = np.size(record.id) > 0
    given = [getattr(record, name) is not None for name in names]
    anywhere = ranks.reduce([int(each and filled) for each in given])
    for name, here, elsewhere in zip(names, given, anywhere, strict=True):
        if filled and elsewhere and not here:
            raise VirgoError(f"{what} {name} is given on some ranks, and not on others")
    return [name for name, count in zip(names, anywhere, strict=True) if count]


def with_same_fields(shocked: Detections, ranks: Ranks) -> Detections:
    """Detections with the same optional fields on all ranks, on empty ones too. Collective."""
    optional = (*OPTIONAL, "area", "downstream_field")
    names = given_anywhere(shocked, optional, "the gas's", ranks)
    if len(shocked):
        return shocked
    same: dict[str, Any] = {name: shocked.mach if name in names else None for name in optional}
    return replace(shocked, **same)


def box_sides(box_size: Any) -> np.ndarray:
    """Three sides from one number or three; 0 is an open direction."""
    sides = np.asarray(box_size, np.float64).reshape(-1)
    if len(sides) not in (1, 3) or not (np.isfinite(sides) & (sides >= 0)).all():
        raise VirgoError(f"the box size is {box_size}; it must be 1 or 3 numbers, 0 or above")
    return sides * np.ones(3)


def detections(gas: Gas, box: np.ndarray) -> tuple[np.ndarray, Detections]:
    """Copy out the particles that a host's finder calls shocked, and say in which rows they were.

    A detection has a finite Mach number of 1 or more and a normal with a direction.
    """
    gas = checked(gas, NEEDED)
    with np.errstate(all="ignore"):
        rows = np.flatnonzero(gas.mach >= 1)
        rows = rows if gas.type is None else rows[gas.type[rows] == 0]
        normal, mach = gas.normal[rows].astype(np.float32), gas.mach[rows].astype(np.float32)
        x, y, z = normal.T
        length = np.sqrt(x * x + y * y + z * z)
        usable = np.isfinite(length) & (length > 0) & np.isfinite(mach)
        if not usable.all():
            rows, normal, mach, length = rows[usable], normal[usable], mach[usable], length[usable]
        skewed = np.flatnonzero(abs(length - 1) > UNIT_TOLERANCE)
        normal[skewed] /= length[skewed, None]
    return rows, replace(located(gas, rows, box, OPTIONAL), normal=normal, mach=mach)


def candidates(gas: Gas, box: np.ndarray) -> tuple[np.ndarray, Detections]:
    """The rows and places of all the gas, for when only its places can tell what is shocked."""
    gas = checked(gas, PLACE)
    rows = np.flatnonzero(~is_passed_over(gas, slice(None)))
    return rows, located(gas, rows, box, ())


def is_passed_over(gas: Gas, part: slice) -> np.ndarray:
    """Which of some rows are in none of our shocks, since they are no gas or are forming stars."""
    is_over = np.zeros(len(gas.id[part]), bool) if gas.type is None else gas.type[part] != 0
    if gas.star_formation_rate is not None:
        is_over |= gas.star_formation_rate[part] > 0
    return is_over


def located(gas: Gas, rows: np.ndarray, box: np.ndarray, optional: Sequence[str]) -> Detections:
    """A checked copy of some rows' IDs, places, smoothing lengths and `optional` fields."""
    with np.errstate(all="ignore"):
        ids, position = unsigned(gas.id[rows]), gas.position[rows].astype(np.float64, copy=False)
        given = {name: getattr(gas, name) for name in ("smoothing_length", *optional)}
        fields = {name: each[rows].astype("f4") for name, each in given.items() if each is not None}
    require_range("smoothing_length", fields["smoothing_length"], ids)
    if "obliquity" in fields:
        is_angle = ~(abs(fields["obliquity"]) > LARGEST_ANGLE) | np.isinf(fields["obliquity"])
        _require(is_angle, ids, fields["obliquity"], "obliquity", "which must be in radians")
    wrap_into(position, box, ids)
    return Detections(ids, position, **fields)


def whole_gas(gas: Gas, ranks: Ranks) -> tuple[np.ndarray | None, Gas]:
    """The checked fields that our finder uses, and their rows if any are not gas. Collective."""
    names = [*WHOLE, *given_anywhere(gas, WHOLE_OPTIONAL, "the gas's", ranks)]
    gas = checked(gas, WHOLE)
    # Ranks may exchange any of these, so an empty one needs the others' types.
    if not len(gas):
        return None, Gas.empty(names)
    rows = None if gas.type is None or not gas.type.any() else np.flatnonzero(gas.type == 0)
    gas = Gas(**{name: vars(gas)[name] for name in names})
    gas = gas if rows is None else gas.take(rows)
    for name, values in gas.columns.items():
        if FIELDS[name].values:
            require_range(name, values, gas.id)
    return rows, gas


def wrapped_positions(given: np.ndarray, box: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A float64 copy of the positions, in the box."""
    position = np.empty(given.shape)

    def copy(part: slice) -> None:
        position[part] = given[part]
        wrap_into(position[part], box, ids[part])

    in_parts(copy, len(position))
    return position


def checked_column(values: Any, name: str, shape: tuple[int, ...], whole: bool) -> np.ndarray:
    """An array of the right shape, of numbers or of `whole` numbers."""
    values = np.asarray(values)
    if values.shape != shape:
        raise VirgoError(f"{name} has shape {values.shape}, and needs {shape}")
    if values.size and values.dtype.kind not in ("iu" if whole else "iuf"):
        raise VirgoError(
            f"{name} holds {values.dtype}, and needs {'integers' if whole else 'numbers'}"
        )
    return values


def unsigned(ids: np.ndarray) -> np.ndarray:
    """IDs as uint64. Gadget's are unsigned, also where a file or a reader calls them signed."""
    ids = ids if ids.dtype.kind == "u" else ids.view(ids.dtype.str.replace("i", "u"))
    return ids.astype(np.uint64, copy=False)


def checked(gas: Gas, needed: Sequence[str]) -> Gas:
    """The gas as arrays of the right shapes. Without particles, it need not have any field."""
    count, columns = np.size(gas.id), gas.columns
    if not count:
        return Gas.empty({*needed, *columns} & set(FIELDS))
    if missing := [name for name in needed if name not in columns]:
        raise VirgoError(f"the gas lacks {', '.join(missing)}")
    changed: dict[str, Any] = {}
    for name, values in columns.items():
        if not (field := FIELDS.get(name)):
            continue
        shape, kinds = (count, *field.shape), "iu" if field.is_whole else "iuf"
        if (
            type(values) is not np.ndarray
            or values.shape != shape
            or values.dtype.kind not in kinds
        ):
            changed[name] = checked_column(values, f"the gas's {name}", shape, field.is_whole)
    return replace(gas, **changed) if changed else gas


def require_range(name: str, values: np.ndarray, ids: np.ndarray) -> None:
    """Refuse values that the field cannot have, in the single precision that it is used in."""
    lowest = LOWEST[wanted := FIELDS[name].values]
    if len(values) and not lowest <= values.min() <= values.max() <= LARGEST:
        valid = ((values >= lowest) & (values <= LARGEST)).reshape(len(values), -1).all(1)
        _require(valid, unsigned(ids), values, name.replace("_", " "), f"which must be {wanted}")


def wrap_into(position: np.ndarray, box: np.ndarray, ids: np.ndarray) -> None:
    """Move float64 positions into the box, in place. Refuse those that cannot be meant for it."""
    shortest = min(side or math.inf for side in box.tolist())
    lowest = 0 if shortest < math.inf else -LARGEST
    if not len(position) or lowest <= position.min() <= position.max() < shortest:
        return
    for column, side in zip(position.T, box, strict=True):
        _require(np.isfinite(column), ids, position, "position", "which is not finite")
        if side and (column.min() < 0 or column.max() >= side):
            cause = (
                f"far outside the box of side {side:g}: are both in one unit, and is it periodic?"
            )
            is_near = (column >= LOWEST_PLACE * side) & (column <= HIGHEST_PLACE * side)
            _require(is_near, ids, position, "position", cause)
            column %= side


def _require(valid: Any, ids: np.ndarray, values: np.ndarray, name: str, cause: str) -> None:
    if not valid.all():
        row = np.argmin(valid)
        raise VirgoError(f"particle {ids[row]} has {name} {values[row]}, {cause}")
