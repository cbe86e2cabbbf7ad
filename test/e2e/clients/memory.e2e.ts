// What only the real clients can show: the logs that they write, and how they name themselves over MCP.
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { trimtab } from "../../support/command.ts";
import { CLIENTS } from "./clients.ts";
import { useRig } from "./rig.ts";

const rig = useRig();
const turnOn = (settings) =>
  rig.gateway.api("PATCH", `/api/tenants/${rig.tenant.id}/settings`, { body: settings });

test.each(Object.entries(CLIENTS))(
  "%s teaches the same lesson through its log and through the gateway",
  async (name, client) => {
    await turnOn({ learn: true });
    const { cwd, start } = rig.session(name);
    const commands = ["nod --version", "node --version", "printenv HOME"];
    const requests = await start("Check the version.", [
      ...commands.map((command) => ({ calls: [client.shell(command)] })),
      { text: "Checked." },
    ]);
    await rig.gateway.settled();

    const HOME = requests.at(-1).seen.latest[0].text.match(/\/\S*trimtab-\w+/)[0];
    const project = basename(cwd).toLowerCase();
    const gateway = { url: rig.gateway.url, key: rig.tenant.key };
    for (const source of [[], ["--gateway"]]) {
      const { stdout, stderr } = await trimtab(
        ["learn", "--all", "--json", "--project", project, ...source],
        { gateway, env: { HOME, TRIMTAB_STATE: join(HOME, ".trimtab") } },
      );
      expect(stderr).not.toContain("Skipped");
      expect(JSON.parse(stdout).rules, `${source} ${stderr}`).toMatchObject([
        { text: "Run `node`, not `nod`.", failures: 1 },
      ]);
    }
  },
);

test("a fact saved by Claude Code is recalled by Codex and Gemini CLI", async () => {
  await turnOn({ memory: true });
  const url = `${rig.gateway.url}/mcp?project=shop`;
  const headers = { Authorization: `Bearer ${rig.tenant.key}` };
  const toolOf = (seen, name) => seen.tools.find((tool) => tool.name.endsWith(name))?.name;

  const claude = {
    ".claude.json": JSON.stringify({ mcpServers: { trimtab: { type: "http", url, headers } } }),
    ".claude/settings.json": JSON.stringify({ permissions: { allow: ["mcp__trimtab"] } }),
  };
  await rig.session("claude", { files: claude }).start("Remember.", [
    { calls: [{ name: "ToolSearch", input: { query: "trimtab_remember" } }] },
    {
      calls: [{ name: "mcp__trimtab__trimtab_remember", input: { text: "Releases are cut on Tuesdays." } }],
    },
    { text: "Saved." },
  ]);

  const codex = {
    ".codex/config.toml": `${CLIENTS.codex.files[".codex/config.toml"]}
[mcp_servers.trimtab]
url = "${url}"
bearer_token_env_var = "MCP_KEY"
`,
  };
  const script = 'text(await tools.mcp__trimtab__trimtab_recall({query: "release"}));';
  const [, byCodex] = await rig
    .session("codex", { files: codex, env: { MCP_KEY: rig.tenant.key } })
    .start("Recall.", [{ calls: [{ name: "exec", input: script }] }, { text: "Recalled." }]);

  const settings = {
    ...JSON.parse(CLIENTS.gemini.files[".gemini/settings.json"]),
    mcpServers: { trimtab: { httpUrl: url, headers } },
  };
  const [, byGemini] = await rig
    .session("gemini", { files: { ".gemini/settings.json": JSON.stringify(settings) } })
    .start("Recall.", [
      (seen) => ({ calls: [{ name: toolOf(seen, "trimtab_recall"), input: { query: "release" } }] }),
      { text: "Recalled." },
    ]);

  for (const { seen } of [byCodex, byGemini])
    expect(seen.latest[0].text).toMatch(/\(admin, claude-code, [\d-]+\): Releases are cut on Tuesdays/);
});
