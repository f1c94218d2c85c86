"""The layers, the one table of gas fields, and the examples in the public docstrings."""

import ast
import doctest
import inspect
import re
from dataclasses import fields
from importlib.util import resolve_name

import numpy as np
import pytest
from commands import ROOT
from made_up import blasts, clumps, write_hdf5

import virgo_inline
from virgo_inline.fields import FIELDS
from virgo_inline.hooks import NAMES

# Each may import from those before it alone. docs/architecture.md shows the same order.
LAYERS = """
    errors constants progress fields storage toml settings tables geometry parallel inputs physics
    store models shocks fronts halos readers pipeline hooks series replay rules results maps export
    report cli
""".split()  # noqa: SIM905


def imports_of(path):
    """The full names of all that a module imports, also inside its functions."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{each.name}" for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name for each in node.names)


def test_no_import_runs_upward():
    upward, home = [], ROOT / "virgo_inline"
    for path in set(home.rglob("*.py")) - {home / "__init__.py"}:
        allowed = LAYERS[: LAYERS.index(path.relative_to(home).parts[0].removesuffix(".py")) + 1]
        for name in imports_of(path):
            top, layer, *_ = *name.split("."), ""
            if top == "offline_training" or (top == "virgo_inline" and layer not in allowed):
                upward.append(f"{path.relative_to(home)} imports {name}")
    assert upward == []


def test_python_c_and_fortran_have_the_tables_fields_in_its_order():
    header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "bindings/include/virgo_inline.h").read_text())
    fortran = (ROOT / "bindings/fortran/virgo_inline.f90").read_text()
    in_order = {name: [] for name in NAMES}
    for name in ("gas", "labels", "jump", "members"):
        in_c = re.findall(
            r"virgo_field ([^;]+)", re.search(rf"([^{{]+)}} virgo_{name};", header)[1]
        )
        declared = re.search(rf"(?s):: virgo_{name}\n(.+?)end type", fortran)[1]
        assert ", ".join(in_c) == ", ".join(re.findall(r"type\(virgo_field\) :: (.+)", declared))
        in_order["labels" if name == "jump" else name] += ", ".join(in_c).split(", ")
    assert in_order == NAMES
    assert [each.name for each in fields(virgo_inline.Gas) if each.name != "units"] == [*FIELDS]


@pytest.fixture(scope="module")
def example_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_hdf5(folder / "snap_000.hdf5", blasts(0)[0])
    with virgo_inline.Pipeline(run=folder / "run", box_size=60) as pipeline:
        for number in range(3):
            pipeline.output_fronts(number, number, blasts(number)[0])
            pipeline.output_halos(number, number, clumps(number))
    return folder


@pytest.mark.parametrize("name", virgo_inline.__all__)
def test_each_public_name_has_an_example_that_runs(monkeypatch, example_folder, name):
    """They may use `np`, the public names, some `gas`, a snapshot and a run."""
    monkeypatch.chdir(example_folder)
    names = {each: getattr(virgo_inline, each) for each in virgo_inline.__all__}
    names |= {"np": np, "gas": blasts(0)[0]}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(names[name]), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
