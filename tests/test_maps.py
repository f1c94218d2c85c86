"""Maps keep the catalogue's power, and their headers say where everything is."""

import numpy as np
import pytest
from astropy import units
from astropy.io import fits
from astropy.wcs import WCS
from commands import refusal, run
from hypothesis import given
from hypothesis import strategies as st
from made_up_gas import COSMOLOGY
from made_up_relics import CENTRE, radius

from virgo_inline import VirgoError, make_map, open_run
from virgo_inline.export.fits_files import write_fits
from virgo_inline.maps.sky import Sky
from virgo_inline.maps.splats import deposit
from virgo_inline.maps.view import View
from virgo_inline.report.map_charts import write_picture
from virgo_inline.series import label_snapshots

POWER = "radio_power_1400mhz_w_hz"


@pytest.fixture(scope="module")
def relics(double_relic):
    return open_run(double_relic)


@given(st.integers(0, 99), st.floats(-3, -0.3), st.sampled_from("xyz"))
def test_blobs_of_any_size_and_shape_keep_their_sum(seed, size, axis):
    random, box = np.random.default_rng(seed), np.array([1, 0.7, 2])
    arms = random.normal(size=(5, 3, 3)) * random.uniform(0, 10**size, (5, 1, 3))
    view = View.along(axis, box / 2, box, box, 60)
    blobs = view.project(random.uniform(0, box, (5, 3)), arms @ arms.transpose(0, 2, 1))
    assert deposit(blobs, view.shape, np.arange(5.0)).sum() == pytest.approx(10, rel=2e-3)


@pytest.mark.parametrize(
    "options",
    [{"axis": "x"}, {"axis": "y", "beam": 400}, {"pixels": 8}, {"halo": 0, "width": 3500}],
)
def test_the_flux_is_the_catalogues(relics, options):
    image = make_map(relics, **options)
    assert image.values.sum() == pytest.approx(relics.summary[POWER][-1], rel=1e-3)


def test_a_part_of_the_box_holds_its_part_of_the_power(relics):
    image = make_map(relics, 3, centre=CENTRE + np.array([1000, 0, 0]), width=2000, frequency=144e6)
    assert image.values.sum() == pytest.approx(
        relics.fronts["radio_power_144mhz_w_hz"][-2], rel=1e-3
    )


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [("mach", [3, 4]), ("spectral_index", [1.25, 1.133]), ("front", [0, 1])],
)
def test_the_wcs_leads_to_each_relic(tmp_path, relics, quantity, expected):
    write_fits(make_map(relics, quantity=quantity, axis="y"), tmp_path / "a.fits")
    values, header = fits.getdata(tmp_path / "a.fits", header=True)
    across = (CENTRE[0] + np.array([radius(0.2), -radius(0.2), 0])) % 6000
    *found, between = values[
        WCS(header).world_to_array_index(across * units.kpc, [3] * 3 * units.Mpc)
    ]
    assert found == pytest.approx(expected, rel=0.03)
    assert between == -1 if quantity == "front" else np.isnan(between)


def test_a_known_flux_at_earth():
    sky = Sky.at(0.2, COSMOLOGY)
    assert sky.distance == pytest.approx(980.1e3, rel=1e-3)
    assert 1e24 * 1.2**-1.25 * sky.flux == pytest.approx(8.313e-3, rel=1e-3)


def test_a_map_on_the_sky(tmp_path, relics):
    write_fits(make_map(relics, redshift=0.2, beam=45), tmp_path / "a.fits")
    values, header = fits.getdata(tmp_path / "a.fits", header=True)
    assert (header["BUNIT"], header["BMAJ"]) == ("Jy/beam", pytest.approx(45 / 3600))
    beam = 1.1331 * header["BMAJ"] ** 2 / WCS(header).proj_plane_pixel_area().value
    emitted = relics.with_radio(redshift=0.2).radio_power(3, 1.2 * 1.4e9).sum()
    flux = 1.2 * emitted / (4 * np.pi * (header["LUMDIST"] * 3.0857e22) ** 2) / 1e-26
    assert values.sum() / beam == pytest.approx(flux, rel=2e-3)
    assert emitted < relics.radio_power(3, 1.2 * 1.4e9).sum()  # the background takes more


def test_a_beam_widens_a_relic_by_its_variance(relics):
    def variance(beam):
        profile = make_map(
            relics, centre=CENTRE + np.array([1000, 0, 0]), width=1800, beam=beam
        ).values.sum(0)
        return np.cov(np.arange(512) * 1800 / 512, aweights=profile)

    assert variance(235.5) - variance(0) == pytest.approx(100**2, rel=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frequency": 144}, "in Hz"),
        ({"halo": 7}, "no halo 7"),
        ({"halo": 0}, "give a width"),
        ({"output": 0}, "no fronts of output 0"),
        ({"sky": True}, "redshift 0"),
        ({"beam": 1e5}, "half as wide"),
        ({"pixels": 10**6}, "from 8 to 8192"),
        ({"width": float("nan")}, "width is nan"),
        ({"centre": (1, 2)}, "X,Y,Z"),
        ({"quantity": "front", "beam": 1}, "no beam"),
    ],
)
def test_what_is_refused(relics, options, cause):
    with pytest.raises(VirgoError, match=cause):
        make_map(relics, **options)


@pytest.mark.parametrize(
    ("kind", "quantity"), [("png", "front"), ("png", "mach"), ("svg", "radio")]
)
def test_a_picture_replaces_only_an_earlier_map(tmp_path, relics, kind, quantity):
    image, path = make_map(relics, quantity=quantity, pixels=32), tmp_path / f"a.{kind}"
    for _ in range(2):
        write_picture(relics, image, path)
    assert kind.encode() in path.read_bytes()[:200].lower()
    path.write_text("mine")
    with pytest.raises(VirgoError, match="no earlier output"):
        write_picture(relics, image, path)


@pytest.mark.slow
def test_the_command(tmp_path, double_relic, relics):
    words = "virgo-inline", "map", double_relic, "--output", 2, "--axis", "x", "--frequency", 1.4e9
    for ranks in (None, 2):
        run(*words, "-o", tmp_path / "a.fits", ranks=ranks)
    assert fits.getdata(tmp_path / "a.fits").sum() == pytest.approx(
        relics.summary[POWER][1], rel=1e-3
    )
    assert units.Unit(fits.getval(tmp_path / "a.fits", "BUNIT"), format="fits") == "W / (Hz pix)"
    assert "must end in .fits" in refusal(*words, "-o", tmp_path / "a.jpg")


@pytest.mark.slow
def test_a_real_merger_has_a_double_relic(tmp_path, data):
    label_snapshots([data / f"gas/cluster_merger/snap_0{n}.hdf5" for n in (12, 16)], tmp_path)
    result = open_run(tmp_path)
    pairs = result.relics[result.relics["partner"] >= 0]
    assert pairs[["shock_id", "partner"]].tolist() == [(0, 1), (1, 0)] * 2
    assert ((pairs[POWER] > 1e24) & (pairs[POWER] < 1e26)).all()
    assert np.ptp(pairs["age_gyr"] - pairs["time_since_merger_gyr"]) < 0.12
    assert make_map(result).values.sum() == pytest.approx(result.summary[POWER][-1], rel=1e-3)
