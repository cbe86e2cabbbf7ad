// The report for a terminal.
import { counted } from "../../src/compress/marker.ts";
import { count, dollars, money as exactMoney, percent } from "../figures.ts";
import { plain, table } from "../output.ts";
import { PARTS, type Parts } from "./parts.ts";
import type { Group, Report } from "./report.ts";
import { basisOf, shareOf } from "./wording.ts";

const MAX_GROUPS_SHOWN = 10;

/** Sums that are read beside one another are to the cent, unless the whole bill is too small for that. */
const moneyIn = ({ direct }: Report): typeof dollars => (direct.costUsd < 1 ? exactMoney : dollars);

function groupsOf(report: Report, heading: string, groups: Group[], most = MAX_GROUPS_SHOWN): string {
  const [modes, money] = [Object.keys(report.modes), moneyIn(report)];
  const rows = groups
    .slice(0, most)
    .map(({ id, requests, direct, monthly, modes: savings }) => [
      id,
      count(requests),
      money(direct.costUsd),
      monthly && money(monthly.costUsd),
      ...Object.values(savings).map(({ savedShare }) => percent(savedShare)),
    ]);
  const rest = groups.length > most ? `\n${groups.length - most} more are in --json.` : "";
  return (
    table([[heading, "requests", "direct", "a month", ...modes].map((it) => it.toUpperCase()), ...rows]) +
    rest
  );
}

function savingsOf(report: Report): string {
  const { direct, alone, modes, monthly } = report;
  const money = moneyIn(report);
  const saved = (usd: number): string => `${money(usd)} (${percent(shareOf(report, usd))})`;
  const rows = Object.entries(modes).map(([mode, it]) => [
    mode,
    money(it.costUsd),
    saved(it.savedUsd),
    monthly && money(monthly.savedUsd[mode] ?? 0),
    ...[it.levers.renewals, it.levers.compression, it.levers.folds].map(money),
    percent(it.medianShare),
    percent(it.worstShare),
  ]);
  return table([
    ["MODE", "BILL", "SAVED", "A MONTH", "RENEWALS", "COMPRESSION", "FOLDS", "MEDIAN", "WORST"],
    ["direct", money(direct.costUsd)],
    ["one-hour cache alone", money(direct.costUsd - alone.oneHourCache), saved(alone.oneHourCache)],
    ["renewals alone", money(direct.costUsd - alone.renewals), saved(alone.renewals)],
    ...rows,
  ]);
}

export function textOf(report: Report, each: boolean): string {
  const { conversations, requests, skipped, period, direct, monthly, caveats } = report;
  const money = moneyIn(report);
  const files = report.items.map((item) => ({ ...item, id: item.file }));
  const parts = Object.entries(PARTS).map(([name, { label }]) => {
    const usd = direct.parts[name as keyof Parts];
    return [label, money(usd), percent(shareOf(report, usd))];
  });
  return [
    each && groupsOf(report, "file", files, Infinity),
    [
      `${counted(conversations, "conversation")}, ${counted(requests, "request")}${skipped ? `; ${skipped} skipped, as reported above` : ""}`,
      `${money(direct.costUsd)} at list prices. ${basisOf(report)}`,
      period &&
        monthly &&
        `${period.from} to ${period.to} (${counted(period.days, "day")}), or ${money(monthly.costUsd)} a month.`,
    ]
      .filter(Boolean)
      .join("\n"),
    table([["WHERE IT WENT", "COST", "SHARE"], ...parts]),
    `Savings are estimates.\n${savingsOf(report)}`,
    groupsOf(report, "client", report.byClient),
    groupsOf(report, "model", report.byModel),
    groupsOf(report, "project", report.byProject),
    caveats.map((caveat) => `- ${plain(caveat)}`).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
