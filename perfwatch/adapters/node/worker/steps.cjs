// Work is written as generators that yield whatever may be a promise. It then stays synchronous
// for a synchronous benchmark, which tinybench's `runSync` needs.
"use strict";

const isPromise = (value) => value !== undefined && typeof value?.then === "function";

function settle(steps, step = steps.next()) {
  while (!step.done && !isPromise(step.value)) step = steps.next(step.value);
  if (step.done) return step.value;
  return Promise.resolve(step.value).then(
    (value) => settle(steps, steps.next(value)),
    (error) => settle(steps, steps.throw(error)),
  );
}

// Harnesses set a benchmark up once for its warm-up, and again for the calls that count.
function* phase(benchmark, mode, steps) {
  yield* benchmark.open?.(mode) ?? [];
  const found = yield* steps;
  yield* benchmark.close?.(mode) ?? [];
  return found;
}

module.exports = { isPromise, settle, phase };
