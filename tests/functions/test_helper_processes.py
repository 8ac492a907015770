"""The work of the processes that a call starts counts, whoever their parent is."""

import sys

import pytest

from tests.support.worker import function, started

SPIN_S = 0.2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's children")
@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_the_cpu_time_of_a_pool_that_has_ended_counts(tmp_path, method):
    bench = f"""
        import multiprocessing, time
        def spin():
            while time.process_time() < {SPIN_S}: pass
        def time_pool():
            process = multiprocessing.get_context("{method}").Process(target=spin)
            process.start(); process.join()
        """
    pace = {"number": 1, "samples": 1, "fresh": False, "warm_up": True}
    request = {"pace": pace, "core": None, "samples_in_a_turn": None, "awaited": False}
    with started(tmp_path, {"bench.py": bench}) as ask:
        run = ask(action="time", **request, **function("time_pool"))
    _, cpu_s, own_s, _ = run.report["clocks"]
    # The kernel rounds to ticks of 10 ms. The warm-up's process must not count.
    assert 0.8 * SPIN_S < cpu_s - own_s < 1.8 * SPIN_S
