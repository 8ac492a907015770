"""Published releases of small libraries, a benchmark for each, and places to plant a slowdown."""

import re
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    language: str
    name: str
    # Each is compared with the one before it.
    releases: tuple[str, ...]
    benchmark: str
    # A file, a function in it that the benchmark runs, and the size of a needless loop there.
    places: tuple[tuple[str, str, int], ...]


def python(module: str, setup: str, call: str) -> str:
    return f"import {module}\n\n{setup}\n\n\ndef bench_it():\n    {call}\n"


def c(sources: str, setup: str, times: int, call: str) -> str:
    """It includes the library's sources, so that one call of the compiler builds all."""
    includes = "".join(f'#include "{each}"\n' for each in sources.split())
    loop = f"for (int i = 0; i < {times}; i++) {{ {call} }}"
    return f"{includes}int main(void) {{\n{setup}\n{loop}\n}}\n"


def node(module: str, times: int, call: str) -> str:
    return f"const it = require('./{module}');\nfor (let i = 0; i < {times}; i++) {call};\n"


TOML = r'"[a.b]\nname = \"x y\"\nsizes = [1, 2, 3.5]\nwhen = 1979-05-27\nt = {u = true}\n"'
MARKDOWN = r'"# Title\n\nSome *words* and a [link](b.html).\n\n- one\n- `two`\n\n> quote\n"'
LIBRARIES = (
    Library(
        "python",
        "packaging",
        ("23.0", "23.1", "23.2", "24.0", "24.1", "24.2", "25.0"),
        python(
            "packaging.requirements",
            "TEXT = 'name[extra]>=1.2,<2; python_version > \"3\"'",
            "packaging.requirements.Requirement(TEXT).specifier.contains('1.5')",
        ),
        (("packaging/_tokenizer.py", "read", 200), ("packaging/version.py", "_cmpkey", 400)),
    ),
    Library(
        "python",
        "tomli",
        ("1.2.1", "1.2.2", "1.2.3", "2.0.0", "2.0.1", "2.0.2", "2.1.0"),
        python("tomli", f"TEXT = {TOML}", "tomli.loads(TEXT)"),
        (("tomli/_parser.py", "parse_key_part", 150), ("tomli/_parser.py", "skip_chars", 8)),
    ),
    Library(
        "python",
        "sqlparse",
        ("0.4.3", "0.4.4", "0.5.0", "0.5.1", "0.5.2", "0.5.3", "0.5.4"),
        python(
            "sqlparse",
            "TEXT = 'select a, count(b) from t where c in (1, 2) group by a'",
            "sqlparse.parse(TEXT)",
        ),
        (("sqlparse/sql.py", "group_tokens", 5000), ("sqlparse/lexer.py", "is_keyword", 5000)),
    ),
    Library(
        "c",
        "hiredis",
        (
            *("2.0.0", "2.1.1", "2.2.1", "2.2.2", "2.2.3", "2.3.2", "2.4.0"),
            *("3.0.0", "3.1.0", "3.1.1", "3.2.0", "3.3.0", "3.3.1", "3.4.0"),
        ),
        c(
            "vendor/hiredis/alloc.c vendor/hiredis/sds.c vendor/hiredis/read.c",
            "redisReader *r = redisReaderCreateWithFunctions(NULL); void *reply;",
            80_000,
            r'redisReaderFeed(r, "*2\r\n:12\r\n$2\r\nab\r\n", 17); redisReaderGetReply(r, &reply);',
        ),
        (
            ("vendor/hiredis/read.c", "processBulkItem", 100),
            ("vendor/hiredis/sds.c", "sdscatlen", 100),
        ),
    ),
    Library(
        "javascript",
        "semver",
        ("7.6.2", "7.6.3", "7.7.0", "7.7.2"),
        node("functions/compare", 2000, "it('1.2.3-a.' + i, '1.2.3-a.7')"),
        (("classes/semver.js", "comparePre", 3000), ("classes/semver.js", "format", 1500)),
    ),
    Library(
        "javascript",
        "picomatch",
        ("2.2.1", "2.2.2", "2.2.3", "2.3.1"),
        node("index", 200, "it.parse('src/**/{a,b}/*.[jt]s' + i)"),
        (("lib/parse.js", "consume", 1200), ("lib/parse.js", "push", 1500)),
    ),
    Library(
        "javascript",
        "mustache",
        ("3.1.0", "3.2.1", "4.0.1", "4.2.0"),
        node("mustache", 1500, "it.render('{{#a}}<b>{{c}}</b>{{/a}}', {a: [{c: '<'}, {c: 'd'}]})"),
        (("mustache.js", "escapeHtml", 2000), ("mustache.js", "renderSection", 4000)),
    ),
)

# The benchmark's file, and the config from its entry on.
SUITES = {
    "python": ("bench.py", "python: bench.py"),
    "c": ("bench.c", "command: ./bench\nalign: true\nbuild: cc -o bench bench.c"),
    "javascript": ("bench.js", "command: node bench.js"),
}
FORMS = {"python": "wheel", "c": "source", "javascript": "npm"}
# A function's opening, whose first group is its indent, and the loop to put after it.
_PLANTS = {
    "python": (r"^( *)def {}\([^)]*\)[^:]*:.*\n", "    sum(range({}))"),
    "c": (
        r"^()(?:\w[\w *]*)?\b{} ?\([^);]*\)\s*\{{\n",
        "    for (volatile int spin = 0; spin < {}; spin++);",
    ),
    "javascript": (
        r"^( *)(?:const |.*function )?{}(?: ?\(.*\)| = .*=>) \{{\n",
        "  for (let spin = 0; spin < {}; spin++) Math.random();",
    ),
}


def plant(language: str, text: str, function: str, size: int) -> tuple[str, int]:
    """The text with a needless loop at the start of the function, and that line's number."""
    opening, loop = _PLANTS[language]
    found = re.search(opening.format(function), text, re.MULTILINE)
    if found is None:
        sys.exit(f"There is no function {function}.")
    before, after = text[: found.end()], text[found.end() :]
    return f"{before}{found[1]}{loop.format(size)}\n{after}", before.count("\n") + 1
