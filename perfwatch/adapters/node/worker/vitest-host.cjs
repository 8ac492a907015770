// The program of `vitest:`. It keeps the project's own vitest open, with its config and its cache
// of transformed files, and has it start a new worker for each request.
"use strict";
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { createRequire, syncBuiltinESMExports } = require("node:module");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { parseArgs } = require("node:util");

const [OLDEST, FIRST_WITH_PROVIDERS] = [3, 5];
const folder = process.env.PERFWATCH_WORKER;
delete process.env.PERFWATCH_WORKER;
const tell = (event) => fs.appendFileSync(`${folder}/report`, `${JSON.stringify(event)}\n`);
const tellError = (error, more) =>
  tell({ error: String(error?.message ?? error), output: error?.stack, ...more });
let request;

function refuse(problem) {
  tell({ problem });
  process.exit(1);
}

// Each version has settings of its own for a worker's flags, and reads some of them only once.
function flagWorkers() {
  const { fork } = childProcess;
  childProcess.fork = (path, ...rest) => {
    const options = rest.at(-1);
    if (/\/(vitest|tinypool)\/dist\//.test(path) && request.file && !request.isTaken) {
      request.isTaken = true;
      const first = ["--require", join(__dirname, "vitest-worker.cjs")];
      rest[rest.length - 1] = {
        ...options,
        execArgv: [...request.flags, ...first, ...options.execArgv],
        env: { ...options.env, ...request.env, PERFWATCH_WORKER: folder },
      };
    }
    return fork(path, ...rest);
  };
  syncBuiltinESMExports();
}

function findVitest() {
  const projectsRequire = createRequire(join(process.cwd(), "package.json"));
  let version;
  try {
    ({ version } = projectsRequire("vitest/package.json"));
  } catch {
    refuse("needs vitest, which is not installed. Install the project's packages, as with `npm ci`.");
  }
  if (parseInt(version) < OLDEST) {
    refuse(`needs vitest ${OLDEST} or later, not ${version}. Upgrade it, or use \`format: vitest\`.`);
  }
  const url = (name) => pathToFileURL(projectsRequire.resolve(`vitest/${name}`)).href;
  return { url, hasProviders: parseInt(version) >= FIRST_WITH_PROVIDERS };
}

// vitest loads a runner or a provider through Vite, which may read only the project's own files.
function adapt({ config }, { url, hasProviders }) {
  const path = join(config.root, `.perfwatch-${process.pid}.mjs`);
  const urls = hasProviders || JSON.stringify([url("runners"), url("suite")]);
  const made = hasProviders ? "provider" : `runner(${urls})`;
  fs.writeFileSync(path, `export default await globalThis.__perfwatch__.${made};\n`);
  process.on("exit", () => fs.rmSync(path, { force: true }));
  if (hasProviders) config.benchmark.provider = path;
  else config.runner = path;
  // Otherwise version 5 keeps the source maps from V8.
  config.inspector = { ...config.inspector, openInMainProcess: true };
  config.benchmark.suppressExportGetterWarnings = true;
  Object.assign(config, { pool: "forks", isolate: true, disableConsoleIntercept: true });
  Object.assign(config, { testTimeout: 0, bail: 0, maxConcurrency: 1 });
  config.sequence.shuffle = false;
  // Version 3 would start the next worker before it is asked for.
  config.fileParallelism = true;
  config.poolOptions = { forks: { execArgv: config.poolOptions?.forks?.execArgv, minForks: 0 } };
}

async function openVitest(words) {
  const root = { type: "string", short: "r" };
  process.chdir(parseArgs({ args: words, options: { root }, strict: false }).values.root ?? ".");
  Object.assign(process.env, { TEST: "true", VITEST: "true" }).NODE_ENV ??= "test";
  const found = findVitest();
  const { createVitest, parseCLI } = await import(found.url("node"));
  const { filter, options } = parseCLI(["vitest", "bench", ...words]);
  const { exclude = [], ...given } = options;
  const own = { root: process.cwd(), watch: false, run: true, cliExclude: [exclude].flat() };
  const settings = { ...given, ...own, api: false, coverage: { enabled: false } };
  const vitest = await (found.hasProviders
    ? createVitest({ ...settings, benchmarkOnly: true })
    : createVitest("benchmark", settings));
  vitest.reporters = [];
  const files = await vitest.globTestSpecifications(filter);
  if (files.some((each) => each.pool === "browser")) {
    refuse("runs in a browser. Choose another `--project`, or use `format: vitest`.");
  }
  for (const each of new Set([vitest, ...files.map((file) => file.project)])) adapt(each, found);
  return { vitest, files, ...found };
}

// A test's failure or skip stands for the benchmarks that it did not get to.
function tellEndings(task, names, hasProviders) {
  for (const error of task.result?.errors?.slice(0, 1) ?? []) tellError(error, { names });
  const isSkipped = [task.mode, task.result?.state].some((each) => /skip|todo/.test(each));
  if (hasProviders && task.type === "test" && isSkipped && !request.tests) {
    tell({ key: task.id, names, skipped: true });
  }
  for (const each of task.tasks ?? []) tellEndings(each, [...names, each.name], hasProviders);
}

async function serve({ vitest, files, hasProviders }) {
  const nameOf = ({ project }) => project.config.benchmark.projectName ?? project.name;
  if (!request.file) return tell({ files: files.map((each) => [each.moduleId, nameOf(each)]) });
  const { project } = files.find(
    (each) => each.moduleId === request.file && nameOf(each) === request.project,
  );
  const tests = hasProviders ? { testIds: request.tests } : undefined;
  const specification = project.createSpecification(request.file, tests, "forks");
  const { unhandledErrors } = await vitest.runTestSpecifications([specification]);
  if (specification.testModule) tellEndings(specification.testModule.task, [], hasProviders);
  for (const error of unhandledErrors) tellError(error.errors?.[0] ?? error.cause ?? error);
}

async function main() {
  const [wake, done] = [await fs.promises.open(`${folder}/wake`), fs.openSync(`${folder}/done`, "w")];
  let opened;
  flagWorkers();
  while (String((await wake.read(Buffer.alloc(1))).buffer) === ".") {
    request = JSON.parse(fs.readFileSync(`${folder}/request`, "utf8"));
    await serve((opened ??= await openVitest(process.argv.slice(2))));
    fs.writeSync(done, ".");
  }
  // This runs the teardown of a `globalSetup`.
  await opened?.vitest.close();
  process.exit();
}

main().catch((error) => {
  tellError(error);
  process.exit(1);
});
