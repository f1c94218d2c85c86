"""The trainer, and the models that it exports."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from commands import PROGRAMS, exported_labels, refusal, run
from made_up import blasts, cap, ids_of, scene, write_hdf5

from offline_training.export import export_again
from offline_training.settings import KernelSettings, TrainSettings
from offline_training.train import train
from virgo_inline import Pipeline, Settings
from virgo_inline.errors import ModelError
from virgo_inline.settings import FrontSettings

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*torch.jit")]


def frozen(model, gas, box=60, **options):
    settings = Settings(FrontSettings(frozen=True, **options))
    with Pipeline(model=model, box_size=box, settings=settings) as pipeline:
        return pipeline.classify(0, gas)


def test_accuracies_reach_the_papers(model):
    facts = json.loads((model / "model.json").read_text())
    assert facts["fronts"] == 2
    assert len(list(model.glob("step_*.png"))) == 4
    assert facts["test_accuracy"].keys() == {"knn", "plain", "svdkl"}
    assert min(facts["test_accuracy"].values()) > 0.97
    assert facts["agreement_with_gpytorch"] >= 0.995


@pytest.mark.parametrize("classifier", ["svdkl", "knn"])
def test_frozen_model_labels_new_gas_as_its_torchscript_does(model, classifier):
    gas, truth = blasts(0, seed=1)
    labels = frozen(model, gas, classifier=classifier, engine="numpy")
    assert ids_of(truth, labels.shock_id, 0.95) == {0: 0, 1: 1}
    module = torch.jit.load(model / f"{classifier}.pt")
    probabilities = module(torch.tensor(np.hstack([gas.position, gas.normal]))).numpy()
    assert np.array_equal(probabilities.argmax(1) - 1, labels.shock_id)
    on_front = labels.shock_id >= 0
    assert np.array_equal(probabilities.max(1)[on_front], labels.confidence[on_front])


@pytest.mark.parametrize("classifier", ["svdkl", "knn"])
def test_torchscript_needs_pytorch_alone(model, classifier):
    answer = run(sys.executable, PROGRAMS / "torch_alone.py", model / f"{classifier}.pt").stdout
    assert json.loads(answer) == {"shapes": [[0, 3], [1, 3], [4, 3]], "classes": [1, 0, 0, 0]}


def test_the_seed_alone_decides_the_model_on_any_ranks(tmp_path, snapshots, model):
    run("virgo-train", snapshots[0], "-o", tmp_path / "again", ranks=2)
    export_again(tmp_path / "again", tmp_path / "copy")
    gas, _ = blasts(0)
    assert np.array_equal(frozen(tmp_path / "copy", gas).confidence, frozen(model, gas).confidence)


def test_knn_takes_over_unless_a_classifier_is_named(tmp_path, model, caplog):
    broken, (gas, _) = shutil.copytree(model, tmp_path / "broken"), blasts(0)
    (broken / "svdkl.pt").write_bytes(b"PK")
    expected = frozen(model, gas, classifier="knn").confidence
    assert np.array_equal(frozen(broken, gas).confidence, expected)
    assert "falling back to k-NN" in caplog.text
    with pytest.raises(ModelError, match=r"svdkl\.pt is truncated"):
        frozen(broken, gas, classifier="svdkl")


def test_labelling_works_where_pytorch_cannot_load(tmp_path, snapshots, model):
    (tmp_path / "torch.py").write_text("raise ImportError('no PyTorch here')")
    words = "virgo-inline", "label", snapshots[0], "--model", model, "--frozen"
    result = run(*words, "-o", tmp_path / "run", ranks=2, PYTHONPATH=str(tmp_path))
    assert result.stderr.count("the plain arrays serve") == 1
    assert len(ids_of(blasts(0)[1], exported_labels(tmp_path / "run", 0)[1])) == 2


def test_a_frozen_model_refuses_another_box(model):
    with pytest.raises(ModelError, match="trained in a box of"):
        frozen(model, blasts(0)[0], box=70)


@pytest.mark.parametrize("clusters", [1, 2])
def test_the_papers_labeler(tmp_path, random, clusters):
    fronts = [
        cap(random, 60 + 180 * cluster, 14, (0, 0, way), 0.9, jitter=0.05)
        for cluster in range(clusters)
        for way in (1, -1)[: 2 // clusters]
    ]
    gas, truth = scene(random, *fronts, clutter=5000, side=300)
    kernel = KernelSettings(clusters=clusters, box_components=3, denoise_components=2 // clusters)
    settings = TrainSettings(labeler="kernel", kernel=kernel)
    facts = train(write_hdf5(tmp_path / "snap", gas, box=0), tmp_path / "model", settings)
    assert min(facts["test_accuracy"].values()) > 0.97
    assert len(ids_of(truth, frozen(tmp_path / "model", gas, 0).shock_id, 0.8)) == 2


def test_no_front_here(tmp_path, random):
    snapshot = write_hdf5(tmp_path / "quiet", scene(random)[0])
    assert "No front here" in run("virgo-train", snapshot, "-o", tmp_path / "model").stdout
    for classifier in ("svdkl", "knn"):
        assert frozen(tmp_path / "model", blasts(0)[0], classifier=classifier).shock_id.max() == -1


def test_no_shocked_gas_to_train_on(tmp_path):
    gas, _ = blasts(0)
    snapshot = write_hdf5(tmp_path / "calm", replace(gas, mach=0 * gas.mach))
    message = refusal("virgo-train", snapshot, "-o", tmp_path / "model", ranks=2)
    assert f"{snapshot}: has no shocked gas" in message
    assert list(tmp_path.iterdir()) == [snapshot]


def test_a_model_is_not_overwritten_unasked(snapshots, model):
    assert "--overwrite" in refusal("virgo-train", snapshots[1], "-o", model)
