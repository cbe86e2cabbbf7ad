// What deferring tools saves on the simulator's bill, and how well the search finds them.
// Both sides go through the gateway in `balanced`, so only `deferTools` differs between them.
// Usage: node bench/tools.ts
import { catalogueOf } from "../cli/eval/catalogue.ts";
import {
  Agent,
  loadedTools,
  promptTokens,
  type Script,
  startSimulator,
  type Tool,
} from "../simulator/index.ts";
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

/** The model searches by a description, which loads five tools, and by the words of a name, in turn. */
function modelFor(tools: Tool[], turn: number, isLast: boolean, task: number): Script {
  const wanted = turn % NEW_TOOL_EVERY === 1 ? tools[(task * 3 + turn * 7) % tools.length] : undefined;
  let describes = turn % 2 === 1;
  return (seen) => {
    if (isLast) return { text: REASONING };
    if (!wanted || loadedTools(seen).some(({ name }) => name === wanted.name))
      return { text: REASONING, calls: [{ name: wanted?.name ?? "bash", input: { id: String(turn) } }] };
    const query = describes ? wanted.description?.split(".")[0] : wanted.name.replace(/_+/g, " ");
    describes = false;
    return { calls: [{ name: "trimtab_find_tools", input: { query } }] };
  };
}

/** Returns a function that holds one of a new tenant's conversations, and gives its bill. */
async function newTeam(protocol: keyof typeof MODELS, count: number, deferTools: boolean) {
  const tenant = await gateway.newTenant({
    policy: { mode: "balanced", folds: false, keepWarm: false, deferTools },
  });
  const tools = catalogueOf(count);
  const key = `sk-${crypto.randomUUID()}`;
  const client = {
    protocol,
    model: MODELS[protocol],
    key,
    baseUrl: gateway.url,
    headers: { "x-trimtab-key": tenant.key },
  };
  let task = 0;
  return async (turns: number): Promise<number> => {
    const before = sim.bill(key).usd;
    const agent = new Agent({ ...client, system: SYSTEM, tools: [...CORE, ...tools] }).user(
      `Do task ${++task}.`,
    );
    for (let turn = 0; turn < turns; turn++) {
      sim.options.reply = modelFor(tools, turn, turn === turns - 1, task);
      const { calls } = await agent.step();
      const lines = Array.from(
        { length: 30 },
        (_, line) => `const rate${turn}x${line} = base(${turn * 991 + line});`,
      );
      if (calls.length > 0) agent.answer(lines.join("\n"));
    }
    await gateway.settled();
    return sim.bill(key).usd - before;
  };
}

/** Returns a function that holds the same conversations with and without deferring, and gives the share saved. */
async function comparison(protocol: keyof typeof MODELS, count: number, turns: number) {
  const [whole, deferring] = [await newTeam(protocol, count, false), await newTeam(protocol, count, true)];
  return async (conversations = 1): Promise<string> => {
    let [without, paid] = [0, 0];
    for (let n = 0; n < conversations; n++) {
      without += await whole(turns);
      paid += await deferring(turns);
    }
    return percent(1 - paid / without);
  };
}

console.log(
  "| Model | Tools | Turns | Saved, cache cold | Saved, colleague's cache warm |\n|---|--:|--:|--:|--:|",
);
for (const protocol of ["anthropic", "responses"] as const) {
  for (const count of [10, 40, 200]) {
    for (const turns of [3, 10, 30]) {
      const saved = await comparison(protocol, count, turns);
      console.log(`| ${MODELS[protocol]} | ${count} | ${turns} | ${await saved()} | ${await saved()} |`);
    }
  }
}

console.log("\n| A team whose cache is always warm, 40 tools, 3 turns | Saved |\n|---|--:|");
const busy = await comparison("anthropic", 40, 3);
await busy();
console.log(`| The next 20 conversations | ${await busy(20)} |`);
await gateway.advanceClock(2 * 60 * 60_000);
await busy(2);
console.log(`| Five more, once the gateway has learned from those | ${await busy(5)} |`);

console.log("\n| Model | Tokens of 80 tools | In the prompt | Share |\n|---|--:|--:|--:|");
for (const protocol of ["anthropic", "responses"] as const) {
  const firstPrompt = async (count: number, deferTools: boolean): Promise<number> => {
    await (await newTeam(protocol, count, deferTools))(1);
    return promptTokens(sim.last.usage);
  };
  const base = await firstPrompt(0, false);
  const [whole, deferred] = [(await firstPrompt(80, false)) - base, (await firstPrompt(80, true)) - base];
  console.log(`| ${MODELS[protocol]} | ${whole} | ${deferred} | ${percent(deferred / whole)} |`);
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
