"""Fronts over time: their IDs and events, `classify` between refreshes, and restarts."""

import json

import numpy as np
import pytest
from commands import exported
from made_up import blasts, cap, ids_of, scene, sheet, write_hdf5

from offline_training.train import train
from virgo_inline import Pipeline, VirgoError


def follow(folder, scenes, **options):
    """Each output's IDs by true front, and the run's events."""
    with Pipeline(run=folder / "run", **options) as pipeline:
        ids = [
            ids_of(truth, pipeline.output_fronts(number, number, gas).shock_id, 0.85)
            for number, (gas, truth) in enumerate(scenes)
        ]
    rows = [line.split(",") for line in exported(folder / "run")["events.csv"].decode().split()[1:]]
    return ids, [(int(row[0]), row[3], int(row[4]), int(row[5])) for row in rows]


def test_a_front_that_is_missed_once_returns_and_one_that_dies_does_not(tmp_path, random):
    def at(time, present):
        return scene(random, *[cap(random, 30, 8 + 2 * time)][:present])

    ids, events = follow(tmp_path, map(at, range(8), [0, 1, 1, 0, 1, 0, 0, 1], strict=True))
    assert ids == [{}, {0: 0}, {0: 0}, {}, {0: 0}, {}, {}, {0: 1}]
    assert [event[:3] for event in events] == [
        (1, "birth", 0),
        (3, "missed", 0),
        (4, "return", 0),
        (5, "missed", 0),
        (6, "death", 0),
        (7, "birth", 1),
    ]


def test_fronts_that_pass_through_each_other_keep_their_ids(tmp_path, random):
    def at(time):
        up = sheet(random, (30, 30, 24 + 3 * time), (20, 20))
        return scene(random, up, sheet(random, (30, 30, 36 - 3 * time), (16, 16), (0, 0, -1)))

    ids, events = follow(tmp_path, map(at, range(5)))
    assert ids == [{0: 0, 1: 1}] * 5
    assert [event[1] for event in events] == ["birth", "birth"]


def test_a_new_front_in_the_wake_of_another_gets_its_own_id(tmp_path, random):
    def at(time):
        radii = [12 + 4 * time, 4 * time + 2][: 1 + (time > 1)]
        return scene(random, *(cap(random, 30, radius, opening=1) for radius in radii))

    assert follow(tmp_path, map(at, range(4)))[0] == [{0: 0}] * 2 + [{0: 0, 1: 1}] * 2


def test_a_split_and_a_merger(tmp_path, random):
    def whole(height):
        return scene(random, sheet(random, (0, 0, height), (44, 16)))

    def halves(height):
        left, right = (
            sheet(random, (x, 0, height), (side, 16)) for x, side in [(-12, 20), (14, 16)]
        )
        return scene(random, left, right)

    ids, events = follow(tmp_path, [whole(0), halves(2), halves(4), whole(6), whole(8), whole(10)])
    assert ids == [{0: 0}, {0: 0, 1: 1}, {0: 0, 1: 1}, {0: 0}, {0: 0}, {0: 0}]
    assert events == [(0, "birth", 0, -1), (1, "split", 1, 0), (3, "merger", 1, 0)]


@pytest.mark.slow
def test_classify_follows_fronts_between_refreshes_new_ones_too(model):
    with Pipeline(model=model, box_size=60) as pipeline:
        for time, fronts in enumerate([2, 2, 3, 3]):
            gas, truth = blasts(time)
            ids = ids_of(truth, pipeline.refresh(time, gas).shock_id)
            gas, truth = blasts(time + 0.75)
            assert ids_of(truth, pipeline.classify(time + 0.75, gas).shock_id) == ids
            assert len(ids) == fronts


@pytest.mark.slow
def test_the_run_records_what_served(tmp_path, model):
    with Pipeline(model=model, run=tmp_path, box_size=60) as pipeline:
        gas, truth = blasts(0)
        before = ids_of(truth, pipeline.classify(0, gas).shock_id)
        assert ids_of(truth, pipeline.output_fronts(0, 0, gas).shock_id) == before
        pipeline.output_fronts(1, 2, blasts(2)[0])
        pipeline.classify(2.5, blasts(2.5)[0])
        pipeline.output_fronts(2, 3, blasts(3)[0])
    records = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("fronts/*/*.json"))]
    served = [record["classify_served_by"] for record in records]
    assert served == [{"svdkl": 0}, {}, {"references": 0.5}]
    assert records[0]["model"]["agreement"] > 0.98 > records[1]["model"]["agreement"]


@pytest.mark.slow
def test_a_model_loaded_mid_run_serves_under_the_runs_ids(tmp_path, random):
    def at(*radii):
        return scene(random, *(cap(random, 15 + 30 * at, size) for at, size in enumerate(radii)))

    gas, truth = at(6, 9)
    train(write_hdf5(tmp_path / "snap", gas), tmp_path / "model")
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        assert (pipeline.classify(0, gas).shock_id == -1).all()
        pipeline.refresh(-1, at(6)[0])
        with pytest.raises(VirgoError, match="no such model"):
            pipeline.load_model(tmp_path / "nothing")
        pipeline.load_model(tmp_path / "model")
        pipeline.refresh(0, gas)
        assert ids_of(truth, pipeline.classify(0, gas).shock_id) == {0: 0, 1: 1}
        pipeline.output_fronts(0, 0, gas)
    assert "svdkl" in (tmp_path / "run/fronts/000/output.json").read_text()


@pytest.mark.parametrize("jobs", [[[0, 1], [2, 3]], [[0, 1, 2, 3], [2, 3]], [[0, 1, 2, 1, 2, 3]]])
def test_a_run_that_restarts_or_goes_back_equals_an_unbroken_one(tmp_path, jobs):
    for name, parts in (("unbroken", [range(4)]), ("broken", jobs)):
        for numbers in parts:
            with Pipeline(run=tmp_path / name, box_size=60) as pipeline:
                for number in numbers:
                    pipeline.output_fronts(number, number, blasts(number)[0])
    assert exported(tmp_path / "broken") == exported(tmp_path / "unbroken")
    assert len(list(tmp_path.glob("broken/superseded/fronts/*"))) == sum(map(len, jobs)) - 4


def test_classify_works_straight_after_a_restart(tmp_path):
    with Pipeline(run=tmp_path, box_size=60) as pipeline:
        for number in range(2):
            pipeline.output_fronts(number, number, blasts(number)[0])
    gas, truth = blasts(1.5)
    with Pipeline(run=tmp_path, box_size=60) as pipeline:
        assert ids_of(truth, pipeline.classify(1.5, gas).shock_id) == {0: 0, 1: 1}


def test_time_must_not_fall(tmp_path):
    gas, _ = blasts(0)
    with Pipeline(run=tmp_path, box_size=60) as pipeline:
        pipeline.output_fronts(0, 3, gas)
        with pytest.raises(VirgoError, match="time must not fall"):
            pipeline.output_fronts(1, 2, gas)
        assert np.unique(pipeline.output_fronts(1, 4, gas).shock_id).tolist() == [-1, 0, 1]
