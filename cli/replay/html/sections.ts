// The page's sections, written for a reader who pays the bill and has never heard of a prompt cache.
import { html } from "hono/html";
import { sum } from "../../../src/planner/history/draft.ts";
import { count, dollars, percent } from "../../figures.ts";
import { PARTS, type Parts } from "../parts.ts";
import type { Group, Report } from "../report.ts";
import { basisOf, shareOf } from "../wording.ts";
import { bar, barTable, costOverTime, daysPerColumn, type Html } from "./charts.ts";

const MAX_GROUPS_SHOWN = 12;
const NOT_DATED = "–";

const MODE_NOTES: Record<string, string> = {
  lossless: "The model still sees everything. This is the default",
  balanced: "Shortens long output and old turns, which the model can ask for again",
  aggressive: "Shortens far more, so it is the least certain",
};

const CLIENT_NAMES = new Map([
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
  ["gemini-cli", "Gemini CLI"],
  ["other", "Other apps"],
]);

export const ESTIMATED = html`<span class="badge">Estimated</span>`;

export function costBadge({ direct: { costUsd, measuredUsd } }: Report): Html {
  if (measuredUsd === costUsd) return html`<span class="badge measured">Measured</span>`;
  return measuredUsd > 0 ? html`<span class="badge">Partly estimated</span>` : ESTIMATED;
}

export function whereItWent(report: Report): Html {
  const { parts, costUsd } = report.direct;
  const most = Math.max(...Object.values(parts));
  const rows = Object.entries(PARTS).map(([name, { label, meaning }]) => {
    const usd = parts[name as keyof Parts];
    const kind = name === "expiredCaches" || name === "otherMisses" ? "waste" : "spend";
    return {
      label,
      note: meaning,
      bar: bar(usd, most, kind),
      cells: [dollars(usd), percent(shareOf(report, usd))],
    };
  });
  return html`<section><h2>Where the money went ${costBadge(report)}</h2>
<p>An agent sends its whole conversation again with every request. The provider charges much less for what it still holds in its cache, and full price or more for the rest.</p>
${barTable(["Part", "Cost", "Share"], rows, [dollars(costUsd), percent(costUsd ? 1 : 0)])}</section>`;
}

export function savings(report: Report): Html {
  const { alone, modes, monthly, direct } = report;
  const all = [alone.oneHourCache, alone.renewals, ...Object.values(modes).map(({ savedUsd }) => savedUsd)];
  const most = Math.max(...all.map(Math.abs));
  const options = [
    {
      label: "One-hour cache alone",
      note: "A setting of Claude's that needs no gateway. It adds nothing where it is on already",
      usd: alone.oneHourCache,
    },
    { label: "Cache renewals alone", note: "Keeps the cache alive while people pause", usd: alone.renewals },
    ...Object.entries(modes).map(([mode, it]) => ({
      label: `Trimtab, ${mode}`,
      note: MODE_NOTES[mode],
      usd: it.savedUsd,
    })),
  ].map(({ usd, ...row }) => ({
    ...row,
    bar: bar(usd, most, "saving"),
    cells: [dollars(usd), percent(shareOf(report, usd)), dollars(direct.costUsd - usd)],
  }));

  const each = Object.entries(modes);
  const row = (
    label: string,
    note: string,
    cell: (mode: string, it: Report["modes"][string]) => string,
  ): Html =>
    html`<tr><th scope="row">${label}${note && html`<small>${note}</small>`}</th>${each.map(([mode, it]) => html`<td>${cell(mode, it)}</td>`)}</tr>`;
  return html`<section><h2>What each option would have saved ${ESTIMATED}</h2>
<p>These are alternatives, and do not add up. A negative amount is a loss.</p>
${barTable(["Option", "Saving", "Share", "Cost after"], options)}</section>
<section><h2>Where Trimtab's saving comes from ${ESTIMATED}</h2>
<p>Each lever is counted on top of the one above it, and net of what it costs.</p>
<div class="scroll"><table><thead><tr><th>Lever</th>${each.map(([mode]) => html`<th>${mode}</th>`)}</tr></thead><tbody>
${row("Cache renewals", "Rewrites avoided, less every renewal", (_, it) => dollars(it.levers.renewals))}
${row("Compression", "Shorter tool output", (_, it) => dollars(it.levers.compression))}
${row("Folds", "Old turns replaced by a digest", (_, it) => dollars(it.levers.folds))}
</tbody><tbody class="total">${row("Total saving", "", (_, it) => dollars(it.savedUsd))}</tbody><tbody>
${monthly && row("Saving per month", "", (mode) => dollars(monthly.savedUsd[mode] ?? 0))}
${row("In the median conversation", "", (_, it) => percent(it.medianShare))}
${row("In the worst conversation", "", (_, it) => percent(it.worstShare))}
</tbody></table></div></section>`;
}

export function overTime({ byDay, period }: Report): Html | undefined {
  if (!period || period.activeDays < 2) return undefined;
  const span = daysPerColumn(period);
  const unit = span === 1 ? "day" : span === 7 ? "week" : `${span / 7} weeks`;
  return html`<section><h2>Cost per ${unit}</h2>
<p>The logs hold requests on ${count(period.activeDays)} of these ${count(period.days)} days.</p>${costOverTime(byDay, period)}</section>`;
}

/** The dearest groups, and the rest as one, so that the table still adds up. */
function groupTable(heading: string, groups: Group[], modes: string[], names?: Map<string, string>): Html {
  const rest = groups.slice(MAX_GROUPS_SHOWN);
  const sets = [
    ...groups
      .slice(0, MAX_GROUPS_SHOWN)
      .map((group) => ({ label: names?.get(group.id) ?? group.id, members: [group] })),
    ...(rest.length > 0 ? [{ label: `${count(rest.length)} more`, members: rest }] : []),
  ].map((set) => ({ ...set, usd: sum(set.members, ({ direct }) => direct.costUsd) }));
  const most = Math.max(...sets.map(({ usd }) => usd));
  const rows = sets.map(({ label, members, usd }) => ({
    label,
    bar: bar(usd, most, "spend"),
    cells: [
      dollars(usd),
      members[0]?.monthly ? dollars(sum(members, ({ monthly }) => monthly?.costUsd ?? 0)) : NOT_DATED,
      ...modes.map((mode) =>
        percent(usd ? sum(members, (group) => group.modes[mode]?.savedUsd ?? 0) / usd : 0),
      ),
    ],
  }));
  return barTable([heading, "Cost", "Per month", ...modes.map((mode) => `Saving, ${mode}`)], rows);
}

export function breakdown({ byClient, byModel, byProject }: Report, modes: string[]): Html {
  return html`<section><h2>By client, model and project</h2>
<p>A project is the folder that the agent worked in. Savings are estimates.</p>
${groupTable("Client", byClient, modes, CLIENT_NAMES)}${groupTable("Model", byModel, modes)}${groupTable("Project", byProject, modes)}</section>`;
}

export function method(report: Report): Html {
  const { period, caveats, skipped } = report;
  const notes = [
    `The cost: ${basisOf(report)} It is divided into parts by each request's cache reads and writes. Rounded parts may differ from a total by a cent.`,
    "The savings: Estimated, by putting each request through Trimtab's own rules and pricing it again. Cache hits and misses stay as they were, unless a lever changes them.",
    period &&
      `The monthly rate: The cost over ${count(period.days)} calendar days, scaled to 30. It covers only the logs that were given.`,
    skipped > 0 && `Lines, files or conversations that could not be used: ${count(skipped)}.`,
    ...caveats,
  ];
  return html`<section><h2>What is measured, and what is estimated</h2>
<ul>${notes.map((note) => note && html`<li>${note}</li>`)}</ul></section>`;
}
