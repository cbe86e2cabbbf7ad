// What the agents' own files say. Nothing here changes them.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Variables } from "../../src/recipes/recipe.ts";

/** A client's settings file, or nothing if it is missing or unreadable: the client reports that itself. */
// biome-ignore lint/suspicious/noExplicitAny: another program's settings, read with optional chaining.
export function settingsIn(file: string): any {
  try {
    const text = readFileSync(file, "utf8").replace(/^\uFEFF/, "");
    // Comments go, but not what only looks like one inside a string.
    return JSON.parse(text.replace(/("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g, "$1"));
  } catch {
    return undefined;
  }
}

/** The `env` of the user's settings files, which Claude Code puts over its real environment. */
export function claudeVariables(): Variables {
  const files = [
    join(process.env.CLAUDE_CONFIG_DIR ?? join(homedir(), ".claude"), "settings.json"),
    ".claude/settings.json",
    ".claude/settings.local.json",
  ];
  return Object.assign({}, ...files.map((file) => settingsIn(file)?.env));
}

/** The agents that are signed in by themselves, by the upstream that each calls. No token is read. */
export function signedInAgents(): Record<string, string | false> {
  const {
    CLAUDE_CODE_OAUTH_TOKEN,
    CLAUDE_CONFIG_DIR = homedir(),
    CODEX_HOME = join(homedir(), ".codex"),
  } = process.env;
  const account = settingsIn(join(CLAUDE_CONFIG_DIR, ".claude.json"))?.oauthAccount;
  return {
    anthropic: Boolean(CLAUDE_CODE_OAUTH_TOKEN || account) && "claude",
    openai: existsSync(join(CODEX_HOME, "auth.json")) && "codex",
  };
}
