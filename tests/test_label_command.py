import shutil

import pytest
from commands import exported, exported_labels, refusal, run
from made_up import blasts, ids_of, write_hdf5

from virgo_inline import Pipeline, Settings, VirgoError

LABEL = "virgo-inline", "label"


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--frozen"], ["--frozen", "--classifier", "knn"]])
def test_any_rank_count_exports_the_same_files(tmp_path, snapshots, model, options):
    for ranks in (1, 3):
        run(
            *LABEL, *snapshots, "--model", model, *options, "-o", tmp_path / f"{ranks}", ranks=ranks
        )
    assert exported(tmp_path / "1") == exported(tmp_path / "3")
    assert ids_of(blasts(0)[1], exported_labels(tmp_path / "3", 0)[1]) == {0: 0, 1: 1}


@pytest.mark.slow
def test_a_run_is_continued_on_other_ranks(tmp_path, snapshots):
    run(*LABEL, *snapshots, "-o", tmp_path / "whole")
    run(*LABEL, snapshots[0], snapshots[2], "-o", tmp_path / "parts", ranks=2)
    assert "2 would be lost" in refusal(*LABEL, snapshots[1], "-o", tmp_path / "parts")
    result = run(*LABEL, *reversed(snapshots), "-o", tmp_path / "parts", ranks=3)
    assert result.stderr.count("done already") == 1
    assert exported(tmp_path / "parts") == exported(tmp_path / "whole")


@pytest.mark.slow
def test_a_used_folder_is_refused_and_left_whole(tmp_path, snapshots, model):
    folder = tmp_path / "run"
    run(*LABEL, snapshots[0], "-o", folder)
    before = exported(folder)
    other_gas = write_hdf5(tmp_path / "other_000", blasts(0, seed=1)[0])
    other_box = write_hdf5(tmp_path / "other_001", blasts(1)[0], time=1, box=70)
    assert "is not what output 0" in refusal(*LABEL, other_gas, "-o", folder)
    assert "whose box is" in refusal(*LABEL, other_box, "-o", folder)
    assert "frozen" in refusal(*LABEL, snapshots[1], "--frozen", "--model", model, "-o", folder)
    (tmp_path / "a.toml").write_text("[cosmic_rays]\nmodel = 'Ryu_2019'")
    assert "ryu_2019" in refusal(
        *LABEL, snapshots[1], "--settings", tmp_path / "a.toml", "-o", folder
    )
    assert "not a run folder" in refusal(*LABEL, snapshots[1], "-o", model)
    with Pipeline(run=folder, box_size=60):
        assert "another job" in refusal(*LABEL, snapshots[1], "-o", folder)
    assert exported(folder) == before


@pytest.mark.slow
def test_bad_input_gets_one_message_and_leaves_nothing(tmp_path, snapshots, model):
    (tmp_path / "cut_000").write_bytes(snapshots[0].read_bytes()[:9999])
    (shutil.copytree(model, tmp_path / "broken") / "model.json").write_text("{")
    for words, cause in (
        (["cut_000"], "cut_000: is truncated"),
        (["absent"], "absent: no such file"),
        ([snapshots[0], "--model", "broken"], "broken: model.json is damaged"),
        ([snapshots[0], "--frozen"], "needs a model"),
    ):
        assert cause in refusal(*LABEL, *words, "-o", "run", ranks=2, cwd=tmp_path)
        assert not (tmp_path / "run").exists()


def test_settings_as_windows_saves_them(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[Linking]\r\nMin_Area = 70\r\n[train]\r\n")
    assert Settings.read(tmp_path / "a.toml").linking.min_area == 70


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[linking]\nmin_aera = 3", "linking.min_aera; did you mean min_area"),
        ("[linking]\nvalley = 3", "valley is 3; it must be from 0 to 1"),
        ("[fronts]\nfrozen = 'no'", "must be true or false"),
        ("[fronts", "not valid TOML"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(VirgoError, match=f"a.toml: .*{cause}"):
        Settings.read(tmp_path / "a.toml")
