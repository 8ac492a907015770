import random

import pytest

from perfwatch.errors import InputError
from perfwatch.measure.process.site import Site
from perfwatch.measure.profile import difference
from perfwatch.measure.profile.folded import Frame, Samples, located, read_folded


@pytest.fixture
def folded(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "folded").write_bytes(text.encode(encoding))
        return read_folded(tmp_path / "folded", "the file")

    return read


def gains(before, after, seconds, source=lambda side, frame: b""):
    sides = (each if isinstance(each, list) else [each] for each in (before, after))
    samples = dict(zip(("baseline", "candidate"), sides, strict=True))
    found = difference.hotspots("c", samples, dict(zip(samples, seconds, strict=True)), source)
    return [(h.function, h.line, round(h.baseline, 6), round(h.candidate, 6)) for h in found]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_stacks_are_read_as_tools_write_them(folded, encoding):
    text = (
        "# a comment\r\nmain;f(int, é) (a (1)/b.c:7) 2\r\n\r\nmain; g (h.py)\t3  \r\n 4\r\nx 0\r\n"
    )
    assert folded(text, encoding) == {
        (Frame("main"), Frame("f(int, é)", "a (1)/b.c", 7)): 2,
        (Frame("main"), Frame("g", "h.py")): 3,
        (): 4,
    }


@pytest.mark.parametrize("line", ["main;f", "main -3", "main 1.5", '{"nodes": []}'])
def test_a_line_that_is_no_stack_is_named(folded, line):
    with pytest.raises(InputError, match="Line 2 of the file"):
        folded(f"main 1\n{line}\n")


def test_only_the_repositorys_own_files_get_a_path(folded, repo):
    repo.write({"web/a.py": "", "env/pyvenv.cfg": "", "env/lib/b.py": ""})
    text = f"a (a.py:1);a ({repo.root}/web/a.py:2);b (../env/lib/b.py:3);c (/usr/x/c.py:4) 1"
    (stack,) = located(folded(text), Site(repo.root, repo.root / "web", repo.root))
    assert stack == (
        Frame("a", "web/a.py", 1),
        Frame("a", "web/a.py", 2),
        Frame("b (lib/b.py)"),
        Frame("c (x/c.py)"),
    )


def test_functions_are_ranked_by_their_own_time_in_seconds_not_in_samples(folded):
    before = folded("main 1000\nmain;big 8000\nmain;small 1000")
    after = folded("main 50\nmain;big 400\nmain;small 200\nmain;small;new 350")
    assert gains(before, after, (1, 2)) == [("new", None, 0, 0.7), ("small", None, 0.1, 0.4)]


def test_the_line_is_the_one_that_gained_though_all_have_moved(folded):
    text = {"baseline": {5: b"old"}, "candidate": {7: b"new", 8: b"old"}}
    before, after = folded("f (a:5) 900"), folded("f (a:7) 200\nf (a:8) 700")
    found = gains(before, after, (0.7, 0.9), lambda side, frame: text[side][frame.line])
    assert found == [("f", 7, 0.7, 0.9)]


@pytest.mark.parametrize(("clump", "least_found"), [(1, 195), (10, 20)])
def test_chance_seldom_names_an_innocent_function(clump, least_found):
    """On a busy machine, samples come in clumps."""
    draw, frames = random.Random(1).choices, [(Frame(str(n)),) for n in range(10)]

    def batches(first):
        return [Samples(draw(frames, [first] + [1] * 9, k=250 // clump) * clump) for _ in range(4)]

    named = [{each[0] for each in gains(batches(1), batches(2), (1, 1.1))} for _ in range(200)]
    assert sum("0" in each for each in named) >= least_found
    assert sum(bool(each - {"0"}) for each in named) <= 10


def test_a_line_counts_once_for_each_sample_that_has_it_on_the_stack(folded):
    samples = folded("f (a:1);f (a:1);g (b:2) 3\nf (a:3) 1")
    assert difference.line_shares(samples) == {("a", 1): 0.75, ("b", 2): 0.75, ("a", 3): 0.25}


def test_stored_stacks_are_few_and_still_add_up(folded):
    rare = "".join(f"main;f{n % 50};g{n} 1\n" for n in range(5000))
    samples = {"baseline": folded(rare), "candidate": folded(f"{rare}main{';r;s' * 500} 5000")}
    stacks = list(difference.stacks(samples, {"baseline": 1, "candidate": 2}))
    assert len(stacks) <= 200
    assert sum(each.baseline for each in stacks) == pytest.approx(1, rel=1e-3)
    assert sum(each.candidate for each in stacks) == pytest.approx(2, rel=1e-3)
    assert max(stacks, key=lambda each: each.candidate).frames == ("main", "r", "s")
