"""The strength model, on the example host's gas: in training, in `classify`, and checked."""

import json
import logging
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from commands import ROOT, refusal, run
from hypothesis import given
from hypothesis import strategies as st
from made_up_gas import COSMOLOGY, SPACING, TUBE, gas_at, in_cosmos, lattice, shock_tube

from offline_training.strength.lessons import LESSON
from offline_training.strength.stronger import stronger
from virgo_inline import FrontSettings, Labels, Pipeline, Settings, VirgoError, open_snapshot
from virgo_inline.models.folder import load_model
from virgo_inline.models.strength_pass import Encoding, Network, apply, encode, regress
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.physics import jumps
from virgo_inline.physics.frame import Frame
from virgo_inline.shocks.dimensionless import find_candidates

BOX, STORED = 4000, ROOT / "tests/stored/model_2"
PLAIN = Settings(FrontSettings(engine="numpy"))
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(example_snapshots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("strength") / "model"
    printed = run("virgo-train", *example_snapshots[:2], "-o", folder, ranks=2).stdout
    assert "held-out gas" in printed
    return folder


@pytest.fixture(scope="module")
def later(example_snapshots):
    """Gas that the model has not seen, its time, and what a refresh measures."""
    snapshot = open_snapshot(example_snapshots[2])
    with Pipeline(box_size=BOX) as pipeline:
        return snapshot.read(), snapshot.time, pipeline.refresh(snapshot.time, snapshot.read())


def pipeline_with(model, **options):
    settings = Settings(FrontSettings(engine="numpy", **options))
    return Pipeline(model=model, box_size=BOX, settings=settings)


def test_gradients_of_a_linear_flow():
    position = lattice(14, 14, 14, jitter=0.02)
    x, y, z = position.T
    gas = gas_at(position, np.column_stack([-0.3 * x - 0.1 * y, 0.1 * x, 0.1 * z]))
    gas = replace(gas, internal_energy=np.exp(0.05 * y))
    with Pipeline() as pipeline:
        found = pipeline.with_gradients(0, gas).take((abs(position - 7) < 4).all(1))
        given = pipeline.with_gradients(0, replace(gas, velocity_curl=x))
    assert found.velocity_divergence == pytest.approx(-0.2, rel=0.08)
    assert found.velocity_curl == pytest.approx(0.2, rel=0.08)
    assert found.pressure_gradient.mean(0) == pytest.approx([0, 0.05, 0], abs=0.002)
    assert given.velocity_curl is x


def test_the_inputs_are_the_same_in_a_comoving_run():
    def inputs(gas, time, units, box):
        settings = Settings(units=units) if units else Settings()
        with Pipeline(box_size=box, settings=settings) as pipeline:
            gas = pipeline.with_gradients(time, gas)
        found = find_candidates(gas, Frame.of(settings, settings.units, time), True)
        return found.inputs[:4, abs(tube.position[found.rows, 0]) < 1]

    tube, a = shock_tube(3), 0.25
    tube = replace(tube, entropy_rate=tube.density ** (-2 / 3))
    cosmic, core = in_cosmos(tube, a), tube.take(abs(tube.position[:, 0]) < 1)
    # The same heating, in sound speeds of 300 km/s, physical spacings and Hubble times.
    hubble = 0.1 * np.sqrt(0.3 / a**3 + 0.7)
    rate = 300**3 / (a * SPACING) / hubble * (cosmic.density / a**3) ** (-2 / 3)
    plain = inputs(tube, 0, None, TUBE)
    comoving = inputs(replace(cosmic, entropy_rate=rate), a, COSMOLOGY, np.multiply(TUBE, SPACING))
    # The made-up gas still expands with the universe in the two other directions.
    sideways = (
        2 * a * hubble * SPACING / 300 * core.smoothing_length / np.sqrt(core.internal_energy / 0.9)
    )
    assert (comoving[0] + sideways).mean() == pytest.approx(plain[0].mean(), rel=0.01)
    assert comoving[1:] == pytest.approx(plain[1:], rel=0.01, abs=0.01)


@given(st.floats(1.2, 50), st.integers(0, 99))
def test_a_made_lesson_at_a_shocks_back_obeys_the_jump_conditions(mach, seed):
    def upstream(mach):
        compression = jumps.density_ratio(mach, 5 / 3)
        return np.sqrt(compression / jumps.pressure_ratio(mach, 5 / 3)), 1 / compression

    lesson = np.ones(1, LESSON)
    lesson["mach"], (lesson["sound_speed"], lesson["density"]) = mach, upstream(np.array(mach))
    (made,) = stronger(lesson, 5 / 3, np.random.default_rng(seed))
    assert mach <= made["mach"] <= 3 * mach
    assert (made["sound_speed"], made["density"]) == pytest.approx(upstream(made["mach"]))


@slow
@pytest.mark.parametrize("classifier", ["svdkl", "knn"])
def test_it_gives_what_a_refresh_measures(trained, later, classifier):
    gas, time, measured = later
    with pipeline_with(trained, classifier=classifier) as pipeline:
        labels = pipeline.classify(time, gas)
    heating = gas.entropy_rate * gas.density ** (2 / 3) * (measured.mach > 1.5)
    both = (labels.mach > 0) & (heating > 0)
    assert heating[both].sum() > 0.9 * heating.sum()
    for name, most in (("mach", 0.15), ("shock_speed", 0.2), ("upstream_density", 0.2)):
        miss = abs(np.log(getattr(labels, name)[both] / getattr(measured, name)[both]))
        assert np.average(miss, weights=heating[both]) < most
    miss = abs(np.log(labels.mach[both] / measured.mach[both]))
    assert np.average(miss < 2 * labels.mach_uncertainty[both], weights=heating[both]) > 0.9
    assert (labels.shock_id == -1).all()
    assert np.array_equal(labels.shock_probability > 0.7, labels.mach > 0)


@slow
def test_active_particles_in_any_order_get_the_refreshs_ids(trained, later, random):
    gas, time, _ = later
    with pipeline_with(trained) as pipeline:
        measured = pipeline.refresh(time, gas)
        whole = pipeline.classify(time + 0.01, gas)
        for count in (0, 1, 100, 3000):
            rows = random.permutation(len(gas))[:count]
            for name, values in pipeline.classify(time + 0.01, gas.take(rows)).columns.items():
                assert np.array_equal(values, whole.columns[name][rows], equal_nan=True), name
        few = pipeline.classify(time + 0.01, gas, Labels.wanted(mach=np.ones(len(gas), "f4")))
    both = (whole.mach > 0) & (measured.shock_id >= 0)
    assert np.mean(whole.shock_id[both] == measured.shock_id[both]) > 0.99
    assert np.array_equal(few.mach, whole.mach)


@slow
def test_outside_what_it_has_learnt_it_yields(trained, later):
    gas, time, measured = later
    strange = replace(gas, velocity_curl=gas.velocity_curl + 1e4)
    flagged = replace(strange, mach=np.full(len(gas), 1.25), normal=np.ones((len(gas), 3)))
    with pipeline_with(trained) as pipeline:
        assert (pipeline.classify(time, flagged).mach == 1.25).all()
        pipeline.refresh(time, gas)
        labels = pipeline.classify(time, strange)
    both = (labels.mach > 0) & (measured.mach > 0)
    assert both.sum() > 1000
    assert np.median(abs(np.log(labels.mach[both] / measured.mach[both]))) < 0.05
    assert (labels.mach_uncertainty[both] >= 0.5).all()


@slow
def test_a_refresh_sets_a_wrong_model_aside_until_it_is_right_again(trained, later, caplog):
    gas, time, _ = later
    caplog.set_level(logging.INFO)
    with pipeline_with(trained) as pipeline:
        for each in (replace(gas, velocity_curl=gas.velocity_curl + 1e4), gas):
            pipeline.refresh(time, each)
            labels = pipeline.classify(time, gas)
            assert np.isnan(labels.mach_uncertainty[labels.mach > 0]).all() == (each is not gas)
    assert caplog.text.count("the model has covered") == 2
    assert caplog.text.count("train the model again") == 1


@slow
def test_a_host_that_lacks_a_field_is_told_once_and_bad_values_are_named(trained, later, caplog):
    gas, time, _ = later
    with pipeline_with(trained) as pipeline:
        for _ in range(2):
            assert not pipeline.classify(time, replace(gas, entropy_rate=None)).mach.any()
        with pytest.raises(VirgoError, match="has entropy rate nan"):
            pipeline.classify(time, replace(gas, entropy_rate=np.nan * gas.density))
    assert caplog.text.count("the gas lacks entropy_rate") == 1


@given(st.integers(0, 2**32), st.integers(1, 150), st.integers(1, 9), st.sampled_from([1, 30]))
def test_the_compiled_pass_follows_its_formula_for_any_company(seed, count, width, largest_log):
    random = np.random.default_rng(seed)

    def values(*shape, low=-1.0, high=1.0):
        return random.uniform(low, high, shape).astype(np.float32)

    encoding = Encoding(values(5, 8), values(5, 1, low=0.1), values(3, 5, low=0.8), values(1, 1))
    # Level tables, so that no entry depends on the last bit.
    tables, mixing = values(4, 1).repeat(8, 1), values(6, 5) * np.float32(largest_log)
    mixing[5] = 0
    network = Network(values(width, 6), values(4, width + 1), values(2, 5), tables, mixing)
    inputs, out = values(7, count), np.empty((6, count), np.float32)
    apply(encoding, network, inputs, out)

    def exact(arrays):
        return [torch.tensor(each, dtype=torch.float64) for each in arrays]

    features, is_learnt = encode(Encoding(*exact(encoding)), *exact([inputs]))
    assert out[:5] == pytest.approx(regress(Network(*exact(network)), features).numpy(), 1e-4, 0)
    assert out[5].tolist() == is_learnt.tolist()
    apply(encoding, None, inputs, out)
    assert out[:5] == pytest.approx(features.numpy(), 1e-5)
    apply(encoding, None, inputs[:, -1:].copy(), alone := np.empty((6, 1), np.float32))
    assert alone[:, 0].tolist() == out[:, -1].tolist()


@slow
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_gives_the_runtimes_answers(trained, later):
    inputs = find_candidates(later[0], Frame(), True).inputs
    expected = np.array(load_model(trained, PLAIN.fronts, Ranks()).strength.estimate(inputs)).T
    module = torch.jit.load(trained / "strength.pt")
    assert module(torch.tensor(inputs.T)).numpy() == pytest.approx(expected, rel=0.02, abs=1e-3)
    assert module(torch.zeros(0, 7)).shape == (0, 6)


@slow
def test_the_command_on_any_ranks_and_with_a_damaged_file(tmp_path, trained, example_snapshots):
    words = "virgo-inline", "classify", *example_snapshots[1:], "--model"
    broken = shutil.copytree(trained, tmp_path / "broken")
    (broken / "strength_svdkl.npz").write_bytes(b"PK")
    run(*words, trained, "-o", tmp_path / "one", "--classifier", "knn")
    assert "falling back to k-NN" in run(*words, broken, "-o", tmp_path / "three", ranks=3).stderr
    with h5py.File(tmp_path / "one/shocks_002.hdf5") as one:
        assert one["PartType0/MachNumber"][:].min() >= 1
        with h5py.File(tmp_path / "three/shocks_002.hdf5") as three:
            for name, values in one["PartType0"].items():
                assert np.array_equal(values, three["PartType0"][name], equal_nan=True), name


@slow
def test_the_command_refuses_what_does_not_fit(tmp_path, trained, model, snapshots):
    for folder, cause in ((model, "gives no Mach numbers"), (trained, "fields of whole gas")):
        words = "virgo-inline", "classify", snapshots[0], "--model", folder, "-o", tmp_path / "out"
        assert cause in refusal(*words, ranks=2)
    assert not any(tmp_path.iterdir())


@slow
def test_the_seed_alone_decides_the_model(tmp_path, trained, example_snapshots):
    run("virgo-train", *example_snapshots[:2], "-o", tmp_path / "model")
    facts, again = (
        json.loads((each / "model.json").read_text()) for each in (trained, tmp_path / "model")
    )
    assert facts["strength"] == again["strength"]
    assert (trained / "strength.png").is_file()


@slow
def test_pytorch_is_not_needed(tmp_path, trained, example_snapshots):
    (tmp_path / "torch.py").write_text("raise ImportError('no PyTorch here')")
    words = "virgo-inline", "classify", example_snapshots[2], "--model", trained, "-o", "out"
    assert "particles are in shocks" in run(*words, cwd=tmp_path, PYTHONPATH=str(tmp_path)).stderr


@slow
@pytest.mark.parametrize("classifier", ["svdkl", "knn"])
def test_a_stored_model_of_format_2(later, classifier):
    gas, time, measured = later
    with pipeline_with(STORED, classifier=classifier) as pipeline:
        mach = pipeline.classify(time, gas).mach
    both = (mach > 0) & (measured.mach > 0)
    assert both.sum() > 1000
    assert np.median(mach[both] / measured.mach[both]) == pytest.approx(1, abs=0.1)


@slow
def test_a_real_merger_against_the_entropy_gained(tmp_path, data):
    folder = data / "gas/cluster_merger"
    run("virgo-train", folder / "snap_008.hdf5", "-o", tmp_path / "model")
    words = "virgo-inline", "classify", folder / "snap_012.hdf5", "--model", "model", "-o", "out"
    run(*words, cwd=tmp_path)
    with h5py.File(folder / "truth_012.hdf5") as file:
        ids, true, heating = (file[name][:] for name in ("ParticleIDs", "MachNumber", "Heating"))
    with h5py.File(tmp_path / "out/shocks_012.hdf5") as file:
        _, rows, found = np.intersect1d(ids, file["PartType0/ParticleIDs"], return_indices=True)
        miss = abs(np.log(file["PartType0/MachNumber"][:][found] / true[rows]))
    heating = heating.astype(float) * (true > 1.8)
    assert heating[rows].sum() > 0.9 * heating.sum()
    assert np.average(np.nan_to_num(miss), weights=heating[rows]) < 0.15
