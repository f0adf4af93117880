"""Threads that share work out as they go."""

import threading
import time

import numpy as np
import pytest

from skbandit.supervised.crew import Crew


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_the_sum_does_not_depend_on_who_finishes_first(n_threads):
    random = np.random.default_rng(0)
    terms = random.normal(size=(4, 6)) * 10.0 ** random.integers(-9, 9, (4, 6))
    pauses = random.random(terms.shape) / 1000
    finished = [[] for _ in terms]

    def work(lane, turn):
        assert finished[lane] == list(range(turn))
        time.sleep(pauses[lane, turn])
        finished[lane].append(turn)
        return terms[lane, turn]

    with Crew(n_threads) as crew:
        assert crew.summed(work, *terms.shape) == sum(terms.flat)


def test_a_thread_that_is_held_up_leaves_the_other_lanes_to_the_rest():
    rest_done = threading.Event()

    def work(lane, turn):
        if (lane, turn) == (2, 4):
            rest_done.set()
        return rest_done.wait(30) if lane == 0 else 0

    with Crew(2) as crew:
        assert crew.summed(work, 3, 5) == 5


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_any_thread_reaches_the_caller(failing):
    both_at_work = threading.Barrier(2, timeout=30)

    def work(lane, turn):
        both_at_work.wait()
        return 1 / (lane - failing)

    with Crew(2) as crew, pytest.raises(ZeroDivisionError):
        crew.summed(work, 2)
