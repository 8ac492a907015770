// The program of `node:`. It runs a script with its harness taken over, or its `bench_*` exports.
"use strict";
const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { request, offer, tell } = require("./session.cjs");
const { settle } = require("./steps.cjs");
const { asBenchmark, takeOver } = require("./tinybench.cjs");

const { file } = request;
const scriptsRequire = Module.createRequire(file);
const load = (path) => import(pathToFileURL(path).href);

function installed(name) {
  try {
    return scriptsRequire.resolve(name);
  } catch {}
}

async function readTypeScript() {
  if (/--import|--require|loader|(^| )-r /.test(process.env.NODE_OPTIONS ?? "")) return;
  if (installed("tsx")) {
    // It keeps what it has compiled in the temporary folder, which is new for each run.
    const { TMPDIR } = process.env;
    process.env.TMPDIR = request.cache;
    await load(installed("tsx"));
    process.env.TMPDIR = TMPDIR;
  } else if (!process.features.typescript) {
    const remedy = "Add tsx to your devDependencies, or use Node 22.18 or later.";
    tell({ problem: `is TypeScript, which Node ${process.version} cannot run. ${remedy}` });
    process.exit(1);
  }
}

async function takeOverTinybench(path) {
  const copies = new Set();
  const asModule = path.replace(/\.cjs$/, ".js");
  if (existsSync(asModule)) copies.add(await load(asModule));
  try {
    copies.add(scriptsRequire("tinybench"));
  } catch {
    // Then the script cannot require it either.
  }
  new Map([...copies].map((each) => [each.Bench, each])).forEach((each) => takeOver(each));
}

function replaceMitata() {
  const [path, resolveFilename] = [require.resolve("./mitata.cjs"), Module._resolveFilename];
  Module._resolveFilename = (name, ...rest) =>
    name === "mitata" ? path : resolveFilename.call(Module, name, ...rest);
  const url = pathToFileURL(path).href;
  const resolve = (name, context, next) => next(name === "mitata" ? url : name, context);
  if (Module.registerHooks) {
    Module.registerHooks({
      resolve: (name, context, next) =>
        name === "mitata" ? { url, shortCircuit: true } : next(name, context),
    });
  } else {
    const hooks = `const url = ${JSON.stringify(url)}; export const resolve = ${resolve};`;
    Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
  }
}

async function runExports() {
  const loaded = await load(file);
  const exported = { ...loaded.default, ...loaded };
  const isBenchmark = (name) => name.startsWith("bench_") && typeof exported[name] === "function";
  const names = Object.keys(exported).filter(isBenchmark);
  for (const name of names) {
    const benchmark = asBenchmark([name], exported[name], exported);
    await settle(offer({ ...benchmark, skipped: Boolean(exported[name].skip) }));
  }
  // Nothing else would close what the module has opened.
  if (names.length) process.exit();
}

// An import runs a script too, except for what it keeps for when it is the main program.
function isToImport(text) {
  const hasMain = /tinybench|mitata/.test(text) && /\b(require|meta)\.main\b/.test(text);
  if (hasMain) return /\bexports?\b[^;()]*\bbench_\w/.test(text);
  return /\bbench_\w/.test(text) && /\bexports?\b/.test(text);
}

async function main() {
  process.argv[1] = file;
  if (/\.[cm]?tsx?$/.test(file)) await readTypeScript();
  if (installed("tinybench")) await takeOverTinybench(installed("tinybench"));
  if (installed("mitata")) replaceMitata();
  if (isToImport(readFileSync(file, "utf8"))) await runExports();
  else Module.runMain(file);
}

process.on("uncaughtExceptionMonitor", (error) => tell({ error: String(error?.message ?? error) }));
main();
