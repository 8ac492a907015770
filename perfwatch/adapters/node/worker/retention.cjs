// The memory that each further call of a benchmark leaves behind.
"use strict";
const { getHeapSpaceStatistics } = require("node:v8");
const { sample, sampleWhile } = require("./meter.cjs");
const { phase } = require("./steps.cjs");

const [WINDOWS, WINDOW_S] = [3, 0.01];
// The long run ends at the first of these.
const [MOST_CALLS, MOST_BYTES, MOST_S] = [25_000, 2 ** 28, 5];

function held() {
  gc();
  // Machine code and bytecode grow as V8 warms up.
  const spaces = getHeapSpaceStatistics().filter((each) => !/code|trusted/.test(each.space_name));
  return spaces.reduce((sum, each) => sum + each.space_used_size, process.memoryUsage().external);
}

// The least of a few windows, since a table that grows does so in jumps.
function* keptByACall(benchmark) {
  const trial = yield* sampleWhile(benchmark, (_, seconds) => seconds < WINDOW_S);
  const calls = trial.reduce((sum, each) => sum + each.calls, 1);
  let [least, before] = [Infinity, held()];
  for (let window = 0; window < WINDOWS && least > 0; window++) {
    yield* sample(benchmark, calls);
    const after = held();
    [least, before] = [Math.min(least, after - before), after];
  }
  return Math.max(0, least) / calls;
}

// Whether it `levels` off at `beyond` bytes a call, as a cache does once it is full.
function* goOn(benchmark, { beyond, kept }) {
  let [calls, seconds, before] = [0, 0, held()];
  while (calls < MOST_CALLS && calls * kept < MOST_BYTES && seconds < MOST_S) {
    const window = Math.max(8, Math.floor(calls / 2));
    seconds += (yield* sample(benchmark, window)).spent;
    const after = held();
    if (after - before <= beyond * window) return { levels: true };
    [calls, before] = [calls + window, after];
  }
  return { levels: false, calls, is_huge: calls * kept >= MOST_BYTES };
}

function* follow(benchmark, request) {
  yield* phase(benchmark, "warmup", sample(benchmark, 1));
  return yield* phase(benchmark, "run", goOn(benchmark, request));
}

module.exports = { keptByACall, follow };
