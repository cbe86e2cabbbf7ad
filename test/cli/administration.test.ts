import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Client } from "../../cli/client.ts";
import { readCredential } from "../../cli/credential.ts";
import { migrate } from "../../cli/local/migrate.ts";
import { table } from "../../cli/output.ts";
import { Agent, type Simulator, startSimulator } from "../../simulator/index.ts";
import { trimtab } from "../support/command.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { scratchFolder } from "../support/scratch.ts";

let sim: Simulator;
let gateway: Gateway;
beforeAll(async () => {
  sim = await startSimulator();
  gateway = await startGateway({ upstream: sim.url });
});
afterAll(() => Promise.all([gateway.stop(), sim.stop()]));

const as = (key: string) => (line: string, input?: string) =>
  trimtab(line.split(" "), { gateway: { url: gateway.url, key }, input });
const operator = (line: string) => as(gateway.admin)(line);
const json = ({ stdout }) => JSON.parse(stdout);
const statusWith = async (token: string) => (await gateway.api("GET", "/api/me", { token })).status;

test("an operator goes from nothing to a teammate's key, and back", async () => {
  expect(json(await operator("tenants create Acme --id acme --json")).id).toBe("acme");
  expect(await operator("keys list")).toMatchObject({ code: 2, stderr: expect.stringContaining("--tenant") });

  const created = await operator(
    "keys create laptop --tenant acme --email sam@example.com --budget-usd 50 --expires 90d",
  );
  expect(created.stdout).toMatch(/^tt_\w+\n$/);
  const key = created.stdout.trim();
  const [{ id, budgetUsd, expiresAt }] = json(await as(key)("keys list --json"));
  expect(budgetUsd).toBe(50);
  expect((Date.parse(expiresAt) - Date.now()) / 86_400_000).toBeCloseTo(90, 1);

  const changed = await operator(
    `keys update ${id} --tenant acme --budget-usd none --models claude-*,gpt-5.5 --json`,
  );
  expect(json(changed)).toMatchObject({ budgetUsd: null, models: ["claude-*", "gpt-5.5"], expiresAt });

  const next = (await operator(`keys rotate ${id} --tenant acme --overlap 0`)).stdout.trim();
  expect([await statusWith(key), await statusWith(next)]).toEqual([401, 200]);

  expect((await operator("people remove sam@example.com --tenant acme --yes")).code).toBe(0);
  expect(await statusWith(next)).toBe(401);

  expect(await operator("tenants delete acme")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--yes"),
  });
  expect((await operator("tenants delete acme --yes")).code).toBe(0);
  expect((await gateway.api("GET", "/api/tenants/acme")).status).toBe(404);
});

test("policy is set and unset field by field, and paused by compressor", async () => {
  const admin = as((await gateway.newTenant()).key);
  const set = await admin(
    "policy set mode=aggressive folds=false protectedTools=Read,Grep compactAt=0.5 --json",
  );
  expect(json(set).overrides).toEqual({
    mode: "aggressive",
    folds: false,
    protectedTools: ["Read", "Grep"],
    compactAt: 0.5,
  });

  const { stdout } = await admin("policy unset mode");
  expect(stdout).toMatch(/^mode +lossless$/m);
  expect(stdout).toMatch(/^protectedTools +yes +Read,Grep$/m);

  expect(await admin("policy set mood=happy")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("The names are: mode"),
  });
  expect((await admin("pause --compressor log")).stdout).toContain("with these paused: log");
});

test("a credential is stored from standard input and never shown", async () => {
  const { stdout } = await as((await gateway.newTenant()).key)(
    "upstreams set anthropic --credential-file -",
    "sk-made-up\n",
  );
  expect(stdout).toMatch(/^anthropic +anthropic +\S+ +key$/m);
  expect(stdout).not.toContain("sk-made-up");
});

test.each([
  ["a key with CRLF and a byte-order mark", "\uFEFFsk-a\r\n", { type: "key", key: "sk-a" }],
  ["a key in UTF-16", Buffer.from("\uFEFFsk-a\r\n", "utf16le"), { type: "key", key: "sk-a" }],
  ["a key in quotes", '"sk-a"\n', { type: "key", key: "sk-a" }],
  ["a line of .env", "OPENAI_API_KEY=sk-a\n", { type: "key", key: "sk-a" }],
  ["a line of a profile", "export OPENAI_API_KEY='sk-a'\n", { type: "key", key: "sk-a" }],
  ["a key in base64", "ABSKQUJD==", { type: "key", key: "ABSKQUJD==" }],
  [
    "AWS's export",
    '{"Version":1,"AccessKeyId":"A","SecretAccessKey":"S"}',
    { type: "aws", accessKeyId: "A", secretAccessKey: "S" },
  ],
  [
    "Google's key file",
    '{"type":"service_account","client_email":"a@example.com","private_key":"P","project_id":"p"}',
    { type: "service_account", clientEmail: "a@example.com", privateKey: "P" },
  ],
])("a credential file is read as people have it: %s", async (_, contents, expected) => {
  const file = join(scratchFolder(), "credential");
  writeFileSync(file, contents);
  expect(await readCredential(file)).toEqual(expected);
});

test("a key typed in place of the credential file is not repeated", async () => {
  await expect(readCredential("sk-made-up")).rejects.toThrow(
    /^Cannot read the credential file: ENOENT: no such file or directory\.$/,
  );
});

test("the exit code tells a refused key from an absent gateway", async () => {
  const denied = await as("tt_unknown")("keys list --json");
  expect(denied).toMatchObject({ code: 3, stdout: "" });
  expect(JSON.parse(denied.stderr).error.code).toBe("invalid_key");
  const absent = await trimtab(["doctor"], { gateway: { url: "http://127.0.0.1:2", key: gateway.key } });
  expect(absent).toMatchObject({ code: 4, stdout: expect.stringMatching(/^fail +gateway +Cannot reach/) });
});

test("the doctor tries compression and finds a mistaken shell", async () => {
  const env = { ANTHROPIC_BASE_URL: `${gateway.url}/v1` };
  const { code, stdout } = await trimtab(["doctor"], { gateway, env });
  expect(stdout).toMatch(/^ok +compression +.*came back exactly$/m);
  expect(stdout).toMatch(/^warn +shell +ANTHROPIC_BASE_URL must not end in \/v1/m);
  expect(code).toBe(0);
});

test("the doctor warns when a paused compressor leaves its sample whole", async () => {
  const { id, key } = await gateway.newTenant({ policy: { mode: "balanced" } });
  await gateway.api("PATCH", `/api/tenants/${id}/pause`, { body: { compressors: ["log"] } });
  expect((await as(key)("doctor")).stdout).toMatch(/^warn +compression +.*look for a pause/m);
});

test("a retrieval that finds nothing fails, and prints no text", async () => {
  const text = Array.from({ length: 400 }, (_, n) => `09:00:00 INFO served order ${n}\n`).join("");
  const { body } = await gateway.api("POST", "/api/compress", { token: gateway.key, body: { text } });
  expect(await as(gateway.key)(`retrieve ${body.ref} --lines 900`)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("only 400 lines"),
  });
});

test("usage is shown and exported, and an unknown price is not shown as zero", async () => {
  const { key } = await gateway.newTenant();
  for (const model of ["claude-sonnet-5-5", "unlisted"]) {
    await new Agent({ protocol: "anthropic", baseUrl: gateway.url, key, model }).say("Hello.");
  }
  await gateway.settled();
  const { stdout } = await as(key)("usage --by model");
  expect(stdout).toMatch(/^claude-sonnet-5-5 +1 +\$0\.0+[1-9]/m);
  expect(stdout).toMatch(/^unlisted +1 +unknown/m);
  const rows = (await as(key)("usage --export jsonl")).stdout.trim().split("\n");
  expect(rows.map((row) => JSON.parse(row).model).sort()).toEqual(["claude-sonnet-5-5", "unlisted"]);
});

test("usage is grouped and filtered by tag, and totalled by session", async () => {
  const { key: admin } = await gateway.newTenant();
  const tagged = (await as(admin)("keys create ci --tags team=search")).stdout.trim();
  const ask = (key, headers) =>
    new Agent({ protocol: "anthropic", baseUrl: gateway.url, key, headers }).say("Hello.");
  await ask(tagged, { "x-trimtab-tags": "pr=41", "x-trimtab-session": "nightly" });
  await ask(tagged, { "x-trimtab-tags": "pr=41" });
  await ask(admin, { "x-trimtab-tags": "pr=42", "x-trimtab-session": "nightly" });
  await gateway.settled();
  const [byTag, bySession] = await Promise.all(
    ["usage --by tag:pr --tags team=search", "usage --session nightly"].map((line) => as(admin)(line)),
  );
  expect(byTag.stdout).toMatch(/^TAG:PR .*\n41 +2 +\$.*\n$/);
  expect(bySession.stdout).toMatch(/^Total +2 +\$/m);
});

test("migrations are applied once, and a newer version's state is refused", async () => {
  await migrate(gateway.db);
  await gateway.db.exec("INSERT INTO d1_migrations (name) VALUES ('9999_future.sql')");
  await expect(migrate(gateway.db)).rejects.toThrow("written by a newer Trimtab");
});

test("a list is followed through all its pages", async () => {
  await Promise.all([gateway.newTenant(), gateway.newTenant()]);
  const { items } = (await gateway.api("GET", "/api/tenants")).body;
  expect(await new Client(gateway.url, gateway.admin).all("GET /api/tenants", { limit: 1 })).toEqual(items);
});

test("a name cannot command the terminal or forge a row", () => {
  expect(table([["a\u001b[2J\nb", 1]])).toBe("a\\u001b[2J\\u000ab  1");
});
