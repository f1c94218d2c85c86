"""A run folder as HDF5 and text. Never imported inside a simulation, because of h5py."""

from ..errors import AnyPath
from ..results.run import Run
from ..store.folder import FRONTS, HALOS
from .fronts import export_fronts
from .halos import export_halos
from .targets import export_folder


def export_run(run: Run, folder: AnyPath) -> None:
    """Write all that the run has finished. docs/formats.md lists the files."""
    with export_folder(folder) as draft:
        for kind, export in ((FRONTS, export_fronts), (HALOS, export_halos)):
            if run.outputs[kind]:
                export(run, draft)
