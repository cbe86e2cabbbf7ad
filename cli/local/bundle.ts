import { basename, join } from "node:path";
import { build, type Loader } from "esbuild";
import { ROOT } from "../package.ts";
import type { WranglerConfig } from "../wrangler-config.ts";

export interface Bundle {
  /** The script comes first, followed by the binary files that it imports. */
  modules: { name: string; contents: Uint8Array }[];
  exports: string[];
}

const WRANGLER_RULES = [
  { type: "Text", globs: ["**/*.txt", "**/*.html", "**/*.sql"] },
  { type: "Data", globs: ["**/*.bin"] },
];

/** Bundles a Worker in memory, with the conditions and module rules that `wrangler deploy` uses. */
export async function bundleWorker(config: WranglerConfig, entry: string = config.main): Promise<Bundle> {
  const loaders = [...WRANGLER_RULES, ...config.rules].flatMap(({ type, globs }) =>
    globs.map((glob): [string, Loader] => [glob.replace(/^.*\*/, ""), type === "Text" ? "text" : "copy"]),
  );
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    outfile: "index.js",
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
    loader: Object.fromEntries(loaders),
    define: { "process.env.NODE_ENV": '"production"' },
    // Said here as well as in tsconfig.json, which esbuild ignores inside node_modules.
    jsx: "automatic",
    jsxImportSource: "hono/jsx",
    logLevel: "silent",
  });
  const isScript = (file: { path: string }): number => Number(file.path === join(ROOT, "index.js"));
  return {
    modules: outputFiles
      .sort((a, b) => isScript(b) - isScript(a))
      .map(({ path, contents }) => ({ name: basename(path), contents })),
    exports: metafile.outputs["index.js"]?.exports ?? [],
  };
}
