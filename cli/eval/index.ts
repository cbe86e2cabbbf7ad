import { randomBytes } from "node:crypto";
import type { Command } from "commander";
import { sum } from "../../src/planner/history/draft.ts";
import { costOf, ratesFor } from "../../src/prices/index.ts";
import { promptTokensOf, type Rates } from "../../src/tokens/usage.ts";
import type { Client } from "../client.ts";
import { connect } from "../connect.ts";
import { Failure } from "../failure.ts";
import { count, money, percent } from "../figures.ts";
import { plain, table } from "../output.ts";
import { Progress } from "../progress.ts";
import { type Attempt, attempt } from "./attempt.ts";
import { type Canary, canariesOf } from "./canaries.ts";
import { type EvalOptions, type Route, routesOf } from "./routes.ts";

interface Figures {
  retrievals: number;
  seconds: number;
  promptTokens: number;
  costUsd: number | null;
}

type Outcome = Figures & Pick<Attempt, "given" | "right">;
type Side = "direct" | "gateway";

export interface Report
  extends Pick<EvalOptions, "model" | "mode">,
    Record<Side, Figures & { right: number }> {
  seed: string;
  /** "off": the direct side went through the gateway too, untouched. */
  baseline: "provider" | "off";
  tasks: (Pick<Canary, "name" | "kind" | "answer"> & Record<Side, Outcome>)[];
  savedShare: number;
  passed: boolean;
}

/** For a model with no known price: the tiers in their usual proportions. */
const USUAL_WEIGHTS: Rates = { input: 1, cacheRead: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 5 };
const MAX_SHOWN_CHARS = 40;

/** Refuses before anything is spent. */
async function checkKey(gateway: Client, routes: Route[]): Promise<void> {
  const { policy, paused } = await gateway.call("GET /api/me");
  if (!policy) throw new Failure("The operator token cannot send requests. Give a tenant's key.", "denied");
  if (paused) throw new Failure('Compression is paused for this key. Run "trimtab resume" first.');
  const refused = routes.find(({ mode }) => mode && mode !== policy.mode && !policy.allowModeHeader);
  if (refused) {
    throw new Failure(
      `This key's policy fixes its mode at ${policy.mode}, and the test needs ${refused.mode}. Use a key with allowModeHeader.`,
    );
  }
}

function figuresOf(attempts: Attempt[], rates: Rates | undefined): Figures {
  const usages = attempts.flatMap((each) => each.usages);
  return {
    retrievals: sum(attempts, ({ retrievals }) => retrievals),
    seconds: sum(attempts, ({ seconds }) => seconds),
    promptTokens: sum(usages, promptTokensOf),
    costUsd: rates ? sum(usages, (usage) => costOf(usage, rates)) : null,
  };
}

export async function evaluate(options: EvalOptions, command: Command): Promise<Report> {
  const { model, mode, seed = randomBytes(4).toString("hex") } = options;
  const client = connect(command);
  const routes = routesOf(options, client);
  await checkKey(client, [routes.treated, routes.direct]);

  const canaries = canariesOf(seed);
  const progress = new Progress();
  const runs: { canary: Canary; direct: Attempt; gateway: Attempt }[] = [];
  try {
    for (const canary of canaries) {
      progress.show(runs.length / canaries.length, canary.name);
      const gateway = await attempt(canary, routes.treated, client);
      runs.push({ canary, gateway, direct: await attempt(canary, routes.direct, client) });
    }
  } finally {
    progress.clear();
  }

  const rates = ratesFor(model);
  const outcomeOf = (it: Attempt): Outcome => ({
    given: it.given,
    right: it.right,
    ...figuresOf([it], rates),
  });
  const attemptsOf = (side: Side): Attempt[] => runs.map((run) => run[side]);
  const totalOf = (side: Side): Report[Side] => ({
    right: sum(attemptsOf(side), ({ right }) => Number(right)),
    ...figuresOf(attemptsOf(side), rates),
  });
  const weightOf = (side: Side): number =>
    figuresOf(attemptsOf(side), rates?.input ? rates : USUAL_WEIGHTS).costUsd ?? 0;
  const savedShare = 1 - weightOf("gateway") / weightOf("direct") || 0;
  const gateway = totalOf("gateway");
  return {
    model,
    mode,
    seed,
    baseline: routes.direct.mode ? "off" : "provider",
    tasks: runs.map(({ canary: { name, kind, answer }, ...run }) => ({
      name,
      kind,
      answer,
      direct: outcomeOf(run.direct),
      gateway: outcomeOf(run.gateway),
    })),
    direct: totalOf("direct"),
    gateway,
    savedShare,
    passed: gateway.right === canaries.length && savedShare > 0,
  };
}

function verdictOf({ passed, tasks, gateway, savedShare }: Report): string {
  const bill = savedShare > 0 ? `${percent(savedShare)} cheaper` : `no saving (${percent(savedShare)})`;
  const alsoDirect = tasks.filter((task) => !task.gateway.right && !task.direct.right).length;
  const aside = alsoDirect ? ` The model also missed ${alsoDirect} of those direct.` : "";
  return `${passed ? "Passed" : "Failed"}: ${gateway.right} of ${tasks.length} right through the gateway, and ${bill}.${aside}`;
}

export function textOf(report: Report): string {
  const { model, mode, seed, baseline, tasks, direct } = report;
  const mark = ({ right, given }: Outcome, answer: string): string =>
    right ? "right" : `wrong: "${given.slice(0, MAX_SHOWN_CHARS)}", not ${answer}`;
  const rows = tasks.map((it) => [
    it.kind,
    it.name,
    mark(it.direct, it.answer),
    mark(it.gateway, it.answer),
    it.gateway.retrievals,
    `${count(it.direct.promptTokens)} → ${count(it.gateway.promptTokens)}`,
  ]);
  const totals = (["direct", "gateway"] as const).map((side) => {
    const { right, retrievals, seconds, promptTokens, costUsd } = report[side];
    return [
      side,
      `${right} of ${tasks.length}`,
      retrievals,
      `${seconds.toFixed(1)} s`,
      count(promptTokens),
      money(costUsd),
    ];
  });
  return [
    plain(`${model}, mode ${mode}, seed ${seed}`),
    table([["KIND", "TASK", "DIRECT", "GATEWAY", "RETRIEVALS", "PROMPT TOKENS"], ...rows]),
    table([["", "RIGHT", "RETRIEVALS", "TIME", "PROMPT TOKENS", "COST"], ...totals]),
    baseline === "off" &&
      "With no provider key at hand, the direct side went through the gateway in mode off.",
    direct.costUsd === null &&
      "The model has no known price, so the saving weighs tokens at the usual ratios.",
    verdictOf(report),
  ]
    .filter(Boolean)
    .join("\n\n");
}
