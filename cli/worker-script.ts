import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Loader } from "esbuild";
import { Failure, messageOf } from "./failure.ts";
import { IS_CHECKOUT, ROOT } from "./package.ts";
import type { WranglerConfig } from "./wrangler-config.ts";

/** The Worker as it is deployed, and the same on a manual clock. Each has a built form in the package. */
export const WORKERS = {
  real: { entry: undefined, built: join(ROOT, "dist", "worker.js") },
  manualClock: { entry: "src/manual-clock/index.ts", built: join(ROOT, "dist", "worker-manual-clock.js") },
};

const WRANGLER_TEXT_GLOBS = ["**/*.txt", "**/*.html", "**/*.sql"];

/** The script that `serve` runs and `deploy` uploads: built on the spot in a checkout, shipped otherwise. */
export async function workerScript(
  config: WranglerConfig,
  kind: keyof typeof WORKERS = "real",
): Promise<string> {
  const { entry, built } = WORKERS[kind];
  return IS_CHECKOUT ? bundleWorker(config, entry) : readFileSync(built, "utf8");
}

/** Bundles a Worker in memory, with the conditions and module rules that wrangler uses. */
export async function bundleWorker(config: WranglerConfig, entry: string = config.main): Promise<string> {
  const { build } = await import("esbuild");
  const textGlobs = [...WRANGLER_TEXT_GLOBS, ...config.rules.flatMap(({ globs }) => globs)];
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: "esm",
    // Less to parse at start-up. Names stay, for stack traces and profiles.
    minifyWhitespace: true,
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
    loader: Object.fromEntries(
      textGlobs.map((glob): [string, Loader] => [glob.replace(/^.*\*/, ""), "text"]),
    ),
    define: { "process.env.NODE_ENV": '"production"' },
    logLevel: "silent",
  }).catch((error) => {
    throw new Failure(`The Worker does not build. Has "npm run setup" been run?\n${messageOf(error)}`);
  });
  return outputFiles.map(({ text }) => text).join("");
}
