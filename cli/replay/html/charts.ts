// The page's pieces. The template escapes every value, since models and projects are named by others.
import { scaleBand, scaleLinear } from "d3-scale";
import { html } from "hono/html";
import { DAY_MS, dayOf } from "../../../src/days.ts";
import { dollars } from "../../figures.ts";
import type { Period, Report } from "../report.ts";

export type Html = ReturnType<typeof html>;

export function dateOf(day: string, options: Intl.DateTimeFormatOptions = { dateStyle: "long" }): string {
  return new Date(day).toLocaleDateString("en-GB", { ...options, timeZone: "UTC" });
}

/** A bar for `usd` in a table whose largest amount is `most`. A loss has a colour of its own. */
export function bar(usd: number, most: number, kind: "spend" | "waste" | "saving"): Html {
  const width = most > 0 ? (Math.abs(usd) / most) * 100 : 0;
  return html`<div class="bar"><span class="${usd < 0 ? "loss" : kind}" style="width:${width.toFixed(1)}%"></span></div>`;
}

export interface Row {
  label: string;
  note?: string;
  bar: Html;
  cells: string[];
}

export function barTable([first, ...headings]: string[], rows: Row[], total?: string[]): Html {
  const cellsOf = (cells: string[]): Html[] => cells.map((cell) => html`<td>${cell}</td>`);
  const body = rows.map(
    ({ label, note, bar, cells }) =>
      html`<tr><th scope="row">${label}${note && html`<small>${note}</small>`}</th><td class="plot">${bar}</td>${cellsOf(cells)}</tr>`,
  );
  return html`<div class="scroll"><table>
<thead><tr><th>${first}</th><th class="plot"></th>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead>
<tbody>${body}</tbody>
${total && html`<tfoot><tr><th scope="row">Total</th><td class="plot"></td>${cellsOf(total)}</tr></tfoot>`}
</table></div>`;
}

const CHART = { width: 920, height: 220, left: 56, top: 10, bottom: 26 };
const MAX_COLUMNS = 62;
const MAX_LABELS = 8;

/** How many days one column stands for: a day, or as few whole weeks as fit the chart. */
export function daysPerColumn({ days }: Period): number {
  return days <= MAX_COLUMNS ? 1 : 7 * Math.ceil(days / 7 / MAX_COLUMNS);
}

export function costOverTime(byDay: Report["byDay"], period: Period): Html {
  const [start, span] = [Date.parse(period.from), daysPerColumn(period)];
  const columns = Array.from({ length: Math.ceil(period.days / span) }, (_, i) => ({
    day: dayOf(start + i * span * DAY_MS),
    usd: 0,
  }));
  for (const { id, costUsd } of byDay) {
    const column = columns[Math.floor((Date.parse(id) - start) / DAY_MS / span)];
    if (column) column.usd += costUsd;
  }

  const { width, height, left, top, bottom } = CHART;
  const x = scaleBand(
    columns.map(({ day }) => day),
    [left, width - 12],
  ).padding(0.25);
  const y = scaleLinear([0, Math.max(0.01, ...columns.map(({ usd }) => usd))], [height - bottom, top]).nice(
    4,
  );
  const tick = y.tickFormat(4, "$,f");
  const every = Math.ceil(columns.length / MAX_LABELS);
  const grid = y
    .ticks(4)
    .map(
      (usd) =>
        html`<line x1="${left}" x2="${width}" y1="${y(usd)}" y2="${y(usd)}"/><text x="${left - 8}" y="${y(usd) + 4}" text-anchor="end">${tick(usd)}</text>`,
    );
  const bars = columns.map(({ day, usd }, i) => {
    const from = x(day) ?? 0;
    const label = html`<text x="${from + x.bandwidth() / 2}" y="${height - 6}" text-anchor="middle">${dateOf(day, { day: "numeric", month: "short" })}</text>`;
    return html`<rect class="spend" x="${from}" y="${y(usd)}" width="${x.bandwidth()}" height="${y(0) - y(usd)}" rx="2"><title>${dateOf(day)}: ${dollars(usd)}</title></rect>${i % every === 0 && label}`;
  });
  return html`<div class="scroll"><svg viewBox="0 0 ${width} ${height}" role="img" aria-label="Cost over time">${grid}${bars}</svg></div>`;
}
