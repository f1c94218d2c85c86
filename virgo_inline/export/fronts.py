"""The labels and fronts of a run, as HDF5, CSV and VTK."""

from pathlib import Path

import h5py

from ..results.run import Run
from .csv_files import write_csv
from .vtk_files import write_collection, write_points

DATASETS = {
    "id": "ParticleIDs",
    "shock_id": "ShockID",
    "confidence": "Confidence",
    "mach": "MachNumber",
    "normal": "ShockNormal",
    "proton_efficiency": "ProtonEfficiency",
    "electron_efficiency": "ElectronEfficiency",
    "shock_speed": "ShockSpeed",
    "upstream_density": "UpstreamDensity",
    "downstream_density": "DownstreamDensity",
    "upstream_temperature": "UpstreamTemperature",
    "downstream_temperature": "DownstreamTemperature",
    "obliquity": "ShockObliquity",
}


def export_fronts(run: Run, folder: Path) -> None:
    """Write `shocks_NNN.hdf5` and `fronts_NNN.vtp` for each output, and each table as CSV."""
    surfaces = {}
    for number in run.numbers():
        rows, time = run.labels(number), run.record(number)["time"]
        with h5py.File(folder / f"shocks_{number:03d}.hdf5", "w", locking="best-effort") as file:
            file.create_group("Header").attrs.update(Time=time, BoxSize=run.box())
            for column, name in DATASETS.items():
                file[f"PartType0/{name}"] = rows[column]
        write_points(path := folder / f"fronts_{number:03d}.vtp", run.surface(number))
        surfaces[path.name] = time
    write_collection(folder / "fronts.pvd", surfaces)
    tables = {"fronts": run.fronts, "events": run.events, "mach_bins": run.mach_bins}
    if run.has_accretion:
        tables["accretion"] = run.accretion
    for name, rows in (tables | {"outputs": run.summary}).items():
        write_csv(folder / f"{name}.csv", rows)
