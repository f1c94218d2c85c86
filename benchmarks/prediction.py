"""Prediction rates of the exported classifiers beside their peers, on one core, in one run.

python benchmarks/prediction.py SNAPSHOT [--labeler kernel]
"""

import argparse
import io
import warnings
from functools import partial

import numpy as np
import torch
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits
from timing import best_seconds

from offline_training.examples import make_examples
from offline_training.fitting import fit
from offline_training.freeze import freeze
from offline_training.knn import train_knn
from offline_training.networks import Svdkl
from offline_training.settings import LABELERS, TrainSettings
from offline_training.subset import raw_rows
from offline_training.torchscript import script_models
from offline_training.train import label_subset
from virgo_inline import Settings, open_snapshot
from virgo_inline.models.classifiers import ArraySvdkl, TorchScriptSvdkl, TreeKnn
from virgo_inline.models.forward import knn_coordinates, place
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.shocks.source import ShockSource

SLOW_ROWS = 60_000  # enough to time the slow ones


def rate(predict, rows, repeats=3):
    """Million rows per CPU second, at best."""
    return len(rows) / best_seconds(lambda: predict(rows), repeats) / 1e6


def on_rows(classifier):
    return lambda rows: classifier.predict(rows[:, :3], rows[:, 3:])


def compare(path, labeler=TrainSettings.labeler):
    settings, snapshot = TrainSettings(labeler=labeler), open_snapshot(path)
    _, shocked, origin = ShockSource(Settings(), snapshot.box, Ranks()).detect(snapshot.read(), 1.0)
    subset = label_subset(snapshot, shocked, origin, settings, Settings(), Ranks())
    examples = make_examples(subset, snapshot.box, settings)
    model, region = fit(Svdkl, "SV-DKL", examples, settings), examples.region
    weights, references = freeze(model), train_knn(examples, settings.neighbours)
    archives = script_models({"region": region, "svdkl": weights, "knn": references})
    modules = {name: torch.jit.load(io.BytesIO(archive)) for name, archive in archives.items()}

    everything = raw_rows(snapshot.read_detections())
    inside, features = place(np, region, everything.T)
    everything = everything.astype(np.float32)
    print(f"{len(everything)} detections, {len(inside)} in the trained region")
    inputs = torch.tensor(features.T[:SLOW_ROWS], dtype=torch.float32)

    @torch.no_grad()
    def by_gpytorch(rows, batch):
        return torch.cat([model.predict(part) for part in rows.split(batch)])

    gpytorch = max(rate(lambda x, n=n: by_gpytorch(x, n), inputs, 2) for n in (512, 2048, 8192))
    # The peers get the same points: those in the region, and all, scaled in the same way.
    anywhere = region | {"occupied": np.ones_like(region["occupied"])}
    samples = features, place(np, anywhere, everything.T.astype(float))[1]
    samples = [knn_coordinates(references, each)[:SLOW_ROWS].copy() for each in samples]
    points, count = references["points"].astype(float), settings.neighbours
    learner = KNeighborsClassifier(count).fit(points, references["classes"])
    sklearn = [rate(learner.predict, each, 1) for each in samples]
    trees = {"cKDTree": cKDTree(points), "pykdtree": KDTree(points)}
    peers = {"GPyTorch": [gpytorch] * 2, "scikit-learn": sklearn} | {
        f"{name}'s search": [rate(partial(tree.query, k=count), each, 2) for each in samples]
        for name, tree in trees.items()
    }
    gpytorch = peers["GPyTorch"]

    runtime = TorchScriptSvdkl(archives["svdkl.pt"], examples.class_count)
    ours = {
        "svdkl.pt": (lambda rows: modules["svdkl.pt"](torch.from_numpy(rows)), gpytorch),
        "SV-DKL, runtime": (on_rows(runtime), gpytorch),
        "SV-DKL, NumPy engine": (on_rows(ArraySvdkl(region, weights)), gpytorch),
        "knn.pt": (lambda rows: modules["knn.pt"](torch.from_numpy(rows)), sklearn),
        "k-NN, runtime": (on_rows(TreeKnn(region, references)), sklearn),
    }
    print(f"{'Million a second':22}{'in the region':>20}{'all detections':>20}")
    for name, rates in peers.items():
        print(f"{name:22}", *(f"{each:10.3f}{'':9}" for each in rates))
    for name, (predict, peer) in ours.items():
        limit = SLOW_ROWS if name == "knn.pt" else None
        rates = [rate(predict, rows[:limit]) for rows in (everything[inside], everything)]
        pairs = zip(rates, peer, strict=True)
        print(f"{name:22}", *(f"{each:10.3f} ({each / other:5.1f}x)" for each, other in pairs))
    exported = modules["svdkl.pt"](torch.from_numpy(everything[inside][:SLOW_ROWS])).argmax(1)
    agreement = (exported == by_gpytorch(inputs, 2048)).double().mean()
    print(f"svdkl.pt agrees with GPyTorch on {agreement:.3%} of labels in the region")


def main(path, labeler=TrainSettings.labeler):
    warnings.filterwarnings("ignore", ".*torch.jit.*")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        compare(path, labeler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="SNAPSHOT")
    parser.add_argument("--labeler", choices=LABELERS, default=TrainSettings.labeler)
    main(**vars(parser.parse_args()))
