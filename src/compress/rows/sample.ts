import type { CallContext, Level, View } from "../types.ts";
import type { Column } from "./column.ts";
import { namedRows } from "./named.ts";
import { notableRows } from "./notable.ts";
import { readingsOf } from "./numbers.ts";
import { seriesRows } from "./series.ts";
import { summarise } from "./summary.ts";

/** Balanced leaves a page of results whole: APIs return up to a hundred, and the reader wants them all. */
export const MIN_SAMPLED_ROWS: Record<Level, number> = {
  lossless: Number.POSITIVE_INFINITY,
  balanced: 200,
  aggressive: 60,
};
const END_ROWS = 5;
/** When more than this share must stay, the rest is not worth a retrieval. */
const MAX_KEPT_SHARE = 0.7;

export interface Sample {
  total: number;
  /** The rows to show, in order. */
  kept: number[];
  summary: string;
}

/** Chooses the rows of the large tables in one text, and keeps count of what it leaves out. */
export class Sampler {
  readonly #context: CallContext;
  #omitted = 0;
  #total = 0;

  constructor(context: CallContext) {
    this.#context = context;
  }

  /** Returns nothing when every row should be shown. */
  sample(total: number, columnsOf: () => Column[], hasEnglishCommas = false): Sample | undefined {
    if (total < MIN_SAMPLED_ROWS[this.#context.level]) return undefined;
    const columns = columnsOf();
    const readings = columns.map((column) => readingsOf(column, hasEnglishCommas));
    const kept = new Set(seriesRows(columns, readings, total));
    for (let row = 0; row < END_ROWS; row++) kept.add(row).add(total - 1 - row);
    for (const [index, column] of columns.entries()) {
      for (const row of notableRows(column, readings[index] ?? [], total)) kept.add(row);
      if (kept.size > MAX_KEPT_SHARE * total) return undefined;
    }
    for (const row of namedRows(columns, total, this.#context)) kept.add(row);
    if (kept.size > MAX_KEPT_SHARE * total) return undefined;

    this.#omitted += total - kept.size;
    this.#total += total;
    const isKept = new Uint8Array(total);
    for (const row of kept) isKept[row] = 1;
    const summary = `… the ${total - kept.size} rows not shown have ${summarise(columns, readings, isKept).join("; ")}`;
    return { total, kept: [...kept].sort((a, b) => a - b), summary };
  }

  viewOf(text: string): View {
    if (this.#omitted === 0) return { loss: "none", text };
    return { loss: "recoverable", text, omitted: [`${this.#omitted} of ${this.#total} rows`] };
  }
}

export function shown<Row>(rows: Row[], sample: Sample | undefined): Row[] {
  return sample ? sample.kept.map((row) => rows[row] as Row) : rows;
}

/**
 * The lines of the shown rows, with each gap marked, so that no two look adjacent unless they were.
 * `strays` are lines that are not rows, by the number of rows above them. They all keep their places.
 */
export function withGaps(
  lines: string[],
  sample: Sample | undefined,
  strays?: Map<number, string[]>,
): string[] {
  const total = sample?.total ?? lines.length;
  const marked: string[] = [];
  for (let row = 0, next = 0, gap = 0; row <= total; row++) {
    const isShown = row < total && (!sample || sample.kept[next] === row);
    const between = strays?.get(row);
    if (gap > 0 && (isShown || between)) {
      marked.push(`… ${gap} more`);
      gap = 0;
    }
    if (sample && row === total) marked.push(sample.summary);
    for (const line of between ?? []) marked.push(line);
    if (isShown) marked.push(lines[next++] as string);
    else gap++;
  }
  return marked;
}
