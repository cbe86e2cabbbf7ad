// What a reader must know before trusting the figures. None of it quotes a log or names a file.
import { counted } from "../../src/compress/marker.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { ratesFor } from "../../src/prices/index.ts";
import { promptTokensOf, type Usage } from "../../src/tokens/usage.ts";
import { count, dollars } from "../figures.ts";
import type { Line } from "./bill.ts";
import { USUAL_FIXED_PROMPT } from "./prompt.ts";
import { canRenew } from "./renewals.ts";
import type { Period } from "./report.ts";
import type { Timeline } from "./timeline.ts";
import { priceOf, ratesOf } from "./usage.ts";

/** Cost that the logs give evidence of, but hold no request's record for. It is in no other figure. */
export interface Unitemised {
  /** Replies that are longer than their logged count, by our own count and without their thinking. */
  outputUsd: number;
  /** Subagents' last requests, of which a parent's log keeps only a summary. */
  subagentsUsd: number;
}

const MIN_STEADY_DAYS = 7;
const CENT = 0.01;

const timelinesIn = (lines: Line[]): Timeline[] => [...new Set(lines.map(({ timeline }) => timeline))];

/** An outline whose subagent also has a file of its own was dropped as a copy, and does not come here. */
function closingUsdOf({ model, closingUsage, requests }: Timeline): number {
  const isRecorded = (usage: Usage): boolean =>
    requests.some((it) => promptTokensOf(it.usage) === promptTokensOf(usage));
  return closingUsage && !isRecorded(closingUsage) ? priceOf(model, closingUsage) : 0;
}

export function unitemisedIn(lines: Line[]): Unitemised {
  return {
    outputUsd: sum(
      lines,
      ({ request }) => request.uncountedOutput * ratesOf(request.model, request.usage).output,
    ),
    subagentsUsd: sum(timelinesIn(lines), closingUsdOf),
  };
}

export function caveatsOf(
  lines: Line[],
  period: Period | null,
  { outputUsd, subagentsUsd }: Unitemised,
): string[] {
  const all = timelinesIn(lines);
  const among = (test: (it: Timeline) => boolean, fact: string): string | false => {
    const found = all.filter(test).length;
    return found > 0 && `In ${count(found)} of ${counted(all.length, "conversation")}, ${fact}`;
  };
  const models = new Set(lines.map(({ request }) => request.model));
  const unpriced = [...models].filter((model) => !ratesFor(model));
  const flatFee = sum(lines, ({ timeline, costUsd }) => (timeline.subscription ? costUsd : 0));
  const unbilled = sum(all, ({ unbilledReplies }) => unbilledReplies);
  return [
    "Dollars are today's API list prices, before any discount or tax. Work done on a subscription was not paid for by the token, so its figure is a value, not spend.",
    among(
      ({ subscription }) => subscription,
      `the log names a subscription plan. Their value is ${dollars(flatFee)}, and their caches are never renewed.`,
    ),
    among(
      (it) => it.client === "claude-code" && canRenew(it),
      "the log does not say how Claude Code was paid for. Renewals need an API key, so on a subscription leave out their saving.",
    ),
    "Savings assume the recorded replies. A live model would sometimes retrieve what compression or a fold left out, or act differently, so expect less from balanced and aggressive. A holdout measures that. The cost of running the gateway is not included.",
    among(
      ({ measured }) => !measured,
      "the bill is an estimate: the log has no usage, or an option changed it. Trimtab's own token counts leave out thinking and images.",
    ),
    unbilled > 0 &&
      `The logs have no readable usage for ${count(unbilled)} of the replies, so the cost leaves those out.`,
    outputUsd >= CENT &&
      `Some replies are longer than the output that their log counted, because the client wrote the count too early. The real bill is higher by about ${dollars(outputUsd)}, and by any thinking in those replies. No figure here includes that.`,
    subagentsUsd >= CENT &&
      `Some subagents' last requests have no record of their own, only a summary, which comes to ${dollars(subagentsUsd)}. No figure here includes that. Their own log files would supply them.`,
    period !== null &&
      period.activeDays < MIN_STEADY_DAYS &&
      `The monthly rate rests on only ${counted(period.activeDays, "day")} of use.`,
    among(
      ({ requests }) => requests.every(({ at }) => at === undefined),
      "the log has no times, so the cache never expired, and the monthly rate leaves them out.",
    ),
    among(
      ({ forkedAt }) => forkedAt !== undefined,
      "the log is a fork. Requests that it repeats count once, and take the fork's date if the original log is missing.",
    ),
    among(
      ({ guessedFixedPrompt }) => guessedFixedPrompt,
      `the log does not give the size of the system prompt and tools. They were taken as ${count(USUAL_FIXED_PROMPT)} tokens (--fixed-prompt).`,
    ),
    among(
      ({ requests }) => requests.some(({ model }) => unpriced.includes(model)),
      `the model has no known price (${unpriced.join(", ")}). Another's was used (--model).`,
    ),
  ].filter((caveat) => caveat !== false);
}
