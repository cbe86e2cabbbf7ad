// How `wrap` gives each agent its settings for one run.
import { existsSync, lstatSync, readdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { aiderModelSettings, aiderVariables } from "../../src/recipes/aider.ts";
import { addressing, credentials, RESTORED } from "../../src/recipes/claude.ts";
import { codexProvider } from "../../src/recipes/codex.ts";
import { API_KEY_AUTH, geminiVariables } from "../../src/recipes/gemini.ts";
import type { Variables } from "../../src/recipes/recipe.ts";
import type { Routes } from "../../src/recipes/route.ts";
import { writePrivateFile } from "../private-file.ts";
import { claudeVariables, settingsIn } from "./settings.ts";

interface Launch {
  env: Variables;
  /** Put before the user's own arguments. */
  args?: string[];
}

interface LaunchContext {
  routes: Routes;
  /** Writes a private file that lasts as long as the client runs, and returns its path. */
  temporaryFile(name: string, contents: string): string;
  stateFolder: string;
}

function claude({ routes, temporaryFile }: LaunchContext): Launch {
  const route = routes("anthropic");
  const inSettings = claudeVariables();
  const theirs = { ...process.env, ...inSettings };
  const required = { ...addressing(route), ...credentials(route, theirs) };
  const restored = Object.entries(RESTORED).filter(([name]) => theirs[name] === undefined);
  const env = { ...Object.fromEntries(restored), ...required };

  const overridden = Object.entries(required).filter(([name]) => name in inSettings);
  if (overridden.length === 0) return { env };
  // Only --settings outranks those files. It gets a file, because arguments are visible to other users.
  const settings = { env: Object.fromEntries(overridden.map(([name, value]) => [name, value ?? ""])) };
  return { env, args: ["--settings", temporaryFile("settings.json", JSON.stringify(settings))] };
}

/** A TOML value on one line. JSON's strings and booleans are also TOML's. */
function inline(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, inner]) => `${name}=${inline(inner)}`)}}`;
}

function codex({ routes }: LaunchContext): Launch {
  const route = routes("openai");
  // Not "trimtab": overrides are merged into what `setup` may have put in config.toml under that name.
  const name = "trimtab-wrap";
  return {
    env: { TRIMTAB_KEY: route.key },
    args: ["-c", `model_provider="${name}"`, "-c", `model_providers.${name}=${inline(codexProvider(route))}`],
  };
}

/**
 * Only a settings file can choose the kind of login. If the user's chooses another, the client gets a
 * second home: a changed copy of that file, and links to everything beside it.
 */
function homeWithApiKeyAuth(stateFolder: string): Variables {
  const theirs = join(process.env.GEMINI_CLI_HOME ?? homedir(), ".gemini");
  const settings = settingsIn(join(theirs, "settings.json")) ?? {};
  if (settings.security?.auth?.selectedType === API_KEY_AUTH.selectedType) return {};

  const home = join(stateFolder, "gemini");
  const ours = join(home, ".gemini");
  const security = { ...settings.security, auth: { ...settings.security?.auth, ...API_KEY_AUTH } };
  writePrivateFile(join(ours, "settings.json"), { ...settings, security });
  for (const name of existsSync(theirs) ? readdirSync(theirs) : []) {
    if (!lstatSync(join(ours, name), { throwIfNoEntry: false }))
      symlinkSync(join(theirs, name), join(ours, name));
  }
  return { GEMINI_CLI_HOME: home };
}

function gemini({ routes, stateFolder }: LaunchContext): Launch {
  const variables = geminiVariables(routes("gemini"), process.env.GEMINI_CLI_CUSTOM_HEADERS);
  return { env: { ...variables, ...homeWithApiKeyAuth(stateFolder) } };
}

function aider({ routes, temporaryFile }: LaunchContext): Launch {
  const settings = aiderModelSettings(routes);
  const file = settings && { AIDER_MODEL_SETTINGS_FILE: temporaryFile("models.yml", settings) };
  return { env: { ...aiderVariables(routes), ...file } };
}

export const LAUNCHERS = { claude, codex, gemini, aider };
