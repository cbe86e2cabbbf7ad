// What deferring tools saves on the simulator's bill, and how well the search finds them.
// Both sides go through the gateway in `balanced`, so only `deferTools` differs between them.
// Usage: node bench/tools.ts
import { catalogueOf } from "../cli/eval/catalogue.ts";
import { Agent, loadedTools, type Script, startSimulator, type Tool } from "../simulator/index.ts";
import { Json } from "../src/json/node.ts";
import { ratesFor } from "../src/prices/index.ts";
import { toolSearch } from "../src/proxy/exchange/tool-search.ts";
import { startGateway } from "../test/support/gateway.ts";
import { PARAPHRASES } from "./tool-queries.ts";

const MODELS = { anthropic: "claude-sonnet-5-5", responses: "gpt-6.1-sol" } as const;
const CORE: Tool[] = ["bash", "read", "edit", "grep"].map((name) => ({
  name,
  description: `Runs ${name} in the workspace and returns what it prints. `.repeat(15),
}));
const SYSTEM = "Keep changes small, and run the tests. ".repeat(300);
/** The model needs a catalogue tool that it has not used yet on its second turn, and then on every fifth. */
const NEW_TOOL_EVERY = 5;
const REASONING = "The next step follows from what the last result showed. ".repeat(12);
const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

const sim = await startSimulator({
  keep: 1,
  rates: (model, promptTokens) => ratesFor(model, { promptTokens }),
});
const gateway = await startGateway({ upstream: sim.url });

/** The model searches by words, which loads five tools where a name would load one. */
function modelFor(tools: Tool[], turn: number, isLast: boolean, offset: number): Script {
  const wanted = turn % NEW_TOOL_EVERY === 1 ? tools[(offset + turn * 7) % tools.length] : undefined;
  return (seen) => {
    if (isLast) return { text: REASONING };
    if (!wanted || loadedTools(seen).some(({ name }) => name === wanted.name))
      return { text: REASONING, calls: [{ name: wanted?.name ?? "bash", input: { id: String(turn) } }] };
    return {
      calls: [{ name: "trimtab_find_tools", input: { query: wanted.name.slice(5).replace(/_+/g, " ") } }],
    };
  };
}

/** The bill of a conversation that finds nothing cached, and of a colleague's that follows it at once. */
async function bills(
  protocol: keyof typeof MODELS,
  tools: Tool[],
  turns: number,
  deferTools: boolean,
): Promise<number[]> {
  const tenant = await gateway.newTenant({
    policy: { mode: "balanced", folds: false, keepWarm: false, deferTools },
  });
  const key = `sk-${crypto.randomUUID()}`;
  const each: number[] = [];
  for (const offset of [0, 3]) {
    const before = sim.bill(key).usd;
    const client = { protocol, model: MODELS[protocol], key, baseUrl: gateway.url };
    const agent = new Agent({
      ...client,
      headers: { "x-trimtab-key": tenant.key },
      system: SYSTEM,
      tools: [...CORE, ...tools],
    });
    agent.user(`Do task ${offset}.`);
    for (let turn = 0; turn < turns; turn++) {
      sim.options.reply = modelFor(tools, turn, turn === turns - 1, offset);
      const { calls } = await agent.step();
      const lines = Array.from(
        { length: 30 },
        (_, line) => `const rate${turn}x${line} = base(${turn * 991 + line});`,
      );
      if (calls.length > 0) agent.answer(lines.join("\n"));
    }
    each.push(sim.bill(key).usd - before);
  }
  return each;
}

console.log(
  "| Model | Tools | Turns | Saved, cache cold | Saved, colleague's cache warm |\n|---|--:|--:|--:|--:|",
);
for (const protocol of ["anthropic", "responses"] as const) {
  for (const count of [10, 40, 200]) {
    for (const turns of [3, 10, 30]) {
      const whole = await bills(protocol, catalogueOf(count), turns, false);
      const deferred = await bills(protocol, catalogueOf(count), turns, true);
      const saved = whole.map((usd, i) => percent(1 - (deferred[i] ?? 0) / usd));
      console.log(`| ${MODELS[protocol]} | ${count} | ${turns} | ${saved.join(" | ")} |`);
    }
  }
}
await Promise.all([gateway.stop(), sim.stop()]);
if (sim.totals.rejected + sim.totals.edited > 0)
  throw new Error(`The provider saw ${JSON.stringify(sim.totals)}.`);

console.log("\n| Tools | Query | Queries | Right tool in the first five |\n|--:|---|--:|--:|");
for (const count of [10, 40, 200]) {
  const tools = catalogueOf(count);
  const search = toolSearch(
    tools.map((tool) => ({ name: tool.name, node: Json.parse(JSON.stringify(tool)) })),
  );
  const queries: Record<string, (name: string) => string | undefined> = {
    "The tool's name": (name) => name,
    "The words of its name": (name) => name.replaceAll("_", " "),
    "A paraphrase": (name) => PARAPHRASES[name],
  };
  for (const [kind, queryFor] of Object.entries(queries)) {
    const hits = tools.flatMap(({ name }) => {
      const query = queryFor(name.split("__")[2] ?? "");
      return query ? [search(query).slice(0, 5).includes(name)] : [];
    });
    console.log(
      `| ${count} | ${kind} | ${hits.length} | ${percent(hits.filter(Boolean).length / hits.length)} |`,
    );
  }
}
