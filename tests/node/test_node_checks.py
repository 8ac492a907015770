"""Checks of projects that use the real harnesses. A body throws if its hooks have not run."""

import json

import pytest

from perfwatch.model.result import SAME_CODE_METHOD
from tests.support.node import installed, needs_packages, on_node

pytestmark = [pytest.mark.slow, needs_packages]

LIBRARY = """
    export interface Sum {
      value: number
    }

    export function work(): number {
      let sum: number = 0
      for (let i = 0; i < %s; i++) sum = (sum * 31 + i) | 0
      return sum
    }

    export async function idle(isReady: boolean): Promise<Sum> {
      if (!isReady) throw new Error("not set up")
      return { value: 1 }
    }
    """
QUICK, SLOW = LIBRARY % "20_000", (LIBRARY % "1_000_000").replace("value: n", "value?: n")
GUILTY_LINE = 7


def commit(repo, settings, files, packages=None, node=26):
    config = {"threshold": "400%", "select": "changed"}
    config["benchmarks"] = {"s": {**settings, **on_node(node)}}
    if packages:
        (repo.root / "node_modules").symlink_to(installed(packages))
    usual = {".gitignore": "node_modules", "package.json": '{"type": "module"}'}
    repo.commit({"perfwatch.yml": json.dumps(config), **usual, **files})


def endings(outcome):
    return {
        case["name"]: "not timed" if case.get("method") == SAME_CODE_METHOD else case["verdict"]
        for case in outcome.cases
    }


def assert_only_work_was_timed(outcome, work, idle, path="lib.ts", **others):
    expected = {work: "regressed", **dict.fromkeys(idle, "not timed"), **others}
    assert (outcome.status, endings(outcome)) == (1, expected), outcome.text
    (file,) = outcome.result["coverage"]["files"]
    assert (file["path"], file["timed"]) == (path, [[GUILTY_LINE, GUILTY_LINE]])
    assert outcome.result["coverage"]["changed"] == 1


VITEST_TASKS = """
    import { bench, describe } from "vitest"
    import { idle, work } from "#lib"
    let isReady = false
    describe("sums", () => {
      bench("work", () => void work())
      bench("idle", async () => void (await idle(isReady && fromSetupFile)), {
        async setup() { isReady = true },
      })
      bench.skip("left", () => {})
    })
    """
VITEST_TESTS = """
    import { beforeEach, expect, test } from "vitest"
    import { idle, work } from "#lib"
    let [hasBegun, isReady] = [false, false]
    beforeEach(() => { hasBegun = fromSetupFile })
    test("sums", async ({ bench }) => {
      const hooks = { beforeEach() { isReady = hasBegun }, afterEach() { isReady = false } }
      const both = [bench("work", work), bench("idle", hooks, () => idle(isReady))]
      const found = await bench.compare(...both)
      expect(found.get("idle")).toBeFasterThan(found.get("work"))
    })
    test.skip("sums > left", () => {})
    """


@pytest.mark.parametrize(
    ("packages", "node", "benchmarks"),
    [("vitest3", 20, VITEST_TASKS), ("vitest5", 26, VITEST_TESTS)],
    ids=["3", "5"],
)
def test_vitest_runs_a_project_of_a_workspace_with_its_config(repo, packages, node, benchmarks):
    files = {
        "vitest.config.ts": "export default { test: { projects: ['web'] } }",
        "web/vitest.config.ts": """
            const alias = { "#lib": new URL("lib.ts", import.meta.url).pathname }
            export default { test: { name: "web", alias, setupFiles: ["setup.ts"] } }
            """,
        "web/setup.ts": "globalThis.fromSetupFile = true",
        "web/lib.ts": QUICK,
        "web/a.bench.ts": benchmarks,
    }
    commit(repo, {"vitest": "."}, files, packages, node)
    repo.write({"web/lib.ts": SLOW})
    work, idle, left = (f"s/web/a.bench.ts > sums > {each}" for each in ("work", "idle", "left"))
    assert_only_work_was_timed(repo.check("HEAD"), work, [idle], "web/lib.ts", **{left: "skipped"})


TINYBENCH = """
    import { Bench } from "tinybench"
    import { idle, work } from "../lib.ts"
    let [hasBegun, isReady] = [false, false]
    const first = new Bench({ setup() { hasBegun = true } })
    first.add("idle", () => idle(isReady), { beforeEach() { isReady = hasBegun } })
    await first.run()
    console.table(first.table())
    const second = new Bench().add("work", work)
    second.runSync ? second.runSync() : await second.run()
    """
MITATA = """
    import { bench, group, run, summary } from "mitata"
    import { idle, work } from "../lib.ts"
    bench("work", work)
    group("all", () => summary(() => {
      bench("idle $size", function* (state) {
        yield { 0: () => state.get("size") > 0, bench: (isReady) => idle(isReady) }
      }).range("size", 1, 8).gc("inner")
      bench("loop", (state) => { for (const _ of state) idle(true) })
    }))
    await run()
    """


@pytest.mark.parametrize(
    ("packages", "node", "script", "idle"),
    [
        ("vitest3", 20, TINYBENCH, ["idle"]),
        ("vitest5", 26, TINYBENCH, ["idle"]),
        ("vitest5", 26, MITATA, ["all > idle 1", "all > idle 8", "all > loop"]),
    ],
    ids=["tinybench 2 under tsx", "tinybench 6", "mitata"],
)
def test_a_script_is_driven_benchmark_by_benchmark(repo, packages, node, script, idle):
    files = {"lib.ts": QUICK, "bench/a.ts": script, "bench/other.js": "process.exit(1)"}
    commit(repo, {"node": "bench"}, files, packages, node)
    repo.write({"lib.ts": SLOW})
    work, *idle = (f"s/bench/a.ts > {each}" for each in ("work", *idle))
    assert_only_work_was_timed(repo.check("HEAD"), work, idle)


READS_RESULTS = {
    "mitata": """
        import { bench, measure, run } from "mitata"
        bench("first", () => 1)
        console.log((await run()).benchmarks[0].runs[0].stats.avg.toFixed())
        const { p99, heap } = await measure(function second() {})
        console.log(p99.toFixed(), heap.avg.toFixed())
        bench("last", () => 1)
        await run()
        """,
    "vitest": """
        import { expect, test } from "vitest"
        test("t", async ({ bench }) => {
          const { latency, throughput } = await bench("first", () => 1).run()
          expect(throughput.mean).toBeGreaterThan(1000)
          expect(latency.p99).toBeLessThan(0.5)
          await bench("last", () => 1).run()
        })
        """,
    "a main function": """
        const { Bench } = require("tinybench")
        function bench_last() {}
        if (require.main === module) new Bench().add("last", bench_last).run()
        exports.size = 1
        """,
    "a module that exports something else": """
        import { Bench } from "tinybench"
        const bench_last = () => {}
        await new Bench().add("last", bench_last).run()
        export const size = 1
        """,
}


@pytest.mark.parametrize(
    ("key", "file", "kind"),
    [
        ("node", "a.js", "mitata"),
        ("vitest", "a.bench.js", "vitest"),
        ("node", "a.cjs", "a main function"),
    ],
)
def test_a_file_is_run_to_its_last_benchmark(repo, key, file, kind):
    commit(repo, {key: file}, {file: READS_RESULTS[kind]}, "vitest5")
    repo.write({"notes.md": ""})
    outcome = repo.check("HEAD")
    assert (outcome.status, [*endings(outcome)][-1][-7:]) == (0, " > last"), outcome.text


@pytest.mark.parametrize(("packages", "node"), [("vitest3", 20), ("vitest5", 26)])
def test_a_file_is_run_once_however_it_offers_its_benchmarks(repo, packages, node):
    own_loop = "\nif (require.main === module) process.exit(1)"
    files = {
        "a.ts": READS_RESULTS["a module that exports something else"],
        "b.cjs": "module.exports = { setup() {}, bench_b() {} }" + own_loop,
        "c.cjs": "require('tinybench')\nexports.bench_c = () => {}" + own_loop,
    }
    commit(repo, {"node": [*files]}, files, packages, node)
    repo.write({"notes.md": ""})
    outcome = repo.check("HEAD")
    assert [*endings(outcome)] == ["s/a.ts > last", "s/b.cjs > bench_b", "s/c.cjs > bench_c"]
    assert outcome.text.startswith("perfwatch passed")


def test_files_that_may_hide_a_benchmark_are_no_pass(repo):
    picky = READS_RESULTS["mitata"].replace("heap", "counters")
    commit(repo, {"node": ["a.js", "b.js"]}, {"a.js": picky, "b.js": ""}, "vitest5")
    repo.write({"notes.md": ""})
    outcome = repo.check("HEAD")
    assert outcome.text.startswith("perfwatch: no regression found")
    cut_short, empty = (each["text"] for each in outcome.result["caveats"])
    assert "after s/a.js > second was not run" in cut_short
    assert "reading 'avg'" in cut_short
    assert empty.startswith("s/b.js ran no benchmark")


@pytest.mark.parametrize(("packages", "node"), [("vitest3", 20), (None, 26)])
def test_a_first_benchmark_runs_on_both_sides_and_is_explained(repo, packages, node):
    commit(repo, {"node": "bench"}, {"lib.ts": QUICK}, packages, node)
    files = {
        "bench/a.ts": "import { work } from './aid.ts'\nexport const bench_work = () => work()",
        "bench/aid.ts": "export * from '../lib.ts'",
        "bench/b.ts": "export { added as bench_added } from '../added.ts'",
        "added.ts": "export const added = () => 1",
    }
    repo.write({**files, "lib.ts": LIBRARY % "1_000_000"})
    outcome = repo.check("HEAD", "--explain", "10m")
    expected = {"s/bench/a.ts > bench_work": "regressed", "s/bench/b.ts > bench_added": "new"}
    assert endings(outcome) == expected, outcome.text
    (benchmark,) = outcome.result["benchmarks"]
    assert [(each["path"], each["start"]) for each in benchmark["causes"]] == [
        ("lib.ts", GUILTY_LINE)
    ], outcome.text
    spot = benchmark["hotspots"][0]
    assert (spot["function"], spot["path"]) == ("work", "lib.ts")


def test_a_name_that_ends_in_bench_is_no_earlier_benchmark(repo):
    files = {"lib.ts": QUICK, "workbench.js": "workbench.open = true"}
    commit(repo, {"vitest": "."}, files, "vitest4")
    first = "import { bench } from 'vitest'\nimport { work } from './lib.ts'\nbench('w', work)"
    repo.write({"a.bench.ts": first, "lib.ts": SLOW})
    assert endings(outcome := repo.check("HEAD")) == {"s/a.bench.ts > w": "regressed"}, outcome.text


def test_a_leak_is_caught_and_a_bounded_cache_is_not(repo):
    script = """
        const [all, recent] = [[], []]
        export const bench_leak = () => KEEPS && all.push(new Array(50).fill(0))
        export function bench_cache() {
          for (let i = 0; i < 20_000; i++) globalThis.sum = i
          if (KEEPS && recent.length < 5000) recent.push(new Array(50).fill(0))
        }
        """
    commit(repo, {"node": "a.js", "metrics": ["retained"]}, {"a.js": script.replace("KEEPS", "0")})
    repo.write({"a.js": script.replace("KEEPS", "1")})
    expected = {"s/a.js > bench_leak": "regressed", "s/a.js > bench_cache": "unchanged"}
    assert endings(outcome := repo.check("HEAD")) == expected, outcome.text


HIDDEN = """
    import { readFileSync } from "node:fs"
    let [table, calls] = [undefined, 0]
    function build() { return [1] }
    function rebuild() { return [2] }
    function fail() { throw new Error("three") }
    export function bench_a_fills() { table ??= build() }
    export function bench_b_reads() { table ??= build() }
    export function bench_c_seldom() { if (++calls > 1e15) rebuild() }
    const text = readFileSync(new URL("data.txt", import.meta.url))
    """


@pytest.mark.parametrize(
    ("edit", "timed"),
    [
        ({"a.js": HIDDEN.replace("[1]", "[1, 1]")}, "abc"),
        ({"a.js": HIDDEN.replace("[2]", "[2, 2]")}, "c"),
        ({"a.js": HIDDEN.replace("three", "four"), "notes.txt": ""}, ""),
        ({"data.txt": "more"}, "abc"),
    ],
    ids=["behind a cache", "seldom called", "never named", "data"],
)
def test_a_case_is_timed_if_the_change_may_reach_it(repo, edit, timed):
    commit(repo, {"node": "a.js"}, {"a.js": HIDDEN, "data.txt": ""})
    repo.write(edit)
    # Selection comes first, and what it leaves need not be settled.
    found = endings(repo.check("HEAD", "--budget", "1ms"))
    letters = [name.split("_")[1] for name, ending in found.items() if ending != "not timed"]
    assert (len(found), "".join(sorted(letters))) == (3, timed)


@pytest.mark.parametrize(
    ("settings", "files", "said"),
    [
        ({"vitest": "."}, {}, "needs vitest, which is not installed"),
        ({"node": "a.js"}, {"a.js": "console.log(1)"}, "has no benchmark in a.js"),
        ({"node": "a.js"}, {"a.js": "import './dist/a.js'"}, "Cannot find module"),
        ({"node": "a.ts"}, {"a.ts": "export const bench_a = () => 1"}, "Add tsx"),
    ],
)
def test_a_suite_that_cannot_run_says_why(repo, settings, files, said):
    commit(repo, settings, files, node=20)
    repo.write({"lib.js": "export {}"})
    outcome = repo.check("HEAD")
    assert (outcome.status, said in " ".join(outcome.text.split())) == (2, True), outcome.text
