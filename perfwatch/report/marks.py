"""What each kind of output starts with, so that a later check knows it from the user's files."""

# The second line of a markdown report or a page. Neither shows it.
REPORT_MARK = "<!-- perfwatch report -->"
# The first line of progress that goes to a file.
LOG_MARK = "Starting perfwatch"
# On the terminal the first line starts with the program's name, and this is in the second.
BETWEEN_SIDES = " -> "
# The first keys of a result file.
LEADING_KEYS = ("format_version", "passed", "tally")


def is_marked(start: str) -> bool:
    first, second, *_ = (*start.splitlines(), "", "")
    return (
        first == LOG_MARK
        or second == REPORT_MARK
        or (first.startswith(("perfwatch ", "perfwatch:")) and BETWEEN_SIDES in second)
        or tuple(first.split('"')[1::2][: len(LEADING_KEYS)]) == LEADING_KEYS
    )
