"""The OpenGadget3 adapter, against stand-in headers."""

import pytest
from commands import PROGRAMS, config, run

from virgo_inline import open_run

pytestmark = pytest.mark.slow

STAND_IN = PROGRAMS / "opengadget3"
BUILDS = [
    "SHOCKFINDER SUBFIND",
    "SHOCKFINDER DOUBLEPRECISION=1 MAGNETIC FOF",
    "SHOCKFINDER DOUBLEPRECISION=2 LONGIDS SUBFIND",
    "JD_SHOCK DOUBLEPRECISION=3 LONGIDS",
    "AB_SHOCK DOUBLEPRECISION=4 SUBFIND",
    "JD_SHOCK DOUBLEPRECISION=5 SUBFIND",
]


def build(host, switches, *sources):
    compiler = ["mpicc", "-x", "c"] if "AB_SHOCK" in switches else ["mpicxx", "-std=c++17"]
    flags = [f"-D{each}" for each in switches.split()] + [
        "-Wall",
        "-Werror",
        f"-I{STAND_IN}/CodeBase",
    ]
    run(*compiler, *flags, *config("--adapter"), *sources, "-o", host, *config())


@pytest.mark.parametrize("switches", BUILDS)
def test_the_adapter(tmp_path, switches):
    build(tmp_path / "host", f"VIRGO_INLINE PERIODIC {switches}", STAND_IN / "main.cpp")
    log = run(tmp_path / "host", ranks=2, cwd=tmp_path).stderr.splitlines()
    assert len(log) == 4 == sum(line.endswith(" MB") for line in log)
    result = open_run(tmp_path / "virgo")
    assert result.fronts[["shock_id", "particles"]].tolist() == [(0, 64 * 64 - 4)] * 2
    assert result.fronts["area_kpc2"][0] == pytest.approx((16 * 0.52 / 0.7) ** 2, rel=0.1)
    halos = result.forest.halos
    assert (halos["main_progenitor"][halos["output"] == 1] >= 0).all()
    if "SUBFIND" in switches:
        assert halos["particles"].tolist() == [100, 100, 80, 80] * 2
    else:
        assert len(halos) == 4


@pytest.mark.parametrize("switches", ["SHOCKFINDER", "VIRGO_INLINE"])
def test_it_compiles_without_its_switch_or_without_a_shock_finder(tmp_path, switches):
    build(tmp_path / "adapter.o", switches, "-c")
    symbols = run("nm", tmp_path / "adapter.o").stdout
    assert ("virgo_adapter_step" in symbols) == (switches == "VIRGO_INLINE")
