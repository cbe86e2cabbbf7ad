// Builds what the package ships: the Worker, the command, and the library with its types.
import { execSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { ROOT } from "../cli/package.ts";
import { bundleWorker, WORKERS } from "../cli/worker-script.ts";
import { readWranglerConfig } from "../cli/wrangler-config.ts";

const { exports = {} } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const libraryEntries = Object.values<{ default?: string }>(exports).flatMap(
  (target) => target.default?.replace(/^\.\/dist\/(.*)\.js$/, "$1.ts") ?? [],
);

rmSync(join(ROOT, "dist"), { recursive: true, force: true });

await build({
  absWorkingDir: ROOT,
  entryPoints: ["cli/main.ts", ...libraryEntries],
  outbase: ".",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  // One copy of the token table, and each command's heavy imports stay unloaded until it runs.
  splitting: true,
  packages: "external",
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
});

for (const { entry, built } of Object.values(WORKERS))
  writeFileSync(built, await bundleWorker(readWranglerConfig(), entry));

if (libraryEntries.length > 0)
  execSync("tsc -p tsconfig.library.json", { cwd: ROOT, stdio: ["ignore", 2, 2] });
