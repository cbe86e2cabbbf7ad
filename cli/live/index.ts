// `trimtab doctor --live`: tests what the gateway assumes against the user's own provider.
import { randomBytes } from "node:crypto";
import type { Answer } from "../../src/api/client.ts";
import { costOf, ratesFor } from "../../src/prices/index.ts";
import { NO_USAGE } from "../../src/tokens/usage.ts";
import { Client } from "../client.ts";
import type { Upstream } from "../commands/upstreams.ts";
import { type EvalOptions, type Route, routesOf } from "../eval/routes.ts";
import { Failure } from "../failure.ts";
import { count } from "../figures.ts";
import { Dice } from "../samples.ts";
import {
  checkCache,
  checkFold,
  checkPrices,
  checkRenewal,
  checkRetrieval,
  FIXES,
  type Finding,
} from "./checks.ts";
import { ASK, BRIEF, LIST_ORDERS, orderList, padding } from "./material.ts";
import { Trial } from "./trial.ts";

export interface LiveOptions extends Pick<EvalOptions, "protocol" | "upstream"> {
  model?: string;
  /** False for a model that refuses the request for thinking. */
  thinking?: boolean;
}

export interface LiveCheck extends Finding {
  check: string;
}

/** For each provider, a model of middling price that has its strictest rules. */
const USUAL_MODELS = [
  { upstream: "anthropic", variable: "ANTHROPIC_API_KEY", model: "claude-sonnet-5-6" },
  { upstream: "openai", variable: "OPENAI_API_KEY", model: "gpt-6.2-sol" },
  { upstream: "gemini", variable: "GEMINI_API_KEY", model: "gemini-3.8-flash" },
];
const UPSTREAM_OF: Record<string, string> = { anthropic: "anthropic", gemini: "gemini" };

/** What a run uses, rounded up, allowing each reply about a hundred tokens of thinking. */
const EXPECTED = {
  requests: 13,
  usage: { ...NO_USAGE, cacheWrite: 12_000, cacheRead: 45_000, output: 1500 },
};

/** The checks run on a key of their own, so that no tenant's policy changes and none gets in their way. */
const POLICY = {
  mode: "balanced" as const,
  holdoutShare: 0,
  disabledCompressors: [],
  protectedTools: [],
  protectedPaths: [],
  folds: true,
  collapse: "always" as const,
  collapseTools: ["read_file"],
  collapseMinRun: 2,
  // Nothing may be spent once the command has ended.
  keepWarm: false,
};
const KEY_LIFETIME_MS = 30 * 60_000;

function modelFor({ model, upstream }: LiveOptions, upstreams: Upstream[]): string {
  const isPaidFor = (usual: (typeof USUAL_MODELS)[number]): boolean =>
    Boolean(process.env[usual.variable]) ||
    upstreams.some(({ name, credentialType }) => name === usual.upstream && credentialType);
  const chosen = model ?? (upstream ? undefined : USUAL_MODELS.find(isPaidFor)?.model);
  if (chosen) return chosen;
  throw new Failure("Say which model to test with --model.", "usage");
}

function upstreamOf(upstreams: Upstream[], name: string): Upstream {
  const upstream = upstreams.find((each) => each.name === name);
  if (!upstream)
    throw new Failure(`The tenant has no upstream "${name}". See "trimtab upstreams list".`, "usage");
  if (upstream.kind === "vertex")
    throw new Failure("The live checks cannot call Vertex, whose paths name your project.", "usage");
  return upstream;
}

/** Claude's and OpenAI's formats have paths of their own on the clouds. */
function hostOf({ kind }: Upstream, { client: { protocol } }: Route): Route["client"]["host"] {
  if (kind === "bedrock" && protocol === "anthropic") return kind;
  if (kind === "azure" && (protocol === "chat" || protocol === "responses")) return kind;
  return undefined;
}

async function priceInWords(client: Client, model: string): Promise<string> {
  const { effective } = await client.call("GET /api/tenants/{tenantId}/settings");
  const rates = ratesFor(model, { overrides: effective.prices });
  const { cacheWrite, cacheRead, output } = EXPECTED.usage;
  if (!rates)
    return `${count(cacheWrite + cacheRead + output)} tokens, at a price that the gateway does not know`;
  return `$${(Math.ceil(costOf(EXPECTED.usage, rates) * 100) / 100).toFixed(2)}`;
}

async function runChecks(trial: Trial, upstream: Upstream, model: string): Promise<LiveCheck[]> {
  const checks: LiveCheck[] = [];
  const check = async (name: string, fix: string, run: () => Promise<Finding>): Promise<void> => {
    const finding = await run().catch((error): Finding => {
      if (!(error instanceof Failure)) throw error;
      // Only a request that was read and refused says anything about the assumption.
      if (error.code === "rejected") return { status: "fail", detail: error.message, fix };
      return { status: "fail", detail: `not tested, because ${error.message}` };
    });
    checks.push({ check: name, ...finding });
  };

  const dice = new Dice(randomBytes(8).toString("hex"));
  const list = orderList(dice);
  const agent = trial.agent({ system: BRIEF, tools: [LIST_ORDERS] });
  // If a plain first request fails, the fault is in the key or the model's name, and nothing can be tested.
  const first = await trial.send(agent.user(`${padding(dice)}\n\n${ASK.list}`));
  if (first.calls.length === 0)
    throw new Failure(`${model} did not call the tool that it was asked to. Try another model.`);

  let hasView = false;
  await check("view", FIXES.views, async () => {
    const viewed = await trial.send(agent.answer(...agent.pending.map(() => list.text)));
    if (agent.pending.length > 0) agent.answer(...agent.pending.map(() => "The same as before."));
    if (viewed.row.views.length === 0)
      return { status: "warn", detail: "no view was made: look for a paused compressor" };
    const [next] = await trial.say(agent, ASK.again);
    hasView = true;
    return checkCache(viewed, next, upstream);
  });
  const untested: Finding = { status: "skip", detail: "it needs a view that the provider accepts" };
  await check("renewal", FIXES.renewals, async () =>
    hasView ? checkRenewal(trial, agent, upstream) : untested,
  );
  await check("retrieval", FIXES.retrieval, async () =>
    hasView ? checkRetrieval(trial, agent, list) : untested,
  );
  await check("fold", FIXES.folds, () => checkFold(trial, dice));
  return [...checks, { check: "price", ...checkPrices(trial.rows, model) }];
}

/** Nothing is spent until `agree`, which is told the price, has resolved. */
export async function liveChecks(
  gateway: Client,
  { tenantId, ownerId, role, paused }: Answer<"GET /api/me">,
  options: LiveOptions,
  agree: (statement: string) => Promise<void>,
): Promise<LiveCheck[]> {
  if (!tenantId || role !== "admin")
    throw new Failure(
      "The live checks make a short-lived key of their own, so they need a tenant's admin key.",
      "denied",
    );
  if (paused) throw new Failure('Compression is paused for this key. Run "trimtab resume" first.');
  const client = gateway.about({ tenantId });
  const upstreams = await client.all("GET /api/tenants/{tenantId}/upstreams");
  const model = modelFor(options, upstreams);
  const routeWith = (key: string): Route =>
    routesOf({ ...options, model, mode: "balanced" }, new Client(gateway.url, key)).treated;
  const { protocol, key } = routeWith(gateway.token).client;
  const upstream = upstreamOf(upstreams, options.upstream ?? UPSTREAM_OF[protocol] ?? "openai");
  const payer = key === gateway.token ? "its stored credential" : "the provider key in your environment";
  await agree(
    `This sends about ${EXPECTED.requests} short requests to ${model} through the upstream ${upstream.name}, ` +
      `with ${payer}. They cost about ${await priceInWords(client, model)}.`,
  );

  const expiresAt = new Date(Date.now() + KEY_LIFETIME_MS).toISOString();
  const issued = await client.call("POST /api/tenants/{tenantId}/keys", {
    body: { name: "trimtab doctor", ownerId: ownerId ?? undefined, expiresAt, policy: POLICY },
  });
  try {
    const route = routeWith(issued.key);
    const style = { host: hostOf(upstream, route), thinking: options.thinking !== false };
    return await runChecks(
      new Trial({ ...route, client: { ...route.client, ...style } }, client),
      upstream,
      model,
    );
  } finally {
    // If this fails, the key still expires by itself.
    await client.send("DELETE /api/tenants/{tenantId}/keys/{keyId}", { keyId: issued.id }).catch(() => {});
  }
}
