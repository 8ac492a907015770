"""configs/rls.yml under a real check: RLS against RLS_k, and against itself."""

import sys
from pathlib import Path

from scratch import check, commit, repository

CONFIGS = Path(__file__).parents[1] / "configs"


def main() -> int:
    search, wrong = (CONFIGS / "rls.py").read_text(), 0
    with repository() as root:
        commit(root, "rls", {"perfwatch.yml": (CONFIGS / "rls.yml").read_text(), "rls.py": search})
        commit(root, "rls-k", {"rls.py": search.replace("BEST_OF_K = False", "BEST_OF_K = True")})
        for candidate, expected in (("rls-k", "changed"), ("rls", "unchanged")):
            done, result, seconds = check(root, "rls", candidate, *sys.argv[1:])
            (benchmark,) = result["benchmarks"]
            pairs = min(len(case["baseline"]) for case in benchmark["cases"])
            print(
                f"rls against {candidate}: {benchmark['verdict']}, exit {done.returncode}, "
                f"{benchmark['change']['estimate']:+.1%}, joined p = "
                f"{benchmark['joined_pvalue']:.2g}, {pairs} runs a size, {seconds:.0f} s"
            )
            wrong += benchmark["verdict"] != expected
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
