import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { Client } from "../../cli/client.ts";
import { spawnTrimtab, trimtab, whenReady } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";

const started = [];
afterEach(() => {
  for (const child of started.splice(0)) child.kill();
});

async function serve(state: string, ...options: string[]) {
  const child = spawnTrimtab([
    "serve",
    "--port",
    "0",
    "--state",
    state,
    "--upstream",
    "http://127.0.0.1:1",
    ...options,
  ]);
  started.push(child);
  const stop = async (signal) => {
    child.kill(signal);
    return (await once(child, "exit"))[0];
  };
  return { ...(await whenReady(child)), stop };
}

test("the local gateway keeps its key, its token and its data across a restart", async () => {
  const state = scratchFolder();
  const first = await serve(state);
  const setClock = ({ url }, now) =>
    fetch(`${url}/__clock`, { method: "POST", body: JSON.stringify({ now }) });
  expect((await setClock(first, 0)).ok).toBe(false);
  expect(first.lines.map((line) => line.split(":")[0])).toEqual(["key", "admin", "ready"]);
  expect(first.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(await new Client(first.url, first.key).call("GET /api/me")).toMatchObject({
    tenantId: "local",
    role: "admin",
    policy: { mode: "balanced" },
  });
  expect(statSync(join(state, "gateway.json")).mode & 0o077).toBe(0);

  // Other commands find it through its state alone.
  expect((await trimtab(["tenants", "create", "Second", "--state", state])).code).toBe(0);
  const elsewhere = await trimtab(["tenants", "list", "--state", state, "--url", "http://127.0.0.1:2"]);
  expect(elsewhere.stderr).toContain("No key for http://127.0.0.1:2");

  const { port } = new URL(first.url);
  const [samePort, sameState] = await Promise.all([
    trimtab(["serve", "--port", port, "--state", scratchFolder()]),
    trimtab(["serve", "--port", "0", "--state", state]),
  ]);
  expect(samePort).toMatchObject({ code: 1, stderr: expect.stringContaining(`Port ${port} is in use`) });
  expect(sameState).toMatchObject({ code: 1, stderr: expect.stringContaining("is using it") });

  expect(await first.stop("SIGTERM")).toBe(0);
  await expect(fetch(`${first.url}/healthz`)).rejects.toThrow();

  // As an editor on Windows would save it.
  const file = join(state, "gateway.json");
  writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  const second = await serve(state, "--manual-clock");
  expect(await (await setClock(second, Date.UTC(2031, 0, 1))).json()).toEqual({ next: null });
  expect((await setClock(second, "noon")).status).toBe(400);
  const created = await new Client(second.url, second.key).call("POST /api/tenants/{tenantId}/keys", {
    tenantId: "local",
    body: { name: "later" },
  });
  expect(created.createdAt).toBe("2031-01-01T00:00:00.000Z");
  expect([second.key, second.admin]).toEqual([first.key, first.admin]);
  expect(await new Client(second.url, second.admin).all("GET /api/tenants")).toHaveLength(2);
  expect(await second.stop("SIGINT")).toBe(0);
});

test("damaged state is reported without its secrets, and left as it is", async () => {
  const file = join(scratchFolder(), "gateway.json");
  writeFileSync(file, '{"secret": hunter2');
  const { code, stderr } = await trimtab(["serve", "--port", "0", "--state", join(file, "..")]);
  expect(code).toBe(1);
  expect(stderr).toContain(`${file} is unreadable`);
  expect(stderr).not.toContain("hunter2");
  expect(readFileSync(file, "utf8")).toBe('{"secret": hunter2');
});

test.each([
  ["serve --port 70000", "from 0 to 65535"],
  ["serve --upstream localhost:9000", "Expected an address"],
  ["usage --from 2027-02-31", "Expected a day"],
  ["deploy --dry-run --name ../elsewhere", "lower-case letters"],
  ["wrap claude -p hello", "after --"],
])("`%s` is a usage error", async (line, message) => {
  expect(await trimtab(line.split(" "))).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
