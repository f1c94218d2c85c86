"""The report is one page that needs no network, whatever the run has."""

import base64
import json
import os
import re
import shutil
from itertools import combinations

import numpy as np
import pytest
from commands import ROOT, refusal, run
from made_up import scene
from made_up_gas import SIDE, shock_tube

from virgo_inline import Members, Pipeline, open_run
from virgo_inline.maps.view import View
from virgo_inline.report.cut_charts import cuts
from virgo_inline.report.drawing import as_text
from virgo_inline.report.overlays import NAME_ROOM, column_density, free_spot
from virgo_inline.report.page import write_report
from virgo_inline.report.regions import Subject


def figures(page):
    return re.findall(r'download="(.*?)\.svg"', page)


@pytest.mark.slow
def test_the_page_of_a_double_relic(tmp_path, double_relic):
    run("virgo-inline", "report", double_relic, "--at", 2, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<h1>&lt;b&gt;run</h1>" in page
    assert "Output 2: 2 fronts at t = 0.0978 Gyr" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert {"surfaces_1", "cuts_1", "radio", "powers", "mach", "main_branch"} <= set(figures(page))
    assert "<td>1:1.33</td>" in page and "<td>0, 1</td>" in page  # the merger, and its fronts
    viewer = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert [len(base64.b64decode(each["points"])) // 16 for each in viewer["outputs"]] == [
        len(open_run(double_relic).surface(number)) for number in (1, 2, 3)
    ]
    assert "no such run" in refusal(
        "virgo-inline", "report", tmp_path / "none", "-o", tmp_path / "x"
    )

    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    words = *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={tmp_path}/c"
    pixels = "turning.getContext('2d').getImageData(300, 200, 500, 300).data"
    count = f"{pixels}.filter((value, place) => place % 4 == 3 && value == 255).length"
    (tmp_path / "probe.html").write_text(f"{page}<script>document.title = {count}</script>")
    shown = run("chromium", *words, "--dump-dom", tmp_path / "probe.html", timeout=90).stdout
    assert ">Output 2, t = 0.0978 Gyr<" in shown
    assert int(re.search(r"<title>(\d+)<", shown)[1]) > 1000  # pixels that the viewer has painted
    assert shown.count('.svg" href="data:image/svg') == len(figures(page))


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_stored_runs(tmp_path, version):
    write_report(open_run(ROOT / f"tests/stored/run_{version}"), tmp_path / "report.html")
    shown = figures((tmp_path / "report.html").read_text())
    assert "surfaces_1" in shown and ("radio" in shown) == (version == 2)


def test_a_run_in_progress_without_fronts_or_haloes(tmp_path, random):
    with Pipeline(run=tmp_path / "run") as pipeline:
        for number in range(2):
            pipeline.output_fronts(number, number, scene(random)[0])
            pipeline.output_halos(number, number, Members(np.arange(3), np.full(3, -1)))
        write_report(open_run(tmp_path / "run"), tmp_path / "report.html")
    assert "Output 1: 0 fronts" in (tmp_path / "report.html").read_text()


def test_a_cut_shows_the_shock_where_the_gas_jumps(tmp_path, monkeypatch):
    monkeypatch.setattr("virgo_inline.shocks.sample.SAMPLE_SIZE", 8000)
    with Pipeline(run=tmp_path, box_size=(0, SIDE, SIDE)) as pipeline:
        pipeline.output_fronts(0, 0, gas := shock_tube(3, place=5))
    subject = Subject(open_run(tmp_path), 0)
    assert len(subject.gas) == pytest.approx(8000, rel=0.05)
    view = View.along("z", np.zeros(3), np.full(3, 100), subject.run.box(), 50)
    assert column_density(subject.gas, view).sum() == pytest.approx(len(gas), rel=0.05)
    density, lines = cuts(subject, subject.regions[0]).axes[0].images
    opacity = lines.get_array()[..., 3]
    assert (opacity.max(1) > 0.5).all()
    assert np.average(
        np.linspace(*lines.get_extent()[:2], opacity.shape[1]), weights=opacity.sum(0)
    ) == pytest.approx(5, abs=0.7)
    assert density.get_array()[:, [45, -45]].mean(0).tolist() == pytest.approx([3, 1], rel=0.1)


def test_names_of_crowded_fronts_do_not_overlap(random):
    taken = [np.array([0.1, 0.95])]
    for point in random.normal(0.5, 0.01, (40, 2)):
        if (spot := free_spot(point, taken, np.ones(2))) is not None:
            taken.append(spot)
    assert len(taken) > 10
    assert all((abs(one - other) > NAME_ROOM).any() for one, other in combinations(taken, 2))


def test_numbers_as_text():
    values = [0.0, 1234.5, 0.012345, 9.99e24, -2e-7, np.nan]
    texts = [as_text(each).replace("\N{MULTIPLICATION SIGN}", "*") for each in values]
    assert texts == ["0", "1230", "0.0123", "1.0*10²⁵", "-2.0*10⁻⁷", ""]
