// Tasks in tinybench's terms, which vitest's benchmarks are too.
"use strict";
const { offer } = require("./session.cjs");
const { settle } = require("./steps.cjs");

// `options` are those of its `Bench`, and `hooks` its own.
function asBenchmark(names, call, options = {}, hooks = {}, self = { name: names.at(-1) }) {
  let current;
  const each = (hook) =>
    hook &&
    function* () {
      yield hook.call(self, current);
    };
  return {
    names,
    call,
    self,
    *open(mode) {
      current = mode;
      yield options.setup?.(self, mode);
      yield hooks.beforeAll?.call(self, mode);
    },
    *close(mode) {
      yield hooks.afterAll?.call(self, mode);
      yield options.teardown?.(self, mode);
    },
    before: each(hooks.beforeEach),
    after: each(hooks.afterEach),
  };
}

const nothing = () => {};
// Long enough for a clock to see, since scripts divide by the time.
const placeholder = () => process.hrtime();
const BRIEFLY = { time: 0, iterations: 2, warmupTime: 0, warmupIterations: 1 };

// The harness is left a placeholder to time, so that a script that prints its results goes on.
function takeOver({ Bench, Task }) {
  const [added, { add }] = [new WeakMap(), Bench.prototype];
  const optionsOf = new WeakMap();

  Bench.prototype.add = function (name, call, hooks) {
    const result = add.call(this, name, placeholder);
    added.set(this.getTask(name), { bench: this, call, hooks });
    return result;
  };

  function* run(task, original, isRun) {
    const { bench, call, hooks } = added.get(task) ?? {};
    if (bench && !optionsOf.has(bench)) {
      optionsOf.set(bench, { setup: bench.setup, teardown: bench.teardown });
      Object.assign(bench, BRIEFLY, { setup: nothing, teardown: nothing });
    }
    if (bench && isRun) {
      const names = [bench.name, task.name].filter((name) => name !== undefined);
      yield* offer(asBenchmark(names, call, optionsOf.get(bench), hooks, task));
    }
    return yield original.call(task);
  }

  for (const method of ["run", "runSync", "warmup", "warmupSync"]) {
    const original = Task.prototype[method];
    // With `concurrency`, the harness starts all tasks at once.
    let queue;
    Task.prototype[method] &&= function () {
      const start = () => settle(run(this, original, method.startsWith("run")));
      return method.endsWith("Sync") ? start() : (queue = Promise.resolve(queue).then(start));
    };
  }
}

module.exports = { asBenchmark, takeOver };
