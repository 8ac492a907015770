"""Stands between Cargo and rustc, and compiles each harness with perfwatch's loop and clock.

No flag could do that. A benchmark's code overrides Criterion's flags, libtest has none, and all of
them read the wall clock, which on a shared core counts the other side's turns too. The harness's
own files stay as they are. This runs as a script, so it uses only the standard library.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).parent
_START, _STOP = r"\g<0> crate::perfwatch::start();", r"crate::perfwatch::stop(); \g<0>"
_ROUNDS = 'crate::perfwatch::rounds("perfwatch-harness", {})'
# By harness. Each stays on its lines, so that stack traces still fit the source.
HOOKS = {
    "criterion": {
        r"fn filter_matches\(&self, id: &str\) -> bool \{": (
            r"\g<0> if true { return crate::perfwatch::wants(id); }"
        ),
        r"mode: Mode::Benchmark,": "mode: Mode::Test,",
        r"self\.bench\(m, &\[1u64\], parameter\);": (
            f"for n in {_ROUNDS.format(1)} "
            "{ crate::perfwatch::own(self.bench(m, &[n], parameter)[0]); }"
        ),
        r"let start = \w+\.measurement\.start\(\);": _START,
        r"(let end|\w+\.value) = \w+\.measurement\.end\(start\);": _STOP,
        r"(?<=\.elapsed_time = )time_start\.elapsed\(\)": r"crate::perfwatch::spent(\g<0>)",
    },
    "divan": {
        r"self\.filter\(entry_path\)": r"\g<0> && crate::perfwatch::wants(entry_path)",
        r"let is_single_thread = .*;": (
            rf"\g<0> let mut sizes = {_ROUNDS.format('thread_count')}"
            ".flat_map(crate::perfwatch::in_samples);"
        ),
        r"(?<=let sample_size = )current_mode\.sample_size\(\)": (
            "match sizes.next() { Some(size) => size, None => break }"
        ),
        r"(if is_test \{\s*)break;": r"\1continue;",
        r"sample_start = UntaggedTimestamp::start\(timer_kind\);": _START,
        r"sample_end = UntaggedTimestamp::end\(timer_kind\);": _STOP,
    },
    "bencher": {
        r"let mut filtered = tests;": (
            r"\g<0> filtered.retain(|test| crate::perfwatch::wants(&test.desc.name));"
        ),
        r"bs\.auto_bench\(f\)": (
            f"{{ let mut f = f; for n in {_ROUNDS.format(1)} {{ bs.bench_n(n, &mut f); }} "
            "crate::stats::Summary::new(&[1.0]) }"
        ),
        r"let k = self\.iterations;": _START,
        r"self\.dur = start\.elapsed\(\);": _STOP,
    },
}
# Newer releases of divan start by timing millions of empty loops.
_SHORTCUT = (r"cfg!\(miri\)(?= \{\s*return &TimedOverhead::ZERO)", "true")
_ASKS_FOR_LIBTEST = re.compile(rb"\bfeature\([^)]*\btest\b")


def overlaid(words: list[str]) -> list[str]:
    """The call of rustc to make in place of this one."""
    source = next((word for word in words if word.endswith(".rs")), "")
    unit = next((word for word in words if word.startswith("extra-filename=")), "")
    if not (source and unit and "--out-dir" in words):
        return words
    # By Cargo's hash in its name, the folder goes wherever the unit's other files go.
    folder = Path(words[words.index("--out-dir") + 1], "perfwatch" + unit.partition("=")[2])
    package = os.environ.get("CARGO_PKG_NAME", "")
    hooks = HOOKS.get(re.sub(r"^codspeed-(.*)-compat-walltime$", r"\1", package))
    if hooks and Path(source).name == "lib.rs":
        root = _hooked(Path(source).resolve(), hooks, folder, words)
        words = [str(root) if word == source else word for word in words]
    elif "--test" in words and _ASKS_FOR_LIBTEST.search(Path(source).read_bytes()):
        words = [*words, f"--extern=test={_stand_in(words, folder)}"]
    elif "OUT_DIR" not in os.environ:
        return words
    # A panic names its source file, and a side's own path would make like programs differ.
    return [*words, f"--remap-path-prefix={os.environ['PERFWATCH_TARGET']}=target"]


def _hooked(root: Path, hooks: dict[str, str], folder: Path, words: list[str]) -> Path:
    """The root of an edited copy of the crate, or its own if it has another shape."""
    texts = {path: path.read_text("utf-8") for path in root.parent.rglob("*.rs")}
    if not all(any(re.search(hook, text) for text in texts.values()) for hook in hooks):
        return root
    package = Path(os.environ["CARGO_MANIFEST_DIR"]).resolve()
    ignored = shutil.ignore_patterns(".*", "target")
    shutil.copytree(package, folder, ignore=ignored, dirs_exist_ok=True)
    clock = (_HERE / "clock.rs.txt").read_text("utf-8")
    if "--edition=2024" in words:
        clock = clock.replace('extern "C"', 'unsafe extern "C"')
    texts[root] += f"\nmod perfwatch {{\n{clock}}}\n"
    for path, text in texts.items():
        for hook, replacement in (*hooks.items(), _SHORTCUT):
            text = re.sub(hook, replacement, text)
        (copy := folder / path.relative_to(package)).write_text(text, "utf-8")
        # Cargo would take a source that is newer than its call for an edit.
        shutil.copystat(path, copy)
    return folder / root.relative_to(package)


def _stand_in(words: list[str], folder: Path) -> Path:
    rustc = words[: words.index("--crate-name")]
    target = words[words.index("--target") :][:2] if "--target" in words else []
    flags = ["--crate-name=perfwatch_test", "--crate-type=rlib", "--edition=2018", "-O", *target]
    call = [*rustc, *flags, "--out-dir", str(folder), str(_HERE / "libtest.rs.txt")]
    # The open files are Cargo's job server.
    subprocess.run(call, env=os.environ | {"RUSTC_BOOTSTRAP": "1"}, close_fds=False, check=True)
    return folder / "libperfwatch_test.rlib"


if __name__ == "__main__":
    os.execvp(sys.argv[1], overlaid(sys.argv[1:]))
