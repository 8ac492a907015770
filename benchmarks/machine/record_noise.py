"""Record pairs of unchanged commands, for the tests to replay.

python -m benchmarks.machine.record_noise tests/data/noise
"""

import csv
import json
import random
import sys
from pathlib import Path

from benchmarks.support.scratch import commit, repository
from perfwatch import check

PAIRS = 600
WORDS = [
    "def",
    "class",
    "return",
    "import",
    "while",
    "yield",
    "lambda",
    "assert",
    "global",
    "except",
    "finally",
    "with",
]
TOKENIZE = "import tokenize\nwith open('text', 'rb') as f:\n    list(tokenize.tokenize(f.readline))"
RECORDINGS = {
    "gzip-shared-core": (["gzip", "-9", "-c", "text"], "shared-core", 9000),
    "gzip-alternate": (["gzip", "-9", "-c", "text"], "alternate", 9000),
    "tokenize-shared-core": ([sys.executable, "-S", "-c", TOKENIZE], "shared-core", 1800),
}


def record(command: list[str], mode: str, lines: int) -> list[tuple[str, str]]:
    words = random.Random(0)
    text = "".join(" ".join(words.choices(WORDS, k=8)) + "\n" for _ in range(lines))
    # So wide a threshold ends the check at its first look.
    entry = {"command": command, "mode": mode, "min_pairs": PAIRS, "threshold": "1000%"}
    with repository() as root:
        config = json.dumps({"benchmarks": {"noise": entry}})
        commit(root, "one", {"text": text, "perfwatch.yml": config})
        (case,) = check("one", "one", repo=root).benchmarks[0].cases
    pairs = zip(case.baseline, case.candidate, case.candidate_first, strict=True)
    return [tuple(f"{each:.6f}" for each in ((b, a) if swap else (a, b))) for a, b, swap in pairs]


if __name__ == "__main__":
    for name, settings in RECORDINGS.items():
        with Path(sys.argv[1], f"{name}.csv").open("w", newline="") as file:
            rows = [("first_s", "second_s"), *record(*settings)]
            csv.writer(file, lineterminator="\n").writerows(rows)
