// Miniflare and wrangler need Node 22.19. On an older one, the package fetches a Node for its own use.
// That is not a dependency, because it would then replace `node` in the scripts of every project that
// installs Trimtab. This file is plain JavaScript that old versions can run.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const pathTo = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

/** The path of a Node that can run the command. */
export function suitableNode() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return process.execPath;

  const binary = pathTo(`.node/node_modules/node/bin/node${process.platform === "win32" ? ".exe" : ""}`);
  const done = pathTo(".node/installed");
  if (existsSync(done)) return binary;

  const { node } = JSON.parse(readFileSync(pathTo("package.json"), "utf8")).devDependencies;
  console.error(
    `Node ${process.versions.node} is too old for Trimtab. Fetching Node ${node} from npm, once…`,
  );
  mkdirSync(pathTo(".node"), { recursive: true });
  const manifest = { dependencies: { node }, allowScripts: { node: true } };
  writeFileSync(pathTo(".node/package.json"), JSON.stringify(manifest));
  execSync("npm install --prefix . --no-audit --no-fund --ignore-scripts=false", {
    cwd: pathTo(".node"),
    env: { ...process.env, npm_config_global: "false", npm_config_location: "project" },
    stdio: ["ignore", 2, 2],
  });
  writeFileSync(done, node);
  return binary;
}
