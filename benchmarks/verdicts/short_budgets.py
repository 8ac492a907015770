"""How often a check with a short budget is red: by luck, and for one case that takes twice as long.

    python -m benchmarks.verdicts.short_budgets [CHECKS]

Runs the real loop on simulated pairs with a spread of 5%. A cell has CHECKS checks, and a tenth of
that with 1,000 cases. The default of 100 takes about five minutes.
"""

import sys

from tests.support.short_budget import LAYOUTS, is_red, names_last_case, short_check

COLUMNS = {
    "Unchanged: red": ((1, 1), is_red),
    "All 2.5% slower: red": ((1.025, 1.025), is_red),
    "One doubled: red, and named": ((2, 1), names_last_case),
}


def main(checks: int) -> None:
    print(f"| Cases | Run in | Pairs a case | {' | '.join(COLUMNS)} |")
    print("|---" * (3 + len(COLUMNS)) + "|")
    for cases, trials in ((1, checks), (40, checks), (1000, max(1, checks // 10))):
        for layout in LAYOUTS if cases > 1 else LAYOUTS[:1]:
            for pairs in (4, 8, 16):
                counts = (
                    sum(holds(short_check(n, layout, cases, pairs, factors)) for n in range(trials))
                    for factors, holds in COLUMNS.values()
                )
                cells = " | ".join(f"{count} of {trials}" for count in counts)
                print(f"| {cases:,} | {layout} | {pairs} | {cells} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
