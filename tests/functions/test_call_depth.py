"""What a call costs must not depend on how deep in the stack it is made."""

from tests.support.worker import function, started

BENCH = """
    import resource
    def leaf(a=0, b=0, c=0, d=0, e=0, f=0, g=0, h=0, i=0, j=0, k=0, l=0): pass
    def faults(depth):
        if depth: return faults(depth - 1)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(500): leaf()
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
    def time_it():
        assert max(map(faults, range(400))) < 250
    """


def test_at_no_depth_does_each_call_ask_the_system_for_memory(tmp_path):
    pace = {"number": 1, "samples": 1, "fresh": False, "warm_up": False}
    request = {"pace": pace, "core": None, "samples_in_a_turn": None, "awaited": False}
    with started(tmp_path, {"bench.py": BENCH}) as ask:
        run = ask(action="time", **request, **function("time_it"))
    assert not run.problem, run.output
    assert run.report["calls"] == 1
