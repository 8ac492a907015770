"""The whole job on a small repository that is made on the spot."""

import json
import sys
import tempfile
from pathlib import Path

from perfwatch.checkout.git import Git
from perfwatch.model.caveat import CaveatKind
from perfwatch.model.result import Result
from perfwatch.workflows.check import run_check
from perfwatch.workflows.shared.lab import Progress
from perfwatch.workflows.shared.project import Options, open_project

_PYTHON = json.dumps(sys.executable)
_FILES = {
    "perfwatch.yml": f"""\
budget: 3m
explain: 2m
benchmarks:
  count-words:
    command: [{_PYTHON}, words.py]
  sieve:
    command: [{_PYTHON}, -S, sieve.py]
  search:
    command: [{_PYTHON}, -S, search.py, "{{bits}}", "{{seeds}}"]
    params: {{bits: [20, 40]}}
    format: number
    unit: evaluations
""",
    "words.py": """\
def count(text, counts):
    for word in text.split():
        counts[word] = counts.get(word, 0) + 1


counts = {}
for _ in range(40_000):
    count("the quick brown fox jumps over the lazy dog", counts)
print(len(counts))
""",
    "sieve.py": """\
prime = bytearray([1]) * 300_000
for number in range(2, len(prime)):
    if prime[number]:
        for multiple in range(number * number, len(prime), number):
            prime[multiple] = 0
""",
    "search.py": """\
import random
import sys

size = int(sys.argv[1])
for seed in sys.argv[2:]:
    random.seed(int(seed))
    bits, evaluations = random.choices([0, 1], k=size), 1
    while not all(bits):
        bits[random.randrange(size)] = 1
        evaluations += 1
    print(evaluations)
""",
}
# File, old text, new text: needless calls for each word, a harmless edit beside them, and a search
# that retries no position.
_CHANGES = (
    ("words.py", "counts[word] =", "counts[word.strip().lower()] ="),
    ("words.py", "print(len(counts))", 'print(len(counts), "different words")'),
    (
        "search.py",
        "    while not all(bits):\n        bits[random.randrange(size)] = 1\n",
        "    untried = random.sample(range(size), size)\n"
        "    while not all(bits):\n        bits[untried.pop()] = 1\n",
    ),
)
_NOTICE = (
    "In this demo the candidate does needless work in count-words, leaves sieve alone and "
    "improves search."
)


def run_demo(options: Options, progress: Progress | None = None) -> Result:
    with tempfile.TemporaryDirectory(prefix="perfwatch-demo-") as folder:
        root = Path(folder)
        _create(root)
        result = run_check(open_project(root, options), None, None, progress)
    # Its programs are their own benchmarks, so a remark on edited benchmarks would mislead.
    caveats = [each for each in result.caveats if each.kind is not CaveatKind.BENCHMARK_EDITED]
    update = {"reproduce": "perfwatch demo", "notices": (_NOTICE,), "caveats": ()}
    return result.model_copy(update=update).with_caveats(caveats)


def _create(root: Path) -> None:
    git = Git(root).as_perfwatch()
    git("init", "--quiet", "--initial-branch=main")
    for name, text in _FILES.items():
        (root / name).write_text(text)
    git("add", "--all", "--force")
    git("commit", "--no-gpg-sign", "--message=Baseline")
    for name, old, new in _CHANGES:
        (root / name).write_text((root / name).read_text().replace(old, new))
