// The ways of pointing a real client at the gateway, and of paying. Every key and token here is made up.
import { describe, expect, test } from "vitest";
import { CLIENTS, SET_UP_ONLY } from "./clients.ts";
import { useRig } from "./rig.ts";

const rig = useRig();
const HELLO = [{ text: "Hello back." }];

async function subscriptionRequests() {
  await rig.gateway.settled();
  return (await rig.gateway.api("GET", "/api/usage", { token: rig.tenant.key })).body.totals.subscription
    .requests;
}

test.each(Object.entries({ ...CLIENTS, ...SET_UP_ONLY }))(
  "%s works with the settings that setup prints",
  async (name, client) => {
    const [, { credential, seen }] = await rig.afterSetup(name, "Build.", [
      { calls: [client.shell("node build.mjs")] },
      { text: "Built." },
    ]);
    expect(credential).toBe("sk-stored");
    expect(seen.latest[0].text).toMatch(/\[trimtab: .*ref=\w+\]/);
  },
);

test.each(Object.entries(CLIENTS))("%s can use its own key", async (name, { ownKey }) => {
  const [request] = await rig.session(name, { env: ownKey, options: ["--own-login"] }).start("Hello.", HELLO);
  expect(request.credential).toBe("sk-own");
});

describe("claude", () => {
  test("goes through the gateway even if its settings name another address", async () => {
    const env = { ANTHROPIC_BASE_URL: "http://127.0.0.1:1", ANTHROPIC_API_KEY: "sk-elsewhere" };
    const files = { ".claude/settings.json": JSON.stringify({ env }) };
    const [request] = await rig.session("claude", { files }).start("Hello.", HELLO);
    expect(request.credential).toBe("sk-stored");
    expect(request.seen.tools.map(({ name }) => name)).toContain("ToolSearch");
  });

  test.each([
    [
      "bedrock",
      { AWS_REGION: "us-east-1", AWS_EC2_METADATA_DISABLED: "true" },
      "/invoke-with-response-stream",
    ],
    [
      "vertex",
      {
        CLOUD_ML_REGION: "us-east5",
        ANTHROPIC_VERTEX_PROJECT_ID: "made-up",
        METADATA_SERVER_DETECTION: "none",
      },
      ":streamRawPredict",
    ],
  ])("reaches %s with the credential that the gateway stores", async (kind, env, action) => {
    await rig.upstream(kind, {
      baseUrl: rig.sim.url,
      region: "us-east-1",
      credential: { type: "key", key: "sk-cloud" },
    });
    const session = rig.session("claude", { env, options: ["--upstream", kind] });
    const [, request] = await session.start("Build.", [
      { calls: [CLIENTS.claude.shell("node build.mjs")] },
      { text: "Built." },
    ]);
    expect(request).toMatchObject({ path: expect.stringContaining(action), credential: "sk-cloud" });
    expect(request.seen.latest[0].text).toContain("[trimtab: ");
  });

  test("runs a command in auto mode on the provider's verdict, with no call to a classifier", async () => {
    const session = rig.session("claude", { args: ["--permission-mode", "auto"] });
    const requests = await session.start("Build.", [
      { calls: [CLIENTS.claude.shell("node build.mjs")] },
      { text: "Built." },
    ]);
    expect(requests[0].json.safeguards).toMatchObject([{ type: "dangerous_tool_use" }]);
    expect(requests[1].seen.latest[0].text).toContain("[trimtab: ");
    expect(rig.sim.requests.filter(({ answer }) => answer)).toHaveLength(2);
  });

  test("keeps a subscription's token and its one-hour cache", async () => {
    const before = await subscriptionRequests();
    const env = { CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-made-up", ANTHROPIC_AUTH_TOKEN: rig.tenant.key };
    const [request] = await rig.session("claude", { env, options: ["--own-login"] }).start("Hello.", HELLO);
    expect(request.headers.authorization).toBe("Bearer sk-ant-oat01-made-up");
    expect(request.headers["anthropic-beta"]).toContain("oauth-");
    expect(request.usage.cacheWrite1h).toBeGreaterThan(0);
    expect(await subscriptionRequests()).toBe(before + 1);
  });
});

test("codex keeps its ChatGPT login", async () => {
  const before = await subscriptionRequests();
  await rig.upstream("chatgpt", { kind: "openai", baseUrl: `${rig.sim.url}/backend-api/codex` });
  const claims = {
    exp: 4e9,
    "https://api.openai.com/auth": { chatgpt_account_id: "made-up", chatgpt_plan_type: "plus" },
  };
  const token = [{ alg: "none" }, claims, {}]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const tokens = { id_token: token, access_token: token, refresh_token: "made-up", account_id: "made-up" };
  const files = {
    ".codex/config.toml": `${CLIENTS.codex.files[".codex/config.toml"]}chatgpt_base_url = "${rig.sim.url}/backend-api"`,
    ".codex/auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: new Date() }),
  };

  const session = rig.session("codex", { files, options: ["--upstream", "chatgpt"] });
  const [, request] = await session.start("Build.", [
    { calls: [CLIENTS.codex.shell("node build.mjs")] },
    { text: "Built." },
  ]);
  expect(request).toMatchObject({
    path: "/backend-api/codex/responses",
    credential: token,
    headers: { "chatgpt-account-id": "made-up" },
  });
  expect(request.seen.latest[0].text).toContain("[trimtab: ");
  expect(await subscriptionRequests()).toBe(before + 2);
});
