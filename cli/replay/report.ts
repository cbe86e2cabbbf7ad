// Adds the requests up. This is what `--json` prints, and what the text and the page are made from.
import type { Level } from "../../src/compress/types.ts";
import { DAY_MS, dayOf } from "../../src/days.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { promptTokensOf, totalUsage } from "../../src/tokens/usage.ts";
import type { Levers, Line } from "./bill.ts";
import { caveatsOf, type Unitemised, unitemisedIn } from "./caveats.ts";
import { PARTS, type Parts } from "./parts.ts";

const DAYS_IN_MONTH = 30;

interface Cost {
  costUsd: number;
  promptTokens: number;
}

export interface Saving extends Cost {
  savedUsd: number;
  savedShare: number;
  levers: Levers;
  folds: number;
  renewals: number;
}

export interface Totals {
  requests: number;
  direct: Cost & {
    /** The part of the cost that comes from the provider's own usage. The rest is estimated. */
    measuredUsd: number;
    /** The part of the cost that ran on a flat-fee plan, where the log names one: a value, not spend. */
    subscriptionValueUsd: number;
    parts: Parts;
  };
  /** What each of these would have saved by itself. */
  alone: Line["alone"];
  modes: Record<string, Saving>;
  /** The dated requests, spread over the whole report's period and scaled to 30 days. */
  monthly: { costUsd: number; savedUsd: Record<string, number> } | null;
}

export interface Group extends Totals {
  id: string;
}

export interface Period {
  /** UTC days, both included. */
  from: string;
  to: string;
  days: number;
  activeDays: number;
}

export interface Report extends Totals {
  conversations: number;
  /** Lines, files and conversations that could not be used. */
  skipped: number;
  period: Period | null;
  /** The median and the worst are of single conversations. */
  modes: Record<string, Saving & { medianShare: number; worstShare: number }>;
  unitemised: Unitemised;
  caveats: string[];
  /** Dearest first, as are the items. */
  byClient: Group[];
  byModel: Group[];
  byProject: Group[];
  byDay: { id: string; costUsd: number; savedUsd: Record<string, number> }[];
  items: (Group & { file: string; model: string })[];
}

function sumsOf<Name extends string>(names: Name[], all: Record<Name, number>[]): Record<Name, number> {
  return Object.fromEntries(names.map((name) => [name, sum(all, (it) => it[name])])) as Record<Name, number>;
}

const costOf = (lines: Line[]): number => sum(lines, ({ costUsd }) => costUsd);
const isDated = ({ request }: Line): boolean => request.at !== undefined;
const dayOfLine = ({ request }: Line): string => dayOf(request.at ?? 0);

function savingOf(lines: Line[], mode: Level): Saving {
  const outcomes = lines.flatMap(({ modes }) => modes[mode] ?? []);
  const levers = sumsOf(
    ["renewals", "compression", "folds"],
    outcomes.map((outcome) => outcome.levers),
  );
  const [direct, savedUsd] = [costOf(lines), levers.renewals + levers.compression + levers.folds];
  return {
    costUsd: direct - savedUsd,
    promptTokens: Math.round(sum(outcomes, ({ promptTokens }) => promptTokens)),
    savedUsd,
    savedShare: direct ? savedUsd / direct : 0,
    levers,
    ...sumsOf(["folds", "renewals"], outcomes),
  };
}

function dollarsOf(lines: Line[], modes: Level[], factor = 1): NonNullable<Totals["monthly"]> {
  const saved = modes.map((mode) => [mode, savingOf(lines, mode).savedUsd * factor]);
  return { costUsd: costOf(lines) * factor, savedUsd: Object.fromEntries(saved) };
}

function totalsOf(lines: Line[], modes: Level[], period: Period | null): Totals {
  return {
    requests: lines.length,
    direct: {
      costUsd: costOf(lines),
      promptTokens: Math.round(promptTokensOf(totalUsage(lines.map(({ request }) => request.usage)))),
      measuredUsd: costOf(lines.filter(({ timeline }) => timeline.measured)),
      subscriptionValueUsd: costOf(lines.filter(({ timeline }) => timeline.subscription)),
      parts: sumsOf(
        Object.keys(PARTS) as (keyof Parts)[],
        lines.map(({ parts }) => parts),
      ),
    },
    alone: sumsOf(
      ["oneHourCache", "renewals"],
      lines.map(({ alone }) => alone),
    ),
    modes: Object.fromEntries(modes.map((mode) => [mode, savingOf(lines, mode)])),
    monthly: period && dollarsOf(lines.filter(isDated), modes, DAYS_IN_MONTH / period.days),
  };
}

function periodOf(days: string[]): Period | null {
  const [from, to] = [days[0], days.at(-1)];
  if (!from || !to) return null;
  return { from, to, days: (Date.parse(to) - Date.parse(from)) / DAY_MS + 1, activeDays: days.length };
}

function spreadOf(items: Totals[], mode: Level): { medianShare: number; worstShare: number } {
  const shares = items.map(({ modes }) => modes[mode]?.savedShare ?? 0).sort((a, b) => a - b);
  const middle = shares.slice((shares.length - 1) >> 1, (shares.length >> 1) + 1);
  return { medianShare: sum(middle, (share) => share) / middle.length, worstShare: shares[0] ?? 0 };
}

const dearestFirst = (a: Totals, b: Totals): number => b.direct.costUsd - a.direct.costUsd;

export function reportOf(lines: Line[], modes: Level[], skipped: number): Report {
  const days = [...Map.groupBy(lines.filter(isDated), dayOfLine)].sort(([a], [b]) => (a < b ? -1 : 1));
  const period = periodOf(days.map(([day]) => day));
  const groupsBy = (nameOf: (line: Line) => string): Group[] =>
    [...Map.groupBy(lines, nameOf)]
      .map(([id, own]) => ({ id, ...totalsOf(own, modes, period) }))
      .sort(dearestFirst);
  const items = [...Map.groupBy(lines, ({ timeline }) => timeline)]
    .map(([{ id, file, model }, own]) => ({ id, file, model, ...totalsOf(own, modes, period) }))
    .sort(dearestFirst);
  const unitemised = unitemisedIn(lines);
  return {
    conversations: items.length,
    skipped,
    period,
    ...totalsOf(lines, modes, period),
    modes: Object.fromEntries(
      modes.map((mode) => [mode, { ...savingOf(lines, mode), ...spreadOf(items, mode) }]),
    ),
    unitemised,
    caveats: caveatsOf(lines, period, unitemised),
    byClient: groupsBy(({ timeline }) => timeline.client),
    byModel: groupsBy(({ request }) => request.model),
    byProject: groupsBy(({ timeline }) => timeline.project),
    byDay: days.map(([id, own]) => ({ id, ...dollarsOf(own, modes) })),
    items,
  };
}
