"""perfwatch never changes the user's checkout or Python environment, in any test.

`watching_every_run` compares both around each command or call of the API, whether it runs in this
process or in one of its own. A test that has something written there meanwhile says so with the
marker `writes`.
"""

import os
import re
import shlex
import site
import stat
import subprocess
import sys
import zlib
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from functools import cache, partial, wraps
from itertools import pairwise
from pathlib import Path

import pytest

import perfwatch
from perfwatch.cli.main import perfwatch as command_line

_OWN_CHECKOUT = Path(__file__).resolve().parents[2]
_OUTPUT_FLAGS = {"--json", "--markdown", "--html", "--csv", "--output", "--folder"}
_FETCHED = [".git/objects/*", ".git/shallow"]
_HISTORY = [".git/objects/*", ".git/refs/*/perfwatch-data", ".git/logs/refs/*/perfwatch-data"]
# What each command is meant to write, beside the files that its flags ask for.
MAY_WRITE = {
    "init": ["perfwatch.yml", ".github/workflows/perfwatch.yml", ".gitlab-ci.yml", ".gitlab/*.yml"],
    "nightly": [*_HISTORY, *_FETCHED],
    "history": [*_HISTORY, *_FETCHED],
    "ci": [*_HISTORY, *_FETCHED],
}
_STARTS_PERFWATCH = re.compile(r"(?:^|[\s/])perfwatch(?:\s|$)|perfwatch\.cli\.main")
_ENVIRONMENT_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@contextmanager
def unharmed(folder, arguments=(), env=os.environ, writes=()):
    """Fails the test if the block changes what belongs to a user who works in `folder`."""
    folder = Path(folder).resolve()
    checkout = next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None)
    # A command that needs no project runs where pytest was started, and people work there.
    checkout = None if checkout == _OWN_CHECKOUT else checkout
    places = _places(checkout, env)
    before = _state(places)
    try:
        yield
    finally:
        after = _state(places)
        changed = {path for path in before | after if before.get(path) != after.get(path)}
        allowed = _allowed(checkout or folder, folder, list(map(str, arguments)), writes)
        meant = {path for path in changed if any(fnmatch(path, each) for each in allowed)}
        made_for_them = {str(up) for path in meant for up in Path(path).parents} - before.keys()
        if harm := sorted(changed - meant - made_for_them):
            pytest.fail("perfwatch changed what is the user's:\n" + "\n".join(harm[:20]))


@contextmanager
def watching_every_run():
    """Gives a list, which is to hold the patterns that the test at hand has declared."""
    start, wait, find = subprocess.Popen.__init__, subprocess.Popen.wait, perfwatch.__getattr__
    main, calls, writes = command_line.main, [], []
    # Every file of it is too much to look at round each run, or in a session that has none.
    own_environment = cache(_own_environment)

    def watch(folder, arguments, env=os.environ):
        own_environment()
        return unharmed(folder, arguments, env, writes)

    def watched(folder, arguments, call):
        if calls:
            return call()
        with watch(folder, arguments), ExitStack() as stack:
            calls.append(call)
            stack.callback(calls.clear)
            return call()

    def watched_main(arguments, **options):
        return watched(".", arguments, partial(main, arguments, **options))

    def watched_api(name):
        if name != "check":
            return find(name)

        @wraps(check := find(name))
        def call(*args, **options):
            return watched(options.get("repo", "."), (), partial(check, *args, **options))

        return call

    def watched_start(process, args, *rest, **options):
        process.watch, env = ExitStack(), options.get("env") or os.environ
        if not calls and (arguments := _perfwatch_arguments(args, env)):
            process.watch.enter_context(watch(options.get("cwd") or ".", arguments, env))
        start(process, args, *rest, **options)

    def watched_wait(process, timeout=None):
        status = wait(process, timeout)
        vars(process).get("watch", ExitStack()).close()
        return status

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command_line, "main", watched_main)
        patch.setattr(perfwatch, "__getattr__", watched_api)
        patch.setattr(subprocess.Popen, "__init__", watched_start)
        patch.setattr(subprocess.Popen, "wait", watched_wait)
        yield writes
    if own_environment.cache_info().currsize:
        assert _own_environment() == own_environment()


def _own_environment():
    return dict(_entries(sys.prefix, _installed))


def _perfwatch_arguments(args, env):
    if "GITHUB_ACTION_PATH" in env:
        return ["ci"]
    words = shlex.split(args) if isinstance(args, str) and "perfwatch" in args else args
    words = list(map(str, words)) if isinstance(words, list | tuple) else []
    found = (at for at, word in enumerate(words) if _STARTS_PERFWATCH.search(word))
    # It signs the commits of the history with its name.
    at = None if "git" in map(os.path.basename, words) else next(found, None)
    return [] if at is None else words[at + 1 :] or ["--help"]


def _allowed(checkout, folder, arguments, writes):
    patterns = [*writes, *MAY_WRITE.get(arguments[0] if arguments else "", ())]
    words = [part for word in arguments for part in word.split("=", 1)]
    outputs = [folder / path for flag, path in pairwise(words) if flag in _OUTPUT_FLAGS]
    return [
        *(os.path.join(checkout, pattern) for pattern in patterns),
        *(os.path.normpath(path) + end for path in outputs for end in ("", "/*")),
    ]


def _places(checkout, env):
    """Each folder, with how its files are described and how deep to look."""
    # An install or a removal shows at the top of these.
    own = (*site.getsitepackages(), os.path.dirname(sys.executable))
    places = [(folder, _installed, 1) for folder in own]
    environments = [Path(env[name]) for name in _ENVIRONMENT_VARIABLES if env.get(name)]
    if checkout:
        places += [(folder, _kept, -1) for folder in (checkout, *_git_folders(checkout))]
        environments += filter(_is_environment, checkout.parent.iterdir())
    others = (each for each in environments if each.is_absolute() and each != Path(sys.prefix))
    return places + [(folder, _installed, -1) for folder in others]


def _git_folders(checkout):
    """That of the whole repository, if this is a linked worktree or a submodule."""
    if (checkout / ".git").is_file():
        own = checkout / (checkout / ".git").read_text().removeprefix("gitdir:").strip()
        common = own / "commondir"
        yield (own / common.read_text().strip() if common.exists() else own).resolve()


def _is_environment(folder):
    return any(os.path.exists(os.path.join(folder, mark)) for mark in _ENVIRONMENT_MARKS)


def _state(places):
    return {path: about for place in places for path, about in _entries(*place)}


def _entries(folder, describe, depth=-1):
    if describe is _kept and _is_environment(folder):
        describe = _installed
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            # Python adds bytecode to an environment whenever it imports from it.
            if describe is _installed and entry.name == "__pycache__":
                continue
            about = entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(about.st_mode):
                yield entry.path, about.st_mode
                yield from _entries(entry.path, describe, depth - 1) if depth != 1 else ()
            else:
                yield entry.path, describe(entry.path, about)


def _installed(path, about):
    return about.st_mode, about.st_size, about.st_mtime_ns, about.st_ino


def _kept(path, about):
    """git touches an object that it finds it need not write."""
    if "/objects/" in path and ".git/" in path:
        return about.st_mode, about.st_size
    is_readable = stat.S_ISREG(about.st_mode) and os.access(path, os.R_OK)
    return *_installed(path, about), is_readable and zlib.crc32(Path(path).read_bytes())
