"""How checks with a short budget end, with no change and with one case that takes twice as long.

    python -m benchmarks.verdicts.short_budgets [CHECKS]

Runs the real loop on recorded and on two-humped noise, with the cases in one process and with a job
for each. A cell has CHECKS checks with one case, a fifth of that with 20 and a twentieth with 200.
The default of 200 takes about five minutes.
"""

import sys
from collections import Counter, defaultdict

from tests.support.short_budget import grid


def main(checks: int) -> None:
    rows: defaultdict[str, tuple[Counter[int], Counter[int]]] = defaultdict(
        lambda: (Counter(), Counter())
    )
    trials = {1: checks, 20: max(1, checks // 5), 200: max(1, checks // 20)}
    for cell, unchanged, doubled in grid(trials):
        names = ["All", f"{cell.pairs:2} pairs", f"{cell.pairs:2} pairs, {cell.cases:3} cases"]
        if (cell.noise, cell.pairs) == ("shared-core", 30):
            names.append("30 pairs, shared core")
        for name in names:
            rows[name][0].update(unchanged)
            rows[name][1].update(doubled)
    print("| Budget | Checks | No change: exit 0 / 1 / 2 | One case doubled: exit 0 / 1 / 2 |")
    print("|---|---|---|---|")
    for name, columns in sorted(rows.items()):
        cells = (" / ".join(f"{each[status]:,}" for status in range(3)) for each in columns)
        print(f"| {' '.join(name.split())} | {columns[0].total():,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
