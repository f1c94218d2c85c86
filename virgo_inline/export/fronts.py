"""The labels and fronts of a run, as HDF5, CSV and VTK."""

from pathlib import Path

import h5py

from ..progress import doing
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


@doing("exporting fronts")
def export_fronts(run: Run, folder: Path) -> None:
    """Write `shocks_NNN.hdf5` and `fronts_NNN.vtp` for each output, and each table as CSV."""
    surfaces = {f"fronts_{each:03d}.vtp": run.record(each)["time"] for each in run.numbers()}
    for number, (name, time) in zip(run.numbers(), surfaces.items(), strict=True):
        with doing(f"output {number}"):
            _write_labels(run, number, time, folder / f"shocks_{number:03d}.hdf5")
            write_points(folder / name, run.surface(number))
    write_collection(folder / "fronts.pvd", surfaces)
    tables = {"fronts": run.fronts, "events": run.events, "mach_bins": run.mach_bins}
    if run.has_accretion:
        tables["accretion"] = run.accretion
    if not run.radio_lacks:
        tables["relics"] = run.relics
    for name, rows in (tables | {"outputs": run.summary}).items():
        write_csv(folder / f"{name}.csv", rows)


def _write_labels(run: Run, number: int, time: float, path: Path) -> None:
    rows = run.labels(number)
    with h5py.File(path, "w", locking="best-effort") as file:
        file.create_group("Header").attrs.update(Time=time, BoxSize=run.box())
        for column, name in DATASETS.items():
            file[f"PartType0/{name}"] = rows[column]
