// Stands in for mitata, whose `run` spends seconds on calibration and cannot be replaced alone.
"use strict";
const { offer } = require("./session.cjs");
const { settle } = require("./steps.cjs");

const [trials, groups] = [[], []];
const isGenerator = (call) => /Generator/.test(call[Symbol.toStringTag] ?? "");

class Trial {
  #values = {};

  constructor(name, body) {
    Object.assign(this, { title: name, body, groups: [...groups] });
  }

  name(title) {
    return Object.assign(this, { title });
  }

  args(name, values) {
    const named = typeof name === "string" ? { [name]: values } : name;
    Object.assign(this.#values, Array.isArray(name) ? { x: name } : named);
    return this;
  }

  range(name, start, end, factor = 8) {
    return this.args(name, series(start, end, (value) => value * factor));
  }

  dense_range(name, start, end, step = 1) {
    return this.args(name, series(start, end, (value) => value + step));
  }

  *benchmarks() {
    let combinations = [{}];
    for (const [name, values] of Object.entries(this.#values).filter(([, each]) => each)) {
      combinations = values.flatMap((value) => combinations.map((c) => ({ ...c, [name]: value })));
    }
    for (const values of combinations) {
      const fill = (title, [name, value]) => title.replaceAll(`$${name}`, () => String(value));
      const names = [...this.groups, Object.entries(values).reduce(fill, this.title)];
      yield Object.assign(asBenchmark(this.body, values), { names });
    }
  }
}

for (const style of ["gc", "highlight", "compact", "baseline"]) {
  Trial.prototype[style] = function () {
    return this;
  };
}

function series(start, end, next) {
  return start < end ? [start, ...series(next(start), end, next)] : [end];
}

function asBenchmark(body, values) {
  const get = (name) => values[name];
  if (isGenerator(body)) return yielding(body({ get }));
  if (!body.length) return { call: body };
  // It loops over its argument.
  function* loop(number, sample) {
    for (sample.start(); number > 0; number--) yield;
    sample.stop();
  }
  return {
    repeat(number, sample) {
      const turns = loop(number, sample);
      return body(Object.assign(turns, { get, [Symbol.asyncIterator]: () => turns }));
    },
  };
}

// It sets up, yields the function to time or that with the makers of its arguments, and cleans up.
function yielding(steps) {
  return {
    *open(mode) {
      if (mode !== "warmup") return;
      const { value } = yield steps.next();
      const call = (this.call = value.bench ?? value.manual ?? value);
      if (call === value || !call.length) return;
      const made = [];
      this.call = () => call(...made);
      this.before = function* () {
        for (let at = 0; at < call.length; at++) made[at] = yield value[at]();
      };
    },
    *close(mode) {
      if (mode === "run") yield steps.next();
    },
  };
}

function bench(name, body) {
  trials.push(body ? new Trial(name, body) : new Trial(name.name || "anonymous", name));
  return trials.at(-1);
}

function group(name, body = name) {
  const depth = groups.length;
  if (body !== name) groups.push(...[name?.name ?? name].filter((each) => typeof each === "string"));
  function* define() {
    yield body();
    groups.length = depth;
  }
  return settle(define());
}

// Made-up results have mitata's shape, so that a script that prints them goes on.
const stats = { kind: "fn", debug: "", samples: [1] };
for (const name of "ticks min max avg p25 p50 p75 p99 p999".split(" ")) stats[name] = 1;
stats.heap = stats.gc = { min: 1, max: 1, avg: 1, total: 1 };

function* offerAll(filter) {
  const benchmarks = [];
  for (const trial of trials.splice(0).filter((each) => filter?.test(each.title) ?? true)) {
    const runs = [];
    for (const benchmark of trial.benchmarks()) {
      yield* offer(benchmark);
      runs.push({ name: benchmark.names.at(-1), args: {}, stats });
    }
    benchmarks.push({ alias: trial.title, args: {}, kind: "static", style: {}, runs });
  }
  return { context: { cpu: {}, noop: { fn: stats, iter: stats } }, layout: [], benchmarks };
}

exports.run = async (options) => settle(offerAll(options?.filter));
exports.measure = async (body) => (bench(body), await exports.run(), stats);
exports.do_not_optimize = (value) => void (exports.kept = value);
exports.bench = exports.baseline = bench;
exports.group = exports.summary = exports.compact = group;
exports.boxplot = exports.barplot = exports.lineplot = group;
