"""The page for a ranking."""

from collections.abc import Mapping, Sequence

from perfwatch.report.html import figure
from perfwatch.report.html.figure import BETTER, FAINT, INK, Figure, Json
from perfwatch.report.html.page import render_page
from perfwatch.report.ranking_view import RankOutcome, build_view
from perfwatch.stats.ranking.records import Ranking, Rating

# In rows, between the bars.
_BAR_SPACING = 0.5


def render_ranks(outcome: RankOutcome) -> str:
    ranking = outcome.rankings[0]
    figures = [draw_ratings(ranking.ratings)] if ranking.ratings else []
    return render_page(
        "ranking.html.j2",
        report=build_view(outcome),
        figures=[*figures, draw_critical_difference(ranking)],
    )


def draw_critical_difference(ranking: Ranking) -> Figure:
    """Each name hangs from its mean rank, and bars tie what may be equal."""
    ranks, groups = ranking.mean_ranks, _undivided(ranking)
    above = _BAR_SPACING * (len(groups) + 2)
    top, left, right = -0.5 - above, 0.8, len(ranks) + 0.2
    hangers = ([(rank, top), (rank, row), (left, row)] for row, rank in enumerate(ranks.values()))
    bars = (
        [(ranks[group[0]] - 0.04, height), (ranks[group[-1]] + 0.04, height)]
        for number, group in enumerate(groups)
        for height in [top + _BAR_SPACING * (number + 2)]
    )
    traces = [
        figure.strokes(hangers, color=FAINT, width=1),
        figure.strokes(bars, "no difference shown", width=5),
        _dots(list(ranks), list(ranks.values()), ".2f"),
    ]
    if ranking.critical_difference and len(ranks) > 2:
        right = max(right, 1.2 + ranking.critical_difference)
        ruler = [(x, top + _BAR_SPACING * 0.8) for x in (1, 1 + ranking.critical_difference)]
        name = f"critical difference, {ranking.critical_difference:.2f}"
        ends = {"mode": "lines+markers", "marker": {"symbol": "line-ns-open", "size": 10}}
        traces.append(figure.strokes([ruler], name, color=BETTER, width=2) | ends)
    across = {"range": [left, right], "tick0": 1, "dtick": 1 + len(ranks) // 20}
    layout = {
        "xaxis": figure.titled("Mean rank (1 is the best)") | across,
        "yaxis": figure.named_rows(list(ranks), above),
    }
    description = "Critical-difference plot of the mean ranks"
    return Figure(description, traces, layout, figure.height_for(len(ranks) + above))


def draw_ratings(ratings: Mapping[str, Rating]) -> Figure:
    bars = ([(end, row) for end in each.interval] for row, each in enumerate(ratings.values()))
    traces = [
        figure.strokes(bars, "interval"),
        _dots(list(ratings), [each.rating for each in ratings.values()], ".0f"),
    ]
    layout = {
        "xaxis": figure.titled("Rating (higher is better)"),
        "yaxis": figure.named_rows(list(ratings)),
    }
    return Figure("Ratings with their intervals", traces, layout, figure.height_for(len(ratings)))


def _undivided(ranking: Ranking) -> Sequence[Sequence[str]]:
    """The omnibus test comes first: unless it rejects, no two algorithms differ."""
    if ranking.omnibus and not ranking.differ:
        return [list(ranking.mean_ranks)]
    # For two algorithms the omnibus test is the whole answer.
    return [each for each in ranking.cliques if len(each) > 1 and len(ranking.mean_ranks) > 2]


def _dots(names: Sequence[str], values: Sequence[float], form: str) -> Json:
    return {
        "x": values,
        "y": list(range(len(names))),
        "text": [
            f"{figure.label(name)}: {value:{form}}"
            for name, value in zip(names, values, strict=True)
        ],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": {"color": INK, "size": 9},
        "showlegend": False,
    }
