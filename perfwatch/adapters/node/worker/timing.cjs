// Timing a benchmark in samples, in turns with the other side.
"use strict";
const { hasHooks, sample, sampleWhile } = require("./meter.cjs");
const { keptByACall } = require("./retention.cjs");
const { phase } = require("./steps.cjs");
const { Turns } = require("./turns.cjs");

const [LEAST_WARM_UP_S, MOST_WARM_UP_S] = [0.03, 0.25];
const TRIAL_S = 0.03;

const total = (samples, field) => samples.reduce((sum, each) => sum + each[field], 0);

// It is over once V8 has compiled nothing for a third of the time.
function isWarming(samples, seconds) {
  const quiet = samples.slice(samples.findLastIndex((each) => each.compiled) + 1);
  const isQuiet = seconds > LEAST_WARM_UP_S && total(quiet, "spent") > seconds / 3;
  return seconds < MOST_WARM_UP_S && !isQuiet;
}

function* warmUp(benchmark) {
  // The first call may load or build what the others use.
  yield* sample(benchmark, 1);
  return yield* sampleWhile(benchmark, isWarming);
}

function* samplesOf(benchmark, number, count) {
  const samples = [];
  while (samples.length < count) samples.push(yield* sample(benchmark, number));
  return samples;
}

function* trial(benchmark, number, { retains }) {
  const samples = [];
  do samples.push(yield* sample(benchmark, number));
  while (total(samples, "spent") < TRIAL_S);
  return { samples, kept: retains ? yield* keptByACall(benchmark) : undefined };
}

// How many calls warm it up, and what a call then costs.
function* calibrate(benchmark, request) {
  gc();
  const warm = yield* phase(benchmark, "warmup", warmUp(benchmark));
  const found = yield* phase(benchmark, "run", trial(benchmark, warm.at(-1).calls, request));
  const memory = process.memoryUsage.rss();
  return { ...found, warm_calls: total(warm, "calls"), fresh: hasHooks(benchmark), memory };
}

function* inTurns(benchmark, request) {
  const [turns, samples] = [new Turns(request), []];
  turns.meet();
  while (samples.length < request.samples) {
    const turn = samplesOf(benchmark, request.number, request.samples_in_a_turn);
    samples.push(...(yield* turns.take(turn)));
  }
  const kept = request.retains ? yield* keptByACall(benchmark) : undefined;
  return { samples, kept, memory: process.memoryUsage.rss() };
}

function* time(benchmark, request) {
  // Or what the file's load left behind would decide when the collector next runs.
  gc();
  yield* phase(benchmark, "warmup", samplesOf(benchmark, request.number, request.warm_samples));
  return yield* phase(benchmark, "run", inTurns(benchmark, request));
}

module.exports = { calibrate, time, warmUp };
