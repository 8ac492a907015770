// V8's view of this process: its scripts, and the places in the sources that they were made from.
"use strict";
const { readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { SourceMap } = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");

const session = new Session();
session.connect();

// A session in the same thread answers at once.
function post(method, parameters) {
  let failure, answer;
  session.post(method, parameters, (...outcome) => ([failure, answer] = outcome));
  if (failure) throw failure;
  return answer;
}

const pathOf = (url) => (url.startsWith("file:") ? fileURLToPath(url) : url.replace(/\?.*/, ""));

class Script {
  #parsed;
  #text;
  #map;

  constructor(parsed) {
    this.#parsed = parsed;
    this.path = pathOf(parsed.url);
    this.isDependency = this.path.includes("/node_modules/");
  }

  get text() {
    const { scriptId } = this.#parsed;
    return (this.#text ??= post("Debugger.getScriptSource", { scriptId }).scriptSource);
  }

  // The paths of the files that it was made from.
  get sources() {
    if (this.map) return [...this.map.paths.values()];
    return this.shift ? [] : [this.path];
  }

  get map() {
    return (this.#map ??= this.#readMap());
  }

  // What a loader that rewrote it put in front of the first line, as a negative number of columns.
  get shift() {
    return this.#parsed.startColumn;
  }

  // Takes a line and a column from 0, and gives a line from 1.
  origin(line, column) {
    if (!this.map) return this.shift ? null : { path: this.path, line: line + 1 };
    const entry = this.map.entries.findEntry(line, column);
    if (entry.generatedLine !== line || entry.originalSource === undefined) return null;
    return { path: this.map.paths.get(entry.originalSource), line: entry.originalLine + 1 };
  }

  #readMap() {
    if (!this.#parsed.sourceMapURL || this.isDependency) return false;
    try {
      const url = new URL(this.#parsed.sourceMapURL, pathToFileURL(this.path));
      const isInline = url.protocol === "data:";
      const content = isInline ? Buffer.from(url.href.split(",")[1], "base64") : readFileSync(url);
      const payload = JSON.parse(content);
      const folder = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, "/") : "";
      const base = isInline ? pathToFileURL(this.path) : url;
      const paths = payload.sources.map((each) => [each, pathOf(new URL(folder + each, base).href)]);
      return { entries: new SourceMap(payload), paths: new Map(paths) };
    } catch {
      // Builds often name a map that they do not keep.
      return false;
    }
  }
}

// By id. It grows as more are loaded, and leaves out Node's, perfwatch's and those with no name.
function watchScripts() {
  const scripts = new Map();
  session.on("Debugger.scriptParsed", ({ params }) => {
    const script = /^(?!node:)./.test(params.url) && new Script(params);
    if (script && !script.path.startsWith(__dirname)) scripts.set(params.scriptId, script);
  });
  post("Debugger.enable");
  post("Debugger.setSkipAllPauses", { skip: true });
  return scripts;
}

module.exports = { post, watchScripts };
