import { promptTokens } from "../../simulator/index.ts";
import { counted } from "../../src/compress/marker.ts";
import type { Level } from "../../src/compress/types.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { count, money, percent } from "../figures.ts";
import { plain, table } from "../output.ts";
import type { Replayed } from "./bill.ts";
import { USUAL_FIXED_PROMPT } from "./prompt.ts";

interface Cost {
  costUsd: number;
  promptTokens: number;
}

interface Saving extends Cost {
  savedUsd: number;
  savedShare: number;
  folds: number;
}

interface Row {
  id: string;
  file: string;
  model: string;
  requests: number;
  direct: Cost;
  modes: Record<string, Saving>;
}

export interface Report {
  conversations: number;
  requests: number;
  /** Lines, files and conversations that could not be used. */
  skipped: number;
  direct: Cost;
  /** The median and the worst are of single conversations. */
  modes: Record<string, Saving & { medianShare: number; worstShare: number }>;
  caveats: string[];
  /** Dearest first. */
  items: Row[];
}

function savingOf(direct: Cost, cost: Cost, folds: number): Saving {
  const savedUsd = direct.costUsd - cost.costUsd;
  return { ...cost, savedUsd, savedShare: direct.costUsd ? savedUsd / direct.costUsd : 0, folds };
}

function rowOf({ id, file, model, direct: bill, modes }: Replayed): Row {
  const costOf = ({ usd, usage }: typeof bill): Cost => ({ costUsd: usd, promptTokens: promptTokens(usage) });
  const direct = costOf(bill);
  const savings = Object.entries(modes).map(([mode, it]) => [mode, savingOf(direct, costOf(it), it.folds)]);
  return { id, file, model, requests: bill.requests, direct, modes: Object.fromEntries(savings) };
}

function total(costs: Cost[]): Cost {
  return { costUsd: sum(costs, (it) => it.costUsd), promptTokens: sum(costs, (it) => it.promptTokens) };
}

function caveatsOf(all: Replayed[]): string[] {
  const among = (test: (it: Replayed) => boolean, fact: string): string[] => {
    const found = all.filter(test).length;
    return found ? [`In ${found} of ${counted(all.length, "conversation")}, ${fact}`] : [];
  };
  const unpriced = [...new Set(all.flatMap(({ priced, model }) => (priced ? [] : model)))].join(", ");
  return [
    "The replies are the recorded ones. A live model would sometimes retrieve what a view or a fold left out, or act differently, so expect less from balanced and aggressive. A holdout measures that.",
    "Dollars are list prices on Trimtab's own token counts, without thinking or images. Trust the shares more than the amounts.",
    ...among(({ timed }) => !timed, "the log has no times, so the cache never expired."),
    ...among(
      ({ guessedFixedPrompt }) => guessedFixedPrompt,
      `the log does not give the size of the system prompt and tools. They were taken as ${count(USUAL_FIXED_PROMPT)} tokens (--fixed-prompt).`,
    ),
    ...among(
      ({ priced }) => !priced,
      `the model has no known price (${unpriced}). Another's was used (--model).`,
    ),
  ];
}

export function reportOf(all: Replayed[], modes: Level[], skipped: number): Report {
  const items = all.map(rowOf).sort((a, b) => b.direct.costUsd - a.direct.costUsd);
  const direct = total(items.map((item) => item.direct));
  const summaries = modes.map((mode) => {
    const savings = items.flatMap((item) => item.modes[mode] ?? []);
    const shares = savings.map(({ savedShare }) => savedShare).sort((a, b) => a - b);
    const middle = shares.slice((shares.length - 1) >> 1, (shares.length >> 1) + 1);
    const spread = { medianShare: sum(middle, (share) => share) / middle.length, worstShare: shares[0] };
    return [
      mode,
      {
        ...savingOf(
          direct,
          total(savings),
          sum(savings, ({ folds }) => folds),
        ),
        ...spread,
      },
    ];
  });
  return {
    conversations: items.length,
    requests: sum(items, ({ requests }) => requests),
    skipped,
    direct,
    modes: Object.fromEntries(summaries),
    caveats: caveatsOf(all),
    items,
  };
}

function eachOf({ items, modes }: Report): string {
  const rows = items.map((item) => [
    item.file,
    item.requests,
    money(item.direct.costUsd),
    ...Object.values(item.modes).map(({ savedShare }) => percent(savedShare)),
  ]);
  return table([
    ["file", "requests", "direct", ...Object.keys(modes)].map((it) => it.toUpperCase()),
    ...rows,
  ]);
}

export function textOf(report: Report, each: boolean): string {
  const { conversations, requests, skipped, direct, modes, caveats } = report;
  const rows = Object.entries(modes).map(([mode, it]) => [
    mode,
    money(it.costUsd),
    `${money(it.savedUsd)} (${percent(it.savedShare)})`,
    percent(it.medianShare),
    percent(it.worstShare),
    count(it.promptTokens),
    it.folds,
  ]);
  return [
    ...(each ? [eachOf(report)] : []),
    `${counted(conversations, "conversation")}, ${counted(requests, "request")}${skipped ? `; ${skipped} skipped, as reported above` : ""}`,
    table([
      ["MODE", "BILL", "SAVED", "MEDIAN", "WORST", "PROMPT TOKENS", "FOLDS"],
      ["direct", money(direct.costUsd), null, null, null, count(direct.promptTokens), null],
      ...rows,
    ]),
    caveats.map((caveat) => `- ${plain(caveat)}`).join("\n"),
  ].join("\n\n");
}
