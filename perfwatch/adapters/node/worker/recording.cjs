// What each benchmark of a file runs, by V8's precise coverage.
//
// A function is named by digests of its script and of its own text, as V8 got it. So the sides can
// be compared whatever was done to their sources, and types and moves make no difference.
"use strict";
const { createHash } = require("node:crypto");
const { post, watchScripts } = require("./inspector.cjs");
const { Sample, hasHooks, sample, sampleWhile, timeCalls } = require("./meter.cjs");
const { phase } = require("./steps.cjs");

const CALLS_S = 0.02;
// Of its time. A benchmark that waits for longer has work done where coverage cannot see.
const MOST_ELSEWHERE = 0.1;
// Such as a source map.
const LOADERS_NOTE = /\/\/# \w+=\S*/g;
const WORD = /[\w$]+/g;

const span = ({ ranges: [{ startOffset, endOffset }] }) => [startOffset, endOffset];
const hasRun = (covered) => covered.ranges.some((range) => range.count);

// The functions right inside one. A class's fields run with the code around them.
function* inside(outer, functions, text) {
  let [from, end] = span(outer);
  for (const each of functions) {
    const [start, stop] = span(each);
    const isClass = each.functionName.startsWith("<") || text.startsWith("class ", start);
    if (each === outer || start < from || stop > end || isClass) continue;
    if (stop - start === end - span(outer)[0]) continue;
    from = stop;
    yield each;
  }
}

function ownText(outer, inner, text) {
  const cuts = [span(outer)[0], ...inner.flatMap(span), span(outer)[1]];
  return cuts.map((cut, at) => (at % 2 ? "" : text.slice(cut, cuts[at + 1]))).join("\0");
}

// The count of the narrowest range round an offset.
const countAt = (offset, ranges) =>
  ranges.findLast((each) => each.startOffset <= offset && offset < each.endOffset)?.count;

class Recorder {
  #root;
  #watched;
  #scripts;
  // For each script: its digest, and the words of it that come from watched lines.
  #known = new Map();
  // The names that the watched lines declare.
  #declared;
  // By name, the functions that have been defined, with all that is inside them.
  #defined = new Map();

  constructor({ root, lines, declared }) {
    this.#root = root;
    this.#declared = declared;
    this.#watched = new Map(Object.entries(lines).map(([path, each]) => [path, new Set(each)]));
    post("Profiler.enable");
    post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  *record(benchmark) {
    const news = [];
    this.#scripts ??= watchScripts();
    const earlier = this.#take(news);
    let first, timed, failure;
    try {
      yield* phase(benchmark, "warmup", sample(benchmark, 1));
      yield* benchmark.open?.("run") ?? [];
      yield* benchmark.before?.() ?? [];
      first = this.#take(news);
      const waits = yield* this.#call(benchmark);
      timed = { ...this.#take(news), waits };
      yield* benchmark.after?.() ?? [];
      yield* benchmark.close?.("run") ?? [];
    } catch {
      failure = this.#take(news);
    }
    return { scripts: news, earlier, first, timed, failure };
  }

  *#call(benchmark) {
    let samples = [new Sample()];
    if (hasHooks(benchmark)) yield* timeCalls(benchmark, 1, samples[0]);
    else samples = yield* sampleWhile(benchmark, (_, seconds) => seconds < CALLS_S);
    const elsewhere = (each) => each.cpu - each.own + (each.slept || 0);
    const waiting = samples.filter((each) => elsewhere(each) > MOST_ELSEWHERE * each.own);
    return 2 * waiting.length > samples.length;
  }

  // Since the last call: the functions that `ran`, the same with all that is inside them, those
  // that these define or name, the watched `lines` that ran, and the declared names that they use.
  #take(news) {
    const [ran, whole, near, lines, words] = Array.from({ length: 5 }, () => new Set());
    for (const { scriptId, functions } of post("Profiler.takePreciseCoverage").result) {
      const script = this.#scripts.get(scriptId);
      if (!script) continue;
      if (!this.#known.has(script)) news.push(this.#meet(script));
      const { digest, marks } = this.#known.get(script);
      if (script.isDependency) {
        ran.add(`${digest} ${digest}`);
        continue;
      }
      const id = (each, text = ownText(each, [], script.text)) =>
        `${digest} ${this.#digest(script, each.functionName + text)}`;
      for (const outer of functions.filter(hasRun)) {
        const inner = [...inside(outer, functions, script.text)];
        const text = ownText(outer, inner, script.text);
        ran.add(id(outer, text));
        whole.add(id(outer));
        for (const word of text.match(WORD) ?? []) words.add(word);
        for (const [name, own] of inner.map((each) => [each.functionName, id(each)])) {
          near.add(own);
          this.#defined.set(name, (this.#defined.get(name) ?? new Set()).add(own));
        }
      }
      const ranges = functions.flatMap((each) => each.ranges);
      for (const { offset, place } of marks) {
        if (!lines.has(place) && countAt(offset, ranges)) lines.add(place);
      }
    }
    for (const word of words) for (const own of this.#defined.get(word) ?? []) near.add(own);
    const uses = this.#declared.filter((name) => words.has(name));
    return { ran: [...ran], whole: [...whole], near: [...near], lines: [...lines], uses };
  }

  #meet(script) {
    const marks = [];
    const sources = script.isDependency ? [] : script.sources.filter((p) => this.#watched.has(p));
    let offset = 0;
    for (const [line, text] of sources.length ? script.text.split("\n").entries() : []) {
      for (const { index } of text.matchAll(/[\w$]+|\S/g)) {
        const origin = script.origin(line, index + (line ? 0 : script.shift));
        if (!this.#watched.get(origin?.path)?.has(origin.line)) continue;
        marks.push({ offset: offset + index, place: `${origin.line} ${origin.path}` });
      }
      offset += text.length + 1;
    }
    const digest = this.#digest(script, script.text);
    this.#known.set(script, { digest, marks });
    const code = [...new Set(marks.map((each) => each.place))];
    return { digest, path: script.path, sources, code, is_bundle: script.sources.length > 1 };
  }

  #digest(script, text) {
    let plain = text.replace(LOADERS_NOTE, "").replaceAll(this.#root, "");
    // Node itself runs TypeScript with blanks in place of the types.
    if (!script.map && /\.[cm]?ts$/.test(script.path)) plain = plain.replace(/\s+/g, " ");
    return createHash("sha256").update(plain).digest("base64").slice(0, 16);
  }
}

// Coverage starts now, before the file is loaded.
function start(request) {
  const recorder = new Recorder(request);
  return (benchmark) => recorder.record(benchmark);
}

module.exports = { start };
