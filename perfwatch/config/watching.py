"""Having bash write down the failures that it does not pass on.

`set -e` misses a crash inside `$(...)` and in the background. Some of those are meant, as when grep
finds nothing, so they do not end the run: `measure/own_code/hidden_failures.py` weighs them.

The user's own scripts often lack `set -e` altogether. `script_prelude` has them write to the log
too, in a run that is not timed.

A crash still goes unnoticed:
- in a script that lies outside the repository, or that only `make` or the like starts;
- inside a condition, or in `$(...)` before `&&`;
- early in a group or loop that stands before `&&` or `| head`;
- early in a background pipeline that ends before `wait`;
- in the background, or early in a script's pipeline, where the code uses `wait -n` or `%1`;
- anywhere but at the end of a pipeline, where there is no bash and `sh -e` runs the command.
"""

import re
import shlex
from pathlib import Path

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
"""
_IN_COMMAND = r"""
trap 'perfwatch_note $? "$BASH_COMMAND"; ((BASH_SUBSHELL)) || perfwatch_note "" ""' ERR;
perfwatch_stages() { :; };
"""
# A script must take its usual course, so it gets neither `-e` nor `pipefail`. The statuses of a
# pipeline's earlier stages are read before the next command, and stay the same until that has run.
_IN_SCRIPT = r"""
trap 'perfwatch_note $? "$BASH_COMMAND"' ERR;
trap '(($?)) && perfwatch_note "" ""' EXIT;
perfwatch_begun=(); perfwatch_told=;
perfwatch_stages() {
  local left=$#;
  [ "$*" = "$perfwatch_told" ] && left=0 || perfwatch_told=$*;
  for ((; left > 1; left--)); do
    [ $1 = 0 ] || perfwatch_note $1 "${perfwatch_begun[left - 1]-}";
    shift;
  done;
  perfwatch_begun=("$BASH_COMMAND" ${perfwatch_begun[0]+"${perfwatch_begun[@]:0:20}"});
};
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
trap 'perfwatch_word=$_ perfwatch_statuses=("${PIPESTATUS[@]-}");
  perfwatch_stages "${perfwatch_statuses[@]}";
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
    return _one_line(_NOTE + _IN_COMMAND + _JOBS * has_jobs)


def script_prelude(script: str, log: Path) -> str:
    """What goes before a script's first command. Only bash has the traps, so it takes over."""
    traps = _one_line(_NOTE + _IN_SCRIPT + _JOBS * (not _JOB_CONTROL.search(script)))
    take_over = '[ "${BASH_VERSION-}" ] || exec bash -O xpg_echo ${-:+-$-} "$0" "$@"'
    watch = f"{take_over}; {LOG_VARIABLE}={shlex.quote(str(log))}; eval {shlex.quote(traps)}"
    return f'[ "${{ZSH_VERSION-}}" ] || {{ {watch}; }}; '


def _one_line(code: str) -> str:
    """So that bash's messages keep their line numbers."""
    return " ".join(code.split()) + " "
