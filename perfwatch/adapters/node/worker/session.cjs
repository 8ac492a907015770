// One process carries out one request on one file. Each harness offers it the benchmarks that it
// meets, and what comes of them is appended to the report, which so outlasts a crash.
//
// A benchmark has `names` and `call`. It may have `self`, which is `this` in the call; `open` and
// `close`, which run round each phase; `before` and `after`, which run round each call; `repeat`,
// if it has a loop of its own; `test`, the id of its vitest test; and `skipped`.
"use strict";
const { appendFileSync, readFileSync } = require("node:fs");
const { inspect } = require("node:util");

const folder = process.env.PERFWATCH_WORKER;
// Threads and programs that the benchmark starts are no workers.
delete process.env.PERFWATCH_WORKER;
const request = JSON.parse(readFileSync(`${folder}/request`, "utf8"));

const tell = (event) => appendFileSync(`${folder}/report`, `${JSON.stringify(event)}\n`);

const actions = {
  list: () => function* () {},
  calibrate: () => require("./timing.cjs").calibrate,
  time: () => require("./timing.cjs").time,
  retain: () => require("./retention.cjs").follow,
  profile: () => require("./profiling.cjs").profile,
  record: () => require("./recording.cjs").start(request),
};
const act = actions[request.action]();
const counts = new Map();

function* offer(benchmark) {
  const { test, skipped } = benchmark;
  const names = benchmark.names.map((name) => String(name).toWellFormed());
  const place = JSON.stringify([test, names]);
  counts.set(place, (counts.get(place) ?? 0) + 1);
  const key = `${place}${counts.get(place)}`;
  if (request.keys && !request.keys.includes(key)) return;
  try {
    const found = skipped ? { skipped } : yield* act(benchmark, request);
    tell({ key, names, test, ...found });
  } catch (error) {
    tell({ key, names, error: String(error?.message ?? error), output: inspect(error) });
  }
}

module.exports = { request, tell, offer };
