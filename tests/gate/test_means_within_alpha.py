"""The tests of a mean are approximate, so simulation has to show that they keep to alpha.

The threshold is far below the noise, so that only alpha protects.
`python -m tests.gate.test_means_within_alpha` prints the rates at the default alpha.
"""

import pytest

from perfwatch.model.metric import Kind
from perfwatch.model.result import Threshold
from tests.support.replay import World, allowed
from tests.support.short_budget import is_regressed

FINE = {"threshold": Threshold(amount=0.001), "cost": 1}
COUNTS = {**FINE, "kind": Kind.COUNT}
HALF = 1.0005


def by_order(world):
    """The second run of a pair counts more, so that the differences have two humps and no zero."""
    return lambda draw: (1.3, HALF) if draw.candidate_first else (1, 1.3 * HALF)


def alone(sampler, source):
    return lambda world: world.subject([sampler(world)], source=source)


def in_one_process(sampler):
    def subject(world):
        luck = sampler(world)

        def harness(draw):
            return (luck(draw) * world.random.lognormal(0, 0.003, (20, 2))).tolist()

        return world.subject([harness], source={**COUNTS, "cases_per_job": 20})

    return subject


def humps(slow, chance):
    return lambda world: world.two_humped(HALF, slow, chance)


# The benchmark, and the pairs that its budget buys.
SCENES = {
    "a count with two humps": (alone(humps(1.3, 0.5), COUNTS), 130),
    "a count with a rare bad seed": (alone(humps(10, 0.05), COUNTS), 130),
    "a timing with rare slow runs": (alone(humps(3, 0.1), FINE), 130),
    "20 counts that share their humps": (in_one_process(humps(1.3, 0.5)), 6),
    "20 counts that follow the order": (in_one_process(by_order), 6),
    "20 counts that follow the order, longer": (in_one_process(by_order), 30),
}


def false_alarms(scene, trials, alpha):
    subject, pairs = SCENES[scene]
    worlds = map(World, range(trials))
    return sum(is_regressed(world.check([subject(world)], pairs, alpha)) for world in worlds)


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES)
def test_unchanged_code_is_red_within_alpha(scene):
    assert false_alarms(scene, 100, 0.05) <= allowed(100, 0.05)


if __name__ == "__main__":
    for each in SCENES:
        print(f"{each}: {false_alarms(each, 1000, 0.01)} of 1,000 checks red", flush=True)
