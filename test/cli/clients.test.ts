// What `wrap` hands to a client, seen by a stand-in. test/e2e/clients runs the real ones.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "smol-toml";
import { afterAll, beforeAll, expect, test } from "vitest";
import { trimtab } from "../support/command.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { scratchFolder } from "../support/scratch.ts";

const STAND_IN = `#!${process.execPath}
const args = process.argv.slice(2);
const file = args[0] === "--settings" ? args[1] : process.env.AIDER_MODEL_SETTINGS_FILE;
console.log(JSON.stringify({ args, env: process.env, file: file && require("node:fs").readFileSync(file, "utf8") }));
process.exit(7);`;

const bin = scratchFolder();
let gateway: Gateway;
let stored: { url: string; key: string };

beforeAll(async () => {
  for (const name of ["claude", "codex", "gemini", "aider"])
    writeFileSync(join(bin, name), STAND_IN, { mode: 0o755 });
  gateway = await startGateway();
  const { id, key } = await gateway.newTenant();
  for (const name of ["anthropic", "openai", "gemini"]) {
    const body = { credential: { type: "key", key: "sk-made-up" } };
    await gateway.api("PUT", `/api/tenants/${id}/upstreams/${name}`, { body });
  }
  stored = { url: gateway.url, key };
});
afterAll(() => gateway.stop());

/** Each start of a client has an id of its own, at the end of its headers. */
function withoutRun(headers: string): string {
  const [rest, id] = headers.split(/[,\n]x-trimtab-run: /);
  expect(id).toMatch(/^[\w-]{36}$/);
  return rest;
}

async function wrap(args: string[], through, env = {}) {
  const { code, stdout, stderr } = await trimtab(["wrap", ...args], {
    gateway: through,
    env: { PATH: bin, ...env },
  });
  expect({ code, stderr }).toEqual({
    code: 7,
    stderr: expect.stringMatching(/^(Trimtab: You.* pays? for .*\n)+$/),
  });
  return { ...JSON.parse(stdout), stderr };
}

function homeWith(name: string, contents: string) {
  const HOME = scratchFolder();
  mkdirSync(dirname(join(HOME, name)));
  writeFileSync(join(HOME, name), contents);
  return HOME;
}

test("Claude Code gets the key, its lost settings and its own arguments, but no operator token", async () => {
  const own = ["-p", "a $b; 'c'", "--json", "--key", "--help"];
  const { args, env } = await wrap(["claude", "--", ...own], stored, {
    ANTHROPIC_API_KEY: "sk-own",
    TRIMTAB_ADMIN_TOKEN: gateway.admin,
  });
  expect(args).toEqual(own);
  expect(env).toMatchObject({
    ANTHROPIC_BASE_URL: gateway.url,
    ANTHROPIC_AUTH_TOKEN: stored.key,
    ENABLE_TOOL_SEARCH: "true",
  });
  expect(env).not.toHaveProperty("ANTHROPIC_API_KEY");
  expect(env).not.toHaveProperty("TRIMTAB_ADMIN_TOKEN");
});

test("in a repository, the client names it and its branch, and never sees the remote's password", async () => {
  const cwd = scratchFolder();
  execFileSync("git", ["init", "--quiet", "--initial-branch", "fix/a,é"], { cwd });
  execFileSync("git", ["remote", "add", "fork", "https://ci:hunter2@example.com/acme/shop.git"], { cwd });
  const env = { PATH: `${bin}:${process.env.PATH}`, GEMINI_CLI_CUSTOM_HEADERS: "x-trimtab-branch: stale" };
  const { stdout } = await trimtab(["wrap", "gemini"], { gateway: stored, env, cwd });
  expect(withoutRun(JSON.parse(stdout).env.GEMINI_CLI_CUSTOM_HEADERS)).toBe(
    "x-trimtab-repo: example.com%2Facme%2Fshop,x-trimtab-branch: fix%2Fa%2C%C3%A9",
  );
  expect(stdout).not.toContain("hunter2");
});

test("with no stored credential, Claude Code keeps its own login, headers and choices", async () => {
  const theirs = { ANTHROPIC_API_KEY: "sk-own", ENABLE_TOOL_SEARCH: "auto" };
  const { env } = await wrap(["claude", "--mode", "shadow"], gateway, {
    ...theirs,
    ANTHROPIC_CUSTOM_HEADERS: "x-team: a",
  });
  expect(env).toMatchObject(theirs);
  expect(withoutRun(env.ANTHROPIC_CUSTOM_HEADERS)).toBe(
    `x-team: a\nx-trimtab-key: ${gateway.key}\nx-trimtab-mode: shadow`,
  );
});

test("wrap says who will pay, and the doctor warns a subscriber", async () => {
  expect((await wrap(["claude"], stored)).stderr).toMatch(/Your team pays for anthropic.*--own-login/);
  expect((await wrap(["claude", "--own-login"], stored)).stderr).toContain("You pay for anthropic");

  const HOME = scratchFolder();
  writeFileSync(join(HOME, ".claude.json"), '{"oauthAccount": {}}');
  const { stdout } = await trimtab(["doctor"], {
    gateway: stored,
    env: { HOME, ANTHROPIC_BASE_URL: gateway.url },
  });
  expect(stdout).toMatch(/warn +upstreams +claude has a login of its own.*bills your team/);
  expect(stdout).not.toMatch(/codex has a login|ENABLE_TOOL_SEARCH/);
});

test("a base URL in Claude Code's settings is outranked by a file that is gone afterwards", async () => {
  const HOME = homeWith(
    ".claude/settings.json",
    '\uFEFF{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:2"}}',
  );
  const { args, file } = await wrap(["claude"], stored, { HOME });
  expect(JSON.parse(file)).toEqual({ env: { ANTHROPIC_BASE_URL: gateway.url } });
  expect(existsSync(args[1])).toBe(false);
});

test("Codex gets a provider whose key is in no argument", async () => {
  const { args, env } = await wrap(["codex", "--", "exec", "hi"], gateway, { OPENAI_API_KEY: "sk-own" });
  const config = parse(`${args[1]}\n${args[3]}`);
  expect(config.model_providers[config.model_provider]).toMatchObject({
    base_url: `${gateway.url}/v1`,
    env_key: "OPENAI_API_KEY",
    env_http_headers: { "x-trimtab-key": "TRIMTAB_KEY" },
  });
  expect(env.TRIMTAB_KEY).toBe(gateway.key);
  expect(args.join()).not.toContain(gateway.key);
});

test("Gemini CLI is moved off a Google login without a change to its files", async () => {
  const settings =
    '{ // mine\r\n"ui": {"theme": "a//b"}, "security": {"auth": {"selectedType": "oauth-personal"}}}';
  const HOME = homeWith(".gemini/settings.json", settings);
  writeFileSync(join(HOME, ".gemini/GEMINI.md"), "Be brief.");
  const { env } = await wrap(["gemini"], stored, { HOME });

  const read = (home, name) => readFileSync(join(home, ".gemini", name), "utf8");
  expect(JSON.parse(read(env.GEMINI_CLI_HOME, "settings.json"))).toEqual({
    ui: { theme: "a//b" },
    security: { auth: { selectedType: "gemini-api-key" } },
  });
  expect(read(env.GEMINI_CLI_HOME, "GEMINI.md")).toBe("Be brief.");
  expect(read(HOME, "settings.json")).toBe(settings);
  expect(readdirSync(HOME, { recursive: true })).toHaveLength(3);
});

test("aider sends the key beside its own through a model settings file", async () => {
  const { env, file } = await wrap(["aider"], gateway);
  expect(env).toMatchObject({ ANTHROPIC_API_BASE: gateway.url, OPENAI_API_BASE: `${gateway.url}/v1` });
  expect(file).toContain(`extra_headers: {"x-trimtab-key":"${gateway.key}","x-trimtab-run":`);
});

test("no client is started with the operator token, and a missing one is named", async () => {
  const asOperator = await trimtab(["wrap", "claude", "--key", gateway.admin], {
    gateway,
    env: { PATH: bin },
  });
  expect(asOperator).toMatchObject({ code: 3, stdout: "" });
  const missing = await trimtab(["wrap", "codex"], { gateway, env: { PATH: scratchFolder() } });
  expect(missing).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("codex: it is not on your PATH"),
  });
});

test("managed settings hold nobody's key", async () => {
  const { stdout } = await trimtab(["setup", "claude", "--managed", "--json"], { gateway });
  expect(JSON.parse(JSON.parse(stdout)[0].text).env.ANTHROPIC_BASE_URL).toBe(gateway.url);
  expect(stdout).not.toContain(gateway.key);
});

test("Codex's managed settings are TOML that names the key's variable", async () => {
  const { stdout } = await trimtab(["setup", "codex", "--managed", "--json"], { gateway: stored });
  expect(parse(JSON.parse(stdout)[0].text).model_providers.trimtab).toMatchObject({
    base_url: `${gateway.url}/v1`,
    env_key: "TRIMTAB_KEY",
  });
  expect(stdout).not.toContain(stored.key);
});

test("settings can be printed with no gateway, and never hold the operator token", async () => {
  const env = { TRIMTAB_ADMIN_TOKEN: gateway.admin };
  const { stdout } = await trimtab(["setup", "codex", "--url", "http://127.0.0.1:2"], { env });
  expect(stdout).toContain('base_url = "http://127.0.0.1:2/v1"');
  expect(stdout).toContain("export TRIMTAB_KEY='YOUR_TRIMTAB_KEY'");
});
