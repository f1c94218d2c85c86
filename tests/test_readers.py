import struct
import sys

import h5py
import numpy as np
import pytest
from commands import PROGRAMS, refusal, run
from made_up import blasts, write_binary, write_blocks, write_dat, write_hdf5

from virgo_inline import Gas, Settings, VirgoError, open_snapshot
from virgo_inline.readers.order import in_order
from virgo_inline.readers.snapshot import open_files
from virgo_inline.settings import InputSettings

GAS = blasts(0)[0].take(slice(500))


def assert_is_the_gas(snapshot):
    for ranks in (1, 3):
        shares = [snapshot.read(rank, ranks) for rank in range(ranks)]
        assert max(map(len, shares)) - min(map(len, shares)) <= 1
        for name, values in Gas.join(shares).columns.items():
            assert np.array_equal(values, getattr(GAS, name)), name


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("floats", "ids"), [("f4", "u4"), ("f8", "u8")])
@pytest.mark.parametrize(
    ("labels", "info"), [(1, None), (1, "first"), (1, "last"), (0, "first"), (0, "last")]
)
def test_binary_files(tmp_path, order, floats, ids, labels, info):
    options = {"order": order, "floats": floats, "ids": ids, "labels": labels, "info": info}
    path = write_binary(tmp_path / "snap_012", GAS, time=0.5, **options)
    snapshot = open_snapshot(path)
    assert (snapshot.number, snapshot.time, snapshot.box.tolist()) == (12, 0.5, [60] * 3)
    assert_is_the_gas(snapshot)


@pytest.mark.parametrize(("write", "ending"), [(write_binary, ""), (write_hdf5, ".hdf5")])
def test_many_files_by_any_name(tmp_path, write, ending):
    folder = tmp_path / "snapdir_007"
    folder.mkdir()
    parts = [
        write(folder / f"snap_007.{index}{ending}", GAS.take(rows), files=3, total=len(GAS))
        for index, rows in enumerate([slice(120), slice(0), slice(120, None)])
    ]
    for name in (folder, folder / "snap_007", parts[2]):
        assert_is_the_gas(open_snapshot(name))
    assert [each.number for each in in_order(parts, open_snapshot)] == [7]
    parts[1].unlink()
    with pytest.raises(VirgoError, match=r"snap_007\.1.* is missing"):
        open_snapshot(folder)


def test_the_papers_files(tmp_path):
    base = write_dat(tmp_path / "cluster", GAS)
    assert_is_the_gas(open_snapshot(base))
    assert_is_the_gas(open_snapshot(f"{base}_mach.dat"))


@pytest.mark.parametrize("write", [write_binary, write_hdf5])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_truncated_file(tmp_path, write, kept):
    path = write(tmp_path / "snap_000", GAS)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(VirgoError, match="snap_000: is truncated"):
        open_snapshot(path).read()


def test_missing_block(tmp_path):
    binary, hdf5 = write_binary(tmp_path / "a", GAS), write_hdf5(tmp_path / "b", GAS)
    binary.write_bytes(binary.read_bytes().replace(b"MACH", b"WXYZ"))
    with h5py.File(hdf5, "a") as file:
        del file["PartType0/ShockNormal"]
    for path, cause in ((binary, "lacks block MACH"), (hdf5, "lacks PartType0/ShockNormal")):
        with pytest.raises(VirgoError, match=cause):
            open_snapshot(path)


def test_files_without_numbers_count_in_order_of_time(tmp_path):
    paths = [write_hdf5(tmp_path / name, GAS, time) for name, time in (("a", 2.0), ("b", 1.0))]
    assert [each[:2] for each in in_order(paths, open_snapshot)] == [(0, 1.0), (1, 2.0)]


def given(**options):
    return Settings(input=InputSettings(**options))


def test_format_1_without_info_needs_its_blocks_listed(tmp_path):
    path = write_binary(tmp_path / "snap", GAS, labels=False, masses=[1] * 6)
    with pytest.raises(VirgoError, match=r"list them in input\.blocks"):
        open_snapshot(path)
    blocks = ["POS", "ID", "MASS", "ABCD", "HSML", "MACH", "SHNR"]
    assert_is_the_gas(open_snapshot(path, given(blocks=blocks)))
    with pytest.raises(VirgoError, match=r"has 6 blocks, but input\.blocks gives it 5"):
        open_snapshot(path, given(blocks=blocks[:-1]))


def test_other_names_and_another_box(tmp_path):
    binary, hdf5 = write_binary(tmp_path / "a", GAS), write_hdf5(tmp_path / "b", GAS)
    binary.write_bytes(binary.read_bytes().replace(b"MACH", b"MSON"))
    with h5py.File(hdf5, "a") as file:
        file.move("PartType0/MachNumber", "PartType0/MSON")
    for path in (binary, hdf5):
        snapshot = open_snapshot(path, given(mach="MSON", box_size=[60, 0, 120]))
        assert_is_the_gas(snapshot)
        assert snapshot.box.tolist() == [60, 0, 120]


def test_a_part_without_mach_numbers_is_unshocked(tmp_path, caplog):
    for index in (0, 1):
        path = write_hdf5(tmp_path / f"snap_000.{index}.hdf5", GAS, files=2, total=2 * len(GAS))
    with h5py.File(path, "a") as file:
        del file["PartType0/MachNumber"]
    assert_is_the_gas(open_snapshot(path))
    assert "snap_000.1.hdf5: has no Mach numbers" in caplog.text


def test_a_record_over_4_gib_and_a_total_over_2_to_the_32(tmp_path):
    count, path = 2**30 + 5, tmp_path / "snap"
    write_blocks(path, {}, [count, 0, 0, 0, 0, 0], [7, 0, 0, 0, 0, 0])
    with path.open("r+b") as file:
        file.seek(20 + 168)
        file.write(struct.pack("<I", 3))
        file.seek(0, 2)
        for label in (b"HSML", b"MACH"):  # with holes, which take no room on the disk
            file.write(struct.pack("<I4sIII", 8, label, 28, 8, 20))
            file.seek(4 * count - 4, 1)
            file.write(struct.pack("<fI", label[0], 20))
    snapshot = open_files(path)
    assert snapshot.header.totals[0] == 3 * 2**32 + 7
    assert snapshot.column(0, "mach", range(count - 2, count)).tolist() == [0, ord("M")]


def test_counts_that_contradict_the_size(tmp_path):
    path = write_binary(tmp_path / "snap", GAS)
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<2I", 500, 5), struct.pack("<2I", 2**31, 5))
    )
    with pytest.raises(VirgoError, match="does not fit the header's 2147483653 particles"):
        open_snapshot(path)


@pytest.mark.slow
def test_damaged_binary_files_are_refused_under_a_memory_cap(tmp_path):
    assert int(run(sys.executable, PROGRAMS / "fuzz.py", tmp_path).stdout) > 500


NAMES = "x y z nx ny nz mach hsml"
TABLES = {
    "plain": ("", " ", "\n"),
    "numpy": (f"# made by hand\n# {NAMES}\n", "  ", "\n\n"),
    "spreadsheet": (
        "\ufeffMy shocks,,,,,,,\r\n" + NAMES.upper().replace(" ", ",") + "\r\n",
        ",",
        "\r\n,,,,,,,\r\n",
    ),
    "tabs": ("x (kpc)\ty\tz\tNormal_X\tNormal_Y\tNormal_Z\tMach number\th\n", "\t", "\t\n"),
    "decimal commas": (NAMES.replace(" ", ";") + "\n", ";", "\n"),
}


@pytest.mark.parametrize("name", TABLES)
def test_text_tables_as_people_save_them(tmp_path, name):
    header, separator, end = TABLES[name]
    rows = np.column_stack(list(GAS.columns.values())[1:]).tolist()
    text = "".join(separator.join(map(repr, row)) + end for row in rows)
    text = header + (text.replace(".", ",") if separator == ";" else text)
    (tmp_path / "shocks_007.csv").write_text(text, "utf-8", newline="")
    snapshot = open_snapshot(tmp_path / "shocks_007.csv")
    assert snapshot.number == 7
    assert_is_the_gas(snapshot)


def test_a_table_in_another_order_and_bad_ones(tmp_path):
    path, header = tmp_path / "table", "ID,mach,hsml,x,y,z,nx,ny,nz\n"
    path.write_text(f"{header}{2**64 - 1},2,3,4,5,6,0,0,1\n")
    gas = open_snapshot(path).read()
    assert (gas.id[0], gas.mach[0], *gas.position[0]) == (2**64 - 1, 2, 4, 5, 6)
    for text, cause in (
        (header + "1,2,3,4,5,6,0,0,1\n2,2,3,4,,6,0,0,1", "line 3 .* 9 columns but 8"),
        (header + "1,2,3,4,5,six,0,0,1", "line 2 .*six"),
        (header.replace("mach", "speed") + "1,2,3,4,5,6,0,0,1", "must name each of mach"),
        ("1,2,3,4,5,6,0,0,1", "without a header it needs 8"),
    ):
        path.write_text(text)
        with pytest.raises(VirgoError, match=cause):
            open_snapshot(path)


@pytest.mark.slow
def test_public_samples(tmp_path, data):
    toy = open_files(data / "formats/GadgetIO.jl/snap_002")
    assert toy.column(0, "position").sum(0) == pytest.approx([193.156545, 199.874295, 206.374774])
    assert toy.column(0, "mass").sum() == pytest.approx(214.571026)
    gizmo = open_files(next(data.glob("formats/galaxy-dive/**/snapdir_500")))
    assert gizmo.column(0, "id").sum() == 78998556 + 127359641
    assert "block MACH" in refusal("virgo-inline", "label", toy.path, "-o", tmp_path / "run")
    for path in data.glob("formats/**/*.AHF_*"):
        assert "AHF_particles" in refusal("virgo-inline", "halos", path, "-o", tmp_path / "run")
