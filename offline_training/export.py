"""Writing a model folder, whole or not at all."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np

from virgo_inline.errors import AnyPath, VirgoError, about
from virgo_inline.models.folder import FORMAT, MANIFEST, VERSION, ModelFolder
from virgo_inline.models.forward import Arrays
from virgo_inline.storage import staged, write_durably, write_json
from virgo_inline.store.folder import require_outside_runs

STRENGTH_FILES = {
    f"strength{ending}" for ending in (".pt", ".png", "_inputs.npz", "_svdkl.npz", "_knn.npz")
}


def check_target(path: AnyPath, overwrite: bool) -> None:
    """Refuse to write over anything but nothing, or a model that we were asked to replace."""
    target = Path(path)
    with about(path):
        require_outside_runs(target.resolve())
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            if not (target / MANIFEST).is_file():
                raise VirgoError("exists, and is not a model folder; choose another name")
            if not overwrite:
                raise VirgoError("already holds a model; choose another name, or add --overwrite")


def write_model(
    path: AnyPath,
    arrays: dict[str, Arrays],
    facts: dict[str, Any],
    overwrite: bool = False,
    pictures: dict[str, bytes] | None = None,
) -> None:
    """Write the plain arrays, the TorchScript made from them, and the manifest."""
    from .torchscript import script_models  # only the rank that writes needs PyTorch

    files = script_models(arrays)
    for name in arrays:
        archive = io.BytesIO()
        np.savez_compressed(archive, **arrays[name])
        files[f"{name}.npz"] = archive.getvalue()
    sums = {name: hashlib.sha256(contents).hexdigest() for name, contents in files.items()}
    manifest = {"format": FORMAT, "version": VERSION} | facts | {"sha256": sums}

    check_target(path, overwrite)
    target = Path(path).resolve()
    with about(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with staged(target) as draft:
            draft.mkdir()
            for name, contents in (files | (pictures or {})).items():
                write_durably(draft / name, contents)
            write_json(draft / MANIFEST, manifest)
        for name in STRENGTH_FILES - files.keys() - (pictures or {}).keys():  # a replaced model's
            (target / name).unlink(missing_ok=True)


def export_again(source: AnyPath, path: AnyPath) -> None:
    """Copy a model, with its TorchScript made anew by this PyTorch from the plain arrays."""
    folder = ModelFolder.open(source)
    with about(source):
        names = [Path(name).stem for name in folder.manifest["sha256"] if name.endswith(".npz")]
        arrays: dict[str, Arrays] = {name: folder.arrays(name) for name in names}
    write_model(path, arrays, folder.manifest)
