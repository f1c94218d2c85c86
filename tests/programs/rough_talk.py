"""Random operations between ranks, of which random ones fail or dawdle at random places.

Each rank draws what all do from one seed, and so knows what must arrive.
"""

import time

import numpy as np
from mpi4py import MPI

from virgo_inline import VirgoError
from virgo_inline.parallel import ranks as module
from virgo_inline.parallel.route import Route

comm, STEPS = MPI.COMM_WORLD, 6
ranks, failures = module.Ranks(comm), 0


def route_and_reply(random):
    width = random.choice([1, 40_000])  # messages that are sent at once, and ones that wait
    targets = [random.integers(0, comm.size, random.integers(0, 3)) for _ in range(comm.size)]
    module.MOST_PEERS = random.choice([1, 64])
    route = Route(ranks, own := targets[comm.rank], to_all=random.random() < 0.2)
    yield
    arrived = route.send(np.full((len(own), width), comm.rank))
    senders = [rank for rank, each in enumerate(targets) for target in each if target == comm.rank]
    assert arrived[:, -1].tolist() == senders
    assert route.total == sum(map(len, targets))
    yield
    assert (route.reply(arrived * 0 + comm.rank)[:, 0] == own).all()
    yield
    back = Route(ranks, route.sources, answering=route)
    assert back.send(np.full(len(senders), comm.rank)).tolist() == sorted(own)


def collectives(random):
    length = random.choice([3, 600_000])  # within the spare room, and beyond it
    assert ranks.total(comm.rank) == sum(range(comm.size))
    yield
    assert ranks.from_first(lambda: np.arange(length))[-1] == length - 1
    yield
    gathered = ranks.gather(np.full(length // 3 * (comm.rank % 3), comm.rank), everywhere=True)
    assert gathered.sum() == sum(length // 3 * (rank % 3) * rank for rank in range(comm.size))


for seed in range(80):
    random = np.random.default_rng(seed)
    failing, dawdling = random.integers(0, 4 * STEPS * comm.size // 2, (2, comm.size))
    steps = [random.choice([route_and_reply] * 3 + [collectives]) for _ in range(STEPS)]
    outcome = None
    try:
        with ranks.together():
            for place, _ in enumerate(pause for step in steps for pause in step(random)):
                time.sleep(0.005 * (place == dawdling[comm.rank] % (3 * STEPS)))
                if place == failing[comm.rank]:
                    raise VirgoError(f"made to fail on {comm.rank}")
    except VirgoError as error:
        outcome, failures = str(error), failures + 1
    assert outcome is None or outcome.startswith("made to fail"), outcome
    if seed % 5 == 0:  # otherwise, quick ranks run ahead into the next block
        assert len(set(comm.allgather((outcome, failures)))) == 1
ranks.close()
assert 15 < failures < 75, failures
