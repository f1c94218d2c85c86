from dataclasses import replace

import numpy as np
import pytest
from made_up import blasts

from virgo_inline import Pipeline, Settings, VirgoError, open_run
from virgo_inline.physics.injection import Injection
from virgo_inline.physics.jumps import dissipated_share
from virgo_inline.settings import CosmicRaySettings, UnitSettings

MACH = np.array([1.5, 2, 2.25, 3, 5, 10, 20])
# From the formulae of DiffusiveShockAccelerationModels.jl: fresh, and re-accelerated.
TABLE = {
    "kang_2007": (
        [0.00245, 0.00588, 0.0191145, 0.111457, 0.252166, 0.375149, 0.458232],
        [0.0511851, 0.159312, 0.196062, 0.263309, 0.342656, 0.424073, 0.481763],
    ),
    "kang_ryu_2013": (
        [0, 1.63406e-4, 8.26571e-4, 0.006, 0.1, 0.196316, 0.2055],
        [0, 0.0160125, 0.0251554, 0.066442, 0.147583, 0.198388, 0.2055],
    ),
    "caprioli_spitkovsky_2014": (
        [0, 8.1703e-5, 4.13285e-4, 0.003, 0.05, 0.0981582, 0.10275],
        [0, 0.00800625, 0.0125777, 0.033221, 0.0737914, 0.0991942, 0.10275],
    ),
    "ryu_2019": (
        [0, 0, 0.0013251, 0.00710741, 0.017293, 0.0300496, 0.0343106],
        [0, 0, 0.00554152, 0.00920667, 0.021807, 0.0308072, 0.0337521],
    ),
    "kang_2024": ([0.00124192, 0.00505585, 0.00898295, 0.0257531, 0.03, 0.03, 0.03],) * 2,
    "constant": ([0.5] * 7,) * 2,
}


def efficiencies(model, *arguments):
    return Injection(CosmicRaySettings(model)).efficiencies(*arguments)


def close(values):
    return pytest.approx(values, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("model", TABLE)
def test_published_efficiencies(model):
    assert efficiencies(model, MACH)[0] == close(TABLE[model][0])
    assert efficiencies(model, MACH, np.ones(7))[0] == close(TABLE[model][1])


def test_electrons_dissipation_and_partial_reacceleration():
    electrons = [2.01711e-8, 1.16511e-6, 6.13221e-6, 1.01111e-4, 3.42576e-4, 4.87169e-4, 4.87169e-4]
    assert efficiencies("kang_2024", MACH)[1] == close(electrons)
    shares = [0.0499367, 0.154319, 0.203474, 0.317317, 0.456734, 0.533744, 0.555152]
    assert dissipated_share(MACH) == close(shares)
    halfway = efficiencies("kang_2007", MACH, np.full(7, 0.15))
    assert halfway[0] == close(np.mean(TABLE["kang_2007"], axis=0))
    assert halfway[1] == close(halfway[0] / 100)


def test_obliquity():
    angles = np.radians([0, 30, 45, 60, 90, 150, np.nan])
    parallel = np.array([0.999877, 0.952574, 0.5, 0.0474259, 0.000123395, 0.952574, 0.3017])
    protons, electrons = efficiencies("constant", MACH, None, angles)
    assert protons == pytest.approx(0.5 * parallel, rel=2e-4)
    assert electrons == pytest.approx(0.005 * (1 - parallel), abs=1e-6)


def twentieth_of_mach(mach, pressure_ratio, obliquity):
    return mach / 20, 0.001


@pytest.mark.parametrize("share_of", ["kinetic", "dissipated"])
def test_a_function_of_the_users(tmp_path, share_of):
    gas, _ = blasts(0)
    gas = replace(gas, shock_speed=gas.mach, upstream_density=gas.smoothing_length)
    physics = CosmicRaySettings(function=f"{__name__}:twentieth_of_mach", share_of=share_of)
    settings = Settings(cosmic_rays=physics, units=UnitSettings(1, 1, 1, 1, comoving=False))
    with Pipeline(run=tmp_path, box_size=60, settings=settings) as pipeline:
        for labels in (pipeline.output_fronts(0, 0, gas), pipeline.classify(0, gas)):
            source = dissipated_share(labels.mach) if share_of == "kinetic" else 1
            assert labels.proton_efficiency * source == pytest.approx(labels.mach / 20)
            assert np.array_equal(labels.electron_efficiency > 0, labels.shock_id >= 0)
    result = open_run(tmp_path)
    ratio = result.fronts["proton_power_erg_s"] / result.fronts[f"{share_of}_power_erg_s"]
    assert ratio == pytest.approx([0.15, 0.15], rel=0.02)
    assert result.summary["efficiency_share_of"].tolist() == [share_of]


def test_a_function_that_is_missing_or_wrong():
    with pytest.raises(VirgoError, match="'nowhere:f' cannot be imported"):
        Pipeline(settings=Settings(cosmic_rays=CosmicRaySettings(function="nowhere:f")))
    with pytest.raises(VirgoError, match="outside 0 to 1"):
        Pipeline(box_size=60, efficiency=lambda mach, *_: (mach, 0)).refresh(0, blasts(0)[0])
