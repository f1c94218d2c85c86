import sys

import pytest
from commands import PROGRAMS, exported, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_labels_do_not_depend_on_how_the_gas_is_spread(ranks):
    run(sys.executable, "-m", "mpi4py", PROGRAMS / "layouts.py", ranks=ranks)


def test_a_failure_on_one_rank_reaches_all_and_spoils_nothing(tmp_path, model):
    for name, stride in (("faults", 1), ("clean", 0)):
        run(
            sys.executable,
            "-m",
            "mpi4py",
            PROGRAMS / "faults.py",
            tmp_path / name,
            model,
            stride,
            ranks=2,
        )
    assert exported(tmp_path / "faults") == exported(tmp_path / "clean")


def test_an_exchange_of_over_2_to_the_31_items():
    run(sys.executable, "-m", "mpi4py", PROGRAMS / "large_exchange.py", ranks=2)


@pytest.mark.parametrize("ranks", [2, 5])
def test_random_failures_amid_messages_leave_none_behind(ranks):
    run(sys.executable, "-m", "mpi4py", PROGRAMS / "rough_talk.py", ranks=ranks)
