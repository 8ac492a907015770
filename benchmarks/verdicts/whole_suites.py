"""The real loop on simulated suites of tests: its promises, its rounds and its own time.

    python -m benchmarks.verdicts.whole_suites [CHECKS]

A few of the tests are noisy, with heavy tails, and any run can be wild. The default of 300 checks a
row takes about a minute.
"""

import sys
import time
from collections import Counter
from statistics import median

from tests.support.replay import World
from tests.support.short_budget import exit_status
from tests.support.whole_suite import Timed, WholeSuite, usual_tests


class ClockedSuite(WholeSuite):
    """It keeps count of the time that the simulation takes, which is not the loop's."""

    own_s = 0.0

    def take(self, orders):
        started = time.process_time()
        batches = list(super().take(orders))
        self.own_s += time.process_time() - started
        return iter(batches)


def small_check(seed, budget, planted=None, others=1):
    tests = usual_tests(seed, 15, noisy=0.1, wild=0.005, factor=others)
    if planted:
        tests[0] = Timed(0.02, (0.01, 0.03, 0.1)[seed % 3], planted, wild=0.02, heavy=True)
    return WholeSuite(World(seed), tests, lanes=2 + seed % 2 * 2).check(budget)


def promises(checks):
    seeds = range(checks)
    statuses = Counter(int(exit_status(small_check(seed, 60, others=1.025))) for seed in seeds)
    print(f"Every test 2.5% slower, exit statuses: {dict(statuses)}")
    for factor in (1.05, 1.1):
        cases = (small_check(seed, 100, factor).benchmarks[0].cases[0] for seed in seeds)
        print(f"One test times {factor}: {dict(Counter(case.verdict.value for case in cases))}")
    statuses = Counter(int(exit_status(small_check(seed, 3 + seed % 25, 2))) for seed in seeds)
    print(f"One test doubled, and a budget of 3 to 27 s, exit statuses: {dict(statuses)}")


def cost(tests, checks):
    rows = []
    for seed in range(checks):
        suite, started = ClockedSuite(World(seed), usual_tests(seed, tests)), time.process_time()
        cases = suite.check(budget=0.6 * tests).benchmarks[0].cases
        seconds = time.process_time() - started - suite.own_s
        rows.append(
            (len(suite.takes), suite.rounds, seconds, sum(c.verdict != "unchanged" for c in cases))
        )
    takes, rounds, seconds, unsettled = zip(*rows, strict=True)
    print(
        f"{tests:,} unchanged tests, medians of {checks}: {median(takes)} orders, "
        f"{median(rounds)} rounds, {median(seconds):.2f} s in the loop. {sum(unsettled)} unsettled."
    )


if __name__ == "__main__":
    promises(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
    cost(1000, 7)
    cost(10_000, 1)
