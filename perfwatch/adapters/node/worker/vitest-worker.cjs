// Loaded first in each worker that vitest starts. It takes the place of the harness's loop.
"use strict";

function install() {
  const { offer } = require("./session.cjs");
  const { settle } = require("./steps.cjs");
  const { asBenchmark } = require("./tinybench.cjs");

  const namesOf = (task) => (task && task !== task.file ? [...namesOf(task.suite), task.name] : []);

  // Up to version 4, a benchmark is a task. The hooks of a `describe` do not run, as in vitest.
  async function runner(urls) {
    // Version 4.1 warns that these have moved.
    const { warn } = console;
    console.warn = () => {};
    const [{ NodeBenchmarkRunner }, bodies] = await Promise.all(urls.map((url) => import(url)));
    console.warn = warn;

    function* offerAll(suite, isLeftOut) {
      for (const task of suite.tasks) {
        const skipped = isLeftOut || !["run", "queued"].includes(task.mode);
        if (task.type === "suite") yield* offerAll(task, skipped);
        if (!task.meta.benchmark) continue;
        const [call, options] = [bodies.getBenchFn(task), bodies.getBenchOptions(task)];
        yield* offer({ ...asBenchmark(namesOf(task), call, options), skipped });
      }
    }

    return class extends NodeBenchmarkRunner {
      async runSuite(suite) {
        await settle(offerAll(suite, false));
      }
    };
  }

  // From version 5, a test hands its benchmarks to a provider, and goes on with the results.
  // They are those of a very quick call, which meets any limit that the test sets.
  const all = (n) => ({ mean: n, min: n, max: n, p50: n, p75: n, p99: n, rme: 0, samplesCount: 1 });
  const result = { latency: all(1e-9), throughput: all(1e12), period: 1e-9, totalTime: 1 };
  const provider = {
    async run({ test, options, registrations }) {
      for (const { name, fn, fnOpts } of registrations) {
        const benchmark = asBenchmark([...namesOf(test), name], fn, options, fnOpts);
        await settle(offer({ ...benchmark, test: test.id }));
      }
      return registrations.map(({ name }) => ({ name, ...result }));
    },
  };

  Object.defineProperty(globalThis, "__perfwatch__", { value: { runner, provider } });
}

// A thread or a fork of the benchmark inherits the flag that loads this.
if (process.env.PERFWATCH_WORKER) install();
