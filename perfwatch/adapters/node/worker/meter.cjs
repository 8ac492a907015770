// The loop that calls a benchmark, and the kernel's counters round it.
"use strict";
const { openSync, readSync } = require("node:fs");
const { getHeapSpaceStatistics } = require("node:v8");
const { isPromise } = require("./steps.cjs");

// Taken now, since a benchmark may fake the timers.
const [now, resourceUsage] = [process.hrtime.bigint, process.resourceUsage];
// The process's clock and the thread's are read one after the other, so they never quite agree.
const CLOCKS_DIFFER_S = 1e-4;
const buffer = Buffer.alloc(128);
let statistics;
try {
  statistics = openSync("/proc/thread-self/schedstat");
} catch {}

function counters() {
  // This also brings the thread's own figure up to date.
  const usage = resourceUsage();
  const size = statistics ? readSync(statistics, buffer, 0, buffer.length, 0) : 0;
  const [own, queued, turns] = buffer.latin1Slice(0, size).split(" ").map(Number);
  const cpu = (usage.userCPUTime + usage.systemCPUTime) / 1e6;
  const thread = turns ? { own: own / 1e9, queued: queued / 1e9 } : { own: cpu, queued: NaN };
  return { cpu, ...thread, sleeps: usage.voluntaryContextSwitches, blocks: usage.fsWrite };
}

const codeSize = () =>
  getHeapSpaceStatistics().find((each) => each.space_name === "code_space").space_used_size;

// Holds each result, so that V8 must compute it.
let sink;

function repeatCalls(call, self, number) {
  while (number-- > 0) {
    sink = call.call(self);
    if (isPromise(sink)) return repeatAwaits(call, self, number);
  }
}

async function repeatAwaits(call, self, number) {
  for (await sink; number > 0; number--) sink = await call.call(self);
}

// Having seen several functions, V8 merges none into the loop, where it could drop its work.
for (const call of [() => {}, () => 0, () => ""]) repeatCalls(call, null, 100);

class Sample {
  wall = 0;
  cpu = 0;
  own = 0;
  // NaN, and so null in the report, where the system does not tell.
  slept = 0;
  blocks = 0;
  #before;
  #started;

  start() {
    this.#before = counters();
    this.#started = now();
  }

  stop() {
    const wall = Number(now() - this.#started) / 1e9;
    const [before, after] = [this.#before, counters()];
    const helpers = after.cpu - before.cpu - (after.own - before.own);
    // Reading the counters costs more than a short call, and the wall clock leaves that out.
    const own = Math.min(wall, after.own - before.own);
    const rest = Math.max(0, wall - own - (after.queued - before.queued));
    this.wall += wall;
    this.own += own;
    this.cpu += own + (helpers > CLOCKS_DIFFER_S ? helpers : 0);
    // Time that the hypervisor took looks like a sleep, but gives up no core.
    this.slept += rest * (after.sleeps > before.sleeps);
    this.blocks += after.blocks - before.blocks;
  }
}

function* timeCalls(benchmark, number, taken = new Sample()) {
  if (benchmark.repeat) return yield benchmark.repeat(number, taken);
  taken.start();
  const pending = repeatCalls(benchmark.call, benchmark.self, number);
  if (pending) yield pending.then(() => taken.stop());
  else taken.stop();
}

const hasHooks = (benchmark) => Boolean(benchmark.before || benchmark.after);

// `spent` includes the hooks, and `compiled` tells whether V8 made machine code meanwhile.
function* sample(benchmark, number) {
  const [taken, whole, code] = [new Sample(), new Sample(), codeSize()];
  const atOnce = hasHooks(benchmark) ? 1 : number;
  whole.start();
  for (let made = 0; made < number; made += atOnce) {
    yield* benchmark.before?.() ?? [];
    yield* timeCalls(benchmark, atOnce, taken);
    yield* benchmark.after?.() ?? [];
  }
  whole.stop();
  const spent = whole.own + whole.slept || whole.wall;
  return { ...taken, calls: number, spent, compiled: codeSize() > code };
}

// Samples that grow to a millisecond, for as long as `goesOn(samples, seconds)`.
function* sampleWhile(benchmark, goesOn) {
  const samples = [];
  let [number, seconds] = [1, 0];
  do {
    samples.push(yield* sample(benchmark, number));
    seconds += samples.at(-1).spent;
    if (samples.at(-1).spent < 0.001) number *= 2;
  } while (goesOn(samples, seconds));
  return samples;
}

module.exports = { Sample, hasHooks, sample, sampleWhile, timeCalls };
