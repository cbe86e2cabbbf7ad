import { join } from "node:path";
import { expect, test } from "vitest";
import { loadedTools, promptTokens } from "../../../simulator/index.ts";
import { SET_UP_ONLY } from "./clients.ts";
import { useRig } from "./rig.ts";

const rig = useRig();

test("opencode completes a task with one of a local MCP server's eighty tools, which were deferred", async () => {
  const command = [process.execPath, join(import.meta.dirname, "mcp-server.ts")];
  const config = JSON.stringify({ mcp: { company: { type: "local", command } } });
  const requests = await rig.afterSetup(
    "opencode",
    "How much was that bill?",
    [
      { calls: [{ name: "trimtab_find_tools", input: { query: "get an invoice" } }] },
      (seen) => ({ calls: [{ name: seen.latest[0].loads[0].name, input: { id: "in_7" } }] }),
      { calls: [SET_UP_ONLY.opencode.shell("echo noted")] },
      { text: "It was 4217 cents." },
    ],
    { ".config/opencode/opencode.json": config },
  );

  const [first, , third] = requests;
  const deferred = first.seen.tools.filter((tool) => tool.deferred).map(({ name }) => name);
  expect(deferred).toEqual(Array(80).fill(expect.stringMatching(/^company_/)));
  expect(loadedTools(first.seen).map(({ name }) => name)).toEqual(
    expect.arrayContaining(["bash", "read", "edit"]),
  );
  expect(third.seen.latest[0].text).toBe("get_invoice found in_7: 4217 cents");
  for (const [i, request] of requests.slice(1).entries()) expect(request.extends).toBe(requests[i].index);
  expect(third.usage.cacheRead).toBeGreaterThan(promptTokens(first.usage) * 0.9);

  const { servers } = await rig.get("/api/usage/tool-costs");
  expect(servers).toContainEqual(
    expect.objectContaining({ server: "company", tools: 80, calls: 1, deferredShare: 1 }),
  );
  expect((await rig.get("/api/usage")).totals.deferredTools.savedUsd).toBeGreaterThan(0);
});
