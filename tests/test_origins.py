"""Fronts joined to haloes, in scenes whose mergers are known."""

from xml.etree import ElementTree

import numpy as np
import pytest
from commands import exported, run
from made_up import cap, scene

from virgo_inline import Members, Pipeline, open_run

# Pairs of clumps: where they meet, when, and their particles. The second never merges.
PAIRS = [
    ((40, 40, 40), 2, (400, 300)),
    ((120, 40, 40), 99, (600, 200)),
    ((40, 120, 120), 1, (500, 300)),
]
DECOY = (40, 70, 40), 5, (100, 80)  # nearby, but late and beside the fronts' paths


def members(time):
    groups, positions = [], []
    for pair, (place, when, sizes) in enumerate([*PAIRS, DECOY]):
        for side, size in enumerate(sizes):
            apart = side * (time < when)
            groups += [2 * pair + apart] * size
            positions += [np.add(place, (0, 0, apart * min(2 * (when - time), 30)))] * size
    return Members(np.arange(len(groups)), np.array(groups), position=np.array(positions))


def gas(random, time):
    fronts = [cap(random, PAIRS[1][0], 12 + time), cap(random, (120, 120, 120), 3, density=60)]
    if time >= 4:
        fronts += [
            cap(random, PAIRS[0][0], 4 * (time - 1.5), (way, 0, 0), 0.7 + way / 10)
            for way in (1, -1)
        ]
    if time == 6:  # seen once only, so that its speed is not known
        fronts.append(cap(random, PAIRS[2][0], 9))
    return scene(random, *fronts, side=160)[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("origins") / "<b>run", np.random.default_rng(0)
    with Pipeline(run=folder, box_size=160) as pipeline:
        for time in range(7):
            pipeline.output_fronts(time, time, gas(random, time))
            pipeline.output_halos(time, time, members(time))
    return folder


def test_hosts_and_mergers(folder):
    fronts = open_run(folder).fronts
    last = fronts[fronts["output"] == 6]
    assert last[["host_halo", "merger_output", "merger_halo"]].tolist() == [
        (2, -1, -1),
        (-1, -1, -1),
        (0, 2, 0),
        (0, 2, 0),
        (4, -1, -1),
    ]
    assert last["host_distance"] == pytest.approx([18, np.nan, 18, 18, 9], rel=0.03, nan_ok=True)
    assert last["merger_mass_ratio"][2] == 0.75


def test_the_export_for_paraview(folder):
    files = exported(folder)
    names = [
        each.get("file") for each in ElementTree.fromstring(files["fronts.pvd"]).iter("DataSet")
    ]
    piece = ElementTree.fromstring(files[names[6]]).find("PolyData/Piece")
    assert int(piece.get("NumberOfPoints")) == len(open_run(folder).surface(6))
    assert {"shock_id", "mach", "normal"} <= {each.get("Name") for each in piece.find("PointData")}


@pytest.mark.slow
def test_the_report_of_a_run_in_progress_without_fronts_or_haloes(tmp_path, random):
    with Pipeline(run=tmp_path / "run") as pipeline:
        pipeline.output_fronts(0, 0, scene(random)[0])
        pipeline.output_halos(0, 0, Members(np.arange(3), np.full(3, -1)))
        result = run(
            "virgo-inline", "report", tmp_path / "run", "-o", tmp_path / "report.html", "-q"
        )
    assert not result.stderr
    assert "Output 0: 0 fronts" in (tmp_path / "report.html").read_text()
    assert exported(tmp_path / "run")["fronts.csv"].startswith(
        b"output,time,shock_id,particles,area"
    )
