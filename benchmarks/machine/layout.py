"""False alarms from code that only moved, by default and with `align: false`.

Each edit adds lines to a usage message that never runs. The last one also gives one loop 10% more
work, which must still be caught. Exits 1 if a check with the default is wrong. Takes about 3
minutes.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, repository

KERNELS = Path(__file__).with_name("layout_kernels.c").read_text()
CONFIG = """\
build: cc -O2 -o app usage.c kernels.c
budget: 40s
benchmarks:
  kernel:
    command: ./app {name}
    params: {name: [count, isort, fib, vm]}
"""


def usage(lines: int) -> str:
    calls = "".join(f'    puts("line {line}");\n' for line in range(1, lines + 1))
    return f"#include <stdio.h>\nvoid usage(void) {{\n{calls}}}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--released", help="another perfwatch, which runs in place of `align: false`"
    )
    parser.add_argument("--edits", type=int, default=8)
    options = parser.parse_args()
    edits = {
        f"{lines}-lines": {"usage.c": usage(1 + lines)} for lines in range(1, options.edits + 1)
    }
    edits["slower"] = {"usage.c": usage(3), "kernels.c": KERNELS.replace("i < 20000", "i < 22000")}
    wrong = 0
    for label, program, setting in (
        ("default", THIS_PERFWATCH, ""),
        ("released", [options.released], "")
        if options.released
        else ("align: false", THIS_PERFWATCH, "align: false\n"),
    ):
        with repository() as root:
            files = {"usage.c": usage(1), "kernels.c": KERNELS, "perfwatch.yml": CONFIG + setting}
            commit(root, "base", files)
            for tag, edit in edits.items():
                commit(root, tag, edit)
                done, result, seconds = check(root, "base", tag, program=program)
                cases = result["benchmarks"][0]["cases"]
                regressed = [case["name"] for case in cases if case["verdict"] == "regressed"]
                expected = ["kernel[name=count]"] if tag == "slower" else []
                right = (regressed, done.returncode) == (expected, len(expected))
                wrong += label == "default" and not right
                changes = " ".join(f"{case['change']['estimate']:+7.1%}" for case in cases)
                print(
                    f"{label:12} {tag:8} {changes} {seconds:4.0f} s", "right" if right else "WRONG"
                )
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
