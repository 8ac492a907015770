"""Having bash write down the failures that it does not pass on.

`set -e` misses a crash inside `$(...)` and in the background. Some of those are meant, as when grep
finds nothing, so they do not end the run: `measure/own_code/hidden_failures.py` weighs them.

A crash still goes unnoticed:
- inside a condition, or in `$(...)` before `&&`;
- early in a group or loop that stands before `&&` or `| head`;
- early in a background pipeline that ends before `wait`;
- in the background of a command that uses `wait -n` or `%1`;
- anywhere but at the end of a pipeline, where there is no bash and `sh -e` runs the command.
"""

import re

# Names the file. Each line is the shell's process id, an exit status and a command. A line with
# the id alone says that the run failed in the open.
LOG_VARIABLE = "PERFWATCH_FAILURES"

_SUBSHELL = re.compile(r"\$\((?!\()|`|[<>]\(")
_BACKGROUND = re.compile(r"(?<![<>|&])&(?![&>])")
# These read bash's list of jobs, from which any trap clears those that have ended.
_JOB_CONTROL = re.compile(r"\bwait\s+-|\b(wait|kill|disown|fg)\b[^;\n]*\s%")

_NOTE = r"""
perfwatch_note() {
  printf '%s %s %s\n' $$ "$1" "${2//$'\n'/ }" >>"$PERFWATCH_FAILURES" || :;
};
set -E;
trap 'perfwatch_note $? "$BASH_COMMAND"; ((BASH_SUBSHELL)) || perfwatch_note "" ""' ERR;
"""
# Bash drops a job from its list once it has ended, but can still tell its status. So whenever `$!`
# is new, it is kept with the command before. A job that the script waits for by name is its affair.
# A subshell starts afresh, since it cannot wait for its parent's jobs.
_JOBS = r"""
perfwatch_jobs=(); perfwatch_depth=0; set -T;
perfwatch_reap() {
  local id;
  for id in ${!perfwatch_jobs[@]}; do
    [ "${perfwatch_jobs[id]}" ] && { [ $1 = all ] || ! kill -0 $id 2>/dev/null; } || continue;
    builtin wait $id 2>/dev/null || perfwatch_note $? "${perfwatch_jobs[id]}";
    perfwatch_jobs[id]=;
  done;
};
wait() {
  local id;
  for id; do [[ $id == *[!0-9]* ]] || perfwatch_jobs[id]=; done;
  (($#)) || perfwatch_reap all;
  builtin wait "$@";
};
trap '(($?)) && perfwatch_note "" ""; perfwatch_reap ended' EXIT;
trap 'perfwatch_word=$_;
  [ $perfwatch_depth = $BASH_SUBSHELL ] || perfwatch_jobs=([${!:-0}]=);
  perfwatch_depth=$BASH_SUBSHELL;
  : "${perfwatch_jobs[${!:-0}]=${perfwatch_last-}}";
  perfwatch_last=$BASH_COMMAND;
  : "$perfwatch_word"' DEBUG;
"""


def starts_jobs(script: str) -> bool:
    return bool(_BACKGROUND.search(script))


def prelude(script: str) -> str:
    """Empty where nothing can hide, since a trap costs the last command a process of its own."""
    if not (starts_jobs(script) or _SUBSHELL.search(script)):
        return ""
    has_jobs = starts_jobs(script) and not _JOB_CONTROL.search(script)
    # On one line, so that bash's messages keep their line numbers.
    return " ".join((_NOTE + _JOBS * has_jobs).split()) + " "
