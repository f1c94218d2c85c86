import logging
import re
import time

import pytest
from commands import run

from virgo_inline import progress


def test_a_silence_is_broken_by_the_steps_under_way(monkeypatch, caplog):
    monkeypatch.setattr(progress, "SHORTEST_SILENCE", 0.01)
    caplog.set_level(logging.INFO, "virgo_inline")
    with progress.showing_progress(), progress.doing("output 3"), progress.doing("reading"):
        for _ in range(2000):
            time.sleep(0 if "reading" in caplog.text else 0.01)
    assert any(
        re.fullmatch(r"output 3: reading \(\d+ s so far\)", each) for each in caplog.messages
    )


@pytest.mark.slow
def test_only_the_first_call_compiles_and_says_so(tmp_path, example_snapshots):
    logs = [
        run(
            *("virgo-inline", "label", *example_snapshots, "-o", tmp_path / name),
            ranks=2,
            NUMBA_CACHE_DIR=str(tmp_path / "cache"),
        ).stderr
        for name in ("first", "second")
    ]
    assert [each.count("compiling kernels") for each in logs] == [1, 0]
