"""A run folder as HDF5 and text. Never imported inside a simulation, because of h5py."""

from pathlib import Path

from ..errors import AnyPath, about
from ..results.run import Run
from ..storage import staged
from ..store.folder import FRONTS, HALOS
from .fronts import export_fronts
from .halos import export_halos


def export_run(run: Run, folder: AnyPath) -> None:
    """Write all that the run has finished. docs/formats.md lists the files."""
    with about(folder):
        Path(folder).absolute().parent.mkdir(parents=True, exist_ok=True)
        with staged(Path(folder).absolute()) as draft:
            draft.mkdir()
            for kind, export in ((FRONTS, export_fronts), (HALOS, export_halos)):
                if run.outputs[kind]:
                    export(run, draft)
