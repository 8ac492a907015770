// Runs a Node script under V8's profiler, and writes folded stacks. Use it as:
//   profile: node node.cjs {output} SCRIPT ARGUMENTS...
const { execFileSync } = require("node:child_process");
const { readFileSync, writeFileSync } = require("node:fs");
const { basename, dirname } = require("node:path");
const { fileURLToPath } = require("node:url");

const [output, ...script] = process.argv.slice(2);
const flags = ["--cpu-prof", "--cpu-prof-dir", dirname(output), "--cpu-prof-name", basename(output)];
execFileSync(process.execPath, [...flags, ...script], { stdio: "inherit" });

const { nodes } = JSON.parse(readFileSync(output, "utf8"));
const byId = new Map(nodes.map((node) => [node.id, node]));

function* folded({ callFrame: { functionName, url, lineNumber }, hitCount = 0, children = [] }, callers) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  const stack = callers + (functionName || "(anonymous)") + (file && ` (${file}:${lineNumber + 1})`);
  yield `${stack} ${hitCount}\n`;
  for (const id of children) yield* folded(byId.get(id), `${stack};`);
}

writeFileSync(output, nodes[0].children.flatMap((id) => [...folded(byId.get(id), "")]).join(""));
