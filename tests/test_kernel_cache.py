"""numba's cache must never run code that has since been changed."""

import sys

import pytest
from commands import run

pytestmark = pytest.mark.slow

FILES = {
    "limits": "FACTOR = 2",
    "inner": "from virgo_inline.geometry.compiled import inlined\n"
    "@inlined\ndef first(x):\n    return x + 1",
    "outer": "from virgo_inline.geometry.compiled import inlined\nfrom inner import first\n"
    "from limits import FACTOR\n@inlined\ndef second(x):\n    return FACTOR * first(x)",
    "main": "from virgo_inline.geometry.compiled import kernel\nfrom outer import second\n"
    "@kernel\ndef third(x):\n    return second(x)",
}
PROGRAM = "from main import third; print(third(1), len(third.stats.cache_hits))"


@pytest.mark.parametrize(("name", "edit", "answer"), [("inner", "+ 1", 22), ("limits", "= 2", 40)])
def test_an_edit_in_another_file_is_noticed(tmp_path, name, edit, answer):
    def answer_and_hits():
        return run(sys.executable, "-B", "-c", PROGRAM, cwd=tmp_path).stdout.split()

    for each, text in FILES.items():
        (tmp_path / f"{each}.py").write_text(text)
    assert [answer_and_hits(), answer_and_hits()] == [["4", "0"], ["4", "1"]]
    (tmp_path / f"{name}.py").write_text(FILES[name].replace(edit, f"{edit}0"))
    assert answer_and_hits() == [str(answer), "0"]
