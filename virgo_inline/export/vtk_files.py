"""Points with values, in the XML formats that ParaView opens."""

from base64 import b64encode
from pathlib import Path

import numpy as np

OPENING = '<VTKFile type="{}" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n'


def write_points(path: Path, rows: np.ndarray) -> None:
    """Write a table with a `position` as PolyData, with a vertex for each row."""
    count, names = len(rows), [name for name in rows.dtype.names or () if name != "position"]
    vertices = _array("connectivity", np.arange(count)) + _array("offsets", np.arange(count) + 1)
    path.write_text(
        f"{OPENING.format('PolyData')}<PolyData>\n"
        f'<Piece NumberOfPoints="{count}" NumberOfVerts="{count}">\n'
        f"<Points>\n{_array('position', rows['position'])}</Points>\n<Verts>\n{vertices}</Verts>\n"
        f'<PointData Scalars="shock_id" Normals="normal">\n'
        f"{''.join(_array(name, rows[name]) for name in names)}"
        "</PointData>\n</Piece>\n</PolyData>\n</VTKFile>\n"
    )


def write_collection(path: Path, times: dict[str, float]) -> None:
    """Write the list of files and their times that makes an animation."""
    entries = "".join(
        f'<DataSet timestep="{time}" file="{name}"/>\n' for name, time in times.items()
    )
    path.write_text(
        f"{OPENING.format('Collection')}<Collection>\n{entries}</Collection>\n</VTKFile>\n"
    )


def _array(name: str, values: np.ndarray) -> str:
    kind, dtype = ("Float64", "<f8") if values.dtype.kind == "f" else ("Int64", "<i8")
    components = 3 if values.ndim == 2 else 1
    raw = values.astype(dtype).tobytes()
    text = b64encode(len(raw).to_bytes(8, "little") + raw).decode()
    return (
        f'<DataArray type="{kind}" Name="{name}" NumberOfComponents="{components}" '
        f'format="binary">{text}</DataArray>\n'
    )
