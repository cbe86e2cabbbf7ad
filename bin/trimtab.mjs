#!/usr/bin/env node
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";
import { suitableNode } from "./node.mjs";

const main = new URL("../dist/cli/main.js", import.meta.url);

let node;
try {
  node = suitableNode();
} catch (error) {
  console.error(`error: Trimtab needs Node 22.19 or newer, and could not fetch one: ${error.message}`);
  process.exit(1);
}

if (node === process.execPath) {
  await import(main);
} else {
  const child = spawn(node, [fileURLToPath(main), ...process.argv.slice(2)], { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}
