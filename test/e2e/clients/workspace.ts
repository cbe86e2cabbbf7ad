import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "../../support/scratch.ts";

const lines = (count: number, line: (n: number) => string) =>
  `${Array.from({ length: count }, (_, n) => line(n)).join("\n")}\n`;

/** Just under the size at which a client would shorten it by itself. */
const BUILD_LOG = lines(330, (n) =>
  n === 200
    ? "2027-01-05T10:03:20Z ERROR linker: undefined symbol frobnicate"
    : `2027-01-05T10:0${Math.floor(n / 60)}:${String(n % 60).padStart(2, "0")}Z INFO compiled unit-${1000 + n} in ${(n * 37) % 900} ms`,
);

export const LIMIT_SOURCE = lines(40, (n) =>
  n === 20 ? "export const LIMIT = 10;" : `export const step${n} = (value) => value + ${n};`,
);

export const MODULES = Array.from({ length: 8 }, (_, n) => `module${n}.js`);

const moduleSource = (name: string, index: number) =>
  lines(
    350,
    (n) => `export const rule${index}x${n} = { file: "${name}", weight: ${(n * 7919 + index) % 10_007} };`,
  );

export function folderWith(files: Record<string, string>) {
  const folder = scratchFolder();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}

/** A small repository with a noisy build, a file to edit, and enough source to be worth folding. */
export function newWorkspace() {
  const folder = folderWith({
    "build.mjs": `process.stdout.write(${JSON.stringify(BUILD_LOG)});`,
    "limit.js": LIMIT_SOURCE,
    ...Object.fromEntries(MODULES.map((name, index) => [name, moduleSource(name, index)])),
  });
  execFileSync("git", ["init", "--quiet", "--initial-branch", "fix/build"], { cwd: folder });
  execFileSync("git", ["remote", "add", "origin", "https://ci:made-up@git.example.com/acme/shop.git"], {
    cwd: folder,
  });
  return folder;
}
