"""Ranking algorithms over problems: DSC, pDSC and CRS4EAs.

The modules here import SciPy only inside functions, so importing the package costs little.

DSC tests every pair of algorithms on a problem, at alpha divided by the number of pairs. If "not
different" is transitive, its groups are ordered by their means, and the members of a group share a
rank. If not, the means alone give the ranks, and epsilon has no effect. A problem with one run of
each algorithm is ranked by those values.

The Kolmogorov-Smirnov p-value is exact without ties and conservative with them; for unequal samples
of over 10,000 runs it is asymptotic. Anderson-Darling rejects too often on very few or heavily tied
runs.

Sequential pDSC first replaces run i of both algorithms by their midpoint wherever the two are at
most epsilon apart. That is no tolerance on the mean: where the noise is near epsilon or above it,
enough runs detect a smaller shift. Monte-Carlo pDSC repeats this over shuffled orders. The paper
fixes neither its details nor its defaults. At an `alpha_p` of 0.05, equal algorithms can be called
different more often than alpha; 0.5 is the cautious choice.

In CRS4EAs a game is drawn if the values are less than epsilon apart. The Glicko-2 deviation is held
between 50 and 350, and two algorithms differ if their ratings, plus or minus two deviations, do not
overlap.

The ranks of two or more problems go into Friedman's test, or Iman and Davenport's. After a
rejection, each algorithm is tested against the control, with Holm's and Hochberg's corrections.
Two algorithms get Wilcoxon's test instead, and the joiner's p-value, which says that their
distributions differ but not which is better.

`tests/ranking` checks these against SciPy, Glickman's example, Demšar's Table 6 and answers of the
DSC authors' service DSCTool, on CEC runs recorded by Nedanovski, Nenov and Pilev. No published
answers with raw data exist to check pDSC above epsilon 0, or CRS4EAs.
"""
