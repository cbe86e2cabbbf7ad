// Installs whatever a fresh clone lacks. Plain JavaScript, because it runs on the machine's own
// Node, before the pinned one is there.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("../", import.meta.url);
const manifestIn = (folder) => {
  const file = new URL(`${folder}package.json`, root);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
};

const { dependencies, devDependencies } = manifestIn("");
const isInstalled = ([name, version]) => manifestIn(`node_modules/${name}/`).version === version;

if (!Object.entries({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error("Installing dependencies…");
  // Standard output is left to the command that follows, which scripts may be reading.
  // npm's warnings are about the machine's Node, which nothing here runs on.
  execSync("npm ci --include=dev --no-audit --no-fund --loglevel=error", {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });
}

await import("./vocabulary.mjs");
