// Installs fresh copies of the clients from npm into a scratch folder. No copy of the user's is ever run.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../cli/package.ts";

const dependencies = {
  "@anthropic-ai/claude-code": "2.1.358",
  "@earendil-works/pi-coding-agent": "1.10.0",
  "@github/copilot": "1.0.102",
  "@google/gemini-cli": "0.72.0",
  "@openai/agents": "0.20.0",
  "@openai/codex": "0.177.3",
  "opencode-ai": "1.19.5",
};

const folder = process.env.TRIMTAB_CLIENTS_FOLDER ?? join(ROOT, "node_modules/.cache/trimtab-clients");
export const CLIENTS_BIN = join(folder, "node_modules/.bin");

if (import.meta.main) {
  const manifest = JSON.stringify({
    dependencies,
    allowScripts: { "@anthropic-ai/claude-code": true, "opencode-ai": true },
  });
  const stamp = join(folder, "installed");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== manifest) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), manifest);
    execFileSync("npm", ["install", "--prefix", folder, "--no-audit", "--no-fund"], { stdio: "inherit" });
    writeFileSync(stamp, manifest);
  }
}
