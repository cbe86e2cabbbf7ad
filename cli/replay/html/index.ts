// The report as one page that can be forwarded. It has no script, loads nothing, and holds no prompt text or path.
import { html, raw } from "hono/html";
import { counted } from "../../../src/compress/marker.ts";
import { dollars, percent } from "../../figures.ts";
import type { Report } from "../report.ts";
import { shareOf } from "../wording.ts";
import { dateOf, type Html } from "./charts.ts";
import { breakdown, costBadge, ESTIMATED, method, overTime, savings, whereItWent } from "./sections.ts";
import { STYLE } from "./style.ts";

const TITLE = "AI usage: cost and possible savings";
/** The most hopeful mode is in the tables, but is no headline. */
const MAX_HEADLINE_MODES = 2;
const NOTABLE_SHARE = 0.01;

function tile(label: string, value: string, note: string, badge: Html): Html {
  return html`<div class="tile">${label}<strong>${value}</strong><small>${note}</small>${badge}</div>`;
}

function headline(report: Report, modes: string[]): Html {
  const { direct, monthly, period } = report;
  const repaid = direct.parts.expiredCaches + direct.parts.otherMisses;
  const saved = Object.entries(report.modes).filter(([mode]) => modes.includes(mode));
  const outcomes = saved.map(
    ([mode, { savedShare }]) =>
      `${savedShare < 0 ? "added" : "saved"} about ${percent(Math.abs(savedShare))} in its ${mode} mode`,
  );
  const uncounted = report.unitemised.outputUsd + report.unitemised.subagentsUsd;
  const floor =
    uncounted >= direct.costUsd * NOTABLE_SHARE &&
    `The logs leave out some usage, worth about ${dollars(uncounted)} more.`;
  const flatFee =
    direct.subscriptionValueUsd > 0 &&
    `At least ${dollars(direct.subscriptionValueUsd)} of that ran on a subscription, where a saving stretches the allowance and does not lower the fee.`;
  return html`<p class="summary">This work comes to <b>${dollars(direct.costUsd)}</b> at API list prices. ${flatFee} ${floor}
Prompts that were paid for again, after the provider's cache had lost them, make up ${percent(shareOf(report, repaid))} of the total.
Trimtab would have ${outcomes.join(", and ")}.</p>
<div class="tiles">
${tile("Cost at list prices", dollars(direct.costUsd), counted(report.requests, "request"), costBadge(report))}
${monthly && period && tile("Monthly rate", dollars(monthly.costUsd), `From ${counted(period.days, "day")}`, html`<span class="badge">Projected</span>`)}
${saved.map(([mode, { savedUsd, savedShare }]) => {
  const perMonth = monthly ? `, or ${dollars(monthly.savedUsd[mode] ?? 0)} a month` : "";
  return tile(`Saving, ${mode}`, dollars(savedUsd), percent(savedShare) + perMonth, ESTIMATED);
})}
</div>`;
}

export async function htmlOf(report: Report): Promise<string> {
  const { period, conversations } = report;
  const modes = Object.keys(report.modes).slice(0, MAX_HEADLINE_MODES);
  const dates = period
    ? [...new Set([period.from, period.to])].map((day) => dateOf(day)).join(" to ")
    : "No dates";
  const page = await html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${TITLE}</title><style>${raw(STYLE)}</style></head>
<body><main><h1>${TITLE}</h1><p>${dates} · ${counted(conversations, "conversation")} · US dollars</p>
${headline(report, modes)}
${whereItWent(report)}
${savings(report)}
${overTime(report)}
${breakdown(report, modes)}
${method(report)}
<footer><p>Made offline by trimtab replay. This page holds figures and the names of clients, models and projects, and no text of any conversation.</p></footer>
</main></body></html>
`;
  return page.toString();
}
