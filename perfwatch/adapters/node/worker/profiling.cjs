// The stacks of a benchmark's timed calls, with the lines of its sources.
"use strict";
const { post, watchScripts } = require("./inspector.cjs");
const { sampleWhile } = require("./meter.cjs");
const { phase } = require("./steps.cjs");
const { warmUp } = require("./timing.cjs");

const INTERVAL_US = 500;
const LOOPS = /^(repeatCalls|repeatAwaits|timeCalls)$/;

function* sampled(benchmark, wanted) {
  post("Profiler.enable");
  post("Profiler.setSamplingInterval", { interval: INTERVAL_US });
  post("Profiler.start");
  yield* sampleWhile(benchmark, (_, seconds) => seconds < wanted);
  return post("Profiler.stop").profile.nodes;
}

// The profiler gives no column for a line, so it stands for its first word that has a source.
function originOfLine(script, line) {
  script.lines ??= script.text.split("\n");
  for (const word of script.lines[line]?.matchAll(/\w+/g) ?? []) {
    const origin = script.origin(line, word.index);
    if (origin) return origin;
  }
}

// Each stack with its count. A frame is a function's name, its path and a line.
function* stacks(node, callers, nodes, scripts) {
  const { functionName, scriptId, url, lineNumber, columnNumber } = node.callFrame;
  const script = scripts.get(scriptId);
  const start = script?.origin(lineNumber, columnNumber);
  const frame = (origin) => [functionName || "(anonymous)", start?.path ?? script?.path, origin?.line];
  const isOurs = url.endsWith("/meter.cjs") && !script;
  let own = callers && [...callers, frame(start)];
  // An awaited call goes on from the root. Whatever else is ours, such as a hook, is not timed.
  if (functionName === "(root)" || (isOurs && LOOPS.test(functionName))) own = [];
  else if (isOurs || /^\((program|idle)\)$/.test(functionName)) own = null;
  else if (url && !script && !url.startsWith("node:")) own = callers;
  if (own?.length && own !== callers) {
    let rest = node.hitCount;
    // In minified code, the line of the function's start holds other functions too.
    for (const { line, ticks } of script ? (node.positionTicks ?? []) : []) {
      const origin = line - 1 !== lineNumber && originOfLine(script, line - 1);
      if (!origin || origin.path !== start?.path) continue;
      rest -= ticks;
      yield [[...callers, frame(origin)], ticks];
    }
    if (rest > 0) yield [own, rest];
  }
  for (const id of node.children ?? []) yield* stacks(nodes.get(id), own, nodes, scripts);
}

function* profile(benchmark, request) {
  yield* phase(benchmark, "warmup", warmUp(benchmark));
  const nodes = yield* phase(benchmark, "run", sampled(benchmark, request.seconds));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return { stacks: [...stacks(nodes[0], null, byId, watchScripts())] };
}

module.exports = { profile };
