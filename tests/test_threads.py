import os
import threading

import numpy as np
import pytest
from commands import exported, run
from hypothesis import given
from hypothesis import strategies as st
from made_up import blasts, clumps

from virgo_inline import ParallelSettings, Pipeline, Settings, VirgoError, open_snapshot
from virgo_inline.geometry import threads
from virgo_inline.geometry.curve import curve_tree
from virgo_inline.geometry.friends import friends_of_friends
from virgo_inline.geometry.threads import by_rows, in_parts, sort_in_place, using_threads
from virgo_inline.geometry.tree import build_tree
from virgo_inline.halos.selection import Lowest
from virgo_inline.parallel.cores import default_threads
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.parallel.route import Numbering


@pytest.fixture(scope="module", autouse=True)
def small_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "FEWEST_ROWS", 64)
        patch.setattr(threads, "CACHED_ROWS", 500)
        yield


@given(st.integers(0, 3000), st.integers(2, 9), st.integers(0, 2**32))
def test_trees_groups_and_sorts_are_the_same_on_any_threads(count, team, seed):
    points, box = np.random.default_rng(seed).random((count, 3)) ** 3, np.ones(3)

    def results():
        sort_in_place(values := points[:, 0].round(2))
        groups = friends_of_friends(curve_tree(points, box), 0.03)
        return [values, groups, *build_tree(points, box)]

    with using_threads(team):
        threaded = results()
    np.testing.assert_equal(threaded, results())


@given(st.integers(0, 2000), st.integers(1, 4), st.integers(1, 40), st.integers(0, 2**32))
def test_each_halos_lowest_members_against_a_plain_sort(count, team, most, seed):
    random = np.random.default_rng(seed)
    halo, tie = random.geometric(0.3, count), random.permutation(count)
    key = random.integers(-9, 9, count) + 1e-12 * random.integers(0, 3, count)
    with using_threads(team):
        chosen = Lowest(halo, key, tie, most, Numbering(Ranks(), 99), Ranks())
    order = np.lexsort((tie, key, halo))
    expected = [row for each in np.unique(halo) for row in order[halo[order] == each][:most]]
    assert chosen.values(np.arange(count)).tolist() == expected


def test_whole_outputs_are_the_same_on_any_threads(tmp_path, example_snapshots):
    snapshots = [open_snapshot(path) for path in example_snapshots[-2:]]
    for count in (1, 5):
        options = {"settings": Settings(parallel=ParallelSettings(count))}
        with Pipeline(run=tmp_path / f"host_{count}", box_size=60, **options) as pipeline:
            for number in range(2):
                pipeline.output_fronts(number, number, blasts(number)[0])
                pipeline.output_halos(number, number, clumps(number))
        with Pipeline(run=tmp_path / f"gas_{count}", box_size=snapshots[0].box, **options) as whole:
            for number, each in enumerate(snapshots):
                labels = whole.output_fronts(number, each.time, each.read())
        assert (labels.shock_id >= 0).any()
    for kind in ("host", "gas"):
        assert exported(tmp_path / f"{kind}_1") == exported(tmp_path / f"{kind}_5")


def test_classify_gives_the_same_labels_in_parts(monkeypatch):
    with Pipeline(box_size=60, settings=Settings(parallel=ParallelSettings(3))) as pipeline:
        pipeline.refresh(0, blasts(0)[0])
        whole = pipeline.classify(0.1, gas := blasts(0)[0])
        monkeypatch.setattr("virgo_inline.fronts.outlook.CACHED_ROWS", 500)
        np.testing.assert_equal(vars(pipeline.classify(0.1, gas)), vars(whole))
    assert np.count_nonzero(whole.shock_id >= 0) > 1000


def test_threads_share_the_work_and_end_with_the_block_even_after_an_error():
    meeting, before = threading.Barrier(2, timeout=20), threading.active_count()

    def refuse(part):
        raise VirgoError("refused")

    with using_threads(2), np.errstate(all="ignore"):
        assert len(in_parts(lambda part: meeting.wait(), 128)) == 2
        assert np.isinf(by_rows(lambda part: 1 / np.zeros(2000)[part], 2000)).all()
    with pytest.raises(VirgoError, match="refused"), using_threads(2):
        in_parts(refuse, 1000)
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("others", "openmp", "expected"), [(0, 0, 8), (0, 3, 3), (2, 8, 2), (9, 8, 1)]
)
def test_the_default_is_the_hosts_count_within_the_ranks_share(
    monkeypatch, others, openmp, expected
):
    monkeypatch.setattr("virgo_inline.parallel.cores.own_cores", lambda: set(range(8)))
    monkeypatch.setattr("virgo_inline.parallel.cores._openmp_threads", lambda: openmp)
    monkeypatch.setattr(Ranks, "on_this_node", lambda _, own: [own] * (1 + others) + [{8, 9}])
    assert default_threads(Ranks()) == expected


def test_workers_are_not_held_to_the_core_that_openmp_pins_their_caller_to():
    cores, done = os.sched_getaffinity(0), threading.Event()
    (hosts_other_thread := threading.Thread(target=done.wait)).start()
    try:
        os.sched_setaffinity(0, {min(cores)})
        with using_threads(2):
            assert in_parts(lambda part: os.sched_getaffinity(0), 128) == [cores, cores]
        assert os.sched_getaffinity(0) == {min(cores)}
    finally:
        os.sched_setaffinity(0, cores)
        done.set()
        hosts_other_thread.join()


@pytest.mark.slow
def test_the_option(tmp_path, example_snapshots):
    for count in (1, 3):
        words = "label", *example_snapshots, "--threads", count, "-o", tmp_path / str(count)
        run("virgo-inline", *words, ranks=2)
    assert exported(tmp_path / "1") == exported(tmp_path / "3")
