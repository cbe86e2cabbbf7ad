import { expect, it } from "vitest";
import { catalogueOf } from "../../cli/eval/catalogue.ts";
import { Dice, times } from "../../cli/samples.ts";
import { serversOf } from "../../src/agents/tool-names.ts";
import { withoutBraces } from "../../src/compress/globs.ts";
import { Json } from "../../src/json/node.ts";
import { deferringPays, NO_HABITS } from "../../src/planner/deferral/price.ts";
import { nameList } from "../../src/planner/tools/find.ts";
import { toolSearch } from "../../src/proxy/exchange/tool-search.ts";

const searchOf = (tools) =>
  toolSearch(tools.map((tool) => ({ name: tool.name, node: Json.parse(JSON.stringify(tool)) })));

it("any names can be read back from their list, and each finds its own tool", () => {
  const dice = new Dice("names");
  const pieces = ["mcp", "git", "Get", "a", "7", "_", "__", "-"];
  for (let run = 0; run < 100; run++) {
    const names = [...new Set(times(20, () => times(dice.between(1, 5), () => dice.pick(pieces)).join("")))];
    expect(nameList(names).split(" ").flatMap(withoutBraces).sort()).toEqual(names.toSorted());
    const search = searchOf(names.map((name) => ({ name })));
    for (const name of names) expect(search(name)).toContain(name);
  }
});

it.each([
  ["mcp__billing__{get_invoice,create_refund}", ["get_invoice", "create_refund"]],
  ["Create Refunds", ["create_refund"]],
  ["", []],
])("the query %j loads only %j", (query, names) => {
  expect(searchOf(catalogueOf(200))(query)).toEqual(names.map((name) => `mcp__billing__${name}`));
});

it("descriptions and parameters are searched, in any language and whatever shape a schema has", () => {
  const search = searchOf([
    { name: "one", description: "查询天气预报", input_schema: { properties: null } },
    {
      name: "two",
      description: null,
      parameters: { properties: { unit: { enum: ["kelvin", 3] }, odd: true } },
    },
  ]);
  expect([search("天气"), search("kelvin")]).toEqual([["one"], ["two"]]);
});

it("a tool's server is read from each client's way of naming it", () => {
  const servers = {
    mcp__my_wiki__get: "my_wiki",
    mcp_docs_read_page: "docs",
    ...{ jira_get: "jira", jira_add: "jira", jira_close: "jira" },
    ...{ get_user: undefined, get_order: undefined, get_item: undefined, web_search: undefined },
  };
  expect(serversOf(Object.keys(servers))).toEqual(Object.values(servers));
});

const proposal = {
  deferred: new Map(times(40, (n) => [`tool${n}`, 400])),
  searchToolTokens: 250,
  keptTokens: 3000,
  minimumCached: 1024,
  isOwnPreamble: false,
};
const busy = { conversations: 200, requests: 2000, coldRequests: 2, tools: [] };
const everyTool = [...proposal.deferred.keys()].map((name) => [name, 15, 200]);

it.each([
  ["as conversations usually go", {}, NO_HABITS, true],
  ["for a warm cache, if the tools are not called", {}, busy, true],
  ["for a warm cache, if each conversation calls three", {}, { ...busy, tools: everyTool }, false],
  ["if what is left is too short to cache", { minimumCached: 4096 }, NO_HABITS, false],
  ["if a long prompt would no longer be shared", { isOwnPreamble: true, keptTokens: 20_000 }, busy, false],
])("whether deferring forty tools pays, %s", (_, changes, habits, pays) => {
  const cache = { kind: "markers", read: 0.05, write: 1.25, lifetimeMs: 0 };
  expect(deferringPays({ ...proposal, ...changes }, habits, cache)).toBe(pays);
});
