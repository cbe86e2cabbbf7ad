import { setTimeout as sleep } from "node:timers/promises";
import { Agent, AgentError, type Turn, type Usage } from "../../simulator/index.ts";
import type { Item } from "../../src/api/client.ts";
import { parseObject } from "../../src/json/exact.ts";
import { sum } from "../../src/planner/history/draft.ts";
import type { Client } from "../client.ts";
import { codeOf, Failure, messageOf, unless } from "../failure.ts";
import { answerIn, type Canary, INSTRUCTIONS, isRight } from "./canaries.ts";
import type { Route } from "./routes.ts";

export type LedgerRow = Item<"GET /api/conversations/{conversationId}/requests">;

export interface Attempt {
  given: string;
  right: boolean;
  retrievals: number;
  seconds: number;
  /** One for each request, hidden rounds included. */
  usages: Usage[];
}

/** A model that has not answered by now has failed the task. */
const MAX_STEPS = 5;
const TIMEOUT_MS = 300_000;
const RETRY_WAITS_MS = [1000, 5000, 20_000, 60_000];
const BUSY = new Set([429, 500, 502, 503, 529]);
/** Even the largest holdout lets one of so many through, bar one time in 40,000. */
const MAX_DRAWS = 100;
const LEDGER = { tries: 40, waitMs: 250 };

function failureOf(error: unknown, { client }: Route): Failure {
  if (!(error instanceof AgentError)) {
    const cause = error instanceof Error ? (codeOf(error.cause) ?? error.message) : messageOf(error);
    return new Failure(`Cannot reach ${client.baseUrl} (${cause}).`, "unreachable");
  }
  const said = parseObject<{ error?: { message?: string } }>(error.body)?.error?.message ?? error.message;
  const kind = error.status === 401 || error.status === 403 ? "denied" : "failed";
  // A refusal of a hidden round comes as an event, after the status 200.
  const isRejected = error.status === 400 || error.status === 422 || error.status === 200;
  return new Failure(
    `${client.baseUrl} answered ${error.status}: ${said}`,
    kind,
    isRejected ? "rejected" : kind,
  );
}

/** The time is that of the try that worked, so that a rate limit counts against neither side. */
export async function step(
  agent: Agent,
  route: Route,
  waits = RETRY_WAITS_MS,
): Promise<Turn & { ms: number }> {
  const started = performance.now();
  try {
    return { ...(await agent.step()), ms: performance.now() - started };
  } catch (error) {
    const [wait, ...later] = waits;
    const isBusy =
      error instanceof AgentError &&
      BUSY.has(error.status) &&
      error.headers.get("x-should-retry") !== "false";
    if (!isBusy || wait === undefined) throw failureOf(error, route);
    await sleep(wait);
    return step(agent, route, later);
  }
}

/** The first reply of a conversation that is in the mode asked for, and not in the tenant's holdout. */
async function open(agent: Agent, route: Route): Promise<Turn & { ms: number }> {
  for (let draws = 1; ; draws++) {
    const turn = await step(agent, route);
    const mode = turn.headers.get("x-trimtab-mode") ?? undefined;
    if (mode === route.mode || !route.mode) return turn;
    if (mode !== "off" || draws === MAX_DRAWS)
      throw new Failure(`The gateway ran the task in mode ${mode}, not ${route.mode}.`);
    agent.rewind();
  }
}

/** A client is shown the usage of a reply's last round alone. The ledger has every round. */
export async function ledgerOf(gateway: Client, turns: Turn[]): Promise<LedgerRow[]> {
  const ids = new Set(turns.map(({ headers }) => headers.get("x-trimtab-request-id")));
  const conversation = turns[0]?.headers.get("x-trimtab-conversation-id") ?? "";
  for (let tries = 0; tries < LEDGER.tries; tries++) {
    const all = await gateway
      .all("GET /api/conversations/{conversationId}/requests", { conversationId: conversation })
      .catch(unless("not_found"));
    const rows = all?.filter(({ id }) => ids.has(id)) ?? [];
    if (rows.length === ids.size) return rows;
    await sleep(LEDGER.waitMs);
  }
  throw new Failure(
    `The ledger has not recorded ${conversation}, so its cost is unknown. Run "trimtab doctor".`,
  );
}

function outputOf({ tool, output, catalogue }: Canary, called: string): string {
  return called === tool ? output : catalogue ? "Nothing was found." : "No such tool.";
}

export async function attempt(canary: Canary, route: Route, gateway: Client): Promise<Attempt> {
  const agent = new Agent({
    ...route.client,
    system: INSTRUCTIONS,
    tools: canary.catalogue ?? [
      { name: canary.tool, description: "Returns the data that the question is about." },
    ],
    fetch: (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }),
  });
  const turns = [await open(agent.user(canary.question), route)];
  while (agent.pending.length > 0 && turns.length < MAX_STEPS) {
    agent.answer(...agent.pending.map(({ name }) => outputOf(canary, name)));
    turns.push(await step(agent, route));
  }
  const rows = route.mode
    ? await ledgerOf(gateway, turns)
    : turns.map(({ usage }) => ({ usage, retrievals: 0 }));
  const given = answerIn(turns.at(-1)?.text ?? "");
  return {
    given,
    right: isRight(canary, given),
    retrievals: sum(rows, ({ retrievals }) => retrievals),
    seconds: sum(turns, ({ ms }) => ms) / 1000,
    usages: rows.map(({ usage }) => usage),
  };
}
