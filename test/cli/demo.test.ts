import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { spawnTrimtab } from "../support/command.ts";

describe("trimtab demo", () => {
  const child = spawnTrimtab(["demo", "--port", "0"]);
  let printed = "";
  beforeAll(async () => {
    for await (const chunk of child.stdout.iterator({ destroyOnReturn: false })) {
      printed += chunk;
      if (printed.includes("Ctrl-C")) return;
    }
    throw new Error(`The demo ended early:\n${await text(child.stderr)}`);
  });
  afterAll(() => child.kill());

  const request = () => {
    const [, url, key, file] = /curl -si (\S+) .*"x-trimtab-key: (\w+)".*"@(.*)"/.exec(printed);
    return { url, key, file };
  };
  const bills = () => /^all +(\d+) +\$([\d.]+) +\$([\d.]+) +\S+ +(\d+)$/m.exec(printed).slice(1).map(Number);

  it("prints both bills, with a retrieval and a loss, and says that the provider is simulated", () => {
    const [, direct, through, retrievals] = bills();
    expect(through).toBeLessThan(direct);
    expect(retrievals).toBeGreaterThan(0);
    expect(printed).toMatch(/^support bot .* -[\d.]+%/m);
    expect(printed).toContain("the provider is simulated");
  });

  it("ends at a dashboard whose ledger agrees with the provider's two bills", async () => {
    const [, link, token] = /(\S+\/dashboard)\n +Sign in with the key (\w+)/.exec(printed);
    const [requests, direct, through] = bills();
    const headers = { authorization: `Bearer ${token}` };
    const totals = async () => (await (await fetch(new URL("/api/usage", link), { headers })).json()).totals;
    await expect.poll(totals, { timeout: 10_000 }).toMatchObject({ requests });
    expect((await totals()).costUsd).toBeCloseTo(through, 3);
    expect(Math.abs((await totals()).savedShare - (1 - through / direct))).toBeLessThan(0.02);
    expect((await fetch(link)).status).toBe(200);
  });

  it("offers a request whose reply shows the view", async () => {
    const { url, key, file } = request();
    const headers = { "x-api-key": "demo", "x-trimtab-key": key };
    const response = await fetch(url, { method: "POST", headers, body: await readFile(file) });
    const [reply] = (await response.json()).content;
    expect(reply.text).toMatch(/\[trimtab: this view omits .* ref=r\d+\][\s\S]*deadlock detected/);
  });

  it("leaves nothing behind when it is stopped", async () => {
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([0, null]);
    expect(existsSync(request().file)).toBe(false);
  });
});
