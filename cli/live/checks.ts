// One function for each thing that the gateway assumes of a provider.

import { clientFor } from "../../simulator/client/index.ts";
import type { Agent } from "../../simulator/index.ts";
import { Json } from "../../src/json/node.ts";
import { Patch } from "../../src/json/patch.ts";
import { recognise } from "../../src/protocols/recognise.ts";
import { routeOf } from "../../src/protocols/routes.ts";
import { promptTokensOf } from "../../src/tokens/usage.ts";
import type { Upstream } from "../commands/upstreams.ts";
import type { LedgerRow } from "../eval/attempt.ts";
import { count, money } from "../figures.ts";
import type { Dice } from "../samples.ts";
import { ASK, BRIEF, fileChain, READ_FILE } from "./material.ts";
import type { Reply, Trial } from "./trial.ts";

/** "warn": the run could not tell. "skip": the gateway does not rely on this here. */
export interface Finding {
  status: "ok" | "warn" | "fail" | "skip";
  detail: string;
  /** The command that stops the gateway from relying on it. */
  fix?: string;
}

export const FIXES = {
  views: "trimtab policy set mode=shadow",
  retrieval: "trimtab policy set mode=lossless",
  folds: "trimtab policy set folds=false",
  renewals: "trimtab policy set keepWarm=false",
};

/** Caches hold whole blocks of tokens, so the end of a prompt may be billed again. */
const UNCACHED_TAIL = 200;
/** Gemini 4 bills the last 2,050 tokens again after a short step. */
const GEMINI_UNCACHED_TAIL = 2300;

const ok = (detail: string): Finding => ({ status: "ok", detail });
const warn = (detail: string): Finding => ({ status: "warn", detail });
const fail = (detail: string, fix?: string): Finding => ({ status: "fail", detail, fix });

/** How much of the prompt that `earlier` sent was read from the cache by `later`. */
function cacheUse(earlier: LedgerRow, later: LedgerRow): { isWhole: boolean; words: string } {
  const [sent, read] = [promptTokensOf(earlier.usage), later.usage.cacheRead];
  const tail = later.protocol === "gemini" ? GEMINI_UNCACHED_TAIL : UNCACHED_TAIL;
  return {
    isWhole: read > 0 && read >= sent - tail,
    words: `read ${count(read)} of ${count(sent)} tokens from the cache`,
  };
}

/** Neither shows as an error: the gateway recovers from Claude's refusal, and OpenAI only lists what it drops. */
const lostThinking = (replies: Reply[]): boolean =>
  replies.some(
    ({ row, raw }) => row.notices.includes("thinking_dropped") || raw.includes('"prefix_mismatch"'),
  );

const hasThought = ({ parts }: Reply): boolean =>
  parts.some((part) => part.type === "thinking" || "signature" in part);

/** `viewed` is the request that first carried a view, and `next` the one after it. */
export function checkCache(viewed: Reply, next: Reply, { name, cache }: Upstream): Finding {
  if (lostThinking([next]))
    return fail("the provider refused or dropped the thinking that followed a view", FIXES.views);
  if (next.row.estimated) return warn("the provider reports no usage, so its cache cannot be seen");
  if (cache === "none") return { status: "skip", detail: `the upstream ${name} is set to have no cache` };
  const { isWhole, words } = cacheUse(viewed.row, next.row);
  const detail = `the request after a view ${words}`;
  if (isWhole) return ok(detail);
  if (next.row.protocol === "gemini") return warn(`${detail}; Google promises no hit, so run it again`);
  return fail(
    detail,
    next.row.usage.cacheRead > 0 ? FIXES.views : `trimtab upstreams set ${name} --cache none`,
  );
}

/** Repeats the agent's last request, which was also the trial's last, as the gateway would in a pause. */
export async function checkRenewal(trial: Trial, agent: Agent, upstream: Upstream): Promise<Finding> {
  const last = trial.rows.at(-1) as LedgerRow;
  const twin = agent.fork({ stream: false }).rewind();
  const path = clientFor(twin.options.protocol, twin.options.host).path(twin.prompt(), twin.options);
  const root = Json.parse(JSON.stringify(twin.body()));
  const { protocols } = routeOf("POST", path.replace(/\?.*/, ""), new Headers());
  const { protocol, conversation } = recognise(protocols, root, path);
  const form = upstream.cache === "none" ? undefined : protocol.renewal;
  if (!form?.upstreamKinds.includes(upstream.kind) || !form.fits(conversation))
    return { status: "skip", detail: "the gateway sends no renewals for this model and upstream" };

  const patch = new Patch(root);
  form.write(patch, conversation);
  twin.options.extra = JSON.parse(new TextDecoder().decode(patch.render()));
  const renewal = await trial.send(twin);
  const { isWhole, words } = cacheUse(last, renewal.row);
  const { output } = renewal.row.usage;
  if (output > 0) return fail(`a renewal was billed for ${count(output)} tokens of output`, FIXES.renewals);
  return isWhole ? ok(`a renewal ${words}, with no output`) : fail(`a renewal ${words}`, FIXES.renewals);
}

/** The hidden round is sent once within the reply, and then again from the journal. */
export async function checkRetrieval(
  trial: Trial,
  agent: Agent,
  order: { id: string; customer: string },
): Promise<Finding> {
  const asked = await trial.say(agent, ASK.retrieve(order.id));
  const retrieved = asked.find(({ row }) => row.retrievals > 0);
  if (!retrieved) return warn("the model did not call trimtab_retrieve, so nothing was tested");
  const after = await trial.say(agent, ASK.again);
  if (lostThinking([...asked, ...after]))
    return fail("the provider refused or dropped the thinking around a hidden retrieval", FIXES.retrieval);
  if (!asked.some(({ text }) => text.includes(order.customer)))
    return warn("the retrieval was accepted, but the model did not give the value that it had fetched");
  const thinking = hasThought(retrieved) ? "with its thinking" : "though the model did not think in it";
  return ok(`a hidden retrieval was accepted, and again on the next request, ${thinking}`);
}

export async function checkFold(trial: Trial, dice: Dice): Promise<Finding> {
  const agent = trial.agent({ system: BRIEF, tools: [READ_FILE] });
  const replies = await trial.say(agent, ASK.read, fileChain(dice));
  // Where thinking is bound, the fold waits for the first of these, and the second sends what followed it.
  for (let turn = 0; turn < 2; turn++) replies.push(...(await trial.say(agent, ASK.again)));
  const fold = replies.find(({ row }) => row.fold)?.row.fold;
  if (!fold) return warn("the model did not read the files one by one, so there was nothing to fold");
  if (lostThinking(replies))
    return fail("the provider refused or dropped the thinking around a fold", FIXES.folds);
  return ok(`a fold of ${count(fold.tokensRemoved)} tokens was accepted, and the conversation went on`);
}

export function checkPrices(rows: LedgerRow[], model: string): Finding {
  const estimated = rows.filter((row) => row.estimated).length;
  if (estimated > 0) {
    return fail(
      `the provider reported no usage for ${estimated} of ${rows.length} requests, so costs and budgets rest on the gateway's own count`,
      "have the server report usage in its streams; no setting of the gateway's can",
    );
  }
  if (rows.some(({ costUsd }) => costUsd === null)) {
    const prices = JSON.stringify({ [model]: { input: 3, output: 15 } });
    return fail(
      `${model} has no known price`,
      `trimtab settings set prices='${prices}', with its real prices and any already set`,
    );
  }
  const total = rows.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
  return ok(
    `${rows.length} requests cost ${money(total)} by the ledger; compare that with your provider's console`,
  );
}
