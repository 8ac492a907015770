"""What a ranking's reports say, whatever their format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from perfwatch.stats.ranking.records import PostHoc, ProblemRanking, Ranking, Settings
from perfwatch.units import plural, some_of

NAMES_SHOWN = 10
_TESTS = {"ks": "Kolmogorov-Smirnov", "ad": "Anderson-Darling"}


@dataclass(frozen=True)
class RankOutcome:
    """One ranking for each epsilon, the first being the main one, and remarks on the input."""

    rankings: tuple[Ranking, ...]
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Grid:
    """A titled table. Each row starts with a name of the user's; the other cells are ours."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class RankView:
    headline: str
    findings: tuple[str, ...]
    grids: tuple[Grid, ...]
    notes: tuple[str, ...]
    footer: str


def build_view(outcome: RankOutcome) -> RankView:
    ranking = outcome.rankings[0]
    grids = [_overall(ranking)]
    if ranking.posthoc:
        grids.append(_against_control(ranking.posthoc, ranking.settings.alpha))
    if len(outcome.rankings) > 1:
        grids.append(_sweep(outcome.rankings))
    return RankView(
        headline=f"perfwatch ranked {plural(len(ranking.mean_ranks), 'algorithm')} "
        f"on {plural(len(ranking.problems), 'problem')}",
        findings=tuple(_findings(ranking)),
        grids=(*grids, _by_problem(ranking)),
        notes=(*notes(ranking), *outcome.notices),
        footer=f"{_method(ranking.settings)}. {_direction(ranking)} Rank 1 is the best.",
    )


def notes(ranking: Ranking) -> Iterator[str]:
    """What weakens the ranking."""
    problems = ranking.problems
    if names := [each.name for each in problems if each.basis == "means"]:
        yield (
            f"The ranking fell back to means on {plural(len(names), 'problem')}, where the tests "
            "were not transitive. Noise and epsilon are ignored there: "
            f"{some_of(names, NAMES_SHOWN)}"
        )
    if names := [each.name for each in problems if each.basis == "values"]:
        yield (
            "One run each is too few runs for a test, so the values themselves were ranked, "
            f"ignoring noise and epsilon: {some_of(names, NAMES_SHOWN)}"
        )
    if names := [each.name for each in problems if each.too_few_runs and each.basis != "values"]:
        yield (
            f"Too few runs to prove a difference, which takes {ranking.runs_needed} for each "
            f"algorithm. Do not rely on the ranks of: {some_of(names, NAMES_SHOWN)}"
        )
    if len(ranking.mean_ranks) == 2 and ranking.joined_pvalue is None:
        yield "The rank-sum joiner was left out: there are too many runs for its exact null."
    if ranking.posthoc and ranking.posthoc.control_from_data:
        yield (
            "The control is the algorithm that came out best, which flatters it. "
            "Name one beforehand with --control."
        )


def _findings(ranking: Ranking) -> Iterator[str]:
    if ranking.omnibus is None:
        yield "A test over problems needs at least two of them."
    else:
        verdict = "The algorithms differ" if ranking.differ else "No difference was shown"
        yield (
            f"{verdict} over the problems "
            f"({ranking.omnibus.test.title()} test, p = {ranking.omnibus.pvalue:.3g})."
        )
    if ranking.differ and len(ranking.mean_ranks) > 2:
        yield f"Mean ranks at least {ranking.critical_difference:.2f} apart differ (Nemenyi test)."
    if ranking.joined_pvalue is not None:
        joined = f"= {ranking.joined_pvalue:.3g}" if ranking.joined_pvalue else "below 1e-300"
        yield f"The rank-sum joiner, on the runs as given, finds p {joined}."


def _overall(ranking: Ranking) -> Grid:
    if ranking.ratings is None:
        rows = tuple((name, f"{mean:.2f}") for name, mean in ranking.mean_ranks.items())
        return Grid("Over all problems", ("Algorithm", "Mean rank"), rows)
    rated = tuple(
        (
            name,
            f"{rating.rating:.0f}",
            "{:.0f} to {:.0f}".format(*rating.interval),
            f"{ranking.mean_ranks[name]:.2f}",
        )
        for name, rating in ranking.ratings.items()
    )
    title = "Ratings, which differ where their intervals do not overlap"
    return Grid(title, ("Algorithm", "Rating", "Interval", "Mean rank"), rated)


def _against_control(posthoc: PostHoc, alpha: float) -> Grid:
    rows = tuple(
        (
            each.algorithm,
            f"{each.z:.2f}",
            *(f"{pvalue:.3g}" for pvalue in (each.pvalue, each.holm, each.hochberg)),
            "not shown" if each.holm >= alpha else "worse" if each.z < 0 else "better",
        )
        for each in posthoc.comparisons
    )
    title = f"Against {posthoc.control}, {'one' if posthoc.one_sided else 'two'}-sided"
    return Grid(title, ("Algorithm", "z", "p", "Holm", "Hochberg", "By Holm"), rows)


def _sweep(rankings: Sequence[Ranking]) -> Grid:
    rows = tuple(
        (
            f"{each.settings.epsilon:g}",
            *(
                f"{each.ratings[name].rating:.0f}"
                if each.ratings
                else f"{each.mean_ranks[name]:.2f}"
                for name in rankings[0].mean_ranks
            ),
            f"{each.omnibus.pvalue:.3g}" if each.omnibus else "",
            str(sum(problem.basis == "means" for problem in each.problems)),
        )
        for each in rankings
    )
    title = f"{'Ratings' if rankings[0].ratings else 'Mean ranks'} as epsilon moves"
    return Grid(title, ("Epsilon", *rankings[0].mean_ranks, "Omnibus p", "By means"), rows)


def _by_problem(ranking: Ranking) -> Grid:
    rows = tuple(
        (
            problem.name,
            *(f"{problem.ranks[name]:g}" for name in ranking.mean_ranks),
            _run_counts(problem),
            problem.basis + (", too few runs" if problem.too_few_runs else ""),
        )
        for problem in ranking.problems
    )
    return Grid("Ranks on each problem", ("Problem", *ranking.mean_ranks, "Runs", "From"), rows)


def _run_counts(problem: ProblemRanking) -> str:
    fewest, most = min(problem.runs.values()), max(problem.runs.values())
    return str(most) if fewest == most else f"{fewest} to {most}"


def _method(settings: Settings) -> str:
    if settings.method == "crs4eas":
        return f"CRS4EAs with draw limit {settings.epsilon:g}, alpha {settings.alpha:g}"
    test = f"the {_TESTS[settings.test]} test, alpha {settings.alpha:g}"
    if settings.epsilon == 0:
        return f"DSC with {test}"
    practical = f"pDSC with {test}, epsilon {settings.epsilon:g}"
    if settings.method == "sequential":
        return f"Sequential {practical}"
    return f"Monte-Carlo {practical}, {plural(settings.shuffles, 'shuffle')}, seed {settings.seed}"


def _direction(ranking: Ranking) -> str:
    directions = {problem.better for problem in ranking.problems}
    if len(directions) > 1:
        return "Each problem has its own direction."
    return f"{directions.pop().title()} values are better."
