"""The adapters for OpenGadget3 and Gadget-4, against stand-in headers."""

import numpy as np
import pytest
from commands import PROGRAMS, config, exported, run
from made_up_gas import SIDE, SPACING, in_cosmos, shock_tube

from virgo_inline import open_run

pytestmark = pytest.mark.slow

OPENGADGET3, GADGET4 = PROGRAMS / "opengadget3", PROGRAMS / "gadget4"
BUILDS = [
    "SHOCKFINDER SUBFIND _OPENMP",
    "SHOCKFINDER DOUBLEPRECISION=1 MAGNETIC FOF SFR",
    "USE_MESHLESS_FINITE_MASS DOUBLEPRECISION=2 LONGIDS SUBFIND",
    "JD_SHOCK DOUBLEPRECISION=3 LONGIDS",
    "P_GADGET3 AB_SHOCK DOUBLEPRECISION=4 SUBFIND MAGNETIC",
    "P_GADGET3 DOUBLEPRECISION=5 SUBFIND",
    "GADGET4 FOF SUBFIND STARFORMATION",
    "GADGET4",
]


def build(host, switches, *more):
    flags = [f"-D{each}" for each in switches.split()] + ["-Wall", "-Werror"]
    if "GADGET4" in switches:
        words = ["mpicxx", "-std=c++11", f"-I{GADGET4}", f"-I{GADGET4}/data"]
        words += [*config("--gadget4-adapter"), *(more or [GADGET4 / "main.cc"])]
    else:
        words = ["mpicxx", "-std=c++17", f"-I{OPENGADGET3}/CodeBase"]
        if "P_GADGET3" in switches:
            words = ["mpicc", "-x", "c", f"-I{OPENGADGET3}", f"-I{host.parent}"]
            (host.parent / "allvars.h").write_text("#include <CodeBase/allvars.hpp>\n")
        words += [*config("--adapter"), *(more or [OPENGADGET3 / "main.cpp"])]
    run(*words, *flags, "-o", host, *config(), "-lm")


def write_steps(folder):
    for step in range(6):
        place = 30 + 0.1 * step
        gas = in_cosmos(shock_tube(3, place=place), 0.5 + 0.0005 * step)
        is_in_shock = abs(gas.position[:, 0] / SPACING - place) < 0.5
        position = gas.position % (np.array([4, 1, 1]) * SIDE * SPACING)
        others = gas.smoothing_length, gas.density, gas.internal_energy, gas.mass, is_in_shock
        np.column_stack([gas.id, position, gas.velocity, *others]).tofile(
            folder / f"gas_{step}.raw"
        )


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """So a line that a host is compiling shows a kernel that no warm-up reaches."""
    run("virgo-inline", "doctor")


@pytest.mark.parametrize("switches", BUILDS)
def test_an_adapter(tmp_path, switches):
    host, ranks = tmp_path / "host", 3 if "GADGET4" in switches else 2
    build(host, f"VIRGO_INLINE PERIODIC {switches}")
    write_steps(tmp_path)
    log = run(host, ranks=ranks, cwd=tmp_path).stderr.splitlines()
    assert [line.endswith(" MB") for line in log] == [True] * 4 + [False]
    result = open_run(tmp_path / "virgo")
    assert result.fronts["shock_id"].tolist() == [0, 0]
    assert result.fronts["mach"] == pytest.approx(3, rel=0.05)
    assert result.fronts["shock_speed_km_s"] == pytest.approx(900, rel=0.08)
    assert result.fronts["area_kpc2"] == pytest.approx((SIDE * SPACING * 0.5 / 0.7) ** 2, rel=0.1)
    halos = result.forest.halos
    assert (halos["main_progenitor"][halos["output"] == 1] >= 0).all()
    if "SUBFIND" in switches:
        assert halos["particles"].tolist() == [100, 100, 80, 80] * 2
    else:
        assert len(halos) == 4

    if "SUBFIND" in switches and "DOUBLEPRECISION" not in switches:
        unbroken = exported(tmp_path / "virgo")
        log = run(host, "restart", ranks=ranks, cwd=tmp_path).stderr.splitlines()
        assert [line.endswith(" MB") for line in log] == [True] * 2 + [False]
        assert exported(tmp_path / "virgo") == unbroken


@pytest.mark.parametrize("switches", ["SHOCKFINDER", "GADGET4", "VIRGO_INLINE"])
def test_an_adapter_is_empty_without_its_switch(tmp_path, switches):
    build(tmp_path / "adapter.o", switches, "-c")
    symbols = run("nm", tmp_path / "adapter.o").stdout
    assert ("virgo_adapter_step" in symbols) == (switches == "VIRGO_INLINE")
