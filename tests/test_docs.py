"""Run what the manual shows, page after page, in one folder."""

import re
import shutil
import sys
from dataclasses import fields, is_dataclass

import pytest
from commands import ROOT, run

from offline_training.settings import TrainSettings
from virgo_inline import Settings

FIRST = ["training", "labelling", "merger-trees"]
FILES = {"c": "host.c", "toml": "settings.toml"}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.slow
def test_the_examples_run(tmp_path, example_snapshots):
    for path in example_snapshots:
        shutil.copy(path, tmp_path)
    blocks = 0
    for page in sorted(PAGES, key=lambda page: [*FIRST, page.stem].index(page.stem)):
        for kind, text in re.findall(
            r"^```(sh|python|c|toml)\n(.*?)^```", page.read_text(), re.M | re.S
        ):
            blocks += 1
            if kind in FILES:
                (tmp_path / FILES[kind]).write_text(text)
            else:
                run(
                    *(["bash", "-e"] if kind == "sh" else [sys.executable]),
                    "-c",
                    text,
                    cwd=tmp_path,
                )
    assert blocks > 12
    assert "Output 2: 2 fronts" in (tmp_path / "report.html").read_text()


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in titles
            ]


def test_every_setting_is_listed():
    def names(kind):
        for each in fields(kind):
            yield from names(each.type) if is_dataclass(each.type) else [each.name]

    text = (ROOT / "docs/settings.md").read_text()
    assert [
        name for name in (*names(Settings), *names(TrainSettings)) if f".{name}`" not in text
    ] == []
