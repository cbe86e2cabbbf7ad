// Checks that imports point one way. docs/architecture.md says what each part does.
import { globSync, readFileSync } from "node:fs";
import { posix } from "node:path";

/** A part may import from itself and from the lines below its own. */
const LAYERS = [
  ["scripts"],
  ["cli"],
  ["manual-clock"],
  ["simulator", "index.ts"],
  ["dashboard", "mcp", "library"],
  ["recipes"],
  ["api", "proxy", "cron.ts"],
  ["erasure.ts"],
  ["warming"],
  ["journal", "memory", "upstreams", "limits"],
  ["webhooks"],
  ["originals"],
  ["metering"],
  ["tenancy"],
  ["planner"],
  ["agents"],
  ["prices", "protocols", "compress"],
  ["json", "tokens", "jurisdiction.ts"],
  ["durable-retry.ts"],
  [
    "env.ts",
    "isolate.ts",
    "log.ts",
    "refusal.ts",
    "deadline.ts",
    "days.ts",
    "dollars.ts",
    "portable.ts",
    "package.json",
  ],
];

/** These do no I/O and run in Node too, so they import only each other, and nothing of Workers. */
const PURE = [
  "library",
  "planner",
  "agents",
  "prices",
  "protocols",
  "compress",
  "json",
  "tokens",
  "refusal.ts",
  "portable.ts",
];

const partOf = (path: string): string => path.replace(/^src\//, "").split("/")[0] ?? "";
const layerOf = (part: string): number => LAYERS.findIndex((parts) => parts.includes(part));

function faultIn(file: string, specifier: string): string | undefined {
  const from = partOf(file);
  if (!specifier.startsWith(".")) {
    const doesIo = /^(?:cloudflare:|node:(?!buffer$|crypto$|zlib$))/.test(specifier);
    return doesIo && PURE.includes(from) ? `${from} must run anywhere` : undefined;
  }
  const to = partOf(posix.join(posix.dirname(file), specifier));
  // These two only name other parts' types: those of the Durable Objects, and of what is cached.
  if (to === from || from === "env.ts" || from === "isolate.ts") return undefined;
  // A key's row holds its limits and its tenant's upstreams, so it needs their shapes.
  if (from === "tenancy" && specifier.endsWith("/schema.ts")) return undefined;
  if (layerOf(from) < 0) return `${from} has no place in LAYERS`;
  if (layerOf(to) <= layerOf(from)) return `${to} is not below ${from}`;
  if (from === "simulator" && to !== "tokens")
    return "the simulator judges the gateway, so it shares only the counter";
  return PURE.includes(from) && !PURE.includes(to) ? `${from} must run anywhere` : undefined;
}

for (const path of globSync("{src,cli,simulator,scripts}/**/*.{ts,tsx}")) {
  const file = path.replaceAll("\\", "/");
  for (const [, specifier = ""] of readFileSync(file, "utf8").matchAll(
    /\b(?:from |import[ (])"([^"]+)"[;)]/g,
  )) {
    const fault = faultIn(file, specifier);
    if (!fault) continue;
    console.error(`${file} imports ${specifier}, but ${fault}.`);
    process.exitCode = 1;
  }
}
