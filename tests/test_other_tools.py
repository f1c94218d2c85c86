"""Labels in a snapshot's own order, and the manual's recipes in the tools that they are for."""

import re
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from commands import ROOT, run
from made_up import small_blast, write_hdf5
from made_up_gas import SIDE, SPACING, in_cosmos, shock_tube, write_as

from virgo_inline import Pipeline, VirgoError, open_run, open_snapshot
from virgo_inline.series import label_snapshots

RECIPES = re.findall(
    r"^```py\n(import (\w+).*?)^```", (ROOT / "docs/other-tools.md").read_text(), re.M | re.S
)
IDS = {
    "yt": 'dataset.all_data()["PartType0", "ParticleIDs"]',
    "pynbody": 'snapshot.gas["iord"]',
    "swiftsimio": "data.gas.particle_ids",
}


def test_labels_in_any_order(tmp_path, random):
    gas = small_blast(0)
    ids = random.permutation(len(gas)).astype("u8") + np.uint64(2**63)
    gas = replace(gas, id=ids, mach=gas.mach * (np.arange(len(gas)) % 5 > 0))
    path = write_hdf5(tmp_path / "snap_000.hdf5", gas)
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        direct = pipeline.output_fronts(0, 0, gas)
    result = open_run(tmp_path / "run")
    for order in (path, open_snapshot(path), ids, ids.view("i8")):
        labels = result.labels(0, order)
        for name in labels.dtype.names[1:]:
            np.testing.assert_array_equal(labels[name], direct.columns[name])
    assert len(result.labels(0, [])) == 0
    later = write_hdf5(tmp_path / "snap_001.hdf5", gas, time=1.0)
    for order, cause in (
        (later, "time 1"),
        (ids.astype(float), "exactly"),
        (ids[[1, 1]], "several"),
    ):
        with pytest.raises(VirgoError, match=cause):
            result.labels(0, order)


def write_for_gadget(path, gas, side):
    write_as("OpenGadget3", path, gas, 0.5, side)
    counts = np.array([len(gas), 0, 0, 0, 0, 0], "u4")
    with h5py.File(path, "r+") as file:
        file["PartType0/Masses"] = gas.mass
        file["Header"].attrs.update(
            NumPart_ThisFile=counts,
            NumPart_Total=counts,
            NumPart_Total_HighWord=0 * counts,
            MassTable=np.zeros(6),
            NumFilesPerSnapshot=1,
            UnitLength_in_cm=3.085678e21,
            UnitMass_in_g=1.989e43,
            UnitVelocity_in_cm_per_s=1e5,
        )


def write_for_swift(path, gas, side):
    """By swiftsimio's own writer, which is for initial conditions and so has no densities."""
    import swiftsimio
    import unyt

    def quantity(values, unit):
        return swiftsimio.cosmo_array(
            values, unit, comoving=True, scale_factor=1.0, scale_exponent=0
        )

    writer = swiftsimio.Writer(boxsize=quantity([side] * 3, unyt.Mpc))
    writer.gas.coordinates = quantity(gas.position, unyt.Mpc)
    writer.gas.smoothing_lengths = quantity(gas.smoothing_length / 2, unyt.Mpc)
    writer.gas.velocities = quantity(gas.velocity * 0.5**0.5, unyt.km / unyt.s)
    writer.gas.internal_energy = quantity(gas.internal_energy, (unyt.km / unyt.s) ** 2)
    writer.gas.masses = quantity(1e10 * gas.mass, unyt.Msun)
    writer.gas.particle_ids = quantity(gas.id + 1, unyt.dimensionless)
    writer.write(path)
    with h5py.File(path, "r+") as file:
        file["PartType0/Density"] = gas.density
        file["PartType0/Density"].attrs.update(file["PartType0/Masses"].attrs)
        file.require_group("HydroScheme").attrs["Kernel gamma"] = [2.0]


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "tool"), RECIPES, ids=[tool for _, tool in RECIPES])
def test_a_recipe(tmp_path, random, recipe, tool):
    gas = in_cosmos(shock_tube(3, place=12), 0.5)
    gas = gas.take(random.permutation(np.flatnonzero(gas.position[:, 0] < SIDE * SPACING)))
    gas = replace(gas, position=gas.position % (SIDE * SPACING))
    path = tmp_path / "snap_000.hdf5"
    (write_for_swift if tool == "swiftsimio" else write_for_gadget)(path, gas, SIDE * SPACING)
    label_snapshots([path], tmp_path / "run")
    keep = f"\nimport numpy as np\nnp.save('found', np.asarray({IDS[tool]})[np.asarray(shocked)])"
    run(sys.executable, "-c", recipe + keep, cwd=tmp_path)
    labels = open_run(tmp_path / "run").labels(0)
    assert (
        sorted(np.load(tmp_path / "found.npy")) == labels["id"][labels["mach"] > 2].tolist() != []
    )
