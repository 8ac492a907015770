"""Randomised local search on OneMax: `rls.py SIZE SEED...` prints the evaluations of each run."""

import math
import random
import sys

# True gives RLS_k, which starts from the best of k = sqrt(n / ln n) random strings.
BEST_OF_K = False


def evaluations(size: int, source: random.Random) -> int:
    starts = round(math.sqrt(size / math.log(size))) if BEST_OF_K and size > 1 else 1
    ones = count = 0
    while count < starts and ones < size:
        count += 1
        ones = max(ones, source.getrandbits(size).bit_count())
    while ones < size:
        count += 1
        # The flipped bit was a zero with this chance; any other flip is taken back.
        ones += source.random() * size >= ones
    return count


if __name__ == "__main__":
    for seed in sys.argv[2:]:
        # The paper's test is for independent samples, so the two algorithms draw differently.
        print(evaluations(int(sys.argv[1]), random.Random(2 * int(seed) + BEST_OF_K)))
